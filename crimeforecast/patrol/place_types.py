"""Types of place, found from their weeks alone: a bar, a school and a car park each have their own.

A mixture of multinomials, fitted by EM. It lets a place's Friday nights say something of its Tuesdays.
"""

import numpy as np
from scipy import special

TYPES, CELLS, EM_STEPS = 10, 1000, 20
BUSIEST = 150  # incidents; a place counts for no more, since repeats at one address are not independent
SHIFT_PRIOR, SLOT_PRIOR = 20, 200  # incidents' worth of the city's shifts, and of the type's own on every day


def typical_weeks(
    by_cell: np.ndarray, by_place: np.ndarray, city: np.ndarray, same_shift: np.ndarray
) -> np.ndarray:
    """For each place, the week of the types that it may be. Counts are by slot."""
    cells = _damped(by_cell[np.argsort(-by_cell.sum(axis=1), kind="stable")[:CELLS]])
    places = _damped(by_place)
    membership = np.eye(len(cells), TYPES)  # each of the busiest cells founds a type
    for _ in range(EM_STEPS):
        seen = membership.T @ cells
        plain = as_shares(city * ((seen + SHIFT_PRIOR * city) @ same_shift) / (city @ same_shift))
        weeks, commonness = as_shares(seen + SLOT_PRIOR * plain), np.log(membership.sum(axis=0) + 1)
        membership = special.softmax(cells @ np.log(weeks).T + commonness, axis=1)
    return special.softmax(places @ np.log(weeks).T + commonness, axis=1) @ weeks


def as_shares(counts: np.ndarray) -> np.ndarray:
    return counts / counts.sum(axis=-1, keepdims=True)


def _damped(counts: np.ndarray) -> np.ndarray:
    return counts * BUSIEST / (counts.sum(axis=1, keepdims=True) + BUSIEST)
