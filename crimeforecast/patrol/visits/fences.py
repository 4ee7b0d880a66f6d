"""Geofences: the hotspots and planned places at which stops are looked for, each with its time in force.

In go positions and times, and out comes the place that each is at. A *layer* is one set of places, such as a
forecast's list or its plans. Layers may overlap, so a stop can be at one place of each.
"""

from dataclasses import dataclass

import numpy as np
import shapely

from crimeforecast.arrays import Columns
from crimeforecast.digests import digest

REACH_M = 50  # a car parked across the street is at the hotspot


@dataclass(frozen=True, eq=False)
class Fences(Columns):
    """The watched places. Each array has an entry for each place and span of time in which it is in force.

    Shapes are in metres. Times are seconds since 1970 in UTC, as `clock.seconds_of` gives them.
    """

    layer: np.ndarray  # the name of the place's layer
    place: np.ndarray  # a number, which a place keeps from span to span
    shape: np.ndarray
    outline: np.ndarray  # the shape's id: entries with the same id must have the same shape
    start: np.ndarray
    end: np.ndarray  # the first moment at which it is no longer in force

    def during(self, first: float, last: float) -> "Fences":
        """Those that were in force at any time from `first` to `last`."""
        return self[(self.start <= last) & (self.end > first)]

    def digest(self, first: float, last: float) -> str:
        """A digest that changes if pings or stops from `first` to `last` would now match other places."""
        own = self.during(first, last)
        return digest(
            repr(own.layer.tolist()), own.place, own.outline, np.clip([own.start, own.end], first, last)
        )

    def nearest(self, x: np.ndarray, y: np.ndarray, time: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each point, the nearest `place` in force within `REACH_M`, and the distance to its shape.

        They are -1 and infinity if there is none. A tie, as inside shapes that overlap, goes to the nearest
        centroid. Layers are not told from_shape, so call this on the fences of one layer.
        """
        place, distance = np.full(len(x), -1), np.full(len(x), np.inf)
        # Lists and plans repeat their shapes, so the geometry is done once for each distinct one.
        _, first, shape_of = np.unique(self.outline, return_index=True, return_inverse=True)
        shapes, points = self.shape[first], shapely.points(x, y)
        point, shape = shapely.STRtree(shapes).query(points, "dwithin", REACH_M)
        fence = np.full(len(point), -1)
        for each in np.unique(shape):
            pairs, spans = np.flatnonzero(shape == each), np.flatnonzero(shape_of == each)
            at = time[point[pairs], None]
            in_force = (self.start[spans] <= at) & (at < self.end[spans])
            fence[pairs] = np.where(in_force.any(axis=1), spans[in_force.argmax(axis=1)], -1)
        point, shape, fence = (values[fence >= 0] for values in (point, shape, fence))
        from_shape = shapely.distance(points[point], shapes[shape])
        from_centroid = shapely.distance(points[point], shapely.centroid(shapes)[shape])
        order = np.lexsort((from_centroid, from_shape, point))
        best = order[np.unique(point[order], return_index=True)[1]]
        place[point[best]], distance[point[best]] = self.place[fence[best]], from_shape[best]
        return place, distance
