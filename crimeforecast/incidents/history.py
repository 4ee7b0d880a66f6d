"""Incidents in order of date, with the days on which the feed could have reported them."""

from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from crimeforecast.periods import Period


@dataclass(frozen=True, eq=False)
class Events:
    """One entry an incident, oldest first."""

    day: np.ndarray  # as `date.toordinal` gives it
    cell: np.ndarray  # index in the grid
    x: np.ndarray
    y: np.ndarray
    count: np.ndarray  # -1 retracts

    def __getitem__(self, rows: slice | np.ndarray) -> "Events":
        return Events(self.day[rows], self.cell[rows], self.x[rows], self.y[rows], self.count[rows])

    def during(self, period: Period) -> "Events":
        return self[self._rows_before(period.start) : self._rows_before(period.end)]

    def per_cell(self, cells: int) -> np.ndarray:
        """Net counts. A retraction whose report is elsewhere cannot take a cell below zero."""
        return np.maximum(np.bincount(self.cell, self.count, cells), 0.0)

    def checksum_before(self, day: date) -> int:
        return int(self._running_checksum[self._rows_before(day)])

    def _rows_before(self, day: date) -> int:
        return int(np.searchsorted(self.day, self.day.dtype.type(day.toordinal())))

    @cached_property
    def _running_checksum(self) -> np.ndarray:
        hashes = pd.util.hash_pandas_object(
            pd.DataFrame({"day": self.day, "x": self.x, "y": self.y, "count": self.count}), index=False
        )
        return np.concatenate([np.zeros(1, np.uint64), np.cumsum(hashes.to_numpy())])


@dataclass(frozen=True, eq=False)
class History:
    """Holds no event from a day that is not covered."""

    events: Events
    start: date  # the first covered day
    covered: np.ndarray  # one entry a day from `start`; days past its end are not covered

    @classmethod
    def of(cls, events: Events, start: date, covered: np.ndarray) -> "History":
        """From any events, and the days from `start` that are covered."""
        first = int(covered.argmax())
        start, covered = date.fromordinal(start.toordinal() + first), covered[first:]
        events = events.during(Period(start, date.fromordinal(start.toordinal() + len(covered))))
        return cls(events[covered[events.day - start.toordinal()]], start, covered)

    def before(self, day: date) -> "History":
        period = Period(self.start, max(day, self.start))
        return replace(self, events=self.events.during(period), covered=self.covered[: period.days])

    def covered_days(self, period: Period) -> int:
        first, end = (max((day - self.start).days, 0) for day in (period.start, period.end))
        return int(self.covered[first:end].sum())

    def covered_share(self, period: Period) -> float:
        return self.covered_days(period) / period.days

    @property
    def until(self) -> date:
        """The day after the last covered one."""
        return date.fromordinal(
            self.start.toordinal() + int(np.flatnonzero(self.covered).max(initial=-1)) + 1
        )

    def daily_totals(self) -> np.ndarray:
        return np.maximum(
            np.bincount(self.events.day - self.start.toordinal(), self.events.count, len(self.covered)), 0.0
        )

    def gaps(self, end: date) -> list[Period]:
        """The runs of days from `start` to `end` that are not covered."""
        beyond = np.zeros((end - self.start).days - len(self.covered), dtype=bool)
        edges = (
            np.flatnonzero(np.diff(np.concatenate([[True], self.covered, beyond, [True]])))
            + self.start.toordinal()
        )
        return [Period(date.fromordinal(start), date.fromordinal(end)) for start, end in edges.reshape(-1, 2)]
