"""Wheeler and Ratcliffe's weighted displacement difference test, as published, for comparison with our own.

It uses one control for each place, one earlier period, and Poisson errors.
"""

import math
from collections.abc import Sequence
from datetime import timedelta

import numpy as np

from crimeforecast.effects.predictors import PlaceCounts
from crimeforecast.effects.zones import CONTROL, RING, TREATED
from crimeforecast.errors import InputError
from crimeforecast.incidents.history import History
from crimeforecast.periods import Period


def weighted_displacement_difference(
    treated: Sequence[float], control: Sequence[float], ring: Sequence[float], ring_control: Sequence[float]
) -> tuple[float, float]:
    """The estimate and its standard error. Each argument is a count before and a count after."""
    counts = np.array([treated, control, ring, ring_control], dtype=float)
    return float((counts[:, 1] - counts[:, 0]) @ [1, -1, 1, -1]), math.sqrt(counts.sum())


def textbook_test(role: np.ndarray, places: PlaceCounts, before: np.ndarray) -> tuple[float, float]:
    """Matches each treated and ring place with a control, and returns the estimate and its error.

    `role` is that of `Zones`, and `before` has each place's count in the earlier period.
    """
    pool, pairs = np.flatnonzero(role == CONTROL), []
    for zone in (TREATED, RING):
        own = np.flatnonzero(role == zone)
        for rows in (own, pool[_nearest_controls(places.past[own], places.past[pool])]):
            pairs.append((before[rows].sum(), places.counts[rows].sum()))
    return weighted_displacement_difference(*pairs)


def earlier_period(history: History, baseline: Period, days: int) -> Period:
    """The end of the baseline that holds this many covered days."""
    for back in range(days, baseline.days + 1):
        if history.covered_days(earlier := Period(baseline.end - timedelta(back), baseline.end)) == days:
            return earlier
    raise InputError("The textbook test needs a baseline as long as the period. Shorten the period.")


def _nearest_controls(pasts: np.ndarray, pool: np.ndarray) -> np.ndarray:
    """The positions in `pool` of the controls whose past counts are most like those of the places.

    The busiest place chooses first, and the result is in that order. No control is used twice while others
    are left.
    """
    candidates, free = np.sqrt(pool), np.ones(len(pool), dtype=bool)
    matches = []
    for past in np.sqrt(pasts[np.argsort(-pasts[:, -1], kind="stable")]):
        free |= not free.any()
        matches.append(np.where(free, ((candidates - past) ** 2).sum(axis=1), np.inf).argmin())
        free[matches[-1]] = False
    return np.array(matches)
