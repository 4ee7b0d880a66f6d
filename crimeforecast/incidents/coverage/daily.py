"""The rows known on a date, as the plain arrays from which coverage is judged."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from typing import TypeVar

import numpy as np
import pandas as pd

from crimeforecast.arrays import batches
from crimeforecast.grid import Grid
from crimeforecast.periods import Period

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class DailyRows:
    """One entry a row, oldest first. Days are counted from the start of `days`, and none lies outside it."""

    days: Period
    day: np.ndarray
    offence: pd.Categorical
    district: pd.Categorical
    cell: np.ndarray  # -1 without a true position
    chosen: np.ndarray  # whether it is of the offences that are judged
    grid: Grid
    monthly: bool = False  # the rows give only their month
    memo: dict = field(default_factory=dict)  # shared by all the offences that are judged on the same rows

    def once(self, search: Callable[["DailyRows", np.ndarray], Iterable[T]], exposure: np.ndarray) -> list[T]:
        """The results of a search that does not depend on `chosen`, so that other offences can reuse them."""
        key = search, self.days, exposure.tobytes()
        if key not in self.memo:
            self.memo[key] = list(search(self, exposure))
        return self.memo[key]

    def per_day(self, mask: np.ndarray | None = None) -> np.ndarray:
        """The rows of each day, or those that a mask picks."""
        starts = self._day_starts
        counts = np.diff(starts).astype(float)
        if mask is not None:
            days = np.flatnonzero(counts)
            counts[days] = np.add.reduceat(mask, starts[days], dtype=np.int32)
        return self._spread(counts)

    def per_group_and_day(self, codes: np.ndarray, wanted: np.ndarray, group_of: np.ndarray) -> np.ndarray:
        """The rows a day of each of the `wanted` groups, as an array of groups by days.

        `codes` has each row's code, such as its cell, or -1 for none. `group_of` has each code's group.
        """
        width = len(wanted) + 1  # the last place is for all other rows
        place = np.append(pd.Index(wanted).get_indexer(group_of), -1) % width
        counts = np.zeros(self.days.days * width)
        for batch in batches(len(codes)):
            day = self.day[batch]
            found = np.bincount(place.take(codes[batch]) + (day - day[0]) * width)
            counts[day[0] * width :][: len(found)] += found
        return self._spread(np.ascontiguousarray(counts.reshape(-1, width).T[:-1]))

    def between(self, start: int, end: int) -> slice:
        """The rows from day `start` to the day before `end`."""
        return slice(*np.searchsorted(self.day, np.array([start, end], self.day.dtype)))

    def period(self, start: int, end: int) -> Period:
        """From day numbers to dates."""
        return Period(*(self.days.start + timedelta(int(offset)) for offset in (start, end)))

    def offsets(self, period: Period) -> tuple[int, int]:
        """From dates to day numbers, cut to `days`."""
        start, end = ((day - self.days.start).days for day in (period.start, period.end))
        return min(max(start, 0), self.days.days), min(max(end, 0), self.days.days)

    @cached_property
    def located(self) -> np.ndarray:
        return self.cell >= 0

    @cached_property
    def _day_starts(self) -> np.ndarray:
        return np.searchsorted(self.day, np.arange(self.days.days + 1, dtype=self.day.dtype))

    def _spread(self, counts: np.ndarray) -> np.ndarray:
        """Daily counts, with each month's spread evenly over it if the rows give only their month."""
        if not self.monthly:
            return counts
        months = (np.datetime64(self.days.start) + np.arange(self.days.days)).astype("datetime64[M]")
        _, firsts, lengths = np.unique(months, return_index=True, return_counts=True)
        return (np.add.reduceat(counts, firsts, axis=-1) / lengths).repeat(lengths, axis=-1)
