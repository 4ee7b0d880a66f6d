"""`[area]`: where forecasts are made, and on what grid."""

from datetime import date, datetime
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, Field, field_validator

from crimeforecast.config.values import Length, LengthValue, Name, RelativePath, Table
from crimeforecast.errors import suggest


def known_zone(name: str) -> str:
    """Returns the name of a time zone unchanged, or raises `ValueError` with the nearest known names."""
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

    osm: Name = Field(
        description='An administrative area\'s name, as in "Raleigh, North Carolina", or "relation/179052".'
    )
    land: bool = Field(False, description="Cut the sea out of the boundary, along the coastline.")
    within: tuple[float, float, float, float] | None = Field(
        None, description="Keep only the part inside this box: west, south, east and north, in degrees."
    )


class Area(Table):
    name: Name = Field(description="What reports call the area.")
    timezone: Annotated[str, AfterValidator(known_zone)] = Field(
        description='The zone of its clocks, such as "America/Chicago".'
    )
    boundary: RelativePath | NamedBoundary = Field(
        description="A file of polygons, which are merged, or a name in OpenStreetMap."
    )
    buffer: LengthValue = Field(Length(0, "m"), description="A length to grow the boundary by.")
    districts: RelativePath | None = Field(
        None, description="A file of polygons, which replace the incidents' own `district`."
    )
    district_name: str | None = Field(
        None, description="The column that names those districts, if that is not obvious."
    )
    streets: RelativePath | None = Field(
        None,
        description="A file of street centrelines, for maps and for describing hotspots by their cross "
        "streets. It may have a `name` column, and `major`, `highway` or `fclass`.",
    )
    crs: str | None = Field(
        None,
        description="The projected CRS to work in, which must be true to scale there; by default the "
        "local UTM zone.",
    )
    cell_size: LengthValue = Field(
        Length(150, "m"),
        description="The side of a grid cell, from 10 m to 10 km; a hotspot has one cell's area.",
    )
    default_points: tuple[LatLon, ...] = Field(
        (), description="Positions, as [latitude, longitude], whose incidents must make no hotspot."
    )
    real_points: tuple[LatLon, ...] = Field(
        (), description="Positions that may be listed, though they look like a desk or an institution."
    )
    simulated: bool = Field(
        False, description="Whether the data is made up, so that reports, mail and lookups say so."
    )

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
