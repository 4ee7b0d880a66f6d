"""The rectangle that a map shows, and the conversion of shapes to SVG path data."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely


@dataclass(frozen=True)
class Frame:
    """The rectangle that a map shows, in map coordinates (see `base_map.py`)."""

    left: float
    top: float
    width: float
    height: float

    @classmethod
    def around(cls, shape: shapely.Geometry, margin: float, aspects: tuple[float, float]) -> "Frame":
        """The smallest frame with `margin` around `shape` whose width / height is within `aspects`."""
        left, top, right, bottom = shape.bounds
        width, height = right - left + 2 * margin, bottom - top + 2 * margin
        width, height = max(width, height * aspects[0]), max(height, width / aspects[1])
        return cls(
            round((left + right - width) / 2), round((top + bottom - height) / 2), round(width), round(height)
        )

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        return self.left, self.top, self.left + self.width, self.top + self.height

    @property
    def box(self) -> shapely.Polygon:
        return shapely.box(*self.bounds)

    def cells(self, cell_m: float, shape: tuple[int, int]) -> tuple[slice, slice]:
        """The rows and columns that the frame touches, in a grid of this cell size and shape."""
        left, top, right, bottom = (edge / cell_m for edge in self.bounds)
        return (
            slice(max(0, math.floor(top)), min(shape[0], math.ceil(bottom))),
            slice(max(0, math.floor(left)), min(shape[1], math.ceil(right))),
        )

    def pixels(self, points: Any, width: float) -> np.ndarray:
        """Where points fall in a picture of this frame that is `width` wide."""
        return (np.asarray(points) - [self.left, self.top]) * (width / self.width)

    def scale_bar(self) -> tuple[float, str]:
        """A round length of up to a fifth of the width, in metres and in words."""
        power = 10 ** math.floor(math.log10(self.width / 5))
        metres = max(power * size for size in (1, 2, 5) if power * size <= self.width / 5)
        return metres, f"{metres / 1000:g} km" if metres >= 1000 else f"{metres:g} m"


def outlines(shapes: Any) -> np.ndarray:
    """The lines among some shapes, followed by the rings of their polygons."""
    parts = shapely.get_parts(shapes)
    lines = parts[np.isin(shapely.get_type_id(parts), (1, 2)) & ~shapely.is_empty(parts)]
    return np.concatenate([lines, shapely.get_rings(parts)])


def path(shapes: Any) -> str:
    """Lines and polygon outlines as SVG path data, rounded to whole units.

    Each line is "M", its start, "l", and its relative steps. map.js parses exactly this form.
    """
    points, line = shapely.get_coordinates(outlines(shapes), return_index=True)
    return _steps(points, line)


def dots(points: np.ndarray) -> str:
    """Points as path data of no length, which a stroke with round caps draws as dots."""
    return "".join(f"M{x} {y}l0 0" for x, y in np.unique(np.round(points).astype(int), axis=0).tolist())


def _steps(points: np.ndarray, line: np.ndarray) -> str:
    whole = np.round(points).astype(int)
    starts = np.diff(line, prepend=-1) > 0
    moves = np.where(starts[:, None], whole, np.diff(whole, axis=0, prepend=0))
    text = "".join(
        f"M{x} {y}l" if start else f"{x} {y} "
        for start, (x, y) in zip(starts.tolist(), moves.tolist(), strict=True)
    )
    return text.replace(" M", "M").replace(" -", "-").rstrip()
