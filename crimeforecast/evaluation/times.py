"""Spreads incidents over the hours of the week, for hotspots' cards and for the forecast by shift.

Incident rows go in, and their `Windows` of time come out. An incident that is known only to lie between two
times is spread evenly between them. One with a date but no time counts for its weekday and for no hour. One
at a default time, such as midnight, counts for that hour only by the chance that the time is real.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import betainc

from crimeforecast.arrays import Columns
from crimeforecast.config.shifts import DAY_MINUTES
from crimeforecast.incidents.evidence import default_minutes

WEEK_HOURS = 168
WEEK_MINUTES = 7 * DAY_MINUTES
EXACT_MINUTES = 60  # a shorter window counts as an exact time
AREA_PRIOR = 5  # the pseudo-count that shrinks a cell's share of real default times toward the area's
PEAK_HOURS = 6  # the length of a peak, chosen so that one shift can cover it
# The p-value below which a peak is shown. The 24 windows overlap, so the true rate is about half.
PEAK_CHANCE = 0.1
A_MONDAY = np.datetime64("1900-01-01")


@dataclass(frozen=True, eq=False)
class Windows(Columns):
    """The span of the week in which each incident happened. Times are in minutes."""

    start: np.ndarray  # since Monday 00:00
    length: np.ndarray
    dated: np.ndarray  # whether it gives a weekday; false if only the month is known, or it spans over a week
    timed: np.ndarray  # whether it also gives a time of day
    cell: np.ndarray

    @classmethod
    def of(cls, rows: pd.DataFrame, *, dates_only: bool = False) -> "Windows":
        """From rows with occurred_at, ended_at, precision and cell. `dates_only` ignores times of day."""
        start, end = (_minutes_since_monday(rows[name]) for name in ("occurred_at", "ended_at"))
        length = np.fmax(end - start, 0).clip(max=WEEK_MINUTES + 1).astype(np.int32)
        dated = (rows["precision"] != "month").to_numpy() & (length <= WEEK_MINUTES)
        timed = dated & (rows["precision"] == "time").to_numpy() & (not dates_only)
        return cls((start % WEEK_MINUTES).astype(np.int32), length, dated, timed, rows["cell"].to_numpy())

    def spans(self, whole_days: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each window's first minute and length, widened to whole days where `whole_days` is true."""
        midnight = self.start // DAY_MINUTES * DAY_MINUTES
        days = (self.start + self.length) // DAY_MINUTES * DAY_MINUTES + DAY_MINUTES - midnight
        length = np.where(whole_days, days, self.length)
        return np.where(whole_days, midnight, self.start), length.clip(1, WEEK_MINUTES)

    @cached_property
    def only_dates(self) -> np.ndarray:
        """Whether each has no time, or runs from a default time to the same on that day or a later one."""
        return ~self.timed | (self._at_default & (self.length % DAY_MINUTES == 0))

    @cached_property
    def real_time_chance(self) -> np.ndarray:
        """The chance that each incident's time of day is real, from 0 to 1.

        In each cell, a default minute is taken to have as many real incidents as the same minute has an hour
        before and after. Dropping them all would leave a hole at midnight where times are rounded to the
        hour.
        """
        real_time_chance, minute = (~self.only_dates).astype(float), self.start % DAY_MINUTES
        exact = self.timed & (self.length < EXACT_MINUTES)
        real, cells = exact & ~self._at_default, self.cell.max(initial=0) + 1
        real_in_cell = np.bincount(self.cell[real], minlength=cells)
        for default in np.unique(minute[self._at_default]):
            at_default = exact & (minute == default)
            beside = real & np.isin(minute, (default + np.array([-60, 60])) % DAY_MINUTES)
            seen, usual = (np.bincount(self.cell[rows], minlength=cells) for rows in (at_default, beside))
            everywhere = usual.sum() / 2 / max(seen.sum(), 1)
            by_cell = (usual / 2 + AREA_PRIOR * everywhere) / (seen + AREA_PRIOR)
            # A cell whose incidents are nearly all at default times gets no help from the area's share.
            by_cell = np.minimum(by_cell, (real_in_cell + 1) / seen.clip(1))
            real_time_chance[at_default] = by_cell[self.cell[at_default]].clip(max=1)
        return real_time_chance

    @cached_property
    def _at_default(self) -> np.ndarray:
        minute = self.start % DAY_MINUTES
        return self.timed & default_minutes(np.bincount(minute[self.timed], minlength=DAY_MINUTES))[minute]


@dataclass(frozen=True)
class Week:
    """Incidents, less retractions, with a row for each hotspot. Columns start on Monday."""

    hours: np.ndarray  # 168 columns
    weekdays: np.ndarray  # 7 columns


def weekly_pattern(windows: Windows, incidents: pd.DataFrame, hotspots: int) -> Week:
    """The incidents of each of `hotspots` hotspots, by hour of the week and by weekday.

    `incidents` has the columns hotspot (from 0) and count. Its index gives their positions in `windows`,
    which covers the whole area so that default times can be recognised.
    """
    at, hotspot, count = incidents.index, incidents["hotspot"].to_numpy(), incidents["count"].to_numpy(float)
    own = windows[at.to_numpy()]
    spans = own.spans(windows.only_dates[at])
    by_day = _spread(hotspot, hotspots, *spans, count * own.dated).reshape(-1, 7, 24).sum(axis=2)
    return Week(
        _spread(hotspot, hotspots, *own.spans(~own.timed), count * windows.real_time_chance[at]), by_day
    )


def busiest_hours(hours: np.ndarray) -> pd.DataFrame:
    """Each hotspot's busiest six hours of the day, from `Week.hours`.

    The columns are `peak_start_hour`, `peak_end_hour` and `peak_share`, which is the share of its incidents
    in those hours. All three are NaN where the peak may be chance.
    """
    by_hour = hours.reshape(-1, 7, 24).sum(axis=1)
    windows = np.sum([np.roll(by_hour, -later, axis=1) for later in range(PEAK_HOURS)], axis=0).round(6)
    start, inside, total = windows.argmax(axis=1), windows.max(axis=1), by_hour.sum(axis=1)
    # The binomial tail, times the 24 windows tried.
    chance = 24 * betainc(np.maximum(inside, 1), total - inside + 1, PEAK_HOURS / 24)
    peaks = pd.DataFrame({"peak_start_hour": start, "peak_end_hour": (start + PEAK_HOURS) % 24})
    peaks["peak_share"] = inside / np.maximum(total, 1)
    return peaks[chance < PEAK_CHANCE].reindex(peaks.index)


def _minutes_since_monday(times: pd.Series) -> np.ndarray:
    return np.floor((times.to_numpy("datetime64[s]") - A_MONDAY) / np.timedelta64(1, "m"))


def _spread(
    hotspot: np.ndarray, hotspots: int, start: np.ndarray, minutes: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    """Spread each weight evenly over so many minutes from its start, by hotspot and hour of the week."""
    first, length = start / 60, minutes / 60
    rate = weight / length
    # Note where each rate switches on and off in a fortnight, add up, and fold it into one week.
    changes = np.zeros((hotspots, 2 * WEEK_HOURS + 2))
    for moment, change in ((first, rate), (first + length, -rate)):
        hour, part = moment.astype(int), moment % 1
        np.add.at(changes, (hotspot, hour), change * (1 - part))
        np.add.at(changes, (hotspot, hour + 1), change * part)
    fortnight = changes.cumsum(axis=1)[:, : 2 * WEEK_HOURS]
    return np.maximum(fortnight.reshape(-1, 2, WEEK_HOURS).sum(axis=1).round(9), 0)
