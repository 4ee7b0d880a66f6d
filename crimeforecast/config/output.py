"""`[output]` and `[[export]]`: who may query the results, and the files that each run keeps current."""

from typing import Literal, Self

from pydantic import Field, model_validator

from crimeforecast.config.values import Name, RelativePath, Table

MAP_SUFFIXES = (".geojson", ".gpkg", ".parquet", ".csv")


class Output(Table):
    sql_readers: Name | None = Field(
        default=None,
        description="A Unix group that may query forecasts.duckdb, and so see every incident's address.",
    )
    contact: str | None = Field(
        default=None, max_length=300, description="Whom the public page tells residents to ask, and how."
    )


class Export(Table):
    path: RelativePath = Field(
        description="The file that each run replaces, ending in .geojson, .gpkg, .parquet or .csv."
    )
    what: Literal["hotspots", "cells", "metrics", "model_gains", "track_record"] = Field(
        "hotspots", description="What the file holds; all but `hotspots` and `cells` are CSV only."
    )
    forecast: Name | None = Field(None, description="The one forecast to write; by default all, in one file.")

    @model_validator(mode="after")
    def _known_format(self) -> Self:
        suffixes = MAP_SUFFIXES if self.what in ("hotspots", "cells") else (".csv",)
        if self.path.suffix.lower() not in suffixes:
            raise ValueError(f"for {self.what}, `path` must end in {' or '.join(suffixes)}.")
        return self
