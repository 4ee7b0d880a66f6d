"""The position on which several pieces of evidence agree, and where two streets meet. All are in metres."""

from math import hypot

import numpy as np

Point = tuple[float, float]

MOST = 0.65  # two of three
ELSEWHERE_M = 1000  # a large site can spread so far; beyond is another street of the same name
MEETING_M = 160  # from a corner to the nearest known point of each of its streets
BEARING_M = 350  # the points within this of the nearest one give a street's direction
STRAIGHTNESS = 4  # how many times longer than wide those points must lie
LEAST_SINE = 0.5  # of the angle between two streets; at a flatter one their meeting is too uncertain


def agreed_point(points: list[tuple[float, float, float]], reach: float, mistakes: float) -> Point | None:
    """The centre of the points (x, y, weight) within reach of their median, if those have most of the weight.

    None if more than the share `mistakes` lies in another place altogether. A position that has most of the
    weight is returned as it is, so that the rows of one address stay on one spot.
    """
    if len(points) == 1:
        return points[0][:2]
    total = sum(weight for _, _, weight in points)
    centre = _median(points, 0, total), _median(points, 1, total)
    apart = [(hypot(x - centre[0], y - centre[1]), x, y, weight) for x, y, weight in points]
    near = [point for point in apart if point[0] <= reach]
    weight = sum(point[3] for point in near)
    if weight < MOST * total or sum(own for far, *_, own in apart if far > ELSEWHERE_M) > mistakes * total:
        return None
    if sum(own for far, *_, own in near if not far) >= MOST * total:
        return centre
    return sum(x * own for _, x, _, own in near) / weight, sum(y * own for _, _, y, own in near) / weight


def _median(points: list[tuple[float, float, float]], axis: int, total: float) -> float:
    below = 0.0
    for point in sorted(points, key=lambda point: point[axis]):
        below += point[2]
        if 2 * below >= total:
            break
    return point[axis]


def meeting_point(one: np.ndarray, other: np.ndarray) -> Point | None:
    """Where two streets cross that are known only by some points, along lines through the nearest ones."""
    if not (len(one) and len(other)):
        return None
    # Points far from the other street's extent cannot be the nearest.
    near = [
        own[((own > far.min(0) - 2 * MEETING_M) & (own < far.max(0) + 2 * MEETING_M)).all(1)]
        for own, far in ((one, other), (other, one))
    ]
    if not (len(near[0]) and len(near[1])):
        return None
    a, b = (np.unique(own[:, 0] + 1j * own[:, 1]) for own in near)
    a, b = a[:: len(a) // 1000 + 1], b[:: len(b) // 1000 + 1]
    first, second = np.unravel_index(np.abs(a[:, None] - b).argmin(), (len(a), len(b)))
    lines = _line_at(one, a[first]), _line_at(other, b[second])
    if not (lines[0] and lines[1]):
        return None
    (start, way), (other_start, other_way) = lines[0], lines[1]
    sine = (way.conjugate() * other_way).imag
    if abs(sine) < LEAST_SINE:
        return None
    point = start + way * ((other_start - start).conjugate() * other_way).imag / sine
    return (
        (point.real, point.imag) if max(abs(point - a[first]), abs(point - b[second])) <= MEETING_M else None
    )


def _line_at(points: np.ndarray, place: complex) -> tuple[complex, complex] | None:
    """A point on the street and its direction there, as complex numbers; None if the points show none."""
    own = np.unique(points[:, 0] + 1j * points[:, 1])
    own = own[np.abs(own - place) <= BEARING_M]
    offsets = own - own.mean()
    way = np.exp(0.5j * np.angle((offsets**2).sum()))
    along, across = np.ptp((offsets / way).real), np.ptp((offsets / way).imag)
    return (complex(own.mean()), complex(way)) if along > max(STRAIGHTNESS * across, 50) else None
