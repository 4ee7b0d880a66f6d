"""The places that a day's plans may choose from, and the pins and trials that require or close them.

The places are the list's hotspots, places in flare-ups, each district's best other places, and pins.
`under_orders` marks each as required, closed or neither. Places are matched by their shapes (WKT in longitude
and latitude), since a trial or a pin can outlast a list, or belong to another forecast's list.
"""

import math
from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np
import shapely

from crimeforecast.grid import METRES_A_DEGREE

SAME_PLACE = 0.5  # two shapes are one place if they share this much of the smaller one's area
SLIVER = 0.1  # an overlap or a difference of less than this share of a place's area is ignored

HOTSPOT, FLARE_UP, OTHER, PIN = "hotspot", "flare-up", "other", "pin"


@dataclass(frozen=True, eq=False, kw_only=True)
class Place:
    """Somewhere that may get a stop. `kind` is HOTSPOT, FLARE_UP, OTHER or PIN."""

    kind: str
    about: dict  # the columns of `plan_stops` that describe it
    expected: np.ndarray  # incidents in each shift of the week, from Monday's first
    harm: np.ndarray | None = None  # the same for harm, if the list is chosen by it
    hours: np.ndarray = field(default_factory=lambda: np.ones(24))  # as `Hours.own`
    pinned: bool = False
    assigned: bool = False  # whether a trial gives it patrols on this day
    closed_by: str | None = None  # "trial" or "pin"

    @property
    def worth(self) -> np.ndarray:
        """What plans maximise, for each shift of the week: the `harm` if there is one, or else `expected`."""
        return self.expected if self.harm is None else self.harm

    def scaled(self, factor: float) -> "Place":
        harm = None if self.harm is None else self.harm * factor
        return replace(self, expected=self.expected * factor, harm=harm)


@dataclass(frozen=True, kw_only=True)
class Orders:
    """The pins and trial assignments that apply on one day, whatever the forecast says."""

    day: date
    pins: list[dict] = field(default_factory=list)  # rows of `pins`
    trial: list[dict] = field(default_factory=list)  # a trial's places: trial_id, wkt, patrol and ring_m

    def closed_by(self, wkt: list[str]) -> list[str | None]:
        """For each shape, "trial" or "pin" if one keeps cars from it on this day, and otherwise None."""
        skipped = [pin["wkt"] for pin in self.pins if pin["skip"]]
        shapes, kept_off = _in_metres(wkt, skipped)
        by_pin = _shared_area(shapes, kept_off).sum(axis=1) > SLIVER * shapely.area(shapes)
        by_trial = self.closed_by_trial(wkt)
        return [
            "trial" if trial else "pin" if pin else None for trial, pin in zip(by_trial, by_pin, strict=True)
        ]

    def closed_by_trial(self, wkt: list[str]) -> np.ndarray:
        """Whether each shape is in or near a trial's place on its day off."""
        off = [place for place in self.trial if not place["patrol"]]
        shapes, resting = _in_metres(wkt, [place["wkt"] for place in off])
        near = shapely.dwithin(shapes[:, None], resting, [place["ring_m"] for place in off]).any(axis=1)
        return near & ~self.assigned(wkt)

    def assigned(self, wkt: list[str]) -> np.ndarray:
        """Whether each shape is a trial's own place, on one of its patrol days."""
        shapes, patrolled = _in_metres(wkt, [place["wkt"] for place in self.trial if place["patrol"]])
        larger = np.maximum.outer(shapely.area(shapes), shapely.area(patrolled))
        return (_shared_area(shapes, patrolled) > (1 - SLIVER) * larger).any(axis=1)


def under_orders(places: list[Place], orders: Orders, slots: int) -> list[Place]:
    """The places, marked as pinned, assigned or closed, and with a new place for each pin that matches none.

    `slots` is the number of shifts in a week.
    """
    places = list(places)
    for pin in (pin for pin in orders.pins if not pin["skip"]):
        there = np.flatnonzero(same_places([place.about["wkt"] for place in places], [pin["wkt"]]))
        if not len(there):
            about = {name: pin[name] for name in ("label", "district", "lon", "lat", "wkt")}
            places.append(Place(kind=PIN, about=about, expected=np.zeros(slots)))
        best = max(there, key=lambda at: places[at].worth.sum(), default=-1)
        note = " ".join(filter(None, [places[best].about.get("note"), pin["note"]])) or None
        places[best] = replace(places[best], about=places[best].about | {"note": note}, pinned=True)
    wkt = [place.about["wkt"] for place in places]
    marks = zip(places, orders.assigned(wkt).tolist(), orders.closed_by(wkt), strict=True)
    return [replace(place, assigned=assigned, closed_by=closed_by) for place, assigned, closed_by in marks]


def same_places(wkt: list[str], others: list[str]) -> np.ndarray:
    """Whether each of `wkt` (rows) and each of `others` (columns) mostly cover the same ground."""
    first, second = _in_metres(wkt, others)
    smaller = np.minimum.outer(shapely.area(first), shapely.area(second))
    return _shared_area(first, second) >= SAME_PLACE * smaller


def metres_in_a_degree(lat: float) -> np.ndarray:
    """The length of a degree of longitude, and of latitude, at latitude `lat`."""
    return METRES_A_DEGREE * np.array([math.cos(math.radians(lat)), 1])


def _in_metres(wkt: list[str], others: list[str]) -> tuple[np.ndarray, np.ndarray]:
    if not (wkt and others):  # with nothing to compare, only the number of shapes matters
        return np.full(len(wkt), shapely.Polygon()), np.full(len(others), shapely.Polygon())
    shapes = shapely.from_wkt([*wkt, *others])
    scale = metres_in_a_degree(shapes[0].centroid.y)
    shapes = shapely.transform(shapes, lambda points: points * scale)
    return shapes[: len(wkt)], shapes[len(wkt) :]


def _shared_area(shapes: np.ndarray, others: np.ndarray) -> np.ndarray:
    area = np.zeros((len(shapes), len(others)))
    first, second = shapely.STRtree(others).query(shapes, "intersects")
    area[first, second] = shapely.area(shapely.intersection(shapes[first], others[second]))
    return area
