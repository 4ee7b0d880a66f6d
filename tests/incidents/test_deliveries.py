"""The rules alone, on tables in memory."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.deliveries import KEYS, replay
from crimeforecast.incidents.deliveries import comparison, cover
from tests.support.deliveries import MemoryLog
from tests.support.departments import MISHAPS, as_set, reports

DAY = pd.Timedelta(days=1)
START = pd.Timestamp("2020-01-01")
ALL = reports(4000, days=800)


def days(rows, first, end, column="date"):
    return rows[(rows[column] >= START + first * DAY) & (rows[column] < START + end * DAY)]


@settings(max_examples=15)
@given(
    nights=st.lists(
        st.tuples(st.integers(1, 6), st.sampled_from([800, 90, 60.3]), st.sampled_from(list(MISHAPS))),
        max_size=6,
    ),
    keys=st.sampled_from([{}, {"id": "id"}, {"district": "district"}]),
    whole_days=st.booleans(),
)
def test_any_run_of_deliveries_ends_with_every_row_once(nights, keys, whole_days):
    truth = ALL.assign(date=ALL["date"].dt.normalize()) if whole_days else ALL
    history, today = MemoryLog(days(truth, 0, 700), **keys), 700
    for step, length, mishap in [*nights, (1, 60, "good")]:
        today, before = today + step, history.rows()
        fault = history.receive(MISHAPS[mishap](days(truth, today - length, today)))
        assert not (fault and mishap == "good")
        assert before <= history.rows() <= as_set(days(truth, 0, today))
    assert history.rows() == as_set(days(truth, 0, today))


@pytest.mark.parametrize(
    ("mean_delay", "length", "step", "keys"),
    [
        (3, 90, 1, {}),
        (3, 30, 30, {}),
        (3, 1, 1, {}),
        (20, 7, 1, {}),
        (30, 30, 30, {}),
        (30, 35, 30, {}),
        (30, 60, 7, {"reported": "told"}),
    ],
)
def test_an_export_by_report_date_keeps_its_late_reports(mean_delay, length, step, keys):
    rows = reports(8000, days=500)
    rows["told"] = rows["date"] + np.random.default_rng(0).exponential(mean_delay, len(rows)).round() * DAY
    history = MemoryLog(days(rows, 0, 300, "told"), **keys)
    for today in range(300 + step, 301 + 6 * step, step):
        assert not history.receive(days(rows, today - length, today, "told"))
    assert history.rows() == as_set(days(rows, 0, today, "told"))


@pytest.mark.parametrize("offence", ["ARSON", ALL["offence"].iloc[100]])
def test_a_late_report_does_not_replace_an_earlier_one_of_the_same_time_and_place(offence):
    rows = ALL.assign(told=ALL["date"])
    late = rows.iloc[[100]].assign(offence=offence, told=START + 700 * DAY)
    history = MemoryLog(days(rows, 0, 700), reported="told")
    assert not history.receive(pd.concat([days(rows, 610, 701), late]))
    assert history.verdict.changed == 0 and len(history.current()) == len(days(rows, 0, 701)) + 1
    assert not history.receive(pd.concat([days(rows, 611, 702), late.assign(offence="FRAUD")]))
    assert history.verdict.changed == 1 and len(history.current()) == len(days(rows, 0, 702)) + 1


def test_a_report_of_a_very_old_offence_does_not_hide_where_an_export_begins():
    rows = ALL.assign(told=ALL["date"])
    rows.loc[days(rows, 703, 704).index[0], "date"] = START - 900 * DAY
    history = MemoryLog(days(rows, 0, 700, "told"), lookback_column="told")
    assert not history.receive(days(rows, 620, 710, "told"))
    assert history.rows() == as_set(days(rows, 0, 710, "told"))


def test_the_example_at_the_top_of_the_cover_module_is_true(monkeypatch):
    lines = {words[0]: words[1:] for words in map(str.split, cover.__doc__.splitlines()[5:11])}
    rows, found = ALL[: 9 * 24].assign(date=START + np.arange(9 * 24) * (DAY / 9).floor("s")), []
    came = np.arange(len(rows)) % 9 < np.repeat(list(map(int, lines["came"])), 9)
    monkeypatch.setattr(comparison, "find_cover", lambda own: found.append(cover.find_cover(own)) or found[0])
    MemoryLog(rows).receive(rows[came])
    for name in ("spanned", "inside", "gap", "tail"):
        assert np.where(getattr(found[0], name), "x", ".").tolist() == lines[name], name


def test_corrections_replace_their_own_dates_and_no_others():
    history, truth = MemoryLog(ALL), ALL.drop(ALL.index[1010:1200:20])
    truth.loc[1100:1104, "offence"] = "FRAUD"
    assert not history.receive(truth.loc[1000:1300])
    assert history.rows() == as_set(truth)


def test_a_rolling_export_that_is_cut_within_a_row_is_held():
    cut = days(ALL, 610, 655).copy()
    cut.loc[cut.index[-1], "lat"] = np.nan
    assert "lacks" in MemoryLog(days(ALL, 0, 700), id="id").receive(cut)


def test_a_missing_file_is_held_and_its_rows_outlive_acceptance():
    def files(end):
        return days(ALL, 0, 300), days(ALL, end - 90, end)

    history = MemoryLog(days(ALL, 0, 700))
    assert "lacks" in history.receive(*files(700))
    history.receive(*files(700), accept=True)
    assert not history.receive(*files(740))
    assert history.rows() == as_set(days(ALL, 0, 740))


def test_dates_that_lose_their_times_are_held_until_that_is_accepted():
    history, untimed = MemoryLog(days(ALL, 0, 700), id="id"), ALL.assign(date=ALL["date"].dt.normalize())
    assert "no time of day" in history.receive(days(untimed, 611, 701))
    history.receive(days(untimed, 611, 701), accept=True)
    assert not history.receive(days(untimed, 612, 702))


def test_a_whole_file_may_follow_one_that_was_cut_or_doubled_in_part():
    for first in (ALL[ALL["district"] < "C"], pd.concat([ALL, ALL[2000:]])):
        history = MemoryLog(first)
        assert not history.receive(ALL)
        assert history.rows() == as_set(ALL)


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (ALL[(ALL["district"] != "B") | (ALL["date"] < START + 740 * DAY)], "district B in"),
        (ALL[(ALL["lon"] > ALL["lon"].quantile(0.3)) | (ALL["lat"] > ALL["lat"].quantile(0.3))], "one part"),
        (ALL[ALL["offence"] != "ROBBERY"], "ROBBERY"),
        (ALL[:2000], "lacks 2,000"),
        (pd.concat([ALL, ALL[-200:].assign(id="new")]), "repeats"),
        (ALL.assign(lon=ALL["lon"].mean(), lat=ALL["lat"].mean()), "on only 1"),
        (reports(200, seed=1).assign(lon=-90.1, date=START + 801 * DAY), "near the stored"),
        (reports(1000, days=800, seed=1), "lacks"),
    ],
)
def test_a_loss_is_held_wherever_it_lies(rows, words):
    assert words in MemoryLog(ALL, id="id", district="district").receive(rows)


def test_rows_rewritten_past_recognition_are_held_and_replace_the_old_once_accepted():
    changed = ALL.assign(lon=ALL["lon"] + 1e-4, id=ALL["id"] + "x", date=ALL["date"] + pd.Timedelta(hours=1))
    history = MemoryLog(ALL, id="id")
    assert "others in their place" in history.receive(changed)
    history.receive(changed, accept=True)
    assert history.rows() == as_set(changed)


def test_an_id_shows_that_a_row_came_in_from_before_a_rolling_export():
    history, truth = MemoryLog(ALL, id="id"), ALL.copy()
    truth.loc[100, "date"] = START + 790 * DAY
    assert not history.receive(days(truth, 710, 800))
    assert history.rows() == as_set(truth)


@pytest.mark.parametrize(
    ("city", "export"), [("st_louis", "three months"), *((city, "one month") for city in KEYS)]
)
def test_a_real_city_s_monthly_files_are_never_held(city, export, shared):
    held, lost, doubled = replay(city, export, shared / "data")
    assert (held, doubled) == ([], 0) and lost < 100


@pytest.mark.parametrize("keys", [{}, {"id": "id"}])
def test_positions_that_all_move_one_way_are_held_but_not_those_blurred_anew(keys):
    history, width = MemoryLog(ALL, **keys), np.ptp(ALL.lon)
    assert "the same way" in history.receive(ALL.assign(lon=ALL.lon + 0.02 * width))
    assert history.rows() == as_set(ALL)
    blur = np.random.default_rng(0).normal(0, 0.01 * width, len(ALL))
    assert history.receive(ALL.assign(lon=ALL.lon + blur)) is None


def test_a_file_of_retractions_with_no_position_is_not_held():
    stored = ALL.assign(n=1)
    history, unplaced = MemoryLog(stored, count="n", id="id"), stored[::100].assign(lon=np.nan, lat=np.nan)
    assert history.receive(unplaced.assign(n=-1)) is None
    assert (history.verdict.added, history.verdict.withdrawn) == (40, 0)
    assert "near the stored ones" in history.receive(
        unplaced.assign(date=ALL.date.max() + DAY, id=range(40)).astype({"id": str})
    )


def test_a_lone_report_with_an_earlier_years_number_place_and_offence_is_added():
    stored = days(ALL, 0, 731)
    stored = stored.assign(id=stored.groupby(stored["date"].dt.year).cumcount() + 1)
    history = MemoryLog(stored, id="id")
    assert history.receive(stored[3:4].assign(date=START + 732 * DAY)) is None
    assert (history.verdict.added, history.verdict.changed) == (1, 0)
