"""Says where a hotspot is, in words that can be read over a radio: "Kingshighway from Kensington to Cates".

A shape and the streets' centrelines go in, and `Bounds` come out. `unit_m` is always the length of the CRS's
unit in metres.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import shapely

from crimeforecast.addresses.street_names import is_route, parts_of, same_street
from crimeforecast.hotspots.streets import Streets

REACH_M = 29  # every street in bounds touches the shape or lies within 30 m of it, after rounding too
MEETING_M = 20  # lines that stop so short of each other still meet
# Corners closer than this are one: a street that changes its name, or is offset, where it crosses.
SHORTEST_BLOCK_M = 40
CORNER_M = 110  # a single corner names a shape only if it is this close to its middle
SEARCH_M = 400  # how far from a shape `nearest_corner` looks


@dataclass(frozen=True)
class Bounds:
    """A hotspot's position in words, and the streets that those words name."""

    text: str
    streets: tuple[str, ...]  # those named, in full, the main one first
    corners: tuple[str, ...]  # those of them that meet the main one


def bounds_of(
    shape: shapely.Geometry, streets: Streets, unit_m: float, busiest: Sequence[str] = ()
) -> Bounds | None:
    """The bounds of a shape. `busiest` has the streets that many of its incidents name, best first.

    The bounds begin with one of those or, if there are none, with the longest street at the shape. The result
    is None if no such street is near, since bounds along another street would send a car past the incidents.
    """
    near = _near(shape, streets, unit_m, REACH_M)
    own = [name for name in near if any(same_street(name, busy) for busy in busiest)]
    if not near or (busiest and not own):
        return None
    names = _in_order_of_preference(near, busiest)
    main = next((name for name in names if name in own), names[0])
    corners = _corners(main, near)
    if corners and corners[-1][0] - corners[0][0] >= SHORTEST_BLOCK_M:
        return _as_bounds("{} from {} to {}", main, _end(corners, 0, names), _end(corners, -1, names))
    middle = shapely.transform(shape.centroid, lambda points: points * unit_m)
    for other in sorted((name for _, name in corners), key=names.index):
        if shapely.shortest_line(near[main], near[other]).distance(middle) <= CORNER_M:
            return _as_bounds("{} at {}", main, other)
    for other in names:
        if other != main and _either_side(near[main], near[other], middle):
            return _as_bounds("Between {} and {}", main, other)
    return _as_bounds("Along {}", main)


def nearest_corner(shape: shapely.Geometry, street: str, streets: Streets, unit_m: float) -> str | None:
    """The cross street for a label such as "Main St near Oak Ave", or None if none is within `SEARCH_M`.

    Of those that meet `street`, it is the one that passes nearest to the shape's middle. Numbered routes
    come last.
    """
    near = _near(shape, streets, unit_m, SEARCH_M)
    middle = shapely.transform(shape.centroid, lambda points: points * unit_m)
    mains = [name for name in near if same_street(name, street)]
    crossing = [name for main in mains for _, name in _corners(main, near)]
    return min(crossing, key=lambda name: (is_route(name), near[name].distance(middle)), default=None)


def _near(
    shape: shapely.Geometry, streets: Streets, unit_m: float, reach_m: float
) -> dict[str, shapely.Geometry]:
    """By name, the parts of the streets within reach, in metres."""
    return {
        name: shapely.transform(line, lambda points: points * unit_m)
        for name, line in streets.near(shape, reach_m / unit_m).items()
        if line.length
    }


def _either_side(one: shapely.Geometry, other: shapely.Geometry, middle: shapely.Geometry) -> bool:
    """Whether two streets that do not meet lie on opposite sides of the point `middle`."""
    ends = [np.diff(shapely.shortest_line(middle, line).coords, axis=0)[0] for line in (one, other)]
    return bool(ends[0] @ ends[1] < 0 and one.distance(other) > MEETING_M)


def _in_order_of_preference(near: dict[str, shapely.Geometry], busiest: Sequence[str]) -> list[str]:
    """The streets of the shape's incidents, then the others by length. Numbered routes come last."""

    def preference(name: str) -> tuple[bool, int, float]:
        place = next((at for at, busy in enumerate(busiest) if same_street(busy, name)), len(busiest))
        return is_route(name), place, -round(near[name].length)

    return sorted(near, key=preference)


def _corners(main: str, near: dict[str, shapely.Geometry]) -> list[tuple[float, str]]:
    """The streets that meet the `main` one, as (metres along it, name), from south or west."""
    line = near[main]
    points = shapely.get_coordinates(line.segmentize(10))
    # Corners are ordered along the street's principal axis, since its line may be in several pieces.
    direction = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)[2][0]
    direction *= np.sign(direction[np.abs(direction).argmax()])
    corners = []
    for name, other in near.items():
        if not same_street(name, main) and other.distance(line) <= MEETING_M and _diverges(other, line):
            corner = shapely.get_coordinates(shapely.shortest_line(line, other))[0]
            corners.append((float(corner @ direction), name))
    return sorted(corners)


def _diverges(line: shapely.Geometry, main: shapely.Geometry) -> bool:
    """Whether a line is a street of its own, and not a second name or carriageway of the `main` one."""
    distances = shapely.distance(main, shapely.points(shapely.get_coordinates(line.segmentize(10))))
    return bool(distances.min() > MEETING_M or np.ptp(distances) > min(MEETING_M, line.length / 2))


def _end(corners: list[tuple[float, str]], end: int, names: list[str]) -> str:
    """The street at the first (0) or last (-1) corner. Of several there, it is the earliest in `names`."""
    there = [name for along, name in corners if abs(along - corners[end][0]) < SHORTEST_BLOCK_M / 2]
    return min(there, key=names.index)


def _as_bounds(form: str, *names: str) -> Bounds:
    if len(names) == 3 and names[1] == names[2]:
        form, names = "{} at {}", names[:2]
    short = [parts_of(name).short for name in names]
    # "5th" alone will not do beside another 5th, nor will a letter.
    unclear = min(map(len, short)) < 3 or any(same_street(*pair) for pair in combinations(short, 2))
    return Bounds(form.format(*(names if unclear else short)), names, () if "Between" in form else names[1:])
