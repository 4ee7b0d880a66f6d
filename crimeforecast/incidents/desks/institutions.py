"""Finds the points that belong to a police station, jail, court or hospital in a table of known places.

The places and the incidents' points go in. For each institution, the points inside it and just outside it
come out, since a building's incidents are often recorded on the street at its door.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely

from crimeforecast.incidents.desks.points import SHOP_SHARE, PointRows
from crimeforecast.incidents.desks.words import institution_of

FEWEST_ROWS = 5  # a site with fewer rows could make no hotspot, and is not flagged
AT_THE_PLACE_M = 10  # points this close to a place that is given as a point count as inside it
# How far outside a building's outline, or from its point, its door may be.
FROM_OUTLINE_M, FROM_POINT_M = 30, 75
LARGEST_M2 = 1_000_000  # anything larger is a police district, not a station


@dataclass(frozen=True)
class Institution:
    """A known place of one of the `INSTITUTIONS`, with the points in and around it."""

    kind: str
    name: str | None
    inside: np.ndarray  # as `PointRows` numbers them
    outside: np.ndarray  # points close by, unless a small place that is no institution is at least as near

    def points(self, rows: np.ndarray, shoplifting: np.ndarray) -> np.ndarray:
        """The points to flag: all inside, and the busiest one outside if that seems to be the front door.

        `rows` and `shoplifting` count all the rows, and those of shoplifting, at every point. The result is
        empty if the points would hold fewer than `FEWEST_ROWS` rows in all.
        """
        near = self.outside[shoplifting[self.outside] < SHOP_SHARE * rows[self.outside]]
        door = near[np.argsort(-rows[near], kind="stable")[:1]]
        # With rows of its own inside, the busy point next door is somebody else's.
        is_door = rows[self.inside].sum() < FEWEST_ROWS <= rows[door].sum()
        points = np.append(self.inside, door) if is_door else self.inside
        return points if rows[points].sum() >= FEWEST_ROWS else points[:0]


def institutions_among(places: pd.DataFrame, rows: PointRows) -> Iterator[Institution]:
    """The institutions among `places`, which has class, name, and geometry in the grid's CRS."""
    unit_m = rows.grid.unit_m
    shapes = np.asarray(places["geometry"], object)
    names = places["name"].astype(object).where(places["name"].notna(), None).to_numpy()
    labels = list(zip(places["class"], names, strict=True))
    kind_of = {label: institution_of(*label) for label in set(labels)}
    kinds = np.array([kind_of[label] for label in labels], object)
    small = shapely.area(shapes) * unit_m**2 <= LARGEST_M2
    # Only small places can claim a point outside; a park or a campus around a station cannot.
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
