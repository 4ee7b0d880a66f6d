"""`[area]`: where forecasts are made, and on what grid."""

from datetime import date, datetime
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, Field, field_validator

from crimeforecast.config.values import Length, LengthValue, Name, RelativePath, Table
from crimeforecast.errors import suggest


def known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(
            f"unknown time zone {name!r}. {suggest(name, sorted(available_timezones()))}"
        ) from None
    return name


LatLon = tuple[Annotated[float, Field(ge=-90, le=90)], Annotated[float, Field(ge=-180, le=180)]]


class NamedBoundary(Table):
    """A boundary looked up by name in OpenStreetMap."""

    osm: Name
    land: bool = Field(False, description="Cut the sea out of the boundary, along the coastline.")
    within: tuple[float, float, float, float] | None = Field(
        None, description="Keep only the part inside this box: west, south, east and north, in degrees."
    )


class Area(Table):
    name: Name
    timezone: Annotated[str, AfterValidator(known_zone)]
    boundary: RelativePath | NamedBoundary
    buffer: LengthValue = Length(0, "m")
    districts: RelativePath | None = None
    district_name: str | None = None
    streets: RelativePath | None = None
    crs: str | None = None
    cell_size: LengthValue = Length(150, "m")
    default_points: tuple[LatLon, ...] = Field(
        (), description="Positions, as [latitude, longitude], whose incidents must make no hotspot."
    )
    real_points: tuple[LatLon, ...] = Field(
        (), description="Positions that may be listed, though they look like a desk or an institution."
    )
    simulated: bool = False

    @property
    def today(self) -> date:
        return datetime.now(ZoneInfo(self.timezone)).date()

    @field_validator("cell_size")
    @classmethod
    def _usable_cell(cls, size: Length) -> Length:
        if not 10 <= size.metres <= 10_000:
            raise ValueError(
                f'{size} is no usable cell. Choose between 10 m and 10 km; "150 m" suits a city.'
            )
        return size
