"""Rows grouped by the point at which they were recorded, with what their labels say, ready to be counted."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pandas as pd
import shapely

from crimeforecast.addresses.placeholders import is_placeholder
from crimeforecast.grid import Grid
from crimeforecast.incidents.desks import words
from crimeforecast.incidents.desks.premises import institution_at

# One address is often geocoded a little differently from year to year.
SAME_POINT_M = 5
_HOUSE_NUMBER = r"^[\d\sX-]*\d[\dX]*\s+(BLOCK\s+(OF\s+)?)?"


class PointRows:
    """Arrays hold one entry a located row, in order of day. Codes are -1 where a row has no value."""

    def __init__(self, rows: pd.DataFrame, grid: Grid) -> None:
        """`rows` are as in `Incidents`."""
        self.rows, self.grid = rows, grid
        self.located = np.flatnonzero(rows["cell"].to_numpy() >= 0)  # where each entry is in `rows`
        self.district, self.offence = self.codes("district"), self.codes("offence")
        step = SAME_POINT_M / grid.unit_m
        column, row = (np.round(self.column(axis) / step).astype(np.int64) for axis in "xy")
        # Sorted, so that the order of two points does not depend on later rows.
        self.point, _ = pd.factorize(column * 2**31 + row, sort=True)
        self.centres = np.zeros((self.point.max(initial=-1) + 1, 2), order="F")  # x and y, from west to east
        self.centres[self.point] = np.column_stack([column, row]) * step

    def column(self, name: str) -> np.ndarray:
        return self.rows[name].to_numpy()[self.located]

    def codes(self, name: str) -> np.ndarray:
        return self.rows[name].array.codes[self.located]

    @cached_property
    def cells(self) -> np.ndarray:
        """The cell of each point's first row."""
        cells = np.zeros(len(self.centres), np.int64)
        cells[self.point[::-1]] = self.column("cell")[::-1]
        return cells

    def near(self, shape: shapely.Geometry, metres: float) -> np.ndarray:
        """The points within so far of a shape."""
        reach, (west, south, east, north) = metres / self.grid.unit_m, shape.bounds
        strip = np.arange(*np.searchsorted(self.centres[:, 0], [west - reach, east + reach]))
        boxed = strip[(self.centres[strip, 1] >= south - reach) & (self.centres[strip, 1] <= north + reach)]
        return boxed[shapely.dwithin(shape, shapely.points(self.centres[boxed]), reach)]

    def per_point(self, entries: np.ndarray | slice) -> np.ndarray:
        return np.bincount(self.point[entries], minlength=len(self.centres))

    @cached_property
    def _streets(self) -> tuple[np.ndarray, pd.Index]:
        addresses = self.rows["address"].array.categories.astype("str")
        streets = addresses.str.upper().str.replace(_HOUSE_NUMBER, "", regex=True)
        code, names = pd.factorize(streets.where(streets != ""))
        return np.append(code, -1)[self.codes("address")], names

    @cached_property
    def not_known(self) -> np.ndarray:
        """Whether the address says that the place is not known."""
        code, names = self._streets
        return np.array([*map(is_placeholder, names), False])[code]

    @cached_property
    def street(self) -> np.ndarray:
        return np.where(self.not_known, -1, self._streets[0])

    @cached_property
    def institution(self) -> np.ndarray:
        """The position in `INSTITUTIONS` of what the address speaks of."""
        code, names = self._streets
        return _institutions(map(words.institution_named, names))[code]

    @cached_property
    def premises(self) -> np.ndarray:
        """The position in `INSTITUTIONS` of what the column of premises names."""
        named = map(institution_at, self.rows["premises"].array.categories)
        return _institutions(named)[self.codes("premises")]

    @cached_property
    def paperwork(self) -> np.ndarray:
        """The position in `PAPERWORK` of the offence."""
        labels = self.rows["offence"].array.categories
        return np.array([*map(words.paperwork_kind, labels), -1], np.int8)[self.offence]

    @cached_property
    def shoplifting(self) -> np.ndarray:
        labels = self.rows["offence"].array.categories
        return np.array([*map(words.is_shoplifting, labels), False])[self.offence]


def _institutions(kinds: Iterable[str | None]) -> np.ndarray:
    """Their positions in `INSTITUTIONS`, and a last -1 for the rows that have no value."""
    return pd.Index(words.INSTITUTIONS).get_indexer([*kinds, None]).astype(np.int8)
