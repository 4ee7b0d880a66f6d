"""Splits each hotspot's expected count over the shifts of the week.

Past incidents and a hotspot list go in. Out come each hotspot's shares by slot (a shift on a weekday), which
plans and briefings use, and a score that says whether choosing hotspots shift by shift caught more than using
one list for all shifts. The regression itself is in `shift_model`.
"""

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
from crimeforecast.patrol.shift_model import (
    PastIncidents,
    learn_coefficients,
    membership,
    slot_totals,
    week_shares,
)
from crimeforecast.patrol.week import WeekTimes, slot_minutes
from crimeforecast.periods import YEAR, Period

YEARS = 8  # older incidents would weigh next to nothing
# Rows further than NEAR_CELLS from a hotspot only inform the city's and the offences' shares, for which a
# sample of this size is plenty.
MOST_FAR_ROWS, NEAR_CELLS = 1_000_000, 3
# With fewer incidents that have a time of day, or a smaller share, times are not used.
FEWEST_TIMED, LEAST_TIMED_SHARE = 30, 0.2
# The weight of the whole list's shares in each hotspot's. A place can double within a year, and leaving it
# out on its quiet shift then costs a lot. Shrinking more than halves the worst loss, and leaves the mean
# catch as it is.
SHRINKAGE = 0.3
TYPICAL_INCIDENTS = 10  # the pseudo-count that shrinks a hotspot's mix of offences toward the area's
STANDS_OUT = 1.2  # a slot stands out if its hourly rate is this many times the hotspot's mean
POSTS_SHARE = 0.2  # the share of a list that `score_shifts` takes to be patrolled on each shift

Basis = Literal["places_differ", "places_alike", "no_times"]


@dataclass(frozen=True, eq=False)
class WeekModel:
    """Predicts how the incidents of any hotspot are spread over the slots of the week."""

    past: PastIncidents
    timed: bool  # whether enough incidents have a time of day to tell the shifts apart

    @classmethod
    def fit(cls, times: WeekTimes, as_of: date, grid: Grid, shifts: Shifts) -> Self:
        """Fits the model to those of `times` that had been reported before `as_of`."""
        day = as_of.toordinal()
        times = times[(times.known < day) & (times.day >= YEAR.shift(as_of, -YEARS).toordinal())]
        timed = has_times(times)
        events = times.timed_events if timed else times.events * ~times.windows.timed
        return cls(PastIncidents(times, events, day, grid, shifts), timed)

    @cached_property
    def coefficients(self) -> np.ndarray:
        return learn_coefficients(self.past) if self.timed else np.zeros(0)

    @property
    def basis(self) -> Basis:
        """Whether hotspots get their own shares, all get the city's, or there are too few times to say."""
        return "places_differ" if self.coefficients.any() else "places_alike" if self.timed else "no_times"

    def shares(self, lists: Sequence[Selection]) -> list[np.ndarray]:
        """For each list, the share of each hotspot's incidents (rows) in each slot (columns).

        Passing many lists at once costs little more than passing one.
        """
        keys = [b"".join(shapely.to_wkb(each.shapes)) for each in lists]
        distinct = dict(zip(keys, lists, strict=True))  # a backtest keeps its shapes for some weeks
        inside = sparse.vstack([self._inside(each.shapes) for each in distinct.values()], format="csr")
        cells = [each.cells for each in distinct.values()]
        together = week_shares(self.past, inside, np.concatenate(cells), self.coefficients)
        own = dict(zip(distinct, np.split(together, np.cumsum([*map(len, cells)])[:-1]), strict=True))
        return [
            (1 - SHRINKAGE) * own[key] + SHRINKAGE * as_shares((each.expected + 1e-9) @ own[key])
            for key, each in zip(keys, lists, strict=True)
        ]

    def mean_harm(self, shapes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The mean harm of an incident at each shape (rows) in each slot (columns).

        `weights` has each label's harm. Harm varies by slot because each offence has its own weekly pattern.
        Only the ratios within a row are meant to be used.
        """
        past = self.past
        if self.basis == "no_times":
            return np.ones((len(shapes), len(past.city)))
        everywhere = as_shares(np.bincount(past.times.label, past.weights).clip(0))
        mix = past.label_counts(self._inside(shapes)) + TYPICAL_INCIDENTS * everywhere
        return (mix * (weights[: len(everywhere)] + 1e-9)) @ past.label_weeks / (mix @ past.label_weeks)

    def _inside(self, shapes: np.ndarray) -> sparse.csr_array:
        """Marks the incidents in each shape, except at victims' homes, whose hours are private."""
        times = self.past.times
        return membership(np.where(times.at_home, -1, containing(shapes, times.x, times.y)), len(shapes))


def sample_far_rows(
    rows: pd.DataFrame, grid: Grid, cells: np.ndarray, most: int = MOST_FAR_ROWS
) -> pd.DataFrame:
    """Every incident row near the grid `cells`, and an evenly spaced sample of at most `most` others."""
    if len(rows) <= most:
        return rows
    listed = grid.raster(np.bincount(cells, minlength=len(grid)))
    near = ndimage.maximum_filter(listed, 2 * NEAR_CELLS + 1)[grid.rows, grid.columns] > 0
    sampled = np.arange(len(rows)) % math.ceil(len(rows) / most) == 0
    return rows[near[rows["cell"].to_numpy()] | sampled]


def week_times(rows: pd.DataFrame, shifts: Shifts) -> WeekTimes:
    """The `WeekTimes` of incident rows, by date alone if nearly all times are defaults, such as midnight."""
    times = WeekTimes.of(rows, shifts)
    return times if has_times(times) else WeekTimes.of(rows, shifts, dates_only=True)


def has_times(times: WeekTimes) -> bool:
    """Whether enough incidents have a believable time of day to forecast by shift."""
    return times.timed_events.sum() >= max(FEWEST_TIMED, LEAST_TIMED_SHARE * times.events.sum())


def split(totals: np.ndarray, shares: np.ndarray, period: Period) -> tuple[np.ndarray, np.ndarray]:
    """Divides each hotspot's total for a period among the slots, in proportion to its `shares`.

    Returns two arrays of hotspots by slots: the sum over all such shifts in the period, and the amount on a
    single one. This allows for a period with, say, five Fridays and four Mondays.
    """
    weekdays = (period.start.weekday() + np.arange(period.days)) % 7
    days = np.bincount(weekdays, minlength=7).repeat(shares.shape[1] // 7)
    each = totals[:, None] * shares / (shares @ days)[:, None]
    return each * days, each


def stands_out(each: np.ndarray, shifts: Shifts) -> np.ndarray:
    """Whether each hotspot's hourly rate in each slot is clearly above its mean. `each` is from `split`."""
    return each > STANDS_OUT * each.sum(axis=1, keepdims=True) * as_shares(slot_minutes(shifts))


def score_shifts(
    times: WeekTimes, period: Period, hotspots: Selection, shares: np.ndarray
) -> dict[str, float]:
    """Counts the incidents of `period` that fell in the best fifth of a list.

    `posts` is the number of hotspots in that fifth. `caught` is the count when they are chosen for each slot
    by `shares`, and `same_list_caught` when the same ones serve every shift.
    """
    during = slice(*np.searchsorted(times.day, [period.start.toordinal(), period.end.toordinal()]))
    inside = membership(containing(hotspots.shapes, times.x[during], times.y[during]), len(shares))
    happened = slot_totals(inside, times.timed_events[during], times.shares[during])
    posts = max(1, round(POSTS_SHARE * len(shares)))
    best = np.argsort(-hotspots.expected[:, None] * shares, axis=0, kind="stable")[:posts]
    return {
        "posts": posts,
        "caught": np.take_along_axis(happened, best, axis=0).sum(),
        "same_list_caught": happened[np.argsort(-hotspots.expected, kind="stable")[:posts]].sum(),
    }
