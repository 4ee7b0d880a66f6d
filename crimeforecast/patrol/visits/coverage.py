"""Which hours a source of visits covers. Where it has nothing, patrols are unknown, not absent."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

OUTAGE_CHANCE = 0.002  # a silence that is less likely than this is an outage
STRAGGLERS = 0.05  # of an hour's usual rows: a few late ones do not make it covered
COVERED_SHARE = 0.8  # of a day's usual rows


@dataclass(frozen=True, eq=False)
class Coverage:
    """Of one source, on the wall clock."""

    first_day: np.datetime64
    known: np.ndarray  # for each hour from the first day's midnight
    weights: np.ndarray  # each hour of the day's share of the rows

    @classmethod
    def of(cls, hours: np.ndarray, rows: np.ndarray) -> "Coverage":
        """From the number of rows in each hour that has any.

        A silence is judged by how often those hours of the day are silent. So a few hours are an outage in
        a feed of positions, while a small town's log may go days without a patrol.
        """
        first_day = hours.min().astype("datetime64[D]")
        hour = (hours - first_day) // np.timedelta64(1, "h")
        counts = np.bincount(hour, rows, (hour.max() // 24 + 1) * 24).reshape(-1, 24)
        heard = counts > STRAGGLERS * np.ma.median(np.ma.masked_equal(counts, 0), axis=0).filled(0)
        silence, silent, outage = heard.ravel().cumsum(), ~heard.ravel(), np.zeros(heard.size, bool)
        for _ in range(3):  # a long outage makes silence look usual, and so hides the short ones
            silent_share = 1 - heard.sum(axis=0) / ((~outage).reshape(-1, 24).sum(axis=0) + 1)
            log_chance = np.bincount(silence, np.tile(np.log(silent_share), len(counts)) * silent)
            outage = silent & (log_chance[silence] < np.log(OUTAGE_CHANCE))
        return cls(first_day, ~outage, counts.sum(axis=0) / counts.sum())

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
