"""Finds room for each hotspot's number on a still map."""

from collections.abc import Iterable
from functools import cache

import numpy as np

SIZE = 620  # the map's longer side, in the units that text is measured in
STEP = 3  # between the positions that are tried
DIGIT, HEIGHT, PADDING = 7, 14, 6  # of a number's badge
REACH = 50  # in steps. A number with no room so near is left out, which takes several hundred hotspots


def badge_width(number: int) -> int:
    return max(HEIGHT, DIGIT * len(str(number)) + PADDING)


def place_numbers(
    centres: np.ndarray, *, width: float, height: float, badge: float, avoid: Iterable[np.ndarray]
) -> list[tuple[int, int] | None]:
    """For each centre in turn, the nearest spot where a badge so wide covers no other, and no box to `avoid`.

    A box is its left, top, right and bottom.
    """
    half = np.array([badge, HEIGHT]) / 2 + 1
    # With a margin of spots that are never free, so that no offset leaves the array.
    free = np.zeros((int(width / STEP) + 2 * REACH + 1, int(height / STEP) + 2 * REACH + 1), bool)

    def within(low: np.ndarray, high: np.ndarray) -> tuple[slice, slice]:
        (left, top), (right, bottom) = np.ceil(np.array([low, high]) / STEP).astype(int).clip(-REACH) + REACH
        return slice(left, right), slice(top, bottom)

    free[within(half, [width, height] - half)] = True
    for box in avoid:
        free[within(box[:2] - half, box[2:] + half)] = False
    spots: list[tuple[int, int] | None] = []
    for centre in centres.clip(0, [width, height]):
        tried = (centre // STEP).astype(int) + _offsets()
        room = free[tried[:, 0] + REACH, tried[:, 1] + REACH]
        if not room.any():
            spots.append(None)
            continue
        spot = tried[room.argmax()] * STEP
        free[within(spot - 2 * half + 1, spot + 2 * half - 1)] = False
        spots.append(tuple(spot.tolist()))
    return spots


@cache
def _offsets() -> np.ndarray:
    """Nearest first, and above before below."""
    offsets = np.mgrid[-REACH : REACH + 1, -REACH : REACH + 1].reshape(2, -1).T
    return offsets[np.lexsort((offsets[:, 1], np.hypot(*offsets.T)))]
