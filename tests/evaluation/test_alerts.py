from datetime import date

import numpy as np
import pytest
from scipy.stats import nbinom

from crimeforecast.dispersion import Spread
from crimeforecast.evaluation.alerts import FALSE_ALARM_RATE, find_alerts
from crimeforecast.incidents.history import Events, History
from crimeforecast.periods import Period
from tests.support.alerts import AREAS, SQUARES, simulated_alerts


def test_p_values_agree_with_scipy():
    counts, means = np.array([0, 3, 40, 0, 900]), np.array([2.0, 3.0, 10.0, 30.0, 1000.0])
    variance = 1.5 * means + 0.02 * means**2
    law = nbinom(means**2 / (variance - means), means / variance)
    expected = np.minimum(2 * np.minimum(law.cdf(counts), law.sf(counts - 1)), 1)
    assert Spread(0.5, 0.02).p_values(counts, means) == pytest.approx(expected)


def test_false_alarms_stay_rare_among_many_over_dispersed_areas():
    alarms = [
        len(simulated_alerts(seed, clumps=1.5, wobble=0.25, city_wobble=0.08)[0]) for seed in range(100)
    ]
    assert np.count_nonzero(alarms) / 100 <= FALSE_ALARM_RATE


@pytest.mark.parametrize(("surge", "direction"), [(3, "above"), (0.1, "below")])
def test_a_district_that_really_changes_is_flagged(surge, direction):
    alerts, _, _ = simulated_alerts(0, a_day=20, surge=np.where(np.arange(SQUARES) < 25, surge, 1))
    assert alerts.loc[alerts.kind == "district", ["area", "direction"]].to_numpy().tolist() == [
        [0, direction]
    ]


def test_a_short_history_is_not_judged():
    none = np.zeros(0, int)
    history = History.of(Events(none, none, none, none, none), date(2024, 1, 1), np.ones(119, dtype=bool))
    period = Period(date(2024, 4, 1), date(2024, 4, 29))
    assert find_alerts(history, period, {"area": np.zeros(1, int)}) is None


def test_ground_that_has_been_busy_for_months_is_not_flagged_but_its_fall_is():
    _, history, period = simulated_alerts(3)
    rng, events = np.random.default_rng(0), history.events

    def alerts_with_a_busy_square(until):
        day = rng.integers(period.start.toordinal() - 200, until.toordinal(), 400)
        day, cell = np.r_[events.day, day], np.r_[events.cell, np.full(400, 7)]
        rows = Events(day, cell, cell, cell, np.ones(len(day), int))[np.argsort(day)]
        found = find_alerts(History.of(rows, history.start, history.covered), period, AREAS)
        return found.loc[found.kind == "neighbourhood", ["area", "direction"]].to_numpy().tolist()

    assert alerts_with_a_busy_square(until=period.end) == []
    assert alerts_with_a_busy_square(until=period.start) == [[7, "below"]]
