"""Writes the names of streets along them on a small map, in its pixels."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
import shapely

LETTER = 6.2  # the width of one, for deciding whether a street's name fits
STOPS = (0.5, 0.22, 0.78, 0.35, 0.65, 0.12, 0.88, 0, 1)  # where along a street its name is tried

Label = tuple[str, int, int, int]  # a name, x, y and angle


class StreetLabels:
    """No name covers another, the scale bar, or what is `taken`."""

    def __init__(self, width: int, height: int, taken: Iterable[shapely.Geometry] = ()) -> None:
        self._labels: list[Label] = []
        self._inner = shapely.box(5, 5, width - 5, height - 5)
        self._taken = [shapely.box(0, height - 22, 0.22 * width, height), *taken]

    def write(self, name: str, lines: list[shapely.Geometry], stops: Sequence[float] = STOPS) -> None:
        for text in (_text_along(line, len(name), along) for along in stops for line in lines):
            if self._inner.contains(text) and shapely.distance(self._taken, text).min() > 11:
                (x1, y1), (x2, y2) = sorted(text.coords)
                angle = round(math.degrees(math.atan2(y2 - y1, x2 - x1)))
                self._taken.append(text)
                self._labels.append((name, round((x1 + x2) / 2), round((y1 + y2) / 2), angle))
                return

    def fill(self, streets: Iterable[tuple[str, shapely.Geometry]], most: int) -> list[Label]:
        """Name, in turn, the streets that are long enough. Returns every label."""
        for name, line in streets:
            fits = line.length >= LETTER * len(name)
            if fits and len(self._labels) < most and all(name != label[0] for label in self._labels):
                self.write(name, [line], STOPS[:3])
        return self._labels


def _text_along(line: shapely.Geometry, letters: int, along: float) -> shapely.Geometry:
    """Where a name would lie: straight, in the line's direction at a share of its length."""
    half = LETTER * letters / 2
    stops = np.clip(along * line.length + np.array([-half, 0, half]), 0, line.length)
    start, middle, end = shapely.get_coordinates(shapely.line_interpolate_point(line, stops))
    step = (end - start) * half / max(math.dist(start, end), 1e-9)
    return shapely.linestrings([middle - step, middle + step])
