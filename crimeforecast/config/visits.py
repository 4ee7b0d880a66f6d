"""`[[visits]]`: where the record of the cars' stops comes from."""

from typing import Literal, Self

from pydantic import Field, model_validator

from crimeforecast.config.area import LatLon
from crimeforecast.config.sources import Source
from crimeforecast.config.values import Strings

# The columns of the sheet that comes with a plan, on which officers fill in their stops.
SHEET_COLUMNS = ["date", "shift", "car", "planned", "arrived", "minutes", "latitude", "longitude"]


class VisitSource(Source):
    where: str | None = Field(
        None,
        description="A DuckDB condition that a row meets while its unit is on patrol, and not on a call.",
    )
    unit: str | None = Field(None, description="The column that names the car or radio.")
    date: Strings | None = Field(
        None,
        description="The time of a position, or of an arrival: a column, or [date, time]. With no column "
        "named at all, the files are the plans' filled-in sheets.",
    )
    end_date: Strings | None = Field(
        None, description="When the unit left. It makes the source a dispatch log, with a row for each stop."
    )
    x: str | None = Field(None, description="As for incidents.")
    y: str | None = Field(None, description="As for incidents.")
    address: Strings | None = Field(
        None, description="In a dispatch log, the column, or columns, that place rows with no `x`."
    )
    date_format: str | None = Field(None, description="As for incidents.")
    ignore_zone: bool = Field(False, description="As for incidents.")
    stations: tuple[LatLon, ...] = Field(
        (), description="Positions, as [latitude, longitude], where a parked car is not on patrol."
    )

    @property
    def kind(self) -> Literal["positions", "log", "sheet"]:
        """Whether rows are a car's positions, stops in a dispatch log, or stops on a filled-in sheet."""
        return "log" if self.end_date else "positions" if self.date else "sheet"

    def named_columns(self) -> list[str]:
        if self.kind == "sheet":
            return SHEET_COLUMNS
        return super().named_columns() + ([self.unit] if self.unit else [])

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if not self.date and (self.unit or self.end_date or self.x or self.y or self.address or self.remote):
            raise ValueError("give `date`, the column of times. Only files of filled-in sheets need none.")
        if self.kind == "positions" and self.address:
            raise ValueError("`address` is for a dispatch log. Give `end_date` too, or `x` and `y` instead.")
        if self.kind == "positions" and not self.unit:
            raise ValueError(
                "give `unit`, the column that names the car or radio; or, for a log, `end_date`."
            )
        return self
