"""`[shifts]`: the name of each shift, and the time at which it starts."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Annotated

from pydantic import PlainSerializer, PlainValidator

from crimeforecast.config.values import plain_name, time_of_day
from crimeforecast.errors import InputError, suggest

DAY_MINUTES = 1440
MOST_SHIFTS = 6  # a page has room for this many columns


@dataclass(frozen=True)
class Shifts:
    """In the order of the clock. Each runs until the next, and belongs to the day on which it starts."""

    names: tuple[str, ...] = ("day", "evening", "night")
    starts: tuple[int, ...] = (7 * 60, 15 * 60, 23 * 60)  # minutes after midnight

    @classmethod
    def parse(cls, given: object) -> "Shifts":
        if isinstance(given, Shifts):
            return given
        if not isinstance(given, dict) or not 1 <= len(given) <= MOST_SHIFTS:
            raise ValueError(f'give 1 to {MOST_SHIFTS} shifts, each with its start, as in day = "07:00".')
        clock = {time_of_day(start): plain_name(name) for name, start in given.items()}
        if len(clock) < len(given):
            raise ValueError("two shifts start at the same time. Each runs until the next starts.")
        if len({name.casefold() for name in given}) < len(given):
            raise ValueError("two shifts have the same name.")
        starts = sorted(clock)
        return cls(tuple(clock[at] for at in starts), tuple(60 * at.hour + at.minute for at in starts))

    def __len__(self) -> int:
        return len(self.names)

    @property
    def ends(self) -> tuple[int, ...]:
        """In minutes after the midnight before each shift's start, so the last is 1440 or more."""
        return (*self.starts[1:], self.starts[0] + DAY_MINUTES)

    def index(self, name: str) -> int:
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
        return {name: f"{at // 60:02}:{at % 60:02}" for name, at in zip(self.names, self.starts, strict=True)}


ShiftsValue = Annotated[Shifts, PlainValidator(Shifts.parse), PlainSerializer(Shifts.as_table)]
