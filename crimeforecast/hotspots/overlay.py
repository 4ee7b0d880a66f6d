"""Finds which points, and which parts of cells, lie inside each of some shapes. All must be in one CRS."""

import numpy as np
import shapely
from scipy import sparse

from crimeforecast.arrays import batches
from crimeforecast.grid import Grid

MASK_SIDE = 1024  # the squares along one side of a coarse mask that discards far-away points


def containing(shapes: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The index of the shape that holds each point, or -1.

    A shape owns its west and south edges, as a cell does. Where shapes overlap, the first wins.
    """
    found = np.full(len(x), -1, dtype=np.int32)
    if not len(shapes):
        return found
    x, y, bounds = np.asarray(x, float), np.asarray(y, float), shapely.bounds(shapes)
    near = _near_any(bounds, x, y)
    near = near[np.argsort(x[near])]
    # A tiny nudge to the north-east, at a slope that no real edge has, takes a point off any edge.
    nudge = 1e-13 * np.abs(bounds).max()
    x, y = x[near] + nudge, y[near] + nudge * 0.618
    shapely.prepare(shapes)
    for index in reversed(range(len(shapes))):
        west, south, east, north = bounds[index]
        first, last = np.searchsorted(x, [west, east])
        boxed = first + np.flatnonzero((y[first:last] >= south) & (y[first:last] <= north))
        found[near[boxed[shapely.intersects_xy(shapes[index], x[boxed], y[boxed])]]] = index
    return found


def cell_shares(grid: Grid, shapes: np.ndarray) -> sparse.csr_array:
    """The share of each cell's (columns) area that lies inside each shape (rows)."""
    shapes = np.asarray(shapes, object)
    shape, cell = shapely.STRtree(shapes).query(grid.polygons)[::-1]
    cells = grid.polygons[cell]
    share = shapely.area(shapely.intersection(shapes[shape], cells)) / shapely.area(cells)
    real = share > 0
    return sparse.csr_array((share[real], (shape[real], cell[real])), shape=(len(shapes), len(grid)))


def _near_any(bounds: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Indices of the points in or close to any of the boxes."""
    low, high = bounds[:, :2].min(axis=0), bounds[:, 2:].max(axis=0)
    step = (high - low) / MASK_SIDE
    mask = np.zeros((MASK_SIDE + 1, MASK_SIDE + 1), dtype=bool)
    for west, south, east, north in ((bounds - np.tile(low, 2)) / np.tile(step, 2)).astype(int):
        mask[west : east + 1, south : north + 1] = True
    found = [np.zeros(0, np.intp)]
    for batch in batches(len(x)):
        east, north = x[batch], y[batch]
        near = np.flatnonzero((east >= low[0]) & (east <= high[0]) & (north >= low[1]) & (north <= high[1]))
        column, row = (
            ((east[near] - low[0]) / step[0]).astype(int),
            ((north[near] - low[1]) / step[1]).astype(int),
        )
        found.append(batch.start + near[mask[column, row]])
    return np.concatenate(found)
