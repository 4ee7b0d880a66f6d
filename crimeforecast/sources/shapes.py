"""Geometry from the coordinates that services send."""

import math
from collections.abc import Sequence
from typing import Any

import shapely


def point(x: Any, y: Any) -> shapely.Point | None:
    """None for the many spellings of a missing position."""
    try:
        x, y = float(x), float(y)
    except (TypeError, ValueError):
        return None
    return shapely.Point(x, y) if math.isfinite(x + y) and (x, y) != (0, 0) else None


def lines(paths: Sequence[Sequence[Sequence[float]]]) -> shapely.Geometry | None:
    usable = [[position[:2] for position in path] for path in paths if len(path) > 1]
    return shapely.MultiLineString(usable) if usable else None


def enclosed_area(paths: Sequence[Sequence[Sequence[float]]]) -> shapely.Geometry | None:
    """What the paths enclose, in any order and direction. A ring inside another is a hole."""
    area = shapely.build_area(shapely.union_all([lines(paths)]))
    return None if area.is_empty else area
