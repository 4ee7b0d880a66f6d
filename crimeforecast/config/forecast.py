"""`[[forecast]]`: what to forecast, how far ahead, and with which models."""

from datetime import date
from typing import Literal, Self

from pydantic import Field, model_validator

from crimeforecast.config.harm import Weights
from crimeforecast.config.offences import Categories
from crimeforecast.config.starts import StartsValue
from crimeforecast.config.terrain import Terrain
from crimeforecast.config.values import DurationValue, Length, LengthValue, Name, RelativePath, Strings, Table
from crimeforecast.periods import MONTH, YEAR, Duration


class Exclusion(Table):
    """A place never to list: a circle around a point, the shapes in a file, or a class of stored places."""

    name: Name
    lat: float | None = Field(None, ge=-90, le=90)
    lon: float | None = Field(None, ge=-180, le=180)
    path: RelativePath | None = None
    class_: str | None = Field(None, alias="class")
    radius: LengthValue = Length(50, "m")

    @model_validator(mode="before")
    @classmethod
    def _bare_class(cls, given: object) -> object:
        return {"name": given, "class": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _one_position(self) -> Self:
        ways = [self.lat is not None, self.path is not None, self.class_ is not None]
        if sum(ways) != 1 or (self.lat is None) != (self.lon is None):
            raise ValueError("give exactly one of: lat and lon, path, class.")
        return self


class Forecast(Table):
    name: Name
    title: Name | None = Field(
        None, description="What pages, subject lines and plans call the forecast; by default, its name."
    )
    offences: Strings | None = Field(
        None,
        min_length=1,
        description="The labels to count, or patterns with *; without this or `categories`, all crime counts "
        "but sexual and domestic offences.",
    )
    categories: Categories | None = Field(
        None, min_length=1, description="The categories of offence to count, besides any `offences`."
    )
    domestic: bool | None = Field(
        None,
        description="Whether domestic offences count; by default, only if `offences` or `categories` "
        "takes them in.",
    )
    harm: Weights | None = Field(
        None,
        description="A weight for each category, label or pattern; with it, hotspots and plans are chosen by "
        "expected harm.",
    )
    horizon: DurationValue = YEAR
    hotspots: int = Field(100, ge=1, le=2000)
    hotspots_per_district: int | None = Field(None, ge=1, le=500)
    reissue: DurationValue | None = None
    starts: StartsValue | None = Field(
        None, description='The weekday, such as "monday", or the day of the month on which lists begin.'
    )
    models: Strings | None = Field(None, min_length=1)
    publish: str = "auto"
    features: Literal["default", "study"] = "default"
    hotspot_shape: Literal["fitted", "cells"] = "fitted"
    backtest_periods: int | None = Field(None, ge=0, le=520)
    exclude: tuple[Exclusion, ...] = ()
    terrain: Terrain = Field(default_factory=Terrain)

    @model_validator(mode="after")
    def _periods_fit(self) -> Self:
        if not self.horizon.per_year:
            raise ValueError(
                f"horizon {self.horizon} is too long: models train on one year, so that is the most."
            )
        if self.reissue_every.mean_days > self.horizon.mean_days:
            raise ValueError(
                f"reissue {self.reissue} is longer than the horizon, so lists would expire. Shorten it."
            )
        if self.starts and self.reissue_every.mean_days < (28 if self.starts.weekday is None else 7):
            raise ValueError(
                f"starts = {self.starts} comes round too seldom for a new list every {self.reissue_every}. "
                "Give a weekday for lists of a week or more, a day for lists of a month or more, or neither."
            )
        return self

    def list_start(self, day: date) -> date:
        """When a list that is due on a day begins."""
        return self.starts.latest(day) if self.starts else day

    @property
    def reissue_every(self) -> Duration:
        return self.reissue or min(self.horizon, MONTH, key=lambda duration: duration.mean_days)

    @property
    def backtest_count(self) -> int:
        return max(3, self.horizon.per_year) if self.backtest_periods is None else self.backtest_periods
