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

    name: Name = Field(description="What the report calls it.")
    lat: float | None = Field(None, ge=-90, le=90, description="The latitude of a circle's centre.")
    lon: float | None = Field(None, ge=-180, le=180, description="Its longitude.")
    path: RelativePath | None = Field(None, description="A file of shapes, in place of a point.")
    class_: str | None = Field(
        None,
        alias="class",
        description='A class or name of stored places; the bare text, as in `"hospital"`, means the same.',
    )
    radius: LengthValue = Field(
        Length(50, "m"),
        description="How far around it to keep clear; shapes from a file get no margin unless this is given.",
    )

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
    name: Name = Field(description="Names the forecast in views, file names and commands.")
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
    horizon: DurationValue = Field(
        YEAR, description="The length of the period that is forecast, up to a year."
    )
    hotspots: int = Field(
        100, ge=1, le=2000, description="The length of the list; a rare offence may get a shorter one."
    )
    hotspots_per_district: int | None = Field(
        None, ge=1, le=500, description="That many in each district, in place of `hotspots`."
    )
    reissue: DurationValue | None = Field(
        None,
        description="How long a list stays in force; by default the horizon, or a month if that is shorter.",
    )
    starts: StartsValue | None = Field(
        None, description='The weekday, such as "monday", or the day of the month on which lists begin.'
    )
    models: Strings | None = Field(
        None,
        min_length=1,
        description="The models to race besides the baselines; by default `blend`, `gamma_poisson`, "
        "`boosted` and `nb2`.",
    )
    publish: str = Field(
        "auto",
        description="The model to publish; `auto` takes the lowest Poisson deviance in the backtest or, "
        "without one, the first listed.",
    )
    features: Literal["default", "study"] = Field(
        "default", description="The predictors; `study` gives exactly those of the Raleigh study."
    )
    hotspot_shape: Literal["fitted", "cells"] = Field(
        "fitted", description="Rectangles fitted to the street, or grid cells."
    )
    backtest_periods: int | None = Field(
        None,
        ge=0,
        le=520,
        description="How many past periods each run scores; by default 3, or a year's worth if that is more.",
    )
    exclude: tuple[Exclusion, ...] = Field((), description="Places never to list.")
    terrain: Terrain = Field(default_factory=Terrain, description="How nearness to places is measured.")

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
        shortest = MONTH.mean_days if self.starts and self.starts.weekday is None else 7
        if self.starts and self.reissue_every.mean_days < shortest:
            raise ValueError(
                f"starts = {self.starts} comes round too seldom for a new list every {self.reissue_every}. "
                "Give a weekday for lists of a week or more, a day for lists of a month or more, or neither."
            )
        return self

    def list_start(self, day: date) -> date:
        """The first day of a list that falls due on `day`: the latest `starts` day, or else `day` itself."""
        return self.starts.latest(day) if self.starts else day

    @property
    def reissue_every(self) -> Duration:
        """How long a list stays in force: `reissue`, or its default."""
        return self.reissue or min(self.horizon, MONTH, key=lambda duration: duration.mean_days)

    @property
    def backtest_count(self) -> int:
        """How many past periods are scored: `backtest_periods`, or its default."""
        return max(3, self.horizon.per_year) if self.backtest_periods is None else self.backtest_periods
