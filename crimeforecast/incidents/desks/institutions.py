"""Which points belong to a police station, jail, court or hospital that a table of places shows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely

from crimeforecast.incidents.desks.piles import SHOP_SHARE
from crimeforecast.incidents.desks.points import PointRows
from crimeforecast.incidents.desks.words import institution_of

FEWEST_ROWS = 5  # fewer make no hotspot
AT_THE_PLACE_M = 10  # from a place that is given as a point
# A building's incidents are often recorded on the street outside: so far from its wall, or from its middle.
FROM_OUTLINE_M, FROM_POINT_M = 30, 75
LARGEST_M2 = 1_000_000  # anything larger is a police district, not a station


@dataclass(frozen=True)
class Institution:
    kind: str
    name: str | None
    inside: np.ndarray  # points of `PointRows`
    outside: np.ndarray  # those close by, that no other known place is nearer to

    def points(self, rows: np.ndarray, shoplifting: np.ndarray) -> np.ndarray:
        """Given the counts at each point: all inside, and the busiest outside if that is the front door."""
        near = self.outside[shoplifting[self.outside] < SHOP_SHARE * rows[self.outside]]
        door = near[np.argsort(-rows[near], kind="stable")[:1]]
        # With rows of its own inside, the busy point next door is somebody else's.
        is_door = rows[self.inside].sum() < FEWEST_ROWS <= rows[door].sum()
        points = np.append(self.inside, door) if is_door else self.inside
        return points if rows[points].sum() >= FEWEST_ROWS else points[:0]


def institutions_among(places: pd.DataFrame, rows: PointRows) -> Iterator[Institution]:
    """`places` has class, name and geometry."""
    unit_m = rows.grid.unit_m
    shapes = np.asarray(places["geometry"], object)
    names = places["name"].astype(object).where(places["name"].notna(), None).to_numpy()
    labels = list(zip(places["class"], names, strict=True))
    kind_of = {label: institution_of(*label) for label in set(labels)}
    kinds = np.array([kind_of[label] for label in labels], object)
    small = shapely.area(shapes) * unit_m**2 <= LARGEST_M2
    # A park or a campus that lies around a station is no rival for its door.
    others = shapely.STRtree(shapes[pd.isna(kinds) & (shapely.area(shapes) <= rows.grid.size**2)])
    for at in np.flatnonzero(pd.notna(kinds) & small):
        shape = shapes[at]
        within, reach = (0, FROM_OUTLINE_M) if shape.area else (AT_THE_PLACE_M, FROM_POINT_M)
        near = rows.near(shape, reach)
        points = shapely.points(rows.centres[near])
        distance = shapely.distance(shape, points)
        inside = distance * unit_m <= within
        taken = np.isin(np.arange(len(near)), others.query(points, "dwithin", distance)[0])
        yield Institution(kinds[at], names[at], near[inside], near[~inside & ~taken])
