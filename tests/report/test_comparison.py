"""One comparison has one figure and one verdict, wherever it appears."""

import re
from email import message_from_bytes, policy
from pathlib import Path

import pandas as pd
import pytest
import shapely

from crimeforecast.forecasting.lists.comparisons import comparison
from crimeforecast.report.text.comparison import comparison_words
from tests.support.pages import Page
from tests.support.passing_time import DECEMBER, NOVEMBER, with_november

VERDICT = re.compile(r"(Better than|Worse than|No clear difference from) past counts")
FIGURES = re.compile(
    r"([\d.]+)% of incidents in Alder Bay fell in .*?, against ([\d.]+)% in places picked by past counts "
    r"alone: (\d+)% (more|fewer)(, which could be chance)?"
)


def everywhere(city):
    """The text of each place that gives the comparison."""
    reports = city.out / "reports"
    pages = ["index.html", "briefing-tfv.html", "accuracy-tfv.html", "public.html"]
    texts = {
        path.name: Page(path).text
        for path in [*map(reports.joinpath, pages), *reports.glob("briefing-tfv-*")]
    }
    texts["summary"] = city.cli("run", "--no-mail")
    draft = Path(city.cli("email", "--dry-run").strip())
    message = message_from_bytes(draft.read_bytes(), policy=policy.default)
    assert "Street crime" in message["Subject"]
    draft.with_suffix(".html").write_text(message.get_body(["html"]).get_content(), encoding="utf-8")
    return texts | {
        "mail": Page(draft.with_suffix(".html")).text,
        "plain mail": message.get_body(["plain"]).get_content(),
    }


@pytest.mark.parametrize(
    ("ours", "theirs", "verdict"),
    [(24, 5, "Better than"), (15, 12, "No clear difference from"), (5, 24, "Worse than")],
)
def test_a_win_a_tie_and_a_loss_read_the_same_everywhere(november, tmp_path, ours, theirs, verdict):
    city = november[0].copy(tmp_path / "city")
    rows = with_november(city, november[1], ours=ours, theirs=theirs)
    rival = shapely.union_all(shapely.from_wkt(city.sql("FROM baseline_history").wkt))
    city.incidents = rows = rows[rows.told < DECEMBER]
    city.run(mail=False)

    rows = rows[rows.occurred >= NOVEMBER]
    counted = rows[rows.offence.isin(city.sql("FROM forecast_offences").offence)]
    rivals = shapely.contains_xy(rival, counted.lon, counted.lat).sum()
    gain = (rivals - theirs + ours) / rivals - 1
    texts = everywhere(city)
    assert len(texts) > 7
    found = {name: (*VERDICT.findall(text), *FIGURES.findall(text)) for name, text in texts.items()}
    assert found == dict.fromkeys(texts, found["index.html"])
    said, (share, rival_share, size, direction, chance) = found["index.html"]
    assert (said, size, direction) == (verdict, f"{100 * abs(gain):.0f}", "more" if gain > 0 else "fewer")
    assert bool(chance) == verdict.startswith("No")
    assert f"{share}% {rival_share}% {gain:+.0%}".replace("-", "−") in texts["accuracy-tfv.html"]


def test_four_incidents_against_three_are_no_gain_of_a_third():
    week = {"period_start": NOVEMBER, "period_end": DECEMBER, "baseline": "kde", "incidents": 170}
    [row] = comparison("test", pd.DataFrame([week | {"caught": 4, "baseline_caught": 3, "disputed": 1}]))
    assert comparison_words(row, "Town")[1].endswith("by past counts alone: too little to go on.")


def test_a_record_of_one_thin_week_does_not_displace_the_backtest():
    def position(kind, caught, theirs):
        week = {"period_start": NOVEMBER, "period_end": DECEMBER, "baseline": "kde", "incidents": 1700}
        tally = {"caught": caught, "baseline_caught": theirs, "disputed": caught}
        return comparison(kind, pd.DataFrame([week | tally]))[0]["position"]

    assert position("backtest", 200, 150) < position("track_record", 4, 3) < position("backtest", 4, 3)
    assert position("track_record", 100, 105) < position("backtest", 200, 150)
    assert position("track_record", 1, 12) < position("backtest", 200, 150)


def test_the_backtest_is_set_beside_its_strongest_baseline_in_every_view(november):
    city = november[0]
    [quoted] = city.sql("FROM quoted_comparison").to_dict("records")
    [gains] = city.sql("FROM model_gains WHERE model = 'hotspots'").to_dict("records")
    caught = city.sql("FROM metrics WHERE metric = 'caught' AND top = 12").set_index("model").value
    assert caught["baseline_list"] == caught[["last_year", "three_years", "kde"]].max()
    assert quoted["gain"] == pytest.approx(caught["hotspots"] / caught["baseline_list"] - 1)
    assert all(
        quoted[column] == gains[column] for column in ("baseline", "gain", "lower", "upper", "verdict")
    )
    assert set(city.sql("FROM baseline_history").model) == {quoted["baseline"]}
    lengths = city.sql("FROM list_lengths ORDER BY top")
    assert lengths.top.tolist() == [5, 10, 12]
    assert lengths.caught[0] < lengths.caught[2] == caught["hotspots"]
