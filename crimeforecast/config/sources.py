"""`[[incidents]]`, `[[places]]` and `[[demographics]]`: where the data comes from."""

from typing import Self

from pydantic import Field, model_validator

from crimeforecast.config.values import Name, RelativePath, Strings, Table


class Source(Table):
    name: Name
    path: RelativePath | None = None
    url: str | None = None
    credit: str | None = None
    crs: str | None = None
    where: str | None = None

    def origins(self) -> dict[str, object]:
        """The keys that can say where the rows are; exactly one must be given."""
        return {"path": self.path, "url": self.url}

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if sum(bool(given) for given in self.origins().values()) != 1:
            raise ValueError(f"give exactly one of: {', '.join(self.origins())}.")
        return self


class IncidentSource(Source):
    date: Strings
    x: str | None = None
    y: str | None = None
    id: str | None = None
    offence: str | None = None
    count: str | None = None
    address: str | None = None
    district: str | None = None
    date_format: str | None = None
    end_date: Strings | None = None
    one_per: Strings | None = None


class PlaceSource(Source):
    osm: bool = False
    class_: str | None = Field(None, alias="class")
    classes: Strings | None = None
    date: Strings | None = None
    date_format: str | None = None
    x: str | None = None
    y: str | None = None

    def origins(self) -> dict[str, object]:
        return super().origins() | {"osm": self.osm}


class Census(Table):
    year: int


class DemographicSource(Source):
    census: Census | None = None
    predictors: dict[str, str | tuple[str, str]] = Field(default_factory=dict)
    population: str | None = None
    groups: dict[str, str] = Field(default_factory=dict)

    def origins(self) -> dict[str, object]:
        return super().origins() | {"census": self.census}
