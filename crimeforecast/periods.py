"""Periods of whole days, lengths of time such as "4 weeks", and the calendar that backtests follow."""

import calendar
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

YEAR_DAYS = 365.25
_UNITS = {"day": (0, 1), "week": (0, 7), "month": (1, 0), "quarter": (3, 0), "year": (12, 0)}
_NUMBER_WORDS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "six": 6}


@dataclass(frozen=True, order=True)
class Period:
    """The days from `start` up to `end`. The day `end` is not included."""

    start: date
    end: date

    @classmethod
    def of_row(cls, row: Mapping) -> "Period":
        """The period in a row's `period_start` and `period_end`."""
        return cls(row["period_start"], row["period_end"])

    def as_row(self) -> dict:
        return {"period_start": self.start, "period_end": self.end}

    @property
    def days(self) -> int:
        return (self.end - self.start).days

    @property
    def is_whole_months(self) -> bool:
        return self.start.day == self.end.day == 1

    def slice_from(self, first: date) -> slice:
        """The slice that selects this period from an array with one entry a day, starting on `first`."""
        return slice(*(max((day - first).days, 0) for day in (self.start, self.end)))


@dataclass(frozen=True)
class Duration:
    """A length of time: a number of calendar months or a number of days, never both."""

    months: int = 0
    days: int = 0

    @classmethod
    def parse(cls, text: str) -> "Duration":
        """Read text such as "4 weeks" or "a year". Raises `ValueError` if it is not a length of time."""
        words, units = "|".join(_NUMBER_WORDS), "|".join(_UNITS)
        match = re.fullmatch(rf"(\d{{1,4}}|{words})?\s*({units})s?", text.strip().lower())
        count = match and int(_NUMBER_WORDS.get(match[1], match[1] or 1))
        if not match or not count:
            raise ValueError(
                f'{text!r} is no length of time. Write "1 week", "4 weeks", "1 month" or "1 year".'
            )
        months, days = _UNITS[match[2]]
        return cls(months * count, days * count)

    def __str__(self) -> str:
        for unit, (months, days) in reversed(_UNITS.items()):
            count, rest = divmod(self.months, months) if months else divmod(self.days, days)
            if count and not rest:
                return f"{count} {unit}{'s' if count > 1 else ''}"
        return "0 days"

    @property
    def mean_days(self) -> float:
        return self.days + self.months * YEAR_DAYS / 12

    @property
    def per_year(self) -> int:
        """How many whole periods of this length fit in a year."""
        return int(YEAR_DAYS / self.mean_days + 1e-9)

    def shift(self, day: date, times: int = 1) -> date:
        """`day` moved by this duration, `times` times. 31 January plus a month is the end of February."""
        year, month = divmod(day.year * 12 + day.month - 1 + self.months * times, 12)
        last = calendar.monthrange(year, month + 1)[1]
        return date(year, month + 1, min(day.day, last)) + timedelta(self.days * times)

    def starting(self, day: date) -> Period:
        """The period of this length that starts on `day`."""
        return Period(day, self.shift(day))

    def before(self, end: date, count: int) -> list[Period]:
        """The `count` periods that lead up to `end`, oldest first."""
        return [Period(self.shift(end, -back), self.shift(end, 1 - back)) for back in range(count, 0, -1)]

    def calendar_start(self, day: date) -> date:
        """The start of the calendar period that holds `day`. Weeks start on Monday."""
        if self.months:
            year, month = divmod((day.year * 12 + day.month - 1) // self.months * self.months, 12)
            return date(year, month + 1, 1)
        return day - timedelta((day.toordinal() - 1) % self.days)

    def calendar_periods(self, as_of: date, count: int) -> list[Period]:
        """The last `count` calendar periods that have ended by `as_of`, oldest first.

        On 5 March 2020, the last calendar year is 2019.
        """
        return self.before(self.calendar_start(as_of), count)


MONTH = Duration(months=1)
YEAR = Duration(months=12)


def utc_now() -> datetime:
    """The current time in UTC, without a time zone, which is how the store keeps times."""
    return datetime.now(UTC).replace(tzinfo=None)
