"""Finds room for each hotspot's number on a still map."""

from collections.abc import Iterable
from functools import cache

import numpy as np

SIZE = 620  # the map's longer side, in the units that text is measured in
STEP = 3  # between the positions that are tried
DIGIT, HEIGHT, PADDING = 6, 13, 5  # of a number's badge
REACH = 50  # in steps. A number with no room so near is left out, which takes several hundred hotspots
SWEEPS = 3  # of trading spots, after which little changes


def badge_width(number: int) -> int:
    return DIGIT * max(len(str(number)), 2) + PADDING


def place_numbers(
    centres: np.ndarray, badges: np.ndarray, *, width: float, height: float, avoid: Iterable[np.ndarray]
) -> np.ndarray:
    """For each centre, the nearest spot where its badge, so wide, covers no other and no box to `avoid`.

    A box is its left, top, right and bottom. A centre with no such spot gets NaN.
    """
    half = np.array([badges.max(), HEIGHT]) / 2
    # With a margin of spots that are never free, so that no offset leaves the array.
    free = np.zeros((int(width / STEP) + 2 * REACH + 1, int(height / STEP) + 2 * REACH + 1), bool)

    def within(low: np.ndarray, high: np.ndarray) -> tuple[slice, slice]:
        (left, top), (right, bottom) = np.ceil(np.array([low, high]) / STEP).astype(int).clip(-REACH) + REACH
        return slice(left, right), slice(top, bottom)

    free[within(half, [width, height] - half)] = True
    for box in avoid:
        free[within(box[:2] - half, box[2:] + half)] = False
    spots = np.full(centres.shape, np.nan)
    for index in np.argsort(-badges, kind="stable"):  # so that each keeps clear of no wider one than itself
        tried = (centres[index].clip(0, [width, height]) // STEP).astype(int) + _offsets()
        if (room := free[tried[:, 0] + REACH, tried[:, 1] + REACH]).any():
            spot = spots[index] = tried[room.argmax()] * STEP
            size = np.array([badges[index], HEIGHT]) + 0.5
            free[within(spot - size, spot + size)] = False
    for badge in set(badges):
        alike = (badges == badge) & ~np.isnan(spots[:, 0])
        spots[alike] = _uncrossed(centres[alike], spots[alike])
    return spots


def _uncrossed(centres: np.ndarray, spots: np.ndarray) -> np.ndarray:
    """Two lines that cross get shorter when their numbers trade spots."""
    start, end = centres @ [1, 1j], spots @ [1, 1j]
    for own in [*range(len(start))] * SWEEPS:
        now = abs(start[own] - end[own]) + abs(start - end)
        other = (now - abs(start[own] - end) - abs(start - end[own])).argmax()
        end[[own, other]] = end[[other, own]]
    return np.column_stack([end.real, end.imag])


@cache
def _offsets() -> np.ndarray:
    """Nearest first, and above before below."""
    offsets = np.mgrid[-REACH : REACH + 1, -REACH : REACH + 1].reshape(2, -1).T
    return offsets[np.lexsort((offsets[:, 1], np.hypot(*offsets.T)))]
