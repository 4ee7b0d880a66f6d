"""`starts`: the weekday, or the day of the month, on which a forecast's lists begin."""

import re
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Annotated

from pydantic import PlainSerializer, PlainValidator

from crimeforecast.periods import MONTH

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
LAST_DAY = 28  # the last day that every month has


@dataclass(frozen=True)
class Starts:
    weekday: int | None = None  # Monday is 0
    day: int = 1  # of the month; used only if there is no weekday

    @classmethod
    def parse(cls, given: object) -> "Starts":
        text = str(given).strip().lower()
        for weekday, name in enumerate(WEEKDAYS):
            if len(text) >= 3 and f"{name}s".startswith(text):
                return cls(weekday=weekday)
        if (match := re.fullmatch(r"(\d\d?)(st|nd|rd|th)?", text)) and 1 <= int(match[1]) <= LAST_DAY:
            return cls(day=int(match[1]))
        raise ValueError(
            f'{given!r} is no start. Give a weekday, as in "monday", or a day from 1 to {LAST_DAY}.'
        )

    def __str__(self) -> str:
        return str(self.day) if self.weekday is None else WEEKDAYS[self.weekday]

    def latest(self, day: date) -> date:
        """The last start on or before a day."""
        if self.weekday is not None:
            return day - timedelta((day.weekday() - self.weekday) % 7)
        return MONTH.shift(day.replace(day=self.day), -(day.day < self.day))


StartsValue = Annotated[Starts, PlainValidator(Starts.parse), PlainSerializer(str)]
