"""The rows known on a date, as the plain arrays from which coverage is judged."""

from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

import numpy as np
import pandas as pd

from crimeforecast.grid import Grid
from crimeforecast.periods import Period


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

    def per_day(self, mask: np.ndarray | None = None) -> np.ndarray:
        return self._spread(np.bincount(self.day, mask, self.days.days).astype(float))

    def per_group_and_day(self, group: np.ndarray, groups: int) -> np.ndarray:
        """A row for each group. `group` gives each row's, or -1 for none."""
        size = self.days.days
        counts = np.bincount((group.astype(np.int64) + 1) * size + self.day, minlength=(groups + 1) * size)
        return self._spread(counts.reshape(-1, size)[1:].astype(float))

    def between(self, start: int, end: int) -> slice:
        return slice(*np.searchsorted(self.day, np.array([start, end], self.day.dtype)))

    def period(self, start: int, end: int) -> Period:
        return Period(*(self.days.start + timedelta(int(offset)) for offset in (start, end)))

    def offsets(self, period: Period) -> tuple[int, int]:
        start, end = ((day - self.days.start).days for day in (period.start, period.end))
        return min(max(start, 0), self.days.days), min(max(end, 0), self.days.days)

    @cached_property
    def located(self) -> np.ndarray:
        return self.cell >= 0

    def _spread(self, counts: np.ndarray) -> np.ndarray:
        if not self.monthly:
            return counts
        months = (np.datetime64(self.days.start) + np.arange(self.days.days)).astype("datetime64[M]")
        _, firsts, lengths = np.unique(months, return_index=True, return_counts=True)
        return (np.add.reduceat(counts, firsts, axis=-1) / lengths).repeat(lengths, axis=-1)
