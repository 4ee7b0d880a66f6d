"""Matches a new list's hotspots with those of an earlier list, so that a place keeps its id and its name."""

import numpy as np
import shapely

from crimeforecast.hotspots.overlay import containing

# Two 4:1 rectangles that cross at right angles over the same corner share a quarter of their area.
MIN_SHARED = 0.2


def match_hotspots(
    shapes: np.ndarray, earlier_shapes: np.ndarray, incidents: tuple[np.ndarray, np.ndarray] | None = None
) -> np.ndarray:
    """The index of the earlier shape that each shape continues, one to one, or -1.

    A pair must share a fifth of the larger one's area, or of the busier one's `incidents` (their x and y): a
    shape that turns about a busy address keeps little of its area, but is the same place to a reader. The
    pairs that share most are matched first; ties go to the better rank in the new list, then in the earlier.
    """
    shapes, earlier_shapes = np.asarray(shapes, object), np.asarray(earlier_shapes, object)
    new, old = shapely.STRtree(earlier_shapes).query(shapes)
    larger = np.maximum(shapely.area(shapes[new]), shapely.area(earlier_shapes[old]))
    shared = (shapely.area(shapely.intersection(shapes[new], earlier_shapes[old])) / larger).round(4)
    if incidents is not None:
        shared = np.maximum(shared, _shared_incidents(shapes, earlier_shapes, *incidents)[new, old])
    matches = np.full(len(shapes), -1, dtype=np.int64)
    taken = np.zeros(len(earlier_shapes), dtype=bool)
    for pair in np.lexsort((old, new, -shared)):
        if shared[pair] >= MIN_SHARED and matches[new[pair]] < 0 and not taken[old[pair]]:
            matches[new[pair]], taken[old[pair]] = old[pair], True
    return matches


def _shared_incidents(shapes: np.ndarray, earlier: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For each new (rows) and earlier (columns) shape, the incidents in both over those in the busier one."""
    counts = np.zeros((len(shapes) + 1, len(earlier) + 1))  # the last row and column are for those outside
    np.add.at(counts, (containing(shapes, x, y), containing(earlier, x, y)), 1)
    return (counts / np.maximum(counts.sum(axis=1, keepdims=True), counts.sum(axis=0)).clip(1))[:-1, :-1]
