"""`[shifts]`: the name of each shift, and the time at which it starts."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Annotated

from pydantic import PlainSerializer, PlainValidator

from crimeforecast.config.values import time_of_day, valid_name
from crimeforecast.errors import InputError, suggest

DAY_MINUTES = 1440
MOST_SHIFTS = 6  # a page has room for this many columns


@dataclass(frozen=True)
class Shifts:
    """The shifts in order of their start. Each runs until the next, and belongs to the day it starts on."""

    names: tuple[str, ...] = ("day", "evening", "night")
    starts: tuple[int, ...] = (7 * 60, 15 * 60, 23 * 60)  # minutes after midnight

    @classmethod
    def parse(cls, given: object) -> "Shifts":
        if isinstance(given, Shifts):
            return given
        if not isinstance(given, dict) or not 1 <= len(given) <= MOST_SHIFTS:
            raise ValueError(f'give 1 to {MOST_SHIFTS} shifts, each with its start, as in day = "07:00".')
        names_by_start = {time_of_day(start): valid_name(name) for name, start in given.items()}
        if len(names_by_start) < len(given):
            raise ValueError("two shifts start at the same time. Each runs until the next starts.")
        if len({name.casefold() for name in given}) < len(given):
            raise ValueError("two shifts have the same name.")
        starts = sorted(names_by_start)
        return cls(
            tuple(names_by_start[start] for start in starts),
            tuple(60 * start.hour + start.minute for start in starts),
        )

    def __len__(self) -> int:
        return len(self.names)

    @property
    def ends(self) -> tuple[int, ...]:
        """Each shift's end, in minutes after midnight of its day. The last is therefore 1440 or more."""
        return (*self.starts[1:], self.starts[0] + DAY_MINUTES)

    def index(self, name: str) -> int:
        """The position of the shift with that name, in any letter case.

        Raises `InputError` if there is none.
        """
        folded = [known.casefold() for known in self.names]
        if name.casefold() not in folded:
            raise InputError(f"There is no shift named {name!r}. {suggest(name, self.names)}")
        return folded.index(name.casefold())

    def span(self, day: date, shift: int) -> tuple[datetime, datetime]:
        """When that shift of `day` starts and ends, on the wall clock."""
        midnight = datetime.combine(day, time())
        start, end = (timedelta(minutes=times[shift]) for times in (self.starts, self.ends))
        return midnight + start, midnight + end

    def as_table(self) -> dict[str, str]:
        starts = (f"{minute // 60:02}:{minute % 60:02}" for minute in self.starts)
        return dict(zip(self.names, starts, strict=True))


ShiftsValue = Annotated[Shifts, PlainValidator(Shifts.parse), PlainSerializer(Shifts.as_table)]
