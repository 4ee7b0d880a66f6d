"""The sentences that state a fact, held against the store over three lists with a gap before the last."""

import re
from datetime import date

import pandas as pd
import pytest

from crimeforecast.incidents.counted import counted_line
from crimeforecast.incidents.offences import Counted
from crimeforecast.report.names import page_name
from crimeforecast.report.text.comparison import comparison_words
from crimeforecast.report.text.list_changes import Changes
from crimeforecast.store import open_state
from tests.support.outputs import City
from tests.support.pages import Page

NIGHTS = ["2024-06-01", "2024-07-01", "2024-12-01"]
FORECASTS = """
[output]
contact = "Crime Analysis <analysis@example.org>"
[[forecast]]
name = "theft"
offences = ["*theft*", "*larceny*"]
horizon = "1 month"
hotspots_per_district = 2
models = ["kde", "nb2"]
publish = "nb2"
backtest_periods = 2
[[forecast]]
name = "whole"
horizon = "1 month"
hotspots = 8
models = "kde"
hotspot_shape = "cells"
backtest_periods = 0
"""


@pytest.fixture(scope="module")
def nights(tmp_path_factory):
    """A copy of the city after each night. One report in a hundred is retracted."""
    city, copies = City.simulate(tmp_path_factory.mktemp("facts")), []
    city.path.write_text(city.path.read_text().split("[[forecast]]")[0] + FORECASTS)
    city.configure('date = "occurred"\ncount = "count"', instead_of='date = "occurred"')
    rows = city.incidents.assign(count=1)
    rows = pd.concat([rows, rows.dropna(subset="lon")[::100].assign(count=-1)])
    for night in NIGHTS:
        city.incidents = rows[rows.occurred < night]
        copies.append(city.run().copy(tmp_path_factory.mktemp("night") / "city"))
    return copies


def text(city, name):
    return re.sub(r" ([.,;:)])", r"\1", Page(city.out / "reports" / name).text)


def test_each_page_tells_the_changes_of_its_own_hotspots(nights):
    for city in nights[1:]:
        history = city.sql("FROM hotspot_history WHERE forecast = 'theft'")
        before, now = (history[history.list_id == each] for each in sorted(set(history.list_id))[-2:])
        for district in [None, *set(now.district)]:
            old, new = (
                set(each.hotspot_id[(each.district == district) | (district is None)])
                for each in (before, now)
            )
            said = text(city, page_name("briefing", "theft", district))
            assert ("The places are the same" in said) == (old == new)
            assert old == new or f"{len(new - old)} new, {len(old - new)} dropped" in said
        both = now.merge(before, on="hotspot_id")
        former = re.findall(
            r"<small>Formerly (.*?)</small>", Page(city.out / "reports/briefing-theft.html").html
        )
        assert [name.replace("&amp;", "&") for name in former] == both.label_y[
            both.label_x != both.label_y
        ].tolist()


def test_a_swap_of_hotspots_between_districts_and_a_new_name_are_told(nights, tmp_path):
    city = nights[1].copy(tmp_path / "city")
    with open_state(city.out) as store:
        [list_id] = [row["list_id"] for row in store.records("forecast_summary", forecast="theft")]
        [issued] = store.records("hotspot_lists", list_id=list_id)
        now = store.read("hotspot_history", list_id=list_id).sort_values("rank", ignore_index=True)
        first, other = now.iloc[0], now[now.district != now.district[0]].iloc[0]
        before = now.assign(list_id=issued["previous_list_id"])
        before.loc[[first.name, other.name], "district"] = [other.district, first.district]
        before.loc[len(now) - 1, "label"] = "Old name"
        store.replace("hotspot_history", before.drop(columns="list_id"), list_id=issued["previous_list_id"])
        own, whole = (Changes.of(store, "theft", district) for district in (first.district, None))
    assert whole.summary == ("Only names", "The places are the same, 1 under a new name.")
    assert own.summary[0] == "1 new, 1 dropped"
    assert "1 was listed in another district" in own.summary[1]
    assert own.what_became_of(own.dropped[0]).endswith(f"now ranked {other['rank']}, in {other.district}")


def test_months_with_no_list_break_a_time_on_the_list(nights):
    since = [set(city.sql("FROM hotspot_tenure").listed_since.dt.date) for city in nights]
    assert date(2024, 6, 1) in since[1]
    assert since[2] == {date(2024, 12, 1)}
    assert "The longest has been listed since 1 Dec 2024" in text(nights[2], "public.html")


def test_a_kept_page_says_whether_its_list_is_in_force(nights):
    kept = "archive/2024-06-01-list-1/briefing-theft.html"
    assert "Its list is in force, up to 30 Jun 2024 at the latest." in text(nights[0], kept)
    assert "Its list is no longer in force: the next one began on 1 Jul 2024." in text(nights[1], kept)
    first, later = (re.sub(r"Its list is .*?\.", "", text(city, kept)) for city in nights[::2])
    assert first == later


def test_every_page_has_the_same_menu(nights):
    pages = [path for path in (nights[2].out / "reports").glob("*.html") if path.name != "public.html"]
    navs = [re.search(r'(?s)<nav aria-label="Reports">.*?</nav>', Page(path).html) for path in pages]
    menus = {tuple(re.findall(r">([^<>]+)</a>", nav[0])) for nav in navs if nav}
    assert len(menus) == 1 and {"Briefing", "Accuracy", "Models"} < set(*menus)
    assert 'href="accuracy-whole.html"' in Page(nights[2].out / "reports/accuracy-theft.html").html


def test_the_public_page_says_what_is_used_who_lives_there_and_whom_to_ask(nights):
    for city in nights:
        said, audit = text(city, "public.html"), city.sql("FROM exposure_audit WHERE forecast = 'theft'")
        assert "Other recorded crimes are not forecast, but they are used" in said and "Left out" not in said
        most = audit.loc[(audit.hotspot_share - audit.area_share).idxmax()]
        assert (
            f"{most.hotspot_share:.0%} of their residents, against {most.area_share:.0%} of everybody" in said
        )
        assert "Crime Analysis <analysis@example.org>" in said
        assert all(f"“{source}”" in said for source in city.sql("FROM sources WHERE credit IS NULL").source)


def test_part_of_a_category_is_not_called_by_the_whole_ones_name():
    rows = {f"AGG.ASSAULT-{weapon}": 10 for weapon in ("GUN", "KNIFE", "FIST", "CLUB")} | {
        "SIMPLE ASSAULT": 60
    }
    line = counted_line(rows, Counted(patterns=("AGG*",)))
    assert line.startswith("Counted: 4 kinds of aggravated assault, which are 40% of assault")


def test_the_data_page_adds_up_and_claims_no_jail_that_was_not_found(nights):
    for city in nights:
        said, counts = text(city, "data.html"), city.sql("FROM incidents")["count"]
        assert f"{(counts > 0).sum():,} − {(counts < 0).sum():,} = {counts.sum():,} incidents" in said
        shares = city.sql("FROM geocoding_by_year").set_index("year").share
        assert f"from 2024, {shares[2024]:.1%} have a true position, against {shares[2023]:.1%}" in said
        assert not city.sql("FROM default_points").evidence.str.contains("jail").any()
        assert re.search(r"No [\w ,]*jail[\w ,]* was found", said)


def test_the_labels_that_count_are_those_that_rows_have(nights):
    assert nights[0].sql("FROM incidents").offence.notna().all()
    assert "(none given)" not in text(nights[0], "data.html")


@pytest.mark.parametrize("name", ["accuracy-theft.html", "models-theft.html"])
def test_the_analysts_pages_open_with_the_answer(nights, name):
    for city in nights:
        said = text(city, name)
        gain = city.sql("FROM model_gains WHERE forecast = 'theft' AND model = 'hotspots'").gain[0]
        ranges = city.sql("FROM interval_coverage WHERE forecast = 'theft' AND unit = 'hotspots'")
        opening = said[: said.index("RMSE")]
        assert "is a negative binomial regression, because the configuration names it." in opening
        assert f"the list held {abs(gain):.0%} {'more' if gain > 0 else 'fewer'} incidents" in opening
        inside = ranges.inside @ ranges.units / ranges.units.sum()
        assert f"of {ranges.units.sum()} past counts in hotspots, {inside:.0%} fell inside" in opening
    assert "Too little of the past could be tested" in text(city, name.replace("theft", "whole"))


def test_the_rival_is_the_baseline_that_caught_most_under_the_lists_own_quotas(nights):
    for city in nights:
        caught = city.sql("FROM baseline_catches WHERE forecast = 'theft'").set_index("baseline").caught
        [rival] = city.sql("FROM comparisons WHERE forecast = 'theft' AND kind = 'backtest'").baseline
        lengths = city.sql("FROM list_lengths WHERE forecast = 'theft' ORDER BY top DESC")
        assert caught[rival] == caught.max() == lengths.baseline_caught[0]
        assert re.search(rf"{rival} \(.*?\) caught {caught[rival]:.0f}\b", text(city, "accuracy-theft.html"))


def test_the_models_page_gives_the_published_forecasts_drivers_in_words(nights):
    drivers = nights[2].sql("FROM forecast_drivers WHERE forecast = 'theft' ORDER BY ratio DESC")
    assert drivers.ratio[0] > 1.2 and not drivers.driver.str.contains("_").any()
    assert f"{drivers.driver[0]} −{1 - 1 / drivers.ratio[0]:.0%}" in text(nights[2], "models-theft.html")


def test_a_test_is_not_quoted_as_better_without_the_issued_lists_own_result():
    row = {"period_start": date(2024, 1, 1), "period_end": date(2025, 1, 1), "lists": 1, "gain": 0.3}
    row |= {"share": 0.13, "baseline_share": 0.1}
    tested = row | {"kind": "backtest", "verdict": "better", "position": 3}
    issued = row | {"kind": "track_record", "verdict": "no clear difference", "position": 4}
    verdict, figures = comparison_words(tested, "Town", [tested, issued])
    assert verdict == "Better in tests, and not yet clear in use"
    assert "In use, 13.0% of incidents in Town fell in the list issued for 2024" in figures


def test_a_card_gives_its_busiest_hours_or_says_why_not(nights):
    profiles, said = nights[2].sql("FROM hotspot_profiles"), text(nights[2], "briefing-theft.html")
    own = profiles[profiles.forecast == "theft"]
    reasons = ["of past incidents were from", "No hours of the day stand out", "Too few of its own incidents"]
    if "Its times are like the whole area's" not in said:
        assert said.count(reasons[0]) == own.peak_share.notna().sum()
    assert sum(map(said.count, [*reasons, "Its times are like the whole area's"])) == len(own)
    assert "100 hours" not in said
