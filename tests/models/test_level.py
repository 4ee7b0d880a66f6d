from datetime import date, timedelta

import numpy as np
import pytest

from crimeforecast.dispersion import Spread
from crimeforecast.models.level import forecast_level
from crimeforecast.periods import YEAR, Duration
from tests.support.histories import START, history_of

DAYS = np.arange(6 * 365)
SEASONAL = 30 * (1 - 0.3 * np.cos(DAYS * 2 * np.pi / 365.25))


def true_total(rates, period):
    return rates[(period.start - START).days : (period.end - START).days].sum()


@pytest.mark.parametrize("horizon", ["1 week", "1 month", "1 quarter", "1 year"])
@pytest.mark.parametrize("as_of", [date(2019, 1, 9), date(2019, 6, 20)])
def test_the_season_is_followed(horizon, as_of):
    period = Duration.parse(horizon).starting(as_of)
    level = forecast_level(history_of(np.random.default_rng(0).poisson(SEASONAL)), period)
    assert level.expected == pytest.approx(true_total(SEASONAL, period), rel=0.04)


def test_a_lagging_feed_does_not_lower_the_level():
    period = Duration(days=28).starting(date(2019, 6, 1))
    covered = (period.start - START).days - 45 > DAYS
    level = forecast_level(history_of(np.random.default_rng(0).poisson(SEASONAL), covered), period)
    assert level.expected == pytest.approx(true_total(SEASONAL, period), rel=0.04)


def test_a_yearly_level_follows_most_of_a_fall_that_has_lasted_half_a_year():
    period = YEAR.starting(START + timedelta(4 * 365))
    rates = np.where(DAYS < 4 * 365 - 182, 40, 30)
    level = forecast_level(history_of(np.random.default_rng(0).poisson(rates)), period)
    assert 30 < level.expected / period.days < 30 + 0.4 * (40 - 30)


def test_intervals_hold_a_wandering_level():
    period, inside = YEAR.starting(date(2019, 12, 1)), []
    for seed in range(100):
        random = np.random.default_rng(seed)
        counts = random.poisson(SEASONAL * np.exp(random.normal(0, 0.008, len(DAYS)).cumsum()))
        level = forecast_level(history_of(counts), period)
        [bounds] = Spread(1e-3, level.variance).intervals(np.array([level.expected])).itertuples()
        inside.append(bounds.lower <= true_total(counts, period) <= bounds.upper)
    assert 0.82 <= np.mean(inside) <= 0.98


@pytest.mark.parametrize("a_day", [3, 30])
@pytest.mark.parametrize("month", [5, 6, 8, 9])
def test_a_summer_that_is_quiet_every_year_is_forecast_as_quiet(a_day, month):
    months = (np.datetime64(START) + DAYS).astype("datetime64[M]").astype(int) % 12 + 1
    rates = a_day * np.where(np.isin(months, [6, 7, 8]), 0.25, 1)
    period = Duration(months=1).starting(date(START.year + 3, month, 1))
    level = forecast_level(history_of(np.random.default_rng(0).poisson(rates)), period)
    assert level.expected == pytest.approx(true_total(rates, period), rel=0.15)


def test_one_quiet_spring_makes_no_step():
    rates = np.where((DAYS > 400) & (DAYS < 430), 10, 30)
    period = Duration(days=28).starting(START + timedelta(400 + 3 * 365))
    level = forecast_level(history_of(np.random.default_rng(0).poisson(rates)), period)
    assert level.expected == pytest.approx(28 * 30, rel=0.1)


@pytest.mark.parametrize("days", [7, 90])
def test_a_short_history_is_given_no_season(days):
    period = Duration(days=days // 2).starting(START + timedelta(days))
    level = forecast_level(history_of(np.random.default_rng(0).poisson(5, days)), period)
    assert level.season == pytest.approx(1, abs=0.05)


def test_a_resort_is_never_forecast_less_than_nothing_out_of_season():
    history = history_of(np.random.default_rng(0).poisson(3 * np.sin(DAYS * np.pi / 365.25) ** 16))
    weeks = [Duration(days=7).starting(date(2019, month, 1)) for month in range(1, 13)]
    assert all(forecast_level(history, week).expected > 0 for week in weeks)
