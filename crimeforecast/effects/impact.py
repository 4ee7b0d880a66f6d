"""Did an intervention work? The change in the treated areas, in the ring around them, and in both."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from crimeforecast.effects.change import Change, change_in, textbook_change
from crimeforecast.effects.counterfactual import Counterfactual, compare, learn
from crimeforecast.effects.pasts import LOOK_BACK_MONTHS, PastPlaces, Tally
from crimeforecast.effects.self_test import Outcome, calibrate, earlier_periods
from crimeforecast.effects.stand_ins import Picking
from crimeforecast.effects.textbook import earlier_period, textbook_test
from crimeforecast.effects.zones import CONTROL, RING, TREATED, Zones
from crimeforecast.errors import InputError
from crimeforecast.incidents.history import History
from crimeforecast.periods import MONTH, YEAR, Period

ROLES = {"treated": TREATED, "ring": RING}
ZONES = {"treated": ["treated"], "ring": ["ring"], "wdd": ["treated", "ring"]}
HISTORY_YEARS = 10
MIN_BASELINE_DAYS = 90
MIN_POOL = 30
MIN_POOL_INCIDENTS = 20

Round = dict[str, Counterfactual]  # one period's, by role


@dataclass(frozen=True)
class ImpactResult:
    changes: dict[str, Change]
    tests: dict[tuple[str, Period], Change]  # by zone and earlier period
    shapes: dict[str, np.ndarray]  # treated, ring, treated_control, ring_control
    picked_on_months: int
    baseline: Period
    baseline_days: int
    days: int  # of the period, that the feed covered

    def test_rows(self) -> pd.DataFrame:
        shares = ["relative_change", "relative_low", "relative_high"]
        columns = ["zone", "observed", "expected", *shares, "verdict", "period_start", "period_end"]
        rows = [test.as_row() | period.as_row() for (_, period), test in self.tests.items()]
        return pd.DataFrame(rows, columns=columns)


def estimate_impact(zones: Zones, history: History, period: Period, textbook: bool = False) -> ImpactResult:
    """Days that the feed has not covered are left out for treated areas and controls alike."""
    baseline = Period(max(MONTH.shift(period.start, -LOOK_BACK_MONTHS[-1]), history.start), period.start)
    baseline_days, days = history.covered_days(baseline), history.covered_days(period)
    _check_days(history, period, days, baseline_days)
    start = max(YEAR.shift(period.start, -HISTORY_YEARS), history.start)
    known = Period(period.start, min(period.end, history.until))
    tally = Tally(zones, history.events, Period(start, known.end))
    places = tally.places(known)
    pool, treated = places[zones.role == CONTROL], places[zones.role == TREATED]
    _check_counts(treated, pool, baseline)

    if not (zones.role == RING).any():
        raise InputError("No ground of the area lies in the ring around the treated areas. Widen --ring.")

    picking = Picking.of(zones, treated, tally.squares(known))
    rounds = {known: _round(places, zones.role, untreated=pool, history_days=(known.start - start).days)}
    for earlier in earlier_periods(history, known):
        squares = tally.squares(earlier)
        role = picking.roles(squares)
        if (role == RING).any() and _is_enough(squares[role == CONTROL]):
            rounds[earlier] = _round(
                squares, role, untreated=squares, history_days=(earlier.start - start).days
            )
    changes, tests = _judge(rounds, known)

    shapes, to_period = {}, days / baseline_days
    for zone, comparison in rounds[known].items():
        shapes[zone] = zones.shapes[np.flatnonzero(zones.role == ROLES[zone])]
        squares_used = zones.square[zones.role == CONTROL][comparison.control_rows]
        shapes[f"{zone}_control"] = zones.squares.polygons[squares_used]
        changes[zone] = replace(
            changes[zone],
            baseline=comparison.own.past[:, -1].sum() * to_period,
            control_baseline=comparison.controls.past[:, -1].sum() * to_period,
            control_observed=comparison.controls.counts.sum(),
        )
    if textbook:
        before = tally.counts(earlier_period(history, baseline, days))
        changes["textbook_wdd"] = textbook_change(
            changes["wdd"].observed, *textbook_test(zones.role, places, before)
        )
    counted = {"picked_on_months": picking.months, "baseline_days": baseline_days, "days": days}
    return ImpactResult(changes, tests, shapes, baseline=baseline, **counted)


def _check_days(history: History, period: Period, days: int, baseline_days: int) -> None:
    if not days:
        raise InputError(
            f"The data covers no day from {period.start} up to {period.end}: it runs from {history.start} "
            f"up to {history.until}. Check the dates, or wait for newer incidents."
        )
    if baseline_days < MIN_BASELINE_DAYS:
        raise InputError(
            f"The data covers {baseline_days} days before {period.start}, and a baseline needs "
            f"{MIN_BASELINE_DAYS}. Add earlier incidents."
        )


def _check_counts(treated: PastPlaces, pool: PastPlaces, baseline: Period) -> None:
    if not _is_enough(pool):
        raise InputError(
            "Too little is left to compare with: outside the treated areas and their ring lie "
            f"{len(pool.counts)} squares, with {pool.counts.sum():.0f} incidents in the period and "
            f"{pool.past[:, -1].sum():.0f} before it. Use fewer areas, a narrower ring, a longer period or "
            "more offences."
        )
    if not treated.past.any():
        raise InputError(
            f"The treated areas had no incident from {baseline.start} up to {baseline.end}, so there is "
            "nothing to measure a change from. Check the areas and the forecast."
        )


def _is_enough(pool: PastPlaces) -> bool:
    return (
        len(pool.counts) >= MIN_POOL and min(pool.counts.sum(), pool.past[:, -1].sum()) >= MIN_POOL_INCIDENTS
    )


def _round(places: PastPlaces, role: np.ndarray, untreated: PastPlaces, history_days: int) -> Round:
    elsewhere = places[role == CONTROL]
    return {
        zone: compare(places[role == code], elsewhere, untreated, history_days)
        for zone, code in ROLES.items()
    }


def _judge(
    rounds: dict[Period, Round], now: Period
) -> tuple[dict[str, Change], dict[tuple[str, Period], Change]]:
    """The change in each zone, and in each of its tests."""
    expected, in_controls = {}, {}
    for period, comparisons in rounds.items():
        # A test must not learn from its own days.
        others = [rounds[each] for each in rounds if each.end <= period.start or each.start >= period.end]
        for role, comparison in comparisons.items():
            weights = learn(comparison, [other[role] for other in others])
            expected[period, role], in_controls[period, role] = comparison.expected(weights)

    changes: dict[str, Change] = {}
    tests: dict[tuple[str, Period], Change] = {}
    for zone, roles in ZONES.items():
        outcomes = {
            period: Outcome.of(
                [comparisons[role].own for role in roles],
                [expected[period, role] for role in roles],
                shared_variance=comparisons[roles[0]].shared_variance(period.days),
            )
            for period, comparisons in rounds.items()
        }
        present = outcomes.pop(now)
        controls = Outcome.of([rounds[now][roles[0]].controls], [in_controls[now, roles[0]]])
        calibration = calibrate(outcomes, controls)
        if zone == "wdd":  # so that it is the sum of the two
            corrected = sum(changes[role].expected for role in roles)
            calibration = replace(calibration, correction=corrected / present.expected.sum())
        tried = {period: change_in(zone, outcome, calibration) for period, outcome in outcomes.items()}
        tests |= {(zone, period): test for period, test in tried.items()}
        changes[zone] = replace(
            change_in(zone, present, calibration),
            controls=len(np.unique(np.concatenate([rounds[now][role].control_rows for role in roles]))),
            **_summary(list(tried.values()), calibration.correction),
        )
    return changes, tests


def _summary(tests: list[Change], correction: float) -> dict:
    if not tests:
        return {"tests": 0}
    observed, expected = np.array([(test.observed, test.expected) for test in tests]).T
    return {
        "tests": len(tests),
        "test_lean": observed.sum() / expected.sum() * correction - 1,
        "correction": correction - 1,
        "test_error": math.sqrt(np.mean((observed / expected - 1) ** 2)),
        "test_false_verdicts": sum(test.verdict != "unclear" for test in tests),
    }
