"""Which hours and days a source of visits covers. Where it has failed, patrols are unknown rather than zero.

In go the source's rows for each hour. Every source is silent at times: at night, between shifts, or between
the rows of a small log. A silence is taken for an outage only if it is far longer than those.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

# A silence is an outage if it is over OUTAGE_RATIO times as long as the source's usual one, and would usually
# have had over OUTAGE_ROWS rows.
OUTAGE_RATIO, OUTAGE_ROWS = 2, 6
# An hour with under this share of its usual rows is silent: a few late rows do not make it covered.
STRAY_SHARE = 0.05
# A day is covered if its known hours usually have this share of a day's rows.
COVERED_SHARE = 0.8
# A weekday without any row in so many weeks is a day off.
DAY_OFF_WEEKS = 3


@dataclass(frozen=True, eq=False)
class Coverage:
    """What one source covers. Times are on the wall clock."""

    first_day: np.datetime64
    known: np.ndarray  # for each hour from the first day's midnight, whether it is outside any outage
    weights: np.ndarray  # each hour of the day's share of the rows

    @classmethod
    def of(cls, hours: np.ndarray, rows: np.ndarray) -> "Coverage":
        """From the `hours` that have any rows, and the number of `rows` in each."""
        first_day = hours.min().astype("datetime64[D]")
        hour = (hours - first_day) // np.timedelta64(1, "h")
        counts = np.bincount(hour, rows, (hour.max() // 24 + 1) * 24).reshape(-1, 24)
        usual_rows = np.ma.median(np.ma.masked_equal(counts, 0), axis=0).filled(0)
        heard = np.flatnonzero(counts > STRAY_SHARE * usual_rows)

        # Silence i lasts from heard[i] to heard[i + 1]. Its length leaves out the days off.
        working = _working_days(counts).repeat(24)
        lengths = np.diff(working.cumsum()[heard]) - 1
        weights = counts.sum(axis=0) / counts.sum()
        # How many rows it should have had, at the rate of all the other days.
        days = np.diff((np.tile(weights, len(counts)) * working).cumsum()[heard])
        expected_rows = days * counts.sum() / (working.sum() / 24 - days)
        usual = _usual_silence(lengths, heard[:-1] // 24)
        known = np.zeros(counts.size, bool)
        known[heard[0] : heard[-1] + 1] = True
        for outage in np.flatnonzero((lengths > OUTAGE_RATIO * usual) & (expected_rows > OUTAGE_ROWS)):
            # Its two ends would have been silent anyway, such as the nights around a missing day.
            known[heard[outage] + 1 + usual // 2 : heard[outage + 1] - usual // 2] = False
        return cls(first_day, known, weights)

    def at(self, times: np.ndarray) -> np.ndarray:
        """Whether each of the times is covered."""
        hour = (times - self.first_day) // np.timedelta64(1, "h")
        inside = (hour >= 0) & (hour < len(self.known))
        return inside & self.known[hour * inside]

    def days(self, day_start: int) -> pd.DatetimeIndex:
        """The patrol days that are covered. Each begins `day_start` minutes after midnight."""
        days = self.first_day + np.arange(-1, len(self.known) // 24)
        hours = day_start // 60 + np.arange(24)
        share = self.at(days[:, None] + hours.astype("timedelta64[h]")) @ self.weights[hours % 24]
        return pd.DatetimeIndex(days[share >= COVERED_SHARE])


def _working_days(counts: np.ndarray) -> np.ndarray:
    """For each day of `counts`, which has a row a day and a column an hour: whether it is no day off."""
    weekday = np.arange(len(counts)) % 7
    return (np.bincount(weekday, counts.sum(axis=1)) > 0)[weekday] | (len(counts) < 7 * DAY_OFF_WEEKS)


def _usual_silence(lengths: np.ndarray, days: np.ndarray) -> int:
    """The median, in hours, of each day's longest silence. `days` are those on which the silences begin."""
    return int(pd.Series(lengths).groupby(days).max().median()) if len(lengths) else 0
