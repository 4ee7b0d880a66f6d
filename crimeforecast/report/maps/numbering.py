"""Places each hotspot's rank on a static map, near the hotspot and clear of other numbers.

Lengths are in "units", which are the pixels of the map at its usual size.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import shapely

from crimeforecast.report.maps.drawing import Frame

STEP = 3  # the spacing of the positions that are tried
DIGIT, HEIGHT, PADDING = 6, 13, 5  # of a number's badge
REACH = 50  # in steps; a number with no room this near is left out, which takes hundreds of hotspots
SWEEPS = 3  # passes of swapping positions to uncross lines; more would change little


class Numbers(NamedTuple):
    """Where the ranks go."""

    unit: float  # the length of a unit, in metres
    badges: list[list[int]]  # each is [rank, badge width, hotspot x, hotspot y, badge x, badge y], in units


def place_numbers(
    frame: Frame, pins: list[dict], *, unit: float, avoid: Sequence[shapely.Geometry]
) -> Numbers:
    """Put each pin's rank at the nearest spot where it covers no other rank and no shape in `avoid`."""
    if not pins:
        return Numbers(unit, [])
    width, ranks = frame.width / unit, [pin["rank"] for pin in pins]
    badges = np.array([DIGIT * max(len(str(rank)), 2) + PADDING for rank in ranks])
    centres = frame.pixels([(pin["x"], pin["y"]) for pin in pins], width)
    boxes = frame.pixels(shapely.bounds(avoid).reshape(-1, 2), width).reshape(-1, 4)
    spots = _spots(centres, badges, width=width, height=frame.height / unit, avoid=boxes)
    rows = np.column_stack([ranks, badges, centres, spots])
    return Numbers(unit, rows[~np.isnan(spots[:, 0])].round().astype(int).tolist())


def _spots(
    centres: np.ndarray, badges: np.ndarray, *, width: float, height: float, avoid: np.ndarray
) -> np.ndarray:
    """The x and y of each badge, or NaN where there is no room."""
    half = np.array([badges.max(), HEIGHT]) / 2
    # The array has a margin of spots that are never free, so that no offset leaves it.
    free = np.zeros((int(width / STEP) + 2 * REACH + 1, int(height / STEP) + 2 * REACH + 1), bool)

    def within(low: np.ndarray, high: np.ndarray) -> tuple[slice, slice]:
        (left, top), (right, bottom) = np.ceil(np.array([low, high]) / STEP).astype(int).clip(-REACH) + REACH
        return slice(left, right), slice(top, bottom)

    free[within(half, [width, height] - half)] = True
    for box in avoid:
        free[within(box[:2] - half, box[2:] + half)] = False
    spots = np.full(centres.shape, np.nan)
    for index in np.argsort(-badges, kind="stable"):  # the widest first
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
    """The spots, swapped among the numbers to shorten their lines to the hotspots and so uncross them."""
    start, end = centres @ [1, 1j], spots @ [1, 1j]
    for own in [*range(len(start))] * SWEEPS:
        now = abs(start[own] - end[own]) + abs(start - end)
        other = (now - abs(start[own] - end) - abs(start - end[own])).argmax()
        end[[own, other]] = end[[other, own]]
    return np.column_stack([end.real, end.imag])


@cache
def _offsets() -> np.ndarray:
    """Every offset within `REACH`, nearest first, and those above before those below."""
    offsets = np.mgrid[-REACH : REACH + 1, -REACH : REACH + 1].reshape(2, -1).T
    return offsets[np.lexsort((offsets[:, 1], np.hypot(*offsets.T)))]
