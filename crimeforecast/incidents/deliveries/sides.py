"""The two sides of a comparison, the history and the delivery, as masks over one table of facts.

`Sides` says which rows are stored and which were sent. `Paired` adds what became of each stored row, once new
versions have been paired with old ones.
"""

from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from crimeforecast.incidents.deliveries.days import Days
from crimeforecast.incidents.deliveries.facts import LOOK, UNDATED, among, day_numbers, keys_of
from crimeforecast.incidents.deliveries.pairing import Likeness, Pairs
from crimeforecast.incidents.deliveries.repeats import in_newer_files, second_halves
from crimeforecast.row_states import State, is_in


class Sides:
    """The arguments are those of `compare`. A row that came again unchanged is both stored and `sent`."""

    def __init__(
        self, rows: pd.DataFrame, states: np.ndarray, files: list[np.ndarray], today: date, since: date | None
    ) -> None:
        self.rows, self.states = rows, states
        # The date by which the source picks its rows. With a `lookback_column` it is not that of `time`.
        self.day = rows["day"].to_numpy()
        # A mistyped date in the future says nothing of which dates are covered.
        self.dated = (self.day != UNDATED) & (self.day <= day_numbers(np.datetime64(today)))
        self.asked_for = self.day >= (day_numbers(np.datetime64(since)) if since else UNDATED)
        self.last_day = int(self.day.max(where=self.dated, initial=0))
        self.first_day = int(self.day.min(where=self.dated, initial=self.last_day))

        # The history: its rows now, all that it has ever had, and those whose absence `--reconcile` accepted.
        self.current = is_in(states, State.CURRENT, State.KEPT)
        self.stored = self.current | is_in(states, State.WITHDRAWN, State.REMOVED)
        self.accepted_absent = is_in(states, State.KEPT, State.REMOVED)

        # The delivery: the rows that it holds twice, all the others, and those of them that are not stored.
        self.second_halves = second_halves(rows, files, self.current)
        first_halves = [file[~self.second_halves[file]] for file in files]
        self.repeats = self.second_halves | in_newer_files(rows, first_halves)
        self.sent = np.zeros(len(rows), bool)
        for file in files:
            self.sent[file] = True
        self.sent &= ~self.repeats
        self.new = self.sent & ~self.stored

    def by_day(self, chosen: np.ndarray) -> np.ndarray:
        """How many of the chosen rows each day has, from the first day to the last."""
        days = self.day[chosen & self.dated] - self.first_day
        return np.bincount(days, minlength=self.last_day - self.first_day + 1)

    def on(self, days: np.ndarray) -> np.ndarray:
        """A mask of the rows of the flagged days."""
        return self.dated & days[np.clip(self.day, self.first_day, self.last_day) - self.first_day]


@dataclass(frozen=True)
class Paired:
    """What became of the stored rows. The properties are masks of the rows, but for `days`."""

    sides: Sides
    pairs: Pairs

    @cached_property
    def again(self) -> np.ndarray:
        """The stored rows that came again, unchanged or as a new version."""
        again = self.sides.stored & self.sides.sent
        again[self.pairs.old] = True
        return again

    @cached_property
    def extra_copies(self) -> np.ndarray:
        """Stored copies of a row that the source now sends fewer times. They go, and are not a loss."""
        rows, extra = self.sides.rows, np.zeros(len(self.again), bool)
        came, left = self.sides.sent & self.again, self.sides.current & ~self.again
        # Only rows with the same time can be copies, and the smaller side has few times.
        times = rows["time"].to_numpy().view(np.int64)
        near = among(times, times[min(came, left, key=np.sum)])
        came, left = np.flatnonzero(came & near), np.flatnonzero(left & near)
        extra[left] = among(keys_of(rows, ["id", *LOOK], left), keys_of(rows, ["id", *LOOK], came))
        return extra

    @cached_property
    def could_come(self) -> np.ndarray:
        """The stored rows that a delivery of everything would hold."""
        return self.sides.stored & self.sides.asked_for & ~self.sides.repeats & ~self.extra_copies

    @cached_property
    def absent(self) -> np.ndarray:
        """The rows of `could_come` that did not come."""
        return self.could_come & ~self.again

    @cached_property
    def days(self) -> Days:
        """The stored and the delivered rows, counted by day."""
        sides, pairs = self.sides, self.pairs
        accepted = self.absent & sides.accepted_absent
        unchanged = int((sides.sent & self.could_come).sum())
        if not pairs.stable_ids and sides.rows["id"].to_numpy()[pairs.new].any():
            unchanged += int((pairs.likeness == Likeness.LOOK).sum())  # only their row numbers differ
        differ = keys_of(sides.rows, LOOK, pairs.old) != keys_of(sides.rows, LOOK, pairs.new)
        return Days(
            stored=sides.by_day(self.could_come & ~accepted),
            again=sides.by_day(self.could_come & self.again),
            delivered=sides.by_day(sides.sent & sides.asked_for),
            accepted_absent=sides.by_day(accepted),
            unchanged=unchanged,
            edited=int(differ.sum()) if pairs.stable_ids else 0,
        )

    def absent_before(self, start: int) -> int:
        """How many absent rows are older than the export, which begins on day number `start` of `days`."""
        sides, times = self.sides, self._times
        sent, day = sides.sent & sides.dated, sides.first_day + start
        # A portal that sent rows older than we asked for was not cut off at its start. But if stored rows
        # came from before `start`, a gap lies between, and the rows that are absent in it do count.
        if (sent & ~sides.asked_for).any() and not self.days.again[:start].any():
            return 0
        first = np.fmin.reduce(times[sent & (sides.day >= day)])
        before = (sides.day < day) | ((sides.day == day) & (times < first))
        return int((self.absent & sides.dated & before).sum())

    def absent_after(self) -> int:
        """How many absent rows are newer than the delivery's last."""
        sides, times = self.sides, self._times
        sent = sides.sent & sides.dated
        day = sides.day[sent].max()
        after = (sides.day > day) | ((sides.day == day) & (times > np.fmax.reduce(times[sent])))
        return int((self.absent & sides.dated & after).sum())

    @cached_property
    def _times(self) -> np.ndarray:
        """Each row's time, by which it is judged to lie before the delivery's first row or after its last.

        A file of other incidents than the history's (see `Days.is_another_extract`) is compared only by
        date, since the hour of its first or last row says nothing of where it was cut.
        """
        times = self.sides.rows["time"].to_numpy()
        return times.astype("datetime64[D]") if self.days.is_another_extract else times
