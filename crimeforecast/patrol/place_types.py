"""Clusters places by when in the week their incidents happen, and gives each place its cluster's pattern.

Counts by slot (a shift on a weekday) go in, and smoothed shares by slot come out. A bar, a school and a car
park have different weekly patterns, so a place's Friday nights say something about its Tuesdays. The
clusters, or "types", are a mixture of multinomials, fitted by EM to the busiest grid cells.
"""

import numpy as np
from scipy import special

TYPES, CELLS, EM_STEPS = 10, 1000, 20
# A place's total is scaled to stay under this, since repeats at one address are not independent.
MOST_INCIDENTS = 150
# Pseudo-counts that shrink a type's shifts toward the city's, and its slots toward its own shifts.
SHIFT_PRIOR, SLOT_PRIOR = 20, 200


def typical_weeks(
    by_cell: np.ndarray, by_place: np.ndarray, city: np.ndarray, same_shift: np.ndarray
) -> np.ndarray:
    """Each place's share of incidents by slot: the mean of the types' shares, weighted by its posterior.

    `by_cell` and `by_place` have counts, with a row for each cell or place and a column for each slot. `city`
    has the whole area's share in each slot. `same_shift` says of each two slots whether they are the same
    shift.
    """
    cells = _capped(by_cell[np.argsort(-by_cell.sum(axis=1), kind="stable")[:CELLS]])
    places = _capped(by_place)
    membership = np.eye(len(cells), TYPES)  # each type starts from one of the busiest cells
    for _ in range(EM_STEPS):
        seen = membership.T @ cells
        pooled = as_shares(city * ((seen + SHIFT_PRIOR * city) @ same_shift) / (city @ same_shift))
        weeks, log_prior = as_shares(seen + SLOT_PRIOR * pooled), np.log(membership.sum(axis=0) + 1)
        membership = special.softmax(cells @ np.log(weeks).T + log_prior, axis=1)
    return special.softmax(places @ np.log(weeks).T + log_prior, axis=1) @ weeks


def as_shares(counts: np.ndarray) -> np.ndarray:
    """The counts divided by their sum along the last axis."""
    return counts / counts.sum(axis=-1, keepdims=True)


def _capped(counts: np.ndarray) -> np.ndarray:
    return counts * MOST_INCIDENTS / (counts.sum(axis=1, keepdims=True) + MOST_INCIDENTS)
