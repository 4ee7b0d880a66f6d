from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest
import shapely
from scipy.optimize import approx_fprime
from scipy.stats import multinomial

from crimeforecast.grid import build_grid
from crimeforecast.incidents.coverage.findings import Finding, Kind
from crimeforecast.incidents.history import Events, History
from crimeforecast.models.credibility import Credibility
from crimeforecast.models.current_rate import (
    WEEK_DAYS,
    changes,
    learn_credibility,
    past_mornings,
    replayed_catch,
)
from crimeforecast.models.recent import Recent
from crimeforecast.periods import Period

END, DAYS = date(2024, 10, 1), 900
GRID = build_grid(shapely.box(0, 0, 3000, 3000), "EPSG:32615", 150)
BUSY, QUIET = 105, 310


def history_of(day, cell):
    order = np.argsort(day, kind="stable")
    day, cell = END.toordinal() - DAYS + day[order], cell[order]
    events = Events(day, cell, *GRID.centroids[cell].T, np.ones(len(day), int))
    return History.of(events, END - timedelta(DAYS), np.ones(DAYS, bool))


def steady(seed=0):
    """The days and cells of a town whose rates never change."""
    rng = np.random.default_rng(seed)
    rates = rng.gamma(1, 0.02, len(GRID))
    rates[[BUSY, QUIET]] = 2, 0.03
    counts = rng.poisson(rates, (DAYS, len(GRID)))
    return np.divmod(np.arange(counts.size).repeat(counts.ravel()), len(GRID))


def with_repeats(day, cell):
    """The history in which two incidents in five are followed by another within a fortnight."""
    rng = np.random.default_rng(1)
    again = np.flatnonzero((rng.random(len(day)) < 0.4) & (cell != BUSY) & (day < DAYS - 15))
    return history_of(np.r_[day, day[again] + rng.integers(1, 15, len(again))], np.r_[cell, cell[again]])


def trust_of(history):
    return learn_credibility(past_mornings(history, GRID, END), history, GRID, END, WEEK_DAYS)


def factors_of(history, trust, cells):
    recent, cells = Recent(history, len(GRID), END), np.array(cells)
    evidence = recent.evidence(GRID, recent.by_cell[:, cells], GRID.centroids[cells], cells)
    factor = trust.factors(evidence.observed, evidence.predicted)
    return factor, changes(evidence, factor)


@pytest.fixture(scope="module")
def steady_trust():
    return trust_of(history_of(*steady()))


def test_the_loss_is_multinomial_and_its_slope_is_right():
    rng = np.random.default_rng(0)
    observed, predicted, expected = rng.gamma(2, 2, (3, 40)), rng.gamma(2, 2, (3, 40)), rng.gamma(2, 1, 40)
    actual, logs = rng.poisson(expected), rng.normal(-3, 1, 6)

    def trust(logs):
        return Credibility(np.exp(logs).reshape(3, 2))

    def loss(logs):
        rates = expected * trust(logs).factors(observed, predicted)
        return -multinomial.logpmf(actual, actual.sum(), rates / rates.sum())

    slope = trust(logs).loss_and_slope(observed, predicted, expected, actual)[1]
    assert slope.ravel() == pytest.approx(approx_fprime(logs, loss, 1e-6), abs=1e-3)


def test_a_busy_place_shows_a_fall_within_weeks_and_a_quiet_one_does_not(steady_trust):
    day, cell = steady()
    kept = ~np.isin(cell, [BUSY, QUIET]) | (day < DAYS - 28)
    (busy, quiet), change = factors_of(history_of(day[kept], cell[kept]), steady_trust, [BUSY, QUIET])
    assert busy < 0.55 and quiet > 0.9 and change.tolist() == [-1, 0]


def test_recent_days_are_trusted_only_where_the_past_bears_that_out(steady_trust):
    day, cell = steady()
    repeating = with_repeats(day, cell)
    hit = history_of(np.r_[day, DAYS - 2, DAYS - 1], np.r_[cell, QUIET, QUIET])
    [calm], [lively] = (factors_of(hit, trust, [QUIET])[0] for trust in (steady_trust, trust_of(repeating)))
    assert calm < 1.15 and lively > 1.3
    *_, caught, standing = replayed_catch(past_mornings(repeating, GRID, END), repeating, GRID, END)
    assert caught > standing


def test_a_silent_district_has_not_gone_quiet(steady_trust):
    day, cell = steady()
    silent = GRID.rows < 10
    kept = ~silent[cell] | (day < DAYS - 40)
    gap = Finding(
        kind=Kind.SILENT_DISTRICT,
        period=Period(END - timedelta(40), END),
        name="South",
        share=0,
        part=silent[cell].mean(),
        cells=silent,
    )
    history = replace(history_of(day[kept], cell[kept]), findings=(gap,))
    factor, change = factors_of(history, steady_trust, np.arange(len(GRID)))
    assert factor[BUSY] == pytest.approx(1, abs=0.15) and not change.any()


def test_chance_is_seldom_called_a_change_even_where_recent_days_count_for_much():
    day, cell = steady()
    repeating = with_repeats(day, cell)
    factor, change = factors_of(history_of(day, cell), trust_of(repeating), np.arange(len(GRID)))
    assert (factor > 1.5).sum() >= 10 and np.count_nonzero(change) <= 2


def test_a_place_far_from_any_incident_keeps_its_forecast(steady_trust):
    day, cell = steady()
    built_up = GRID.rows[cell] < 5
    [factor], _ = factors_of(history_of(day[built_up], cell[built_up]), steady_trust, [len(GRID) - 1])
    assert factor == pytest.approx(1)
