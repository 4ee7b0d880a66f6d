"""Counts places, such as bars, schools and potholes, in each cell, as they were known on a date."""

from dataclasses import dataclass, field
from datetime import date

import numpy as np
import pandas as pd
import shapely

from crimeforecast.grid import Grid
from crimeforecast.periods import YEAR


@dataclass(frozen=True, eq=False)
class Places:
    """All of an area's places, and the names of their classes.

    `table` has `class`, `name`, `known_on` (NaT if undated), `geometry` in the area's CRS, and the `x` and
    `y` of a point on it.
    """

    table: pd.DataFrame
    classes: list[str]
    _pairs: dict[Grid, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict, init=False, repr=False)

    def known(self, as_of: date) -> np.ndarray:
        """A mask of the places that count on a date: the undated, and those of the twelve months before."""
        dates = self.table["known_on"].to_numpy("datetime64[us]")
        return np.isnat(dates) | (
            (dates >= np.datetime64(YEAR.shift(as_of, -1))) & (dates < np.datetime64(as_of))
        )

    def counts(self, grid: Grid, as_of: date) -> pd.DataFrame:
        """The number of places known on a date, with a row for each cell and a column for each class."""
        if grid not in self._pairs:
            place, cell = cells_touched(self.table["geometry"].to_numpy(), grid)
            column = pd.Index(self.classes).get_indexer(self.table["class"])[place]
            self._pairs[grid] = place, column * len(grid) + cell
        place, slot = self._pairs[grid]
        counts = np.bincount(slot[self.known(as_of)[place]], minlength=len(self.classes) * len(grid))
        return pd.DataFrame(counts.reshape(len(self.classes), len(grid)).T, columns=self.classes, copy=False)


def cells_touched(shapes: np.ndarray, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """The index of the shape and of the cell, for each pair that touch. A point is in only one cell."""
    is_point = shapely.get_type_id(shapes) == shapely.GeometryType.POINT
    place, others = np.flatnonzero(is_point), np.flatnonzero(~is_point)
    cell = grid.locate(shapely.get_x(shapes[place]), shapely.get_y(shapes[place]))
    place, cell = place[cell >= 0], cell[cell >= 0]
    if not len(others):
        return place, cell
    other, touched = shapely.STRtree(grid.polygons).query(shapes[others], predicate="intersects")
    return np.concatenate([place, others[other]]), np.concatenate([cell, touched])
