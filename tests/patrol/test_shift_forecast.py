from datetime import date

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special

from crimeforecast.config.shifts import Shifts
from crimeforecast.patrol.shift_forecast import (
    WeekModel,
    sample_far_rows,
    score_shifts,
    split,
    stands_out,
    week_times,
)
from crimeforecast.patrol.shift_model import RIDGE, fit_coefficients
from crimeforecast.patrol.week import WeekTimes
from crimeforecast.periods import Period
from tests.support.patrol import AS_OF, CELLS, GRID, LISTED, rows_at, weekly

EVEN = np.ones((len(CELLS), 21))
SHOPS_AND_BARS = np.where(np.arange(len(CELLS))[:, None] % 2, np.tile([1, 2, 6], 7), np.tile([6, 2, 1], 7))


def fitted(rows, as_of=AS_OF, shifts=None):
    shifts = shifts or Shifts()
    model = WeekModel.fit(week_times(rows, shifts), as_of, GRID, shifts)
    return model, model.shares([LISTED])[0]


def test_places_that_differ_get_their_own_weeks_and_catch_more_for_it():
    rows, year = weekly(SHOPS_AND_BARS), Period(date(2023, 1, 1), AS_OF)
    model, shares = fitted(rows, as_of=year.start)
    assert model.basis == "places_differ"
    assert np.allclose(shares.sum(axis=1), 1)
    nights = shares[:, 2::3].sum(axis=1)
    assert nights[::2].max() < 0.3 < 0.45 < nights[1::2].min()
    score = score_shifts(week_times(rows, Shifts()), year, LISTED, shares)
    assert score["same_list_caught"] == pytest.approx(
        (rows.cell.isin(CELLS[:12]) & (rows.occurred_at >= "2023")).sum(), abs=2
    )
    assert score["caught"] > 1.3 * score["same_list_caught"]


def test_a_huge_area_is_thinned_only_far_from_its_hotspots():
    rows = weekly(SHOPS_AND_BARS)
    kept = sample_far_rows(rows, GRID, CELLS[:1], most=len(rows) // 4)
    assert (kept.cell == CELLS[0]).sum() == 120
    assert (kept.cell == CELLS[-1]).sum() == pytest.approx(30, abs=15)
    assert sample_far_rows(rows, GRID, CELLS[:1]) is rows


@pytest.mark.parametrize("each", [4, 120])
def test_where_times_tell_nothing_every_shift_keeps_the_lists_order(each):
    model, shares = fitted(weekly(EVEN * np.tile([1, 2, 3], 7), each))
    assert model.basis == "places_alike"
    assert np.allclose(shares, shares[0])
    assert shares[0, 2::3].sum() == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize(("precision", "hour"), [("date", 0), ("time", 0), ("time", 12), ("month", 0)])
def test_without_times_a_day_is_split_by_the_length_of_its_shifts(precision, hour):
    rows = weekly(SHOPS_AND_BARS, precision=precision)
    rows["occurred_at"] = rows.occurred_at.dt.normalize() + pd.Timedelta(hours=hour)
    model, shares = fitted(rows, shifts=Shifts.parse({"long": "06:00", "short": "00:00"}))
    assert model.basis == "no_times"
    assert np.allclose(shares, shares[0])
    assert shares[0, ::2].sum() == pytest.approx(0.25)


def test_nothing_dated_or_reported_later_moves_the_forecast():
    rows, as_of = weekly(SHOPS_AND_BARS), date(2023, 1, 1)
    late = weekly(SHOPS_AND_BARS[::-1], seed=1, reported_at=np.datetime64(as_of, "us"))
    both = pd.concat([rows, late]).sort_values("day", kind="stable")
    assert np.allclose(fitted(both, as_of)[1], fitted(rows[rows.occurred_at < "2023"], as_of)[1])


def test_a_homes_hours_do_not_shape_its_hotspots_week():
    rows = weekly(SHOPS_AND_BARS)
    at_home = rows.assign(home=np.where(rows.cell == CELLS[1], 0, rows.home))
    assert fitted(at_home)[1][1, 2::3].sum() < fitted(rows)[1][1, 2::3].sum() - 0.05


def test_windows_are_spread_to_the_minute_and_round_the_week():
    starts = ["2023-12-01T22:00", "2023-12-03T23:00", "2023-12-04T06:29", "2023-12-05T10:00"]
    ends = np.array(["2023-12-02T02:00", "2023-12-04T09:00", "NaT", "2023-12-20T10:00"], "datetime64[us]")
    times = WeekTimes.of(rows_at([0] * 4, starts, ended_at=ends), Shifts.parse({"a": "06:30", "b": "23:00"}))
    expected = np.zeros((3, 14))
    expected[0, [8, 9]], expected[1, [13, 0]], expected[2, 13] = (0.25, 0.75), (0.75, 0.25), 1
    assert np.allclose(times.shares.by_window[times.shares.window], expected)


def test_a_pile_at_a_default_time_and_a_second_victim_add_nothing():
    rows = weekly(EVEN)
    noon = rows.iloc[::2].assign(
        occurred_at=lambda half: half.occurred_at.dt.normalize() + pd.Timedelta("12h")
    )
    times = WeekTimes.of(pd.concat([rows, rows.iloc[::3].assign(evidence=0), noon]), Shifts())
    assert times.timed_events.sum() == pytest.approx(len(rows), rel=0.01)


def test_coefficients_are_those_that_a_general_optimiser_finds():
    random = np.random.default_rng(0)
    features, city = (
        random.normal(0, 0.5, (200, 21, 3)),
        np.tile(np.log(random.dirichlet([9] * 21)), (200, 1)),
    )
    happened = random.multinomial(20, special.softmax(city + features @ [0.8, -0.3, 0.2], axis=1))

    def loss(slopes):
        return RIDGE / 2 * slopes @ slopes - np.sum(
            happened * special.log_softmax(city + features @ slopes, axis=1)
        )

    best = optimize.minimize(loss, np.zeros(3), bounds=[(0, None)] * 3).x
    assert fit_coefficients(features, city, happened) == pytest.approx(best, abs=1e-4)
    assert best[1] == 0


def test_a_month_with_five_fridays_still_adds_up():
    total, each = split(
        np.array([93.0]), np.full((1, 21), 1 / 21), Period(date(2024, 3, 1), date(2024, 4, 1))
    )
    assert np.allclose(each, 1)
    assert total[0, ::3] == pytest.approx([4, 4, 4, 4, 5, 5, 5])


def test_a_long_shift_does_not_stand_out_for_its_length():
    shifts = Shifts.parse({"short": "00:00", "long": "06:00"})
    assert stands_out(np.tile([[1.0, 3], [2, 3]], 7), shifts)[:, :2].tolist() == [
        [False, False],
        [True, False],
    ]
