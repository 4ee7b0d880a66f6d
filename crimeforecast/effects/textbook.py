"""Wheeler and Ratcliffe's test as published: one control a place, one earlier period, Poisson errors."""

import math
from collections.abc import Sequence
from datetime import timedelta

import numpy as np

from crimeforecast.effects.pasts import PastPlaces
from crimeforecast.effects.zones import CONTROL, RING, TREATED
from crimeforecast.errors import InputError
from crimeforecast.incidents.history import History
from crimeforecast.periods import Period


def weighted_displacement_difference(
    treated: Sequence[float], control: Sequence[float], ring: Sequence[float], ring_control: Sequence[float]
) -> tuple[float, float]:
    """The estimate and its standard error, from four pairs: before, after."""
    counts = np.array([treated, control, ring, ring_control], dtype=float)
    return float((counts[:, 1] - counts[:, 0]) @ [1, -1, 1, -1]), math.sqrt(counts.sum())


def textbook_test(role: np.ndarray, places: PastPlaces, before: np.ndarray) -> tuple[float, float]:
    """`before` has each place's count in the earlier period."""
    pool, pairs = np.flatnonzero(role == CONTROL), []
    for zone in (TREATED, RING):
        own = np.flatnonzero(role == zone)
        for rows in (own, pool[_nearest_twins(places.past[own], places.past[pool])]):
            pairs.append((before[rows].sum(), places.counts[rows].sum()))
    return weighted_displacement_difference(*pairs)


def earlier_period(history: History, baseline: Period, days: int) -> Period:
    """The end of the baseline that holds this many covered days."""
    for back in range(days, baseline.days + 1):
        if history.covered_days(earlier := Period(baseline.end - timedelta(back), baseline.end)) == days:
            return earlier
    raise InputError("The textbook test needs a baseline as long as the period. Shorten the period.")


def _nearest_twins(pasts: np.ndarray, pool: np.ndarray) -> np.ndarray:
    """One control for each place, none used twice while others are left. The busiest place chooses first."""
    candidates, free = np.sqrt(pool), np.ones(len(pool), dtype=bool)
    twins = []
    for past in np.sqrt(pasts[np.argsort(-pasts[:, -1], kind="stable")]):
        free |= not free.any()
        twins.append(np.where(free, ((candidates - past) ** 2).sum(axis=1), np.inf).argmin())
        free[twins[-1]] = False
    return np.array(twins)
