"""Splits each hotspot's expected count over the week's shifts, and scores that against one list for all."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd
import shapely
from scipy import ndimage, sparse

from crimeforecast.config.shifts import Shifts
from crimeforecast.grid import Grid
from crimeforecast.hotspots.overlay import containing
from crimeforecast.hotspots.selection import Selection
from crimeforecast.patrol.place_types import as_shares
from crimeforecast.patrol.shift_model import Past, learn_strengths, members, sums, week_shares
from crimeforecast.patrol.week import WeekTimes, slot_minutes
from crimeforecast.periods import YEAR, Period

YEARS = 8  # older incidents would weigh next to nothing
# Far from the hotspots, rows only teach the area's and the offences' weeks, for which so many are plenty.
MOST_FAR_ROWS, NEAR_CELLS = 1_000_000, 3
FEWEST_TIMED, LEAST_TIMED_SHARE = 30, 0.2  # with less, those that have a time cannot speak for the rest
# This much of each hotspot's week is the whole list's. A place can double within a year, and then dropping it
# on its quiet shift costs dearly. This more than halves the worst loss, and leaves the mean catch as it is.
CAUTION = 0.3
TYPICAL_INCIDENTS = 10  # of the area's own mix of offences, added to each hotspot's
STANDS_OUT = 1.2  # times a hotspot's mean hourly rate
POSTS_SHARE = 0.2  # of a list, taken as manned on each shift when it is scored

Basis = Literal["places_differ", "places_alike", "no_times"]


@dataclass(frozen=True, eq=False)
class WeekModel:
    """Fitted to the incidents that were known on one day."""

    past: Past
    timed: bool

    @classmethod
    def fit(cls, times: WeekTimes, as_of: date, grid: Grid, shifts: Shifts) -> Self:
        day = as_of.toordinal()
        times = times[(times.known < day) & (times.day >= YEAR.shift(as_of, -YEARS).toordinal())]
        timed = has_times(times)
        events = times.timed_events if timed else times.events * ~times.windows.timed
        return cls(Past(times, events, day, grid, shifts), timed)

    @cached_property
    def strengths(self) -> np.ndarray:
        return learn_strengths(self.past) if self.timed else np.zeros(0)

    @property
    def basis(self) -> Basis:
        return "places_differ" if self.strengths.any() else "places_alike" if self.timed else "no_times"

    def shares(self, lists: Sequence[Selection]) -> list[np.ndarray]:
        """For each list, hotspots by slots. Many lists at once cost little more than one."""
        keys = [b"".join(shapely.to_wkb(each.shapes)) for each in lists]
        distinct = dict(zip(keys, lists, strict=True))  # a backtest keeps its shapes for some weeks
        inside = sparse.vstack([self._inside(each.shapes) for each in distinct.values()], format="csr")
        cells = [each.cells for each in distinct.values()]
        together = week_shares(self.past, inside, np.concatenate(cells), self.strengths)
        own = dict(zip(distinct, np.split(together, np.cumsum([*map(len, cells)])[:-1]), strict=True))
        return [
            (1 - CAUTION) * own[key] + CAUTION * as_shares((each.expected + 1e-9) @ own[key])
            for key, each in zip(keys, lists, strict=True)
        ]

    def mean_harm(self, shapes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Hotspots by slots, up to a factor for each hotspot: its mix of offences, each with its own week."""
        past = self.past
        if self.basis == "no_times":
            return np.ones((len(shapes), len(past.city)))
        everywhere = as_shares(np.bincount(past.times.label, past.weights).clip(0))
        mix = past.label_counts(self._inside(shapes)) + TYPICAL_INCIDENTS * everywhere
        return (mix * (weights[: len(everywhere)] + 1e-9)) @ past.label_weeks / (mix @ past.label_weeks)

    def _inside(self, shapes: np.ndarray) -> sparse.csr_array:
        """The hours of a victim's home are nobody's business, so they shape no hotspot's own week."""
        times = self.past.times
        return members(np.where(times.at_home, -1, containing(shapes, times.x, times.y)), len(shapes))


def thinned(rows: pd.DataFrame, grid: Grid, cells: np.ndarray, most: int = MOST_FAR_ROWS) -> pd.DataFrame:
    """Every row near the `cells`, and an even sample of the rest."""
    if len(rows) <= most:
        return rows
    listed = grid.raster(np.bincount(cells, minlength=len(grid)))
    near = ndimage.maximum_filter(listed, 2 * NEAR_CELLS + 1)[grid.rows, grid.columns] > 0
    sampled = np.arange(len(rows)) % math.ceil(len(rows) / most) == 0
    return rows[near[rows["cell"].to_numpy()] | sampled]


def week_times(rows: pd.DataFrame, shifts: Shifts) -> WeekTimes:
    """Where nearly every time is a default, such as midnight, only the dates are kept."""
    times = WeekTimes.of(rows, shifts)
    return times if has_times(times) else WeekTimes.of(rows, shifts, dates_only=True)


def has_times(times: WeekTimes) -> bool:
    return times.timed_events.sum() >= max(FEWEST_TIMED, LEAST_TIMED_SHARE * times.events.sum())


def split(totals: np.ndarray, shares: np.ndarray, period: Period) -> tuple[np.ndarray, np.ndarray]:
    """Hotspots by slots: each total over the period, and on one such shift. A month can have five Fridays."""
    weekdays = (period.start.weekday() + np.arange(period.days)) % 7
    days = np.bincount(weekdays, minlength=7).repeat(shares.shape[1] // 7)
    each = totals[:, None] * shares / (shares @ days)[:, None]
    return each * days, each


def stands_out(each: np.ndarray, shifts: Shifts) -> np.ndarray:
    """Hotspots by slots: whether an hour there is clearly worth more than the hotspot's mean hour."""
    return each > STANDS_OUT * each.sum(axis=1, keepdims=True) * as_shares(slot_minutes(shifts))


def score_shifts(
    times: WeekTimes, period: Period, hotspots: Selection, shares: np.ndarray
) -> dict[str, float]:
    """What the best fifth of a list caught when chosen shift by shift, and when the same on every shift."""
    during = slice(*np.searchsorted(times.day, [period.start.toordinal(), period.end.toordinal()]))
    inside = members(containing(hotspots.shapes, times.x[during], times.y[during]), len(shares))
    happened = sums(inside, times.timed_events[during], times.shares[during])
    posts = max(1, round(POSTS_SHARE * len(shares)))
    best = np.argsort(-hotspots.expected[:, None] * shares, axis=0, kind="stable")[:posts]
    return {
        "posts": posts,
        "caught": np.take_along_axis(happened, best, axis=0).sum(),
        "same_list_caught": happened[np.argsort(-hotspots.expected, kind="stable")[:posts]].sum(),
    }
