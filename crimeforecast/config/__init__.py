"""Reads an area's TOML file, and returns it as a `Config` that cannot change.

Everything is checked here, before any work starts, and mistakes are reported together with their keys.
Each table of the file has a module in this package. The `description` of each field is its entry in the
manual's reference, which docs/reference/generate.py writes.
"""

import tomllib
from collections import Counter
from pathlib import Path
from typing import Self

from pydantic import Field, PrivateAttr, ValidationError, model_validator
from pydantic_core import ErrorDetails

from crimeforecast.config.addresses import AddressReference
from crimeforecast.config.area import Area
from crimeforecast.config.coverage import Override
from crimeforecast.config.effects import Effect
from crimeforecast.config.email import Email
from crimeforecast.config.forecast import Forecast
from crimeforecast.config.offences import Corrections
from crimeforecast.config.output import Export, Output
from crimeforecast.config.patrol import Patrol
from crimeforecast.config.schedule import Schedule
from crimeforecast.config.shifts import Shifts, ShiftsValue
from crimeforecast.config.sources import (
    DemographicSource,
    IncidentSource,
    PlaceSource,
    Source,
)
from crimeforecast.config.values import Table
from crimeforecast.config.visits import VisitSource
from crimeforecast.errors import InputError, suggest


class Config(Table):
    """An area's whole configuration."""

    area: Area = Field(description="Where forecasts are made, and on what grid.")
    incidents: tuple[IncidentSource, ...] = Field(min_length=1, description="Where the incidents come from.")
    addresses: tuple[AddressReference, ...] = Field(
        (), description="Files from which incidents that have only an address get a position."
    )
    places: tuple[PlaceSource, ...] = Field(
        (), description="Bars, schools and other places that may draw incidents."
    )
    demographics: tuple[DemographicSource, ...] = Field((), description="Polygons with census figures.")
    offences: Corrections = Field(
        (),
        description='Corrects the category of labels, as in `"AGG BATT*" = "assault"`; '
        '"domestic" or "non-domestic" may come before the category.',
    )
    coverage: tuple[Override, ...] = Field(
        (), description="What you know about gaps and falls in the data, in place of what is concluded."
    )
    forecasts: tuple[Forecast, ...] = Field(
        (), alias="forecast", description="What to forecast, and how far ahead."
    )
    effects: tuple[Effect, ...] = Field((), description="Causal estimates that the annual job refreshes.")
    shifts: ShiftsValue = Field(
        Shifts(),
        description='Each shift and its start, as in `day = "07:00"`; each runs until the next.',
    )
    patrol: Patrol | None = Field(None, description="The plans that each run makes for the next day.")
    visits: tuple[VisitSource, ...] = Field(
        (), description="Positions, dispatch logs or filled-in sheets, which tell whether the cars went."
    )
    exports: tuple[Export, ...] = Field((), alias="export", description="Files that each run keeps current.")
    output: Output = Field(Output(), description="Who else may read the results.")
    email: Email | None = Field(None, description="The mail server, and who gets which briefing.")
    schedule: Schedule | None = Field(None, description="When `serve` runs the jobs.")
    _path: Path = PrivateAttr()
    _out: Path = PrivateAttr()

    @model_validator(mode="after")
    def _distinct_names(self) -> Self:
        for kind, tables in (("sources", (*self.sources, *self.visits)), ("forecasts", self.forecasts)):
            for name, uses in Counter(table.name.lower() for table in tables).items():
                if uses > 1:
                    raise ValueError(f"two {kind} are named {name!r}. Give each its own name.")
        return self

    @model_validator(mode="after")
    def _patrol_fits(self) -> Self:
        if self.patrol:
            self.patrol.check(self.shifts, [forecast.name for forecast in self.forecasts])
        return self

    @model_validator(mode="after")
    def _safe_exports(self) -> Self:
        area, names = self.area, [forecast.name for forecast in self.forecasts]
        excluded = [place.path for forecast in self.forecasts for place in forecast.exclude]
        files = [source.path for source in (*self.sources, *self.visits)] + [
            source.path for source in self.addresses
        ]
        inputs = [area.boundary, area.districts, area.streets, *excluded, *files]
        taken = [path.resolve() for path in inputs if isinstance(path, Path)]
        for export in self.exports:
            path = export.path.resolve()
            if any(path == other or path.match(str(other)) for other in taken):
                raise ValueError(f"an export would write over {path}, an input or another export. Rename it.")
            if export.forecast and export.forecast not in names:
                raise ValueError(
                    f"no forecast {export.forecast!r} to export. {suggest(export.forecast, names)}"
                )
            taken.append(path)
        return self

    @property
    def path(self) -> Path:
        return self._path

    @property
    def out(self) -> Path:
        """The output folder."""
        return self._out

    @property
    def sources(self) -> tuple[Source, ...]:
        """The sources of incidents, places and census figures. Those of visits are not among them."""
        return (*self.incidents, *self.places, *self.demographics)

    def forecast(self, name: str | None) -> Forecast:
        """The forecast with that name or, given None, the only one. Raises `InputError` if there is none."""
        by_name = {forecast.name: forecast for forecast in self.forecasts}
        if name is None:
            if len(by_name) == 1:
                return self.forecasts[0]
            names = ", ".join(by_name) or "it has no [[forecast]] table"
            raise InputError(
                f"Name one forecast of {self.path}, with --forecast or the `forecast` key: {names}."
            )
        if name not in by_name:
            raise InputError(f"{self.path} has no forecast named {name!r}. {suggest(name, by_name)}")
        return by_name[name]


def load_config(path: str | Path, out: str | Path | None = None) -> Config:
    """Read a configuration. Output goes to `out`, or to `<name>-output` beside the file."""
    path = Path(path).absolute()
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        config = checked(tables, str(path), folder=path.parent)
    except OSError as error:
        raise InputError(f"Cannot read the configuration {path}: {error.strerror}.") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}") from None
    except RecursionError:
        raise InputError(f"{path} nests lists or tables hundreds deep. No key needs that.") from None
    config._path = path
    config._out = Path(out).absolute() if out else path.with_name(f"{path.stem}-output")
    return config


def checked(tables: dict, origin: str, folder: Path = Path()) -> Config:
    """A `Config` from parsed TOML. Raises `InputError` with every mistake, under the heading `origin`.

    Relative paths are taken from `folder`.
    """
    try:
        return Config.model_validate(tables, context={"folder": folder})
    except ValidationError as error:
        raise InputError("\n".join([f"{origin} needs a fix:", *_problems(error.errors())])) from None


def _problems(errors: list[ErrorDetails]) -> list[str]:
    """A line for each of Pydantic's errors, naming the key as in `forecast[2].horizon`."""
    lines = []
    for error in errors:
        # A list whose only entry is wrong is also reported as empty, which would mislead.
        if error["type"] == "too_short" and error["input"]:
            continue
        # Pydantic adds the name of each type that it tried; only keys and positions help.
        steps = [step for step in error["loc"] if isinstance(step, int) or step.replace("_", "").islower()]
        key = "".join(
            f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in steps if "[" not in str(step)
        )
        if error["type"] == "missing":
            message = "this key is required. Add it."
        elif error["type"] == "tuple_type" and isinstance(error["input"], dict):
            message = f"write [[{key[1:]}]], with double brackets."
        else:
            message = error["msg"].removeprefix("Value error, ")
        lines.append(f"  {key[1:]}: {message}" if key else f"  {message}")
    return lines
