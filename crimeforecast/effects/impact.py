"""Estimates whether an intervention changed the incidents in the treated areas, and in the ring around them.

The city's `Zones`, its history and the intervention's period go in, and a `Change` for each zone comes out.
The zone "wdd" (weighted displacement difference) is the treated areas and the ring together. The steps are:

- `counterfactual` predicts what each zone would have had without the intervention.
- The same is done in earlier periods, for areas picked in the same way (`placebos`). Nothing was done
  there, so these "self-tests" show the method's own errors.
- `calibration` turns those errors into a correction for bias and a variance, and `change` into a verdict.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from crimeforecast.effects.calibration import Outcome, calibrate, earlier_periods
from crimeforecast.effects.change import Change, change_in, textbook_change
from crimeforecast.effects.counterfactual import Counterfactual, build_counterfactual, fit_weights
from crimeforecast.effects.placebos import SelectionRule
from crimeforecast.effects.predictors import LOOK_BACK_MONTHS, DailyTally, PlaceCounts
from crimeforecast.effects.textbook import earlier_period, textbook_test
from crimeforecast.effects.zones import CONTROL, RING, TREATED, Zones
from crimeforecast.errors import InputError
from crimeforecast.incidents.history import History
from crimeforecast.periods import MONTH, YEAR, Period

ROLES = {"treated": TREATED, "ring": RING}
# The roles that each reported zone adds up.
ZONES = {"treated": ["treated"], "ring": ["ring"], "wdd": ["treated", "ring"]}
HISTORY_YEARS = 10
MIN_BASELINE_DAYS = 90
MIN_POOL = 30  # the fewest squares from which controls are chosen
MIN_POOL_INCIDENTS = 20

ByRole = dict[str, Counterfactual]  # one period's counterfactuals, for "treated" and for "ring"


@dataclass(frozen=True)
class ImpactResult:
    """The change in each zone, with the self-tests and the areas that lie behind it."""

    changes: dict[str, Change]  # by zone
    tests: dict[tuple[str, Period], Change]  # by zone and earlier period
    shapes: dict[str, np.ndarray]  # treated, ring, treated_control, ring_control
    picked_on_months: int  # the look-back on which the treated areas seem to have been picked
    baseline: Period  # the time before the intervention that is shown for comparison
    baseline_days: int  # the days of the baseline that the feed covered
    days: int  # the same for the intervention's period

    def test_rows(self) -> pd.DataFrame:
        """Its rows of `impact_tests`."""
        shares = ["relative_change", "relative_low", "relative_high"]
        columns = ["zone", "observed", "expected", *shares, "verdict", "period_start", "period_end"]
        rows = [test.as_row() | period.as_row() for (_, period), test in self.tests.items()]
        return pd.DataFrame(rows, columns=columns)


def estimate_impact(zones: Zones, history: History, period: Period, textbook: bool = False) -> ImpactResult:
    """The change in each zone during `period`. Raises InputError if there is too little to go on.

    Days that the feed has not covered are left out for treated areas and controls alike. With `textbook`, the
    result also has Wheeler and Ratcliffe's published test.
    """
    baseline = Period(max(MONTH.shift(period.start, -LOOK_BACK_MONTHS[-1]), history.start), period.start)
    baseline_days, days = history.covered_days(baseline), history.covered_days(period)
    _check_days(history, period, days, baseline_days)
    start = max(YEAR.shift(period.start, -HISTORY_YEARS), history.start)
    known = Period(period.start, min(period.end, history.until))
    tally = DailyTally(zones, history.events, Period(start, known.end))
    places = tally.places(known)
    pool, treated = places[zones.role == CONTROL], places[zones.role == TREATED]
    _check_counts(treated, pool, baseline)

    if not (zones.role == RING).any():
        raise InputError("No ground of the area lies in the ring around the treated areas. Widen --ring.")

    rule = SelectionRule.of(zones, treated, tally.squares(known))
    by_period = {known: _counterfactuals(places, zones.role, untreated=pool)}
    for earlier in earlier_periods(history, known):
        squares = tally.squares(earlier)
        role = rule.roles(squares)
        if (role == RING).any() and _is_enough(squares[role == CONTROL]):
            by_period[earlier] = _counterfactuals(squares, role, untreated=squares)
    changes, tests = _changes_and_tests(by_period, known)

    # The last column of `past` is the longest look-back, which is the baseline.
    shapes, to_period = {}, days / baseline_days
    for zone, comparison in by_period[known].items():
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
    counted = {"picked_on_months": rule.months, "baseline_days": baseline_days, "days": days}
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


def _check_counts(treated: PlaceCounts, pool: PlaceCounts, baseline: Period) -> None:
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


def _is_enough(pool: PlaceCounts) -> bool:
    return (
        len(pool.counts) >= MIN_POOL and min(pool.counts.sum(), pool.past[:, -1].sum()) >= MIN_POOL_INCIDENTS
    )


def _counterfactuals(places: PlaceCounts, role: np.ndarray, untreated: PlaceCounts) -> ByRole:
    """One period's counterfactuals. `untreated` has the squares that other periods' fits may learn from."""
    elsewhere = places[role == CONTROL]
    return {
        zone: build_counterfactual(places[role == code], elsewhere, untreated) for zone, code in ROLES.items()
    }


def _changes_and_tests(
    by_period: dict[Period, ByRole], now: Period
) -> tuple[dict[str, Change], dict[tuple[str, Period], Change]]:
    """The change in each zone in the period `now`, and in each of the other periods, which are self-tests."""
    expected, in_controls = {}, {}
    for period, comparisons in by_period.items():
        # A test must not learn from its own days.
        others = [
            by_period[each] for each in by_period if each.end <= period.start or each.start >= period.end
        ]
        for role, comparison in comparisons.items():
            weights = fit_weights(comparison, [other[role] for other in others])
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
            for period, comparisons in by_period.items()
        }
        present = outcomes.pop(now)
        controls = Outcome.of([by_period[now][roles[0]].controls], [in_controls[now, roles[0]]])
        calibration = calibrate(outcomes, controls)
        if zone == "wdd":  # its expected count is the sum of the two zones' corrected ones
            corrected = sum(changes[role].expected for role in roles)
            calibration = replace(calibration, correction=corrected / present.expected.sum())
        tried = {period: change_in(zone, outcome, calibration) for period, outcome in outcomes.items()}
        tests |= {(zone, period): test for period, test in tried.items()}
        changes[zone] = replace(
            change_in(zone, present, calibration),
            controls=len(np.unique(np.concatenate([by_period[now][role].control_rows for role in roles]))),
            **_summary(list(tried.values()), calibration.correction),
        )
    return changes, tests


def _summary(tests: list[Change], correction: float) -> dict:
    """The fields of `Change` that sum up its self-tests."""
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
