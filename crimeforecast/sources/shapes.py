"""Builds Shapely geometry from the lists of coordinates that ArcGIS and other services send."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely

SHORE_DEGREES = 0.001  # about 100 m of water is kept, for piers and for points on the quay


def point(x: Any, y: Any) -> shapely.Point | None:
    """The point, or None if x or y is not a finite number, or both are 0."""
    try:
        x, y = float(x), float(y)
    except (TypeError, ValueError):
        return None
    return shapely.Point(x, y) if math.isfinite(x + y) and (x, y) != (0, 0) else None


def lines(paths: Sequence[Sequence[Sequence[float]]]) -> shapely.Geometry | None:
    """The paths as one MultiLineString without heights, or None if none has two points."""
    usable = [[position[:2] for position in path] for path in paths if len(path) > 1]
    return shapely.MultiLineString(usable) if usable else None


def enclosed_area(paths: Sequence[Sequence[Sequence[float]]]) -> shapely.Geometry | None:
    """What the paths enclose, in any order and direction. A ring inside another is a hole."""
    area = shapely.build_area(shapely.union_all([lines(paths)]))
    return None if area.is_empty else area


def without_sea(area: shapely.Geometry, coast: Sequence[Sequence[Sequence[float]]]) -> shapely.Geometry:
    """The area less the sea, given the paths of the `coast`, all in degrees.

    The coast cuts the area's box into faces. OpenStreetMap draws it with land on its left, which tells which
    faces are land.
    """
    paths = [np.array(path) for path in coast if len(path) > 1]
    if not paths:
        return area
    edges = shapely.union_all([area.envelope.boundary, *map(shapely.LineString, paths)])
    faces = shapely.get_parts(shapely.polygonize([edges]))
    starts = np.concatenate([path[:-1] for path in paths])
    steps = np.vstack([np.diff(path, axis=0) for path in paths])
    middles, leftwards = starts + steps / 2, steps[:, ::-1] * [-1e-4, 1e-4]
    shapely.prepare(faces)
    # A point just to each side of every segment votes for the face that holds it: land if left, sea if right.
    probes = [shapely.STRtree(shapely.points(middles + side * leftwards)) for side in (1, -1)]
    left, right = (np.bincount(tree.query(faces, "contains")[0], minlength=len(faces)) for tree in probes)
    # Where the coast has a gap, land and sea are one face with both sides in it, and that is kept.
    land = shapely.union_all(faces[right <= 10 * left])
    return area.intersection(land.buffer(SHORE_DEGREES, quad_segs=2))
