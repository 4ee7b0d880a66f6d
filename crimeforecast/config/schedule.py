"""`[schedule]`: when the flows run, in the area's time zone, and on which machines."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from itertools import count
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, PlainSerializer, PlainValidator, field_validator, model_validator

from crimeforecast.config.values import CLOCK, Table, time_of_day


@dataclass(frozen=True)
class Recurrence:
    """A time on the wall clock, on every day or on one (month, day) of each year."""

    at: time
    on: tuple[int, int] | None = None

    def __str__(self) -> str:
        return f"{self.on[0]:02}-{self.on[1]:02} {self.at:%H:%M}" if self.on else f"{self.at:%H:%M}"

    @property
    def cron(self) -> str:
        month, day = self.on or ("*", "*")
        return f"{self.at.minute} {self.at.hour} {day} {month} *"

    def latest(self, now: datetime, zone: str) -> datetime:
        """Its last occurrence up to `now`, in UTC.

        As in Prefect, a time that the change to summer time skips comes an hour later, and one that the
        change back repeats counts once.
        """
        days = (now.astimezone(ZoneInfo(zone)).date() - timedelta(back) for back in count())
        moments = (
            datetime.combine(day, self.at, ZoneInfo(zone)).astimezone(UTC)
            for day in days
            if self.on in (None, (day.month, day.day))
        )
        return next(moment for moment in moments if moment <= now)


def _daily(given: object) -> Recurrence:
    return Recurrence(time_of_day(given))


def _yearly(given: object) -> Recurrence:
    if match := re.fullmatch(rf"(\d\d?)-(\d\d?) +{CLOCK}", str(given).strip()):
        month, day, hour, minute = map(int, match.groups())
        with suppress(ValueError):
            date(2001, month, day)  # no leap year, so 29 February is refused
            return Recurrence(time(hour, minute), (month, day))
    raise ValueError(
        f'{str(given)!r} is no time that comes every year. Give month, day and time, as in "01-15 05:00".'
    )


class Schedule(Table):
    nightly: Annotated[Recurrence, PlainValidator(_daily), PlainSerializer(str)] = Field(
        default=_daily("03:30"), description="When to pull, retrain, publish and mail, on the area's clock."
    )
    annual: Annotated[Recurrence, PlainValidator(_yearly), PlainSerializer(str)] = Field(
        default=_yearly("01-15 05:00"), description="The month, day and time of the longer yearly job."
    )
    # The default allows for the 25-hour day at the end of summer time.
    overdue_hours: float = Field(
        default=26, gt=0, le=24 * 400, description="`status` fails when no run has started for this long."
    )
    retries: int = Field(default=2, ge=0, le=10, description="Further tries of a stage that failed.")
    retry_seconds: float = Field(default=60, ge=0, le=3600, description="The pause before each.")
    dask: str | None = Field(
        default=None, description='A Dask scheduler to work on, as in "tcp://scheduler:8786".'
    )
    dask_runs: Literal["fits", "everything"] = Field(
        default="fits", description="Whether that cluster gets the model fits or each whole run."
    )

    @field_validator("dask")
    @classmethod
    def _scheduler_address(cls, address: str) -> str:
        if not re.fullmatch(r"((tcp|tls)://)?([\w.-]+|\[[0-9A-Fa-f:]+\]):\d{1,5}", address):
            raise ValueError('give the Dask scheduler\'s host and port, as in "tcp://scheduler:8786".')
        return address

    @model_validator(mode="after")
    def _cluster_given(self) -> Self:
        if self.dask_runs == "everything" and not self.dask:
            raise ValueError("dask_runs needs `dask`, the scheduler's address.")
        return self
