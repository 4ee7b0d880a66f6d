from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest
from scipy.stats import geom

from crimeforecast.incidents.coverage.delays import Delays
from crimeforecast.models.level import forecast_level
from crimeforecast.periods import Period
from tests.support.histories import START, history_of


def slowly_reported(mean_delay, days=900, a_day=40, seed=0):
    """A history as known at its end, and the same with every report in."""
    rng = np.random.default_rng(seed)
    whole = history_of(rng.poisson(a_day, days))
    reported = whole.events.day + rng.geometric(1 / (mean_delay + 1), len(whole.events.day)) - 1
    delays = Delays.learn(whole.events.day, reported, whole.until)
    known = replace(whole, events=replace(whole.events, reported=reported), delays=delays)
    return known.before(whole.until), whole


@pytest.mark.parametrize(("mean_delay", "days"), [(2, 900), (60, 900), (30, 200)])
def test_the_true_delays_are_learnt_though_the_longest_are_not_in_yet(mean_delay, days):
    known, _ = slowly_reported(mean_delay, days)
    true = geom.cdf(np.arange(1, 181), 1 / (mean_delay + 1))
    assert known.delays.within[:180] == pytest.approx(true, abs=0.02)


def test_the_estimate_agrees_with_a_plain_loop():
    rng = np.random.default_rng(0)
    until = date(2024, 3, 1)
    day = np.sort(until.toordinal() - rng.integers(1, 50, 400))
    reported = day + rng.integers(0, 12, 400) * (np.arange(400) > 5)
    seen = [(told - on, until.toordinal() - 1 - on) for on, told in zip(day, reported, strict=True)]
    within = [1.0]
    for k in range(12, 0, -1):
        delays = [delay for delay, age in seen if delay <= k <= age]
        within.insert(0, within[0] * (1 - delays.count(k) / (len(delays) + 1)))
    assert Delays.learn(day, reported, until).within[:13] == pytest.approx(within)


def test_a_periods_share_counts_nothing_for_days_that_have_not_come():
    delays = Delays(np.array([0.5, 0.8, 1.0]), until=date(2024, 1, 5))
    assert delays.daily_shares(Period(date(2024, 1, 1), date(2024, 1, 6))).tolist() == [1, 1, 0.8, 0.5, 0]
    assert delays.before(date(2024, 1, 3)).share(Period(date(2024, 1, 1), date(2024, 1, 3))) == 0.65


@pytest.mark.parametrize("mean_delay", [3, 45])
def test_the_level_does_not_run_low(mean_delay):
    pairs = [slowly_reported(mean_delay, seed=seed) for seed in range(4)]
    week = Period(START + timedelta(900), START + timedelta(907))
    live, hindsight = (sum(forecast_level(pair[side], week).expected for pair in pairs) for side in (0, 1))
    assert live / hindsight == pytest.approx(1, abs=0.02)


def test_an_earlier_date_knows_only_what_had_been_reported():
    known, _ = slowly_reported(20)
    day = START + timedelta(500)
    assert known.before(day).events.reported.max() == day.toordinal() - 1
    assert known.before(day).reported_share(Period(day - timedelta(7), day)) == pytest.approx(0.17, abs=0.02)
