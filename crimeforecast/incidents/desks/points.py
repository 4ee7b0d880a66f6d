"""Groups incident rows by the point at which they were recorded, and reads their labels for the desk tests.

A "point" is a position rounded to `SAME_POINT_M`. Each distinct address or offence label is read once, so
that the tests need only count codes.
"""

from functools import cached_property

import numpy as np
import pandas as pd
import shapely

from crimeforecast.addresses.placeholders import is_placeholder
from crimeforecast.arrays import batches, group_sums, take_in_batches, true_indices
from crimeforecast.grid import Grid
from crimeforecast.incidents.desks import words
from crimeforecast.incidents.desks.premises import institution_at

# One address is often geocoded a little differently from year to year.
SAME_POINT_M = 5
MIN_ROWS = 20  # a point with fewer rows cannot be judged by their statistics
SHOP_SHARE = 0.15  # a point at which this share of the rows is shoplifting is a shop, not a desk
_HOUSE_NUMBER = r"^[\d\sX-]*\d[\dX]*\s+(BLOCK\s+(OF\s+)?)?"


def points_of(rows: pd.DataFrame, unit_m: float) -> tuple[np.ndarray, np.ndarray]:
    """Numbers the rows' points from west to east. `unit_m` is the length of the CRS's unit in metres.

    Returns each row's point, or -1 if it has no `cell`, and the x and y of each point.
    """
    located, step = rows["cell"].to_numpy() >= 0, SAME_POINT_M / unit_m
    keys = np.zeros(len(rows), np.int64)
    for batch in batches(len(rows)):
        own = located[batch]
        column, row = (np.round(rows[axis].to_numpy()[batch][own] / step).astype(np.int64) for axis in "xy")
        keys[batch][own] = column * 2**31 + row
    codes, keys = pd.factorize(keys, size_hint=len(keys) // 16)
    used = group_sums(codes, located, len(keys)) > 0
    # Sorted, so that the order of two points does not depend on later rows.
    place = np.full(len(keys), -1, np.int32)
    keys, place[used] = np.unique(keys[used], return_inverse=True)
    column = (keys + 2**30) // 2**31
    centres = np.asfortranarray(np.column_stack([column, keys - column * 2**31]) * step)
    return np.where(located, take_in_batches(place, codes), -1), centres


class PointRows:
    """The rows of `Incidents`, with each one's `point` and each point's position (`centres`).

    Rows are named by their position in the table. A code is -1 where a row has no value. Arrays that are
    indexed by code have one extra last entry for that.
    """

    def __init__(self, rows: pd.DataFrame, grid: Grid) -> None:
        self.rows, self.grid = rows, grid
        self.district, self.offence = self.codes("district"), self.codes("offence")
        self.located = rows["cell"].to_numpy() >= 0
        self.point, self.centres = points_of(rows, grid.unit_m)

    def codes(self, name: str) -> np.ndarray:
        return self.rows[name].array.codes

    @cached_property
    def cells(self) -> np.ndarray:
        """The cell of each point's first row."""
        cells = np.zeros(len(self.centres) + 1, np.int64)
        cells[self.point[::-1]] = self.rows["cell"].to_numpy()[::-1]
        return cells[:-1]

    def on_points(self, points: np.ndarray, span: slice = slice(None)) -> np.ndarray:
        """Whether each row, of all or of a span, lies on one of some points."""
        chosen = np.zeros(len(self.centres) + 1, bool)
        chosen[points] = True
        return take_in_batches(chosen, self.point[span])

    def near(self, shape: shapely.Geometry, metres: float) -> np.ndarray:
        """The points within `metres` of a shape."""
        reach, (west, south, east, north) = metres / self.grid.unit_m, shape.bounds
        strip = np.arange(*np.searchsorted(self.centres[:, 0], [west - reach, east + reach]))
        boxed = strip[(self.centres[strip, 1] >= south - reach) & (self.centres[strip, 1] <= north + reach)]
        return boxed[shapely.dwithin(shape, shapely.points(self.centres[boxed]), reach)]

    def per_point(self, rows: np.ndarray) -> np.ndarray:
        """How many of some rows, given by a mask or by their positions, lie on each point."""
        return group_sums(self.point[rows], None, len(self.centres))

    def streets(self, rows: np.ndarray | slice) -> np.ndarray:
        """A code for the street of each of some rows."""
        code, _ = self._streets
        return np.where(self._not_known, -1, code)[self.codes("address")[rows]]

    @cached_property
    def not_known(self) -> np.ndarray:
        """The rows whose address says that the place is not known."""
        return self._rows_with("address", self._not_known)

    @cached_property
    def by_address(self) -> dict[str, np.ndarray]:
        """For each of `INSTITUTIONS`, the rows whose address speaks of one."""
        code, names = self._streets
        return self._by_kind("address", np.array([*map(words.institution_named, names), None])[code])

    @cached_property
    def by_premises(self) -> dict[str, np.ndarray]:
        """For each of `INSTITUTIONS`, the rows whose column of premises names one."""
        labels = self.rows["premises"].array.categories
        return self._by_kind("premises", np.array([*map(institution_at, labels), None]))

    @cached_property
    def paperwork(self) -> np.ndarray:
        """By the code of each offence, its position in `PAPERWORK`, or -1 if it is not paperwork."""
        return np.array([*map(words.paperwork_kind, self.rows["offence"].array.categories), -1], np.int8)

    @cached_property
    def shoplifting(self) -> np.ndarray:
        """By the code of each offence, whether it is shoplifting."""
        return np.array([*map(words.is_shoplifting, self.rows["offence"].array.categories), False])

    @cached_property
    def _streets(self) -> tuple[np.ndarray, pd.Index]:
        """By the code of each address, that of its street; and the streets' names."""
        addresses = self.rows["address"].array.categories.astype("str")
        streets = addresses.str.upper().str.replace(_HOUSE_NUMBER, "", regex=True)
        code, names = pd.factorize(streets.where(streets != ""))
        return np.append(code, -1), names

    @cached_property
    def _not_known(self) -> np.ndarray:
        code, names = self._streets
        return np.array([*map(is_placeholder, names), False])[code]

    def _by_kind(self, column: str, kinds: np.ndarray) -> dict[str, np.ndarray]:
        return {kind: self._rows_with(column, kinds == kind) for kind in words.INSTITUTIONS}

    def _rows_with(self, column: str, by_code: np.ndarray) -> np.ndarray:
        return (
            true_indices(take_in_batches(by_code, self.codes(column)))
            if by_code.any()
            else np.zeros(0, np.int32)
        )
