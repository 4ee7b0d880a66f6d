"""Which hours a source of visits covers. Where it has nothing, patrols are unknown, not absent."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

TELLING_ROWS = 5  # where this many rows are usual, none at all is an outage and no chance
STRAGGLERS = 0.05  # of the usual rows: a few late ones do not make an hour or a day covered
USUAL_SHARE = 0.8  # of days: an hour that has rows on so many is expected to have them
COVERED_SHARE = 0.8  # of a day's usual rows


@dataclass(frozen=True, eq=False)
class Coverage:
    """Of one source, on the wall clock."""

    first_day: np.datetime64
    known: np.ndarray  # for each hour from the first day's midnight
    weights: np.ndarray  # each hour of the day's share of the rows

    @classmethod
    def of(cls, hours: np.ndarray, rows: np.ndarray) -> "Coverage":
        """From the number of rows in each hour that has any."""
        first_day = hours.min().astype("datetime64[D]")
        hour = (hours - first_day) // np.timedelta64(1, "h")
        counts = np.bincount(hour, rows, (hour.max() // 24 + 1) * 24).reshape(-1, 24)
        daily = counts.sum(axis=1)
        # The median row's day, so that neither stray dates nor a long outage lower it.
        typical = np.quantile(daily, 0.5, weights=daily, method="inverted_cdf")
        empty = daily <= STRAGGLERS * typical
        # A small town's log has days with no patrol, so only a run of them is an outage.
        run = (~empty).cumsum()
        # A day that has rows holds one more than is usual, on average.
        lacking = empty & (np.bincount(run, empty)[run] * max(typical - 1, 0.5) >= TELLING_ROWS)
        usual = np.quantile(counts[~empty], 1 - USUAL_SHARE, axis=0, method="higher")
        silent = (usual >= TELLING_ROWS) & (counts <= STRAGGLERS * usual)
        return cls(first_day, ~(lacking[:, None] | silent).ravel(), counts.sum(axis=0) / counts.sum())

    def at(self, times: np.ndarray) -> np.ndarray:
        hour = (times - self.first_day) // np.timedelta64(1, "h")
        inside = (hour >= 0) & (hour < len(self.known))
        return inside & self.known[hour * inside]

    def days(self, day_start: int) -> pd.DatetimeIndex:
        """The patrol days that are covered. Each begins `day_start` minutes after midnight."""
        days = self.first_day + np.arange(-1, len(self.known) // 24)
        hours = day_start // 60 + np.arange(24)
        share = self.at(days[:, None] + hours.astype("timedelta64[h]")) @ self.weights[hours % 24]
        return pd.DatetimeIndex(days[share >= COVERED_SHARE])
