"""Counts the incidents in and around a trial's hotspots, by hotspot and patrol day.

A patrol day runs from the start of its first shift to the start of the next day's. An incident whose window
of time crosses patrol days is shared among them.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import shapely

from crimeforecast.arrays import Columns
from crimeforecast.config.shifts import DAY_MINUTES
from crimeforecast.periods import Period

LONGEST_WINDOW_DAYS = 7  # a longer window would cover both days of a pair, and so says nothing about either


@dataclass(frozen=True, eq=False)
class IncidentWindows(Columns):
    """When each incident in or around a hotspot may have happened, in patrol days from a period's start."""

    place: np.ndarray  # the hotspot that it is in, or nearest to
    inside: np.ndarray  # whether it is in the hotspot; if not, it is in the ring around it
    start: np.ndarray
    end: np.ndarray
    timed: np.ndarray  # whether it has a time of day; if not, its window is whole calendar days
    dated: np.ndarray  # false if it gives only its month, or its window is too long
    count: np.ndarray
    row: np.ndarray  # its position in the rows that it came from

    @classmethod
    def of(cls, rows: pd.DataFrame, shapes: np.ndarray, ring: float, period: Period, day_start: int) -> Self:
        """Finds those of `Known.rows` that lie within `ring` of the `shapes`, in or shortly before `period`.

        `ring` is in the units of `shapes`. `day_start` is when a patrol day begins, in minutes after
        midnight.
        """
        day = rows["day"].to_numpy() - period.start.toordinal()
        near = np.flatnonzero((day >= -LONGEST_WINDOW_DAYS) & (day <= period.days))
        points = shapely.points(rows["x"].to_numpy()[near], rows["y"].to_numpy()[near])
        (point, place), distance = shapely.STRtree(shapes).query_nearest(
            points, max_distance=ring, return_distance=True, all_matches=False
        )
        rows, day = rows.iloc[near[point]], day[near[point]]
        occurred = rows["occurred_at"]
        minute = (occurred.dt.hour * 60 + occurred.dt.minute).to_numpy()
        length = np.fmax((rows["ended_at"] - occurred).dt.total_seconds().to_numpy() / 60, 0)
        # Feeds write midnight for a time that nobody knows.
        timed = (rows["precision"] == "time").to_numpy() & ((minute > 0) | (length % DAY_MINUTES > 0))
        length = np.where(timed, length.clip(1), (length // DAY_MINUTES + 1) * DAY_MINUTES) / DAY_MINUTES
        start = day + (minute * timed - day_start) / DAY_MINUTES
        dated = (rows["precision"] != "month").to_numpy() & (length <= LONGEST_WINDOW_DAYS)
        return cls(
            place=place,
            inside=distance == 0,
            start=start,
            end=start + np.where(dated, length, 1),
            timed=timed,
            dated=dated,
            count=rows["count"].to_numpy(float),
            row=near[point],
        )

    def spread(self, places: int, days: int) -> np.ndarray:
        """Counts by hotspot (rows) and day (columns). Each incident is shared evenly over its window."""
        day, share = self._shares()
        within = (day >= 0) & (day < days)
        cell = (self.place[:, None] * days + day)[within]
        return np.bincount(cell, (share * self.count[:, None])[within], places * days).reshape(places, days)

    @property
    def attenuation(self) -> float:
        """The share of an incident that is credited to the day on which it truly happened, on average.

        The rest goes to days whose patrols were drawn by other coins, so a difference between patrol days and
        the others shrinks by just this factor.
        """
        weights, own_day = np.abs(self.count), (self._shares()[1] ** 2).sum(axis=1)
        return float(np.average(own_day, weights=weights)) if weights.any() else 1.0

    def _shares(self) -> tuple[np.ndarray, np.ndarray]:
        start, end = self.start[:, None], self.end[:, None]
        day = np.floor(start).astype(int) + np.arange(LONGEST_WINDOW_DAYS + 1)
        return day, (np.minimum(end, day + 1) - np.maximum(start, day)).clip(0) / (end - start)
