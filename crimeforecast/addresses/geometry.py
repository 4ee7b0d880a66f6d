"""Finds the position on which several points agree, and the point where two streets meet.

Both take x and y in metres, and return None where the points do not settle the answer.
"""

from math import hypot

import numpy as np

Point = tuple[float, float]

MAJORITY = 0.65  # just under two points of three
FAR_M = 1000  # one large site can spread this far; a point beyond is on another street of the same name
MAX_TO_CORNER_M = 160  # from a computed corner to the nearest known point of each of its streets
BEARING_RADIUS_M = 350  # a street's direction is fitted to its points within this distance


def agreed_point(
    points: list[tuple[float, float, float]], radius_m: float, max_far_share: float
) -> Point | None:
    """The weighted mean of those points (x, y, weight) that lie within `radius_m` of the median point.

    Returns None if they hold less than `MAJORITY` of the weight, or if more than `max_far_share` of it lies
    over `FAR_M` away. If one exact position holds the majority, it is returned unchanged, so that the
    incidents of one address stay on one spot.
    """
    if len(points) == 1:
        return points[0][:2]
    total = sum(weight for _, _, weight in points)
    median = _median(points, 0, total), _median(points, 1, total)
    near_weight = far_weight = median_weight = sum_x = sum_y = 0.0
    for x, y, weight in points:
        distance = hypot(x - median[0], y - median[1])
        if distance <= radius_m:
            near_weight, sum_x, sum_y = near_weight + weight, sum_x + x * weight, sum_y + y * weight
        if distance > FAR_M:
            far_weight += weight
        if distance == 0:
            median_weight += weight
    if near_weight < MAJORITY * total or far_weight > max_far_share * total:
        return None
    return median if median_weight >= MAJORITY * total else (sum_x / near_weight, sum_y / near_weight)


def _median(points: list[tuple[float, float, float]], axis: int, total: float) -> float:
    below = 0.0
    for point in sorted(points, key=lambda point: point[axis]):
        below += point[2]
        if 2 * below >= total:
            break
    return point[axis]


def meeting_point(one: np.ndarray, other: np.ndarray) -> Point | None:
    """Where two streets cross, given only some points (rows of x and y) on each.

    A line is fitted to each street where it comes closest to the other, and the two lines are intersected.
    Points are held as complex numbers, x + iy.
    """
    if not (len(one) and len(other)):
        return None
    # Points far from the other street's extent cannot be the nearest.
    near = [
        street[
            ((street > rest.min(0) - 2 * MAX_TO_CORNER_M) & (street < rest.max(0) + 2 * MAX_TO_CORNER_M)).all(
                1
            )
        ]
        for street, rest in ((one, other), (other, one))
    ]
    if not (len(near[0]) and len(near[1])):
        return None
    a, b = (np.unique(street[:, 0] + 1j * street[:, 1]) for street in near)
    a, b = a[:: len(a) // 1000 + 1], b[:: len(b) // 1000 + 1]
    first, second = np.unravel_index(np.abs(a[:, None] - b).argmin(), (len(a), len(b)))
    lines = _line_at(one, a[first]), _line_at(other, b[second])
    if not (lines[0] and lines[1]):
        return None
    (start, direction), (other_start, other_direction) = lines[0], lines[1]
    sine = (direction.conjugate() * other_direction).imag
    if not sine:  # they are parallel
        return None
    point = start + direction * ((other_start - start).conjugate() * other_direction).imag / sine
    return (
        (point.real, point.imag)
        if max(abs(point - a[first]), abs(point - b[second])) <= MAX_TO_CORNER_M
        else None
    )


def _line_at(points: np.ndarray, place: complex) -> tuple[complex, complex] | None:
    """A point on the street and its direction there, as complex numbers; None if it has one point.

    Only the street's points within `BEARING_RADIUS_M` of `place` count. The line is their principal axis.
    """
    near = np.unique(points[:, 0] + 1j * points[:, 1])
    near = near[np.abs(near - place) <= BEARING_RADIUS_M]
    offsets = near - near.mean()
    # Squaring doubles each angle, so that opposite offsets add up instead of cancelling.
    direction = np.exp(0.5j * np.angle((offsets**2).sum()))
    return (complex(near.mean()), complex(direction)) if len(near) > 1 else None
