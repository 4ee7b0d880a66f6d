"""The two sides of a comparison, the history and the delivery, as masks over one table of facts."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from crimeforecast.incidents.deliveries.cover import Days
from crimeforecast.incidents.deliveries.facts import LOOK, UNDATED, among, day_numbers, keys_of
from crimeforecast.incidents.deliveries.pairing import Pairs
from crimeforecast.incidents.deliveries.repeats import in_newer_files, second_halves
from crimeforecast.row_states import State, is_in


class Sides:
    """The arguments are those of `compare`."""

    def __init__(
        self, rows: pd.DataFrame, states: np.ndarray, files: list[np.ndarray], today: date, since: date | None
    ) -> None:
        self.rows, self.states, self.day = rows, states, rows["day"].to_numpy()
        # A mistyped date in the future says nothing of which dates are covered.
        self.dated = (self.day != UNDATED) & (self.day <= day_numbers(np.datetime64(today)))
        self.asked = self.day >= (day_numbers(np.datetime64(since)) if since else UNDATED)
        self.last_day = int(self.day.max(where=self.dated, initial=0))
        self.first_day = int(self.day.min(where=self.dated, initial=self.last_day))

        self.current = is_in(states, State.CURRENT, State.KEPT)
        self.ever_held = self.current | is_in(states, State.WITHDRAWN, State.REMOVED)
        self.excused = is_in(states, State.KEPT, State.REMOVED)  # the user has accepted their absence

        self.copies = second_halves(rows, files, self.current)
        self.repeats = self.copies | in_newer_files(rows, [file[~self.copies[file]] for file in files])
        self.sent = np.zeros(len(rows), bool)
        for file in files:
            self.sent[file] = True
        self.sent &= ~self.repeats
        self.new = self.sent & ~self.ever_held

    def by_day(self, chosen: np.ndarray) -> np.ndarray:
        """How many of the chosen rows each day has, from the first day to the last."""
        days = self.day[chosen & self.dated] - self.first_day
        return np.bincount(days, minlength=self.last_day - self.first_day + 1)

    def on(self, days: np.ndarray) -> np.ndarray:
        """The rows of the flagged days."""
        return self.dated & days[np.clip(self.day, self.first_day, self.last_day) - self.first_day]


@dataclass(frozen=True)
class Paired:
    """What became of the stored rows, given the pairs."""

    sides: Sides
    pairs: Pairs

    @cached_property
    def again(self) -> np.ndarray:
        """Those that came again, unchanged or as a new version."""
        again = self.sides.ever_held & self.sides.sent
        again[self.pairs.old] = True
        return again

    @cached_property
    def surplus(self) -> np.ndarray:
        """Stored copies of rows that now come only once. Their going is no loss."""
        sides, surplus = self.sides, np.zeros(len(self.again), bool)
        came, left, times = (
            sides.sent & self.again,
            sides.current & ~self.again,
            sides.rows["time"].to_numpy(),
        )
        near = among(times.view(np.int64), times[min(came, left, key=np.sum)].view(np.int64))
        came, left = np.flatnonzero(came & near), np.flatnonzero(left & near)
        surplus[left] = among(*(keys_of(sides.rows, ["id", *LOOK], at) for at in (left, came)))
        return surplus

    @cached_property
    def stored(self) -> np.ndarray:
        """All that the delivery could have held."""
        return self.sides.ever_held & self.sides.asked & ~self.sides.repeats & ~self.surplus

    @cached_property
    def absent(self) -> np.ndarray:
        return self.stored & ~self.again

    @cached_property
    def days(self) -> Days:
        sides, excused = self.sides, self.absent & self.sides.excused
        counted = (self.stored & ~excused, self.stored & self.again, sides.sent & sides.asked, excused)
        return Days(*map(sides.by_day, counted))
