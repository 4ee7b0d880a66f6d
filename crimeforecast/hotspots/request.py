"""The input (`Request`) and the result (`Selection`) of choosing a hotspot list.

Positions are in the area's CRS unless a docstring says otherwise. A place's "worth" is what the list is
ranked by: its expected incidents, or its expected harm.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Protocol

import numpy as np
import shapely
from scipy import ndimage
from scipy.spatial import KDTree

from crimeforecast.arrays import Columns, group_sums
from crimeforecast.grid import Grid
from crimeforecast.hotspots.rectangles import REACH, depths, in_cells, polygons
from crimeforecast.incidents.homes import NO_HOME, can_be_shown

Shape = Literal["fitted", "cells"]
DOOR_CLEARANCE_M = 10  # one door is recorded at positions a few metres apart
DOORS_TRIED = 6  # a shape is checked against this many of the nearest doors, since a civic centre has several
MIN_INCIDENTS = 3  # a place with fewer on record is never listed; a home's incidents count as one


@dataclass(frozen=True, eq=False)
class Points(Columns):
    """Past incidents, with an entry for each in every array."""

    x: np.ndarray
    y: np.ndarray
    age_days: np.ndarray  # the as-of date minus the incident's day: 1 or more
    count: np.ndarray  # an event with many rows counts once; negative for a retraction
    home: np.ndarray | None = None  # as `Homes` numbers them; None if no incident is at one
    mid_block: np.ndarray | None = None  # whether only its block is known, and it was put in the middle

    def one_incident_per_home(self) -> "Points":
        """The points, with each home's cut down to its middle one by date, lest the home attract a shape."""
        if self.home is None:
            return self
        keep = self.home == NO_HOME
        standing = np.bincount(self.home + 1, self.count)[self.home + 1] > 0
        rows = np.flatnonzero(~keep & standing & (self.count > 0))
        rows = rows[np.lexsort((self.y[rows], self.x[rows], self.age_days[rows], self.home[rows]))]
        _, first, incidents = np.unique(self.home[rows], return_index=True, return_counts=True)
        keep[rows[first + incidents // 2]] = True
        count = np.where(self.home == NO_HOME, self.count, 1)
        return replace(self, count=count, home=None)[keep]


class MeanHarm(Protocol):
    def __call__(self, x: np.ndarray, y: np.ndarray, whole_cells: bool = False) -> np.ndarray:
        """The mean harm of an incident at each position, given in cells, or in the cell around it."""


@dataclass(frozen=True, eq=False)
class Selection:
    """A hotspot list. Arrays have an entry for each hotspot, best first."""

    shapes: np.ndarray
    expected: np.ndarray  # incidents in the coming period, on the prior's scale
    cells: np.ndarray  # the index of the cell that each belongs to, which gives its district
    shape: Shape  # whether they are fitted rectangles or grid cells
    note: str | None = None  # for the report: why cells were used, why the list is short
    harm: np.ndarray | None = None  # the expected harm of those incidents, if the list is chosen by harm

    @property
    def worth(self) -> np.ndarray:
        return self.expected if self.harm is None else self.harm

    def __getitem__(self, rows: np.ndarray) -> "Selection":
        shapes, expected, cells = self.shapes[rows], self.expected[rows], self.cells[rows]
        harm = None if self.harm is None else self.harm[rows]
        return replace(self, shapes=shapes, expected=expected, cells=cells, harm=harm)

    def best_first(self) -> "Selection":
        return self[np.lexsort((self.cells, -self.worth))]


@dataclass(frozen=True, eq=False)
class Request:
    """The forecast and past incidents from which a list is chosen, and what is asked of the list."""

    grid: Grid
    prior: np.ndarray  # the published model's expected count in each cell for the coming period
    points: Points  # the forecast's offences
    other_points: Points  # all other offences; may be empty
    horizon_days: float
    hotspots: int  # how many to choose
    shape: Shape = "fitted"
    excluded: shapely.Geometry | None = None  # no hotspot may overlap it
    districts: np.ndarray | None = None  # a whole number for each cell; -1 if unknown
    per_district: int | None = None  # if set, this many in each district instead of `hotspots`
    mean_harm: MeanHarm | None = None  # if set, places are chosen by their incidents times this
    doors: np.ndarray | None = None  # x and y of police stations and the like, which no fitted shape covers

    @cached_property
    def worth(self) -> np.ndarray:
        """Each cell's expected incidents, or its expected harm if there is a `mean_harm`."""
        if self.mean_harm is None:
            return self.prior
        return self.prior * self.mean_harm(self.grid.columns + 0.5, self.grid.rows + 0.5, whole_cells=True)

    @cached_property
    def groups(self) -> np.ndarray:
        """The quota that each cell counts toward, numbered from 0, or -1 if it has none."""
        if self.districts is None or not self.by_district:
            return np.zeros(len(self.grid), dtype=np.int64)
        numbers = np.unique(self.districts[self.districts >= 0])
        return np.where(self.districts >= 0, numbers.searchsorted(self.districts), -1)

    @cached_property
    def by_district(self) -> bool:
        return self.per_district is not None and self.districts is not None and self.districts.max() >= 0

    @cached_property
    def quotas(self) -> np.ndarray:
        """How many hotspots each group should get."""
        return np.full(self.groups.max() + 1, self.per_district if self.by_district else self.hotspots)

    @cached_property
    def point_cells(self) -> np.ndarray:
        """The index of each point's cell, or -1."""
        return self.grid.locate(self.points.x, self.points.y)

    @cached_property
    def cell_counts(self) -> np.ndarray:
        """The number of past incidents in each cell."""
        return group_sums(self.point_cells, self.points.count, len(self.grid))

    @cached_property
    def revealing_cells(self) -> np.ndarray:
        """Whether listing each cell would reveal a victim's home."""
        points, cells = self.points, len(self.grid)
        if points.home is None:
            return np.zeros(cells, dtype=bool)
        has_home = group_sums(self.point_cells, points.home != NO_HOME, cells) > 0
        return has_home & ~can_be_shown(self.point_cells, points.count, points.home, cells, MIN_INCIDENTS)

    @cached_property
    def open_cells(self) -> np.ndarray:
        """Whether each cell is clear of the excluded places."""
        if self.excluded is None:
            return np.ones(len(self.grid), dtype=bool)
        shapely.prepare(self.excluded)
        clear = ~shapely.intersects(self.excluded, self.grid.polygons)
        clear[~clear] = shapely.touches(self.excluded, self.grid.polygons[~clear])
        return clear

    def one_incident_per_home(self) -> "Request":
        """The request with one incident of each home, and with its cells' forecasts lowered to match."""
        if self.points.home is None:
            return self
        fewer = replace(self, points=self.points.one_incident_per_home())
        share = (fewer.cell_counts.clip(0) + 1) / (self.cell_counts.clip(0) + 1)
        return replace(fewer, prior=self.prior * share)

    def allows(self, boxes: np.ndarray) -> np.ndarray:
        """Whether each rectangle stays off the excluded places and the doors."""
        clear = np.ones(boxes.shape[1], dtype=bool)
        if self.excluded is not None:
            near = self._near_excluded[boxes[1].astype(int), boxes[0].astype(int)]
            clear[near] = ~shapely.intersects(self.excluded, polygons(boxes[:, near], self.grid))
        return clear & self.clear_of_doors(boxes)

    def clear_of_doors(self, boxes: np.ndarray) -> np.ndarray:
        """Whether each rectangle stays off the `doors`.

        Unlike an excluded place, a door leaves the rest of its cell open, since a shop may be next to it.
        """
        clear = np.ones(boxes.shape[1], dtype=bool)
        if self.doors is not None and len(self.doors) and self._door_within_reach(boxes):
            doors = self._doors_in_cells
            distance, door = doors.query(boxes[:2].T, DOORS_TRIED, distance_upper_bound=2 * REACH)
            box, nth = np.nonzero(np.isfinite(distance))
            inside = np.minimum(*depths(boxes[:, box], *doors.data[door[box, nth]].T))
            clear[box[inside > -DOOR_CLEARANCE_M / self.grid.size_m]] = False
        return clear

    def _door_within_reach(self, boxes: np.ndarray) -> bool:
        """A quick test, since the many tries for one hotspot lie close together and mostly far from doors."""
        doors, centres = self._doors_in_cells.data, boxes[:2]
        low, high = centres.min(axis=1, initial=np.inf), centres.max(axis=1, initial=-np.inf)
        return bool(((doors > low - 2 * REACH) & (doors < high + 2 * REACH)).all(axis=1).any())

    @cached_property
    def _doors_in_cells(self) -> KDTree:
        return KDTree(np.column_stack(in_cells(self.grid, *np.asarray(self.doors).T)))

    @cached_property
    def _near_excluded(self) -> np.ndarray:
        """By row and column, whether a rectangle there could reach an excluded place or the grid's edge."""
        safe = self.grid.raster(self.open_cells & ~self.grid.is_clipped)
        return ndimage.minimum_filter(safe, 5, mode="constant") == 0


def best_of_groups(score: np.ndarray, groups: np.ndarray, quotas: np.ndarray) -> np.ndarray:
    """The indices of the `quotas[g]` highest scores of each group g, best first.

    Ties go to the lower index. Nothing is taken from group -1.
    """
    order = np.flatnonzero(groups >= 0)
    order = order[np.lexsort((-score[order], groups[order]))]
    place = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    chosen = np.sort(order[place < quotas[groups[order]]])
    return chosen[np.argsort(-score[chosen], kind="stable")]


def cut_offs(score: np.ndarray, groups: np.ndarray, quotas: np.ndarray) -> np.ndarray:
    """The lowest score that makes each group's quota; zero for a group with room to spare."""
    listed = best_of_groups(score, groups, quotas)
    lowest = np.full(len(quotas), np.inf)
    np.minimum.at(lowest, groups[listed], score[listed])
    return np.where(np.bincount(groups[listed], minlength=len(quotas)) == quotas, lowest, 0)
