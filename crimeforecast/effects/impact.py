"""Did an intervention work? The change in the treated areas, in the ring around them, and in both."""

import math
from dataclasses import asdict, dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from crimeforecast.effects.counterfactual import Comparison, compare, learn
from crimeforecast.effects.pasts import LOOK_BACK_MONTHS, Places, Tally
from crimeforecast.effects.self_test import Calibration, Outcome, calibrate, earlier_periods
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
ROOT_OFFSET = 3 / 8  # Anscombe's: the root of a count plus this has nearly constant variance

Round = dict[str, Comparison]  # one period's, by role


@dataclass(frozen=True)
class Change:
    """Observed less expected incidents in a zone, with a 95% interval."""

    zone: str  # treated, ring, wdd, textbook_wdd
    observed: float
    expected: float
    change: float
    ci_low: float
    ci_high: float
    z: float
    p_value: float
    verdict: str | None = None  # fell, rose, unclear
    detectable_drop: float | None = None  # found four times in five; None if no drop would be
    controls: int | None = None
    baseline: float | None = None  # this and the next are scaled to the length of the period
    control_baseline: float | None = None
    control_observed: float | None = None
    tests: int | None = None  # earlier periods on which the estimator was tried
    test_lean: float | None = None  # their observed over expected, less one, before the correction
    correction: float | None = None  # the share by which `expected` was raised for that
    test_error: float | None = None  # the root mean square of their relative errors, after it
    test_false_verdicts: int | None = None

    def as_row(self) -> dict[str, object]:
        """With the change and its interval also as shares of what was expected."""
        amounts = {"relative_change": self.change, "relative_low": self.ci_low, "relative_high": self.ci_high}
        shares = {
            name: value / self.expected if self.expected > 0 else None for name, value in amounts.items()
        }
        return asdict(self) | shares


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
        columns = [
            "zone",
            "observed",
            "expected",
            "relative_change",
            "relative_low",
            "relative_high",
            "verdict",
        ]
        rows = [
            test.as_row() | {"period_start": period.start, "period_end": period.end}
            for (_, period), test in self.tests.items()
        ]
        return pd.DataFrame(rows, columns=[*columns, "period_start", "period_end"])


def estimate_impact(zones: Zones, history: History, period: Period, textbook: bool = False) -> ImpactResult:
    """Days that the feed has not covered are left out for treated areas and controls alike."""
    baseline = Period(max(MONTH.shift(period.start, -LOOK_BACK_MONTHS[-1]), history.start), period.start)
    baseline_days, days = history.covered_days(baseline), history.covered_days(period)
    _check_days(history, period, days, baseline_days)
    span = Period(
        max(YEAR.shift(period.start, -HISTORY_YEARS), history.start), min(period.end, history.until)
    )
    tally, known = Tally(zones, history.events, span), Period(period.start, span.end)
    places = tally.places(known)
    pool, treated = places[zones.role == CONTROL], places[zones.role == TREATED]
    _check_counts(treated, pool, baseline)

    picking = Picking.of(zones, treated, tally.squares(known))
    rounds = {known: _round(places, zones.role, untreated=pool, history_days=(known.start - span.start).days)}
    for earlier in earlier_periods(history, known):
        squares = tally.squares(earlier)
        role = picking.roles(squares)
        if (role == RING).any() and _is_enough(squares[role == CONTROL]):
            rounds[earlier] = _round(
                squares, role, untreated=squares, history_days=(earlier.start - span.start).days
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
        changes["textbook_wdd"] = _textbook(
            changes["wdd"].observed, *textbook_test(zones.role, places, before)
        )
    return ImpactResult(changes, tests, shapes, picking.months, baseline, baseline_days, days)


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


def _check_counts(treated: Places, pool: Places, baseline: Period) -> None:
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


def _is_enough(pool: Places) -> bool:
    return (
        len(pool.counts) >= MIN_POOL and min(pool.counts.sum(), pool.past[:, -1].sum()) >= MIN_POOL_INCIDENTS
    )


def _round(places: Places, role: np.ndarray, untreated: Places, history_days: int) -> Round:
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
    tests = {}
    for zone, roles in ZONES.items():
        outcomes = {
            period: Outcome.of(
                [comparisons[role].own for role in roles],
                [expected[period, role] for role in roles],
                shared_variance=comparisons[roles[0]].shared_variance,
            )
            for period, comparisons in rounds.items()
        }
        present = outcomes.pop(now)
        controls = Outcome.of([rounds[now][roles[0]].controls], [in_controls[now, roles[0]]])
        calibration = calibrate(outcomes, controls)
        if zone == "wdd":  # so that it is the sum of the two
            corrected = sum(changes[role].expected for role in roles)
            calibration = replace(calibration, correction=corrected / present.expected.sum())
        tried = {period: _change(zone, outcome, calibration) for period, outcome in outcomes.items()}
        tests |= {(zone, period): test for period, test in tried.items()}
        changes[zone] = replace(
            _change(zone, present, calibration),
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


def _change(zone: str, outcome: Outcome, calibration: Calibration) -> Change:
    """Tested on the roots of the counts, which keeps small counts honest and intervals above zero."""
    observed, expected = float(outcome.observed.sum()), float(outcome.expected.sum() * calibration.correction)
    root, expected_root = math.sqrt(observed + ROOT_OFFSET), math.sqrt(expected + ROOT_OFFSET)
    root_error = math.sqrt(max(calibration.variance(outcome) / max(expected, ROOT_OFFSET), 1)) / 2
    critical = float(stdtrit(calibration.freedom, 0.975))

    def change_at(value: float) -> float:
        return max(max(value, 0) ** 2 - ROOT_OFFSET, 0) - expected

    z = (root - expected_root) / root_error
    faintest = expected_root - (critical + float(ndtri(0.8))) * root_error
    return Change(
        zone=zone,
        observed=observed,
        expected=expected,
        change=observed - expected,
        ci_low=change_at(root - critical * root_error),
        ci_high=change_at(root + critical * root_error),
        z=z,
        p_value=float(2 * stdtr(calibration.freedom, -abs(z))),
        verdict="unclear" if abs(z) <= critical else "fell" if z < 0 else "rose",
        detectable_drop=-change_at(faintest) / expected if faintest > math.sqrt(ROOT_OFFSET) else None,
    )


def _textbook(observed: float, change: float, error: float) -> Change:
    """It gets no verdict."""
    z, margin = change / max(error, 1), float(ndtri(0.975)) * error
    return Change(
        zone="textbook_wdd",
        observed=observed,
        expected=observed - change,
        change=change,
        ci_low=change - margin,
        ci_high=change + margin,
        z=z,
        p_value=float(2 * ndtr(-abs(z))),
    )
