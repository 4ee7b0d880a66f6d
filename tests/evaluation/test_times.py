import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from crimeforecast.config.shifts import Shifts
from crimeforecast.evaluation.profiles import FEWEST
from crimeforecast.evaluation.times import Windows, busiest_hours, weekly_pattern
from crimeforecast.patrol.week import WeekTimes

MONDAY = pd.Timestamp("2024-01-01")


def pattern(start, end=None, precision="time", count=1, hotspot=0):
    rows = pd.DataFrame({"occurred_at": pd.to_datetime(start), "precision": precision, "count": count})
    rows["ended_at"], rows["hotspot"] = (
        pd.to_datetime(end if end is not None else [None] * len(rows)),
        hotspot,
    )
    return weekly_pattern(Windows.of(rows.assign(cell=hotspot)), rows, rows.hotspot.max() + 1)


def random_times(size, step):
    minutes = np.random.default_rng(0).integers(0, 700 * 1440 // step, size) * step
    return pd.Series(MONDAY + pd.to_timedelta(minutes, "min"))


def by_hour(week, hotspot=0):
    return week.hours[hotspot].reshape(7, 24).sum(axis=0)


def test_a_window_runs_on_from_sunday_into_monday():
    week = pattern(["2024-01-07 22:30"], ["2024-01-08 02:30"])
    assert week.hours[0, [166, 167, 0, 1, 2]] == pytest.approx([0.125, 0.25, 0.25, 0.25, 0.125])
    assert week.weekdays[0] == pytest.approx([0.625, 0, 0, 0, 0, 0, 0.375])


@given(st.lists(st.tuples(st.integers(0, 30_000), st.integers(0, 10_080)), min_size=1, max_size=4))
def test_windows_agree_with_counting_every_minute(windows):
    windows = [(start + (start % 1440 == 0), length) for start, length in windows]
    expected = np.zeros(168)
    for start, length in windows:
        for minute in range(start, start + max(length, 1)):
            expected[minute // 60 % 168] += 1 / max(length, 1)
    starts = [MONDAY + pd.Timedelta(minutes=start) for start, _ in windows]
    ends = [MONDAY + pd.Timedelta(minutes=start + length) for start, length in windows]
    assert pattern(starts, ends).hours[0] == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("precision", ["day", "time"])
def test_dates_alone_give_weekdays_and_no_hours(precision):
    week = pattern(["2024-01-02"] * 6 + ["2024-01-05"], [None] * 6 + ["2024-01-06"], precision)
    assert week.hours.sum() == 0
    assert week.weekdays[0] == pytest.approx([0, 6, 0, 0, 0.5, 0.5, 0])


def test_months_and_very_long_windows_say_nothing():
    week = pattern(["2024-01-01 00:00", "2024-01-01 09:00"], [None, "2024-02-01 09:00"], ["month", "time"])
    assert week.hours.sum() == week.weekdays.sum() == 0


@pytest.mark.parametrize("step", [1, 15, 60])
@pytest.mark.parametrize("default", ["0min", "1min", "12h", "19h"])
def test_a_share_of_rows_at_a_default_time_leaves_neither_peak_nor_hole(step, default):
    times = random_times(24_000, step)
    times[:4000] = times[:4000].dt.normalize() + pd.Timedelta(default)
    week = pattern(times)
    assert by_hour(week) == pytest.approx(20_000 / 24, rel=0.12)
    assert week.weekdays.sum() == pytest.approx(24_000)


def test_one_hotspot_reported_by_date_alone_has_too_few_hours_to_show():
    times = random_times(5000, 60)
    times[:50] = times[:50].dt.normalize()
    week = pattern(times, hotspot=(np.arange(5000) < 50).astype(int))
    # At most one a cell is believed, and a hotspot lies on four cells or fewer.
    assert 4 * by_hour(week, 1).sum() < FEWEST


def test_cards_and_the_forecast_by_shift_discount_default_times_alike():
    times, cell = random_times(6000, 30), np.arange(6000) % 7
    times[:900] = times[:900].dt.normalize() + pd.to_timedelta(12 * (cell[:900] < 3), "h")
    rows = pd.DataFrame({"occurred_at": times, "ended_at": pd.NaT, "precision": "time", "cell": cell})
    rows = rows.assign(offence=pd.Categorical(["Theft"] * len(rows)), evidence=1, home=-1)
    rows = rows.assign(day=0, reported_day=0, x=0, y=0)
    shifts = WeekTimes.of(rows, Shifts(("am", "pm"), (0, 720)))
    by_shift = shifts.shares[cell == 2].total(shifts.timed_events[cell == 2])
    assert pattern(times, hotspot=cell).hours[2].reshape(14, 12).sum(axis=1) == pytest.approx(by_shift)


def test_a_retraction_cancels_its_report():
    week = pattern(["2024-01-01 09:10", "2024-01-01 09:10", "2024-01-01 15:10"], count=[1, -1, 1])
    assert np.flatnonzero(week.hours[0]).tolist() == [15]


def test_a_peak_is_named_exactly_when_the_binomial_test_says_so():
    hours = np.zeros((40, 168))
    hours[:, :24] = 1
    hours[:, [22, 27]] += np.arange(40)[:, None] / 2  # 22:00 on Monday and 03:00 on Tuesday
    peaks = busiest_hours(hours)
    clear = 24 * binom.sf(5 + np.arange(40), 24 + np.arange(40), 0.25) < 0.1
    assert peaks.peak_share.notna().tolist() == clear.tolist()
    assert peaks.iloc[-1].tolist() == pytest.approx([22, 4, 45 / 63])
