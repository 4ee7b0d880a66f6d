"""Shares each incident among the shifts of the week in which it may have happened.

Incident rows go in, and `WeekTimes` comes out, from which the shift forecast is fitted. A "slot" is one shift
on one weekday, and slots are numbered from Monday's first shift. An incident that is known only to lie within
a window of time is spread evenly over that window.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import ndimage

from crimeforecast.arrays import Columns
from crimeforecast.config.shifts import Shifts
from crimeforecast.evaluation.times import WEEK_MINUTES, Windows
from crimeforecast.incidents.homes import NO_HOME

# A moving average of this length, applied twice, is close to a Gaussian with a standard deviation of 90
# minutes. It lets an incident at 22:50 also count for a shift that starts at 23:00.
BLUR_MINUTES = 221
COLUMNS = (  # those that `WeekTimes.of` reads
    *("day", "reported_day", "occurred_at", "ended_at", "precision"),
    *("cell", "x", "y", "offence", "home", "evidence"),
)


@dataclass(frozen=True, eq=False)
class SlotShares:
    """How each incident is spread over the slots. Incidents with the same window of the week share a row."""

    window: np.ndarray  # for each incident, its row of `by_window`
    by_window: np.ndarray  # the share of each window (rows) that lies in each slot (columns)

    def __getitem__(self, incidents: np.ndarray | slice) -> "SlotShares":
        return SlotShares(self.window[incidents], self.by_window)

    def total(self, weights: np.ndarray) -> np.ndarray:
        """The incidents' weights, added up by slot."""
        return np.bincount(self.window, weights, len(self.by_window)) @ self.by_window


@dataclass(frozen=True, eq=False)
class WeekTimes(Columns):
    """Where and when in the week incidents happened, with one entry for each whose weekday is known."""

    day: np.ndarray  # the day on which it happened, as an ordinal
    known: np.ndarray  # the later of that day and the day on which it was reported
    at_home: np.ndarray  # whether its address may be a victim's home
    x: np.ndarray
    y: np.ndarray
    label: np.ndarray  # its offence's position in `labels_of`
    events: np.ndarray  # 1; 0 for a further row of one event; -1 for a retraction
    windows: Windows
    shares: SlotShares  # its window, spread evenly over the slots
    blurred: SlotShares  # the same, with the edges of the slots blurred

    @classmethod
    def of(cls, rows: pd.DataFrame, shifts: Shifts, *, dates_only: bool = False) -> Self:
        """Reads the `COLUMNS` of `Known.rows`. With `dates_only`, every time of day is ignored."""
        windows = Windows.of(rows, dates_only=dates_only)
        if not windows.dated.all():
            rows, windows = rows[windows.dated], windows[windows.dated]
        first, span = windows.spans(~windows.timed)
        window, distinct = pd.factorize(span * WEEK_MINUTES + first)
        window, (span, first) = window.astype(np.int32), np.divmod(distinct, WEEK_MINUTES)
        sharp, blurred = (
            SlotShares(window, (table[first + span] - table[first]) / span[:, None].astype(np.float32))
            for table in _minutes_so_far(shifts)
        )
        return cls(
            day=rows["day"].to_numpy(),
            known=rows["reported_day"].to_numpy(),
            at_home=rows["home"].to_numpy() != NO_HOME,
            x=rows["x"].to_numpy(),
            y=rows["y"].to_numpy(),
            label=rows["offence"].cat.codes.to_numpy(np.int32) % (len(rows["offence"].cat.categories) + 1),
            events=np.sign(rows["evidence"].to_numpy()),
            windows=windows,
            shares=sharp,
            blurred=blurred,
        )

    def __len__(self) -> int:
        return len(self.day)

    @property
    def cell(self) -> np.ndarray:
        return self.windows.cell

    @cached_property
    def timed_events(self) -> np.ndarray:
        """`events`, discounted where the time of day is missing or is likely to be a default."""
        return self.events * self.windows.real_time_chance


def slot_minutes(shifts: Shifts) -> np.ndarray:
    """The length of each slot of the week, in minutes."""
    return np.tile(np.subtract(shifts.ends, shifts.starts), 7)


@cache
def _minutes_so_far(shifts: Shifts) -> tuple[np.ndarray, np.ndarray]:
    """The cumulative minutes spent in each slot (columns), at each minute of a fortnight (rows).

    The difference of two rows gives a window's minutes by slot. The fortnight starts on Monday at 00:00, and
    lets a window run past Sunday. The second table has the slots' edges blurred.
    """
    lengths = slot_minutes(shifts)
    sharp = np.roll(np.eye(len(lengths)).repeat(lengths, axis=0), shifts.starts[0], axis=0)
    blurred = sharp
    for _ in range(2):
        blurred = ndimage.uniform_filter1d(blurred, BLUR_MINUTES, axis=0, mode="wrap")
    first, second = (np.vstack([0 * week[:1], week, week]).cumsum(axis=0) for week in (sharp, blurred))
    return first.astype(np.float32), second.astype(np.float32)
