"""Geometry for many rectangles at once, each of one cell's area. It is much faster than shapely for this.

Lengths are in cells, and positions are from the grid's south-west corner. A set of rectangles (`boxes`) is an
array whose first axis holds six values: x and y of the centre, the cosine and sine of the long side's
direction, half the length and half the width. The other axes broadcast.
"""

import numpy as np
import shapely

from crimeforecast.grid import Grid

MAX_HALF_LENGTH = 0.9999  # a hair under 4:1, so that rounded corners cannot exceed it
REACH = 1.031  # from the centre to the farthest corner


def rectangles(x: np.ndarray, y: np.ndarray, angle: np.ndarray, half_length: np.ndarray) -> np.ndarray:
    """The `boxes` with these centres, angles in radians and half lengths. The area fixes the width."""
    half_length = np.clip(half_length, 0.25 / MAX_HALF_LENGTH, MAX_HALF_LENGTH)
    return np.array(np.broadcast_arrays(x, y, np.cos(angle), np.sin(angle), half_length, 0.25 / half_length))


def depths(boxes: np.ndarray, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far points are inside the nearer end and the nearer side; negative outside."""
    centre_x, centre_y, cos, sin, half_length, half_width = boxes
    east, north = x - centre_x, y - centre_y
    return half_length - np.abs(east * cos + north * sin), half_width - np.abs(north * cos - east * sin)


def overlap(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Whether rectangles share more than an edge: no side of either separates them."""
    x1, y1, cos1, sin1, length1, width1 = first
    x2, y2, cos2, sin2, length2, width2 = second
    east, north = x2 - x1, y2 - y1
    cos, sin = np.abs(cos1 * cos2 + sin1 * sin2), np.abs(cos1 * sin2 - sin1 * cos2)
    return (
        (np.abs(east * cos1 + north * sin1) < length1 - 1e-9 + length2 * cos + width2 * sin)
        & (np.abs(north * cos1 - east * sin1) < width1 - 1e-9 + length2 * sin + width2 * cos)
        & (np.abs(east * cos2 + north * sin2) < length2 - 1e-9 + length1 * cos + width1 * sin)
        & (np.abs(north * cos2 - east * sin2) < width2 - 1e-9 + length1 * sin + width1 * cos)
    )


def polygons(boxes: np.ndarray, grid: Grid) -> np.ndarray:
    """The rectangles as shapes in the area's CRS."""
    x, y, cos, sin, half_length, half_width = boxes[..., None]
    along, across = half_length * [1, -1, -1, 1], half_width * [1, 1, -1, -1]
    corners = np.stack([x + along * cos - across * sin, y + along * sin + across * cos], axis=-1)
    return shapely.polygons(corners * grid.size + grid.origin)


def in_cells(grid: Grid, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Positions in the area's CRS, as cells from the grid's corner."""
    return (x - grid.origin[0]) / grid.size, (y - grid.origin[1]) / grid.size


class Neighbours:
    """Finds the points in the square of cells around a position."""

    ROW = 1 << 26  # wider than any grid

    def __init__(self, x: np.ndarray, y: np.ndarray) -> None:
        keys = np.floor(y).astype(np.int64) * self.ROW + np.floor(x).astype(np.int64)
        self._order = np.argsort(keys, kind="stable")
        self._keys = keys[self._order]

    def around(self, x: float, y: float, distance: float) -> np.ndarray:
        """Indices of all points within `distance` east to west and north to south, and some beyond."""
        rows = np.arange((y - distance) // 1, (y + distance) // 1 + 1, dtype=np.int64) * self.ROW
        starts = self._keys.searchsorted(rows + int((x - distance) // 1))
        ends = self._keys.searchsorted(rows + int((x + distance) // 1), side="right")
        return np.concatenate([self._order[start:end] for start, end in zip(starts, ends, strict=True)])
