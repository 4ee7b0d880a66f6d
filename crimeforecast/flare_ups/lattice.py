"""Counts of points in circles, for many kinds of point at once.

Positions lie on a lattice, and one whole number, a key, holds a point's kind, row and column. With the keys
in order, the points in a circle are a few runs, one for each row, so the work does not depend on the area's
size. Radii are in steps of the lattice.
"""

import numpy as np

STEP_M = 25
ROW, KIND = 1 << 22, 1 << 44
MARGIN = 64  # steps, so that no circle reaches below row or column 0


def keys_of(kind: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The key of each point. `kind` is a whole number, and positions are in metres, from 0 up."""
    column, row = ((metres / STEP_M).astype(np.int64) + MARGIN for metres in (x, y))
    return kind.astype(np.int64) * KIND + row * ROW + column


def circles_around(keys: np.ndarray, radius: int) -> tuple[np.ndarray, np.ndarray]:
    """Every pair of a circle and a point in it, in order of circle: the centre's key, and the point's index.

    Centres are half a radius apart.
    """
    spacing, steps = radius // 2, np.arange(-2, 4)
    east, north = (steps[:, None] * spacing - axis % ROW % spacing for axis in (keys, keys // ROW))
    north, east = north[:, None], east[None]
    inside = np.flatnonzero(north**2 + east**2 <= radius * (radius + 1))
    centre = (keys + north * ROW + east).take(inside)
    order = np.argsort(centre)
    return centre[order], inside[order] % len(keys)


def count_nearby(keys: np.ndarray, counted: np.ndarray, radius: int) -> np.ndarray:
    """For each point, a quick upper bound on the `counted` points that can share a circle with it."""
    row, column = keys // ROW % ROW, keys % ROW
    squares = keys // KIND * KIND + row // (2 * radius) * ROW + column // (2 * radius)
    return count_within(np.sort(squares[counted]), squares, 1)


def count_within(keys: np.ndarray, centres: np.ndarray, radius: int) -> np.ndarray:
    """How many of the sorted keys are in each circle, and of its kind."""
    north = np.arange(-radius, radius + 1)[:, None]
    middles, reach = centres + north * ROW, np.sqrt(radius * (radius + 1) - north**2).astype(int)
    return (keys.searchsorted(middles + reach, "right") - keys.searchsorted(middles - reach)).sum(axis=0)


def count_of_kind(keys: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """How many of the sorted keys are of each circle's kind, wherever they lie."""
    kind = centres // KIND
    return np.diff(keys.searchsorted(np.arange(kind.max(initial=0) + 2) * KIND))[kind]
