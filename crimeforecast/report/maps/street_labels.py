"""Places the names of streets along them on a map. All coordinates are in pixels."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
import shapely

LETTER_WIDTH = 6.2  # an average, for deciding whether a street's name fits
# Where a name is tried, as shares of a street's length.
POSITIONS = (0.5, 0.22, 0.78, 0.35, 0.65, 0.12, 0.88, 0, 1)

Label = tuple[str, int, int, int]  # a name, x, y and angle


class StreetLabels:
    """Collects labels that overlap neither each other, the scale bar, nor the shapes in `taken`."""

    def __init__(self, width: int, height: int, taken: Iterable[shapely.Geometry] = ()) -> None:
        self._labels: list[Label] = []
        self._inner = shapely.box(5, 5, width - 5, height - 5)
        self._taken = [shapely.box(0, height - 22, 0.22 * width, height), *taken]

    def write(self, name: str, lines: list[shapely.Geometry], positions: Sequence[float] = POSITIONS) -> None:
        """Add `name` at the first free position along any of its `lines`, if there is one."""
        for text in (_text_along(line, len(name), along) for along in positions for line in lines):
            if self._inner.contains(text) and shapely.distance(self._taken, text).min() > 11:
                (x1, y1), (x2, y2) = sorted(text.coords)
                angle = round(math.degrees(math.atan2(y2 - y1, x2 - x1)))
                self._taken.append(text)
                self._labels.append((name, round((x1 + x2) / 2), round((y1 + y2) / 2), angle))
                return

    def fill(self, streets: Iterable[tuple[str, shapely.Geometry]], most: int) -> list[Label]:
        """Label the `streets` that are long enough, in order, up to `most` in all. Returns every label."""
        for name, line in streets:
            fits = line.length >= LETTER_WIDTH * len(name)
            if fits and len(self._labels) < most and all(name != label[0] for label in self._labels):
                self.write(name, [line], POSITIONS[:3])
        return self._labels


def _text_along(line: shapely.Geometry, letters: int, along: float) -> shapely.Geometry:
    """The straight line that a name would cover, centred at the share `along` of the street's length."""
    half = LETTER_WIDTH * letters / 2
    positions = np.clip(along * line.length + np.array([-half, 0, half]), 0, line.length)
    start, middle, end = shapely.get_coordinates(shapely.line_interpolate_point(line, positions))
    step = (end - start) * half / max(math.dist(start, end), 1e-9)
    return shapely.linestrings([middle - step, middle + step])
