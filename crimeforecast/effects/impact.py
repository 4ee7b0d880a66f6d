"""Did an intervention work? The change in the treated areas, in the ring around them, and in both."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from datetime import date, timedelta

import numpy as np
from scipy.ndimage import uniform_filter
from scipy.special import ndtr, ndtri

from crimeforecast.effects.counterfactual import Counterfactual, Places, counterfactual, nearest_twins
from crimeforecast.effects.zones import CONTROL, RING, TREATED, Zones
from crimeforecast.errors import InputError
from crimeforecast.incidents.history import History
from crimeforecast.periods import MONTH, YEAR, Period

LOOK_BACK_MONTHS = (1, 3, 6, 12, 24, 36, 60)
MIN_BASELINE_DAYS = 90
MIN_POOL = 30
MIN_POOL_INCIDENTS = 20
Z_95, Z_POWER = float(ndtri(0.975)), float(ndtri(0.8))
ROOT_OFFSET = 3 / 8  # Anscombe's: the root of a count plus this has nearly constant variance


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
    detectable_drop: float | None = (
        None  # the share that would be found four times in five; None if none would
    )
    controls: int | None = None
    baseline: float | None = None  # this and the next are scaled to the length of the period
    control_baseline: float | None = None
    control_observed: float | None = None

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
    baseline_start: date
    baseline_days: int
    days: int  # of the period, that the feed covered
    controls: dict[str, np.ndarray]  # for `treated` and `ring`, the control squares


def estimate_impact(zones: Zones, history: History, period: Period, textbook: bool = False) -> ImpactResult:
    """Days that the feed has not covered are left out for treated areas and controls alike."""
    baseline = Period(max(MONTH.shift(period.start, -LOOK_BACK_MONTHS[-1]), history.start), period.start)
    baseline_days, days = history.covered_days(baseline), history.covered_days(period)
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
    tally = _Tally(zones, history, Period(baseline.start, period.end))
    places = _places(zones, tally, period)
    pool = places[zones.role == CONTROL]
    if len(pool.counts) < MIN_POOL or min(pool.counts.sum(), pool.baseline.sum()) < MIN_POOL_INCIDENTS:
        raise InputError(
            "Too little is left to compare with: outside the treated areas and their ring lie "
            f"{len(pool.counts)} squares, with {pool.counts.sum():.0f} incidents in the period and "
            f"{pool.baseline.sum():.0f} before it. Use fewer areas, a narrower ring, a longer period or "
            "more offences."
        )

    if not places.baseline[zones.role == TREATED].any():
        raise InputError(
            f"The treated areas had no incident from {baseline.start} up to {period.start}, so there is "
            "nothing to measure a change from. Check the areas and the forecast."
        )

    changes, controls, fits = {}, {}, []
    to_period = days / baseline_days
    for zone, role in (("treated", TREATED), ("ring", RING)):
        own = places[zones.role == role]
        fits.append(fit := counterfactual(own, pool))
        controls[zone] = zones.squares.polygons[zones.square[zones.role == CONTROL][fit.controls]]
        changes[zone] = _change(
            zone,
            own.counts.sum(),
            fit,
            baseline=own.baseline.sum() * to_period,
            control_baseline=pool.baseline[fit.controls].sum() * to_period,
            control_observed=pool.counts[fit.controls].sum(),
        )
    # An area and its ring rise and fall together, by an unknown amount: summed standard errors allow any.
    together = Counterfactual(
        sum(fit.expected for fit in fits),
        sum(math.sqrt(fit.variance) for fit in fits) ** 2,
        np.union1d(*(fit.controls for fit in fits)),
    )
    changes["wdd"] = _change("wdd", places.counts[zones.role != CONTROL].sum(), together)
    if textbook:
        changes["textbook_wdd"] = _textbook(
            zones, places, tally.by_place(_earlier_period(history, baseline, days))
        )
    return ImpactResult(changes, baseline.start, baseline_days, days, controls)


def weighted_displacement_difference(
    treated: Sequence[float], control: Sequence[float], ring: Sequence[float], ring_control: Sequence[float]
) -> tuple[float, float]:
    """Wheeler and Ratcliffe's estimate and its Poisson standard error, from four pairs: before, after."""
    counts = np.array([treated, control, ring, ring_control], dtype=float)
    return float((counts[:, 1] - counts[:, 0]) @ [1, -1, 1, -1]), math.sqrt(counts.sum())


class _Tally:
    """Counts incidents by place, or by square, in any part of `span`."""

    def __init__(self, zones: Zones, history: History, span: Period) -> None:
        self.zones, events = zones, history.events.during(span)
        # In these copies, `cell` is the place or the square.
        self._in_places, self._in_squares = (
            replace(events, cell=index)[index >= 0] for index in zones.locate(events.x, events.y)
        )

    def by_place(self, period: Period) -> np.ndarray:
        return self._in_places.during(period).per_cell(len(self.zones.role))

    def by_square(self, period: Period) -> np.ndarray:
        return self._in_squares.during(period).per_cell(len(self.zones.squares))


def _places(zones: Zones, tally: _Tally, period: Period) -> Places:
    # Every window ends at the start, so with weights that are not negative older days never count for more.
    windows = [Period(MONTH.shift(period.start, -months), period.start) for months in LOOK_BACK_MONTHS]
    past = np.column_stack([tally.by_place(window) for window in windows])
    same_season = sum(
        tally.by_place(
            Period(YEAR.shift(period.start, -back), min(YEAR.shift(period.end, -back), period.start))
        )
        for back in (1, 2, 3)
    )
    squares = zones.squares
    last_year = tally.by_square(YEAR.before(period.start, 1)[0])
    nearby = np.maximum(uniform_filter(squares.raster(last_year), 5, mode="constant"), 0)
    surroundings = nearby[squares.rows, squares.columns][zones.square] * zones.size
    predictors = np.column_stack([past, same_season, surroundings, zones.size])
    return Places(past, predictors, tally.by_place(period), zones.blocks)


def _change(zone: str, observed: float, fit: Counterfactual, **counts: float) -> Change:
    """Tested on the roots of the counts, which keeps small counts honest and intervals above zero."""
    root, expected_root = math.sqrt(observed + ROOT_OFFSET), math.sqrt(fit.expected + ROOT_OFFSET)
    root_error = math.sqrt(max(fit.variance / max(fit.expected, ROOT_OFFSET), 1)) / 2

    def change_at(value: float) -> float:
        return max(max(value, 0) ** 2 - ROOT_OFFSET, 0) - fit.expected

    z = (root - expected_root) / root_error
    faintest = expected_root - (Z_95 + Z_POWER) * root_error
    return Change(
        zone=zone,
        observed=float(observed),
        expected=fit.expected,
        change=float(observed) - fit.expected,
        ci_low=change_at(root - Z_95 * root_error),
        ci_high=change_at(root + Z_95 * root_error),
        z=z,
        p_value=float(2 * ndtr(-abs(z))),
        verdict="unclear" if abs(z) <= Z_95 else "fell" if z < 0 else "rose",
        detectable_drop=-change_at(faintest) / fit.expected if faintest > math.sqrt(ROOT_OFFSET) else None,
        controls=len(fit.controls),
        baseline=counts.get("baseline"),
        control_baseline=counts.get("control_baseline"),
        control_observed=counts.get("control_observed"),
    )


def _earlier_period(history: History, baseline: Period, days: int) -> Period:
    """The end of the baseline that holds this many covered days."""
    for back in range(days, baseline.days + 1):
        if history.covered_days(earlier := Period(baseline.end - timedelta(back), baseline.end)) == days:
            return earlier
    raise InputError("The textbook test needs a baseline as long as the period. Shorten the period.")


def _textbook(zones: Zones, places: Places, before: np.ndarray) -> Change:
    """One control a place, one earlier period, and Poisson errors. It gets no verdict."""
    pool, pairs = np.flatnonzero(zones.role == CONTROL), []
    for role in (TREATED, RING):
        own = np.flatnonzero(zones.role == role)
        for rows in (own, pool[nearest_twins(places[own], places[pool])]):
            pairs.append((before[rows].sum(), places.counts[rows].sum()))
    change, error = weighted_displacement_difference(*pairs)
    observed, z = float(pairs[0][1] + pairs[2][1]), change / max(error, 1)
    margin = Z_95 * error
    return Change(
        "textbook_wdd",
        observed,
        observed - change,
        change,
        change - margin,
        change + margin,
        z,
        float(2 * ndtr(-abs(z))),
    )
