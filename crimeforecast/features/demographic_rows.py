"""Each cell's demographics from plain tables: predictors for the models, and people for the audit."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from crimeforecast.config.sources import DemographicSource
from crimeforecast.errors import DataWarning, InputError
from crimeforecast.features.demographics import Overlay, overlay
from crimeforecast.grid import Grid
from crimeforecast.sources.conditions import satisfied
from crimeforecast.sources.geometry import polygons_in
from crimeforecast.sources.table import RawTable, plain_name
from crimeforecast.sources.values import numbers

# The Census Bureau writes these where it has no estimate.
_NO_ESTIMATE = [-111111111 * digit for digit in (2, 3, 5, 6, 8, 9)]
_RACE = re.compile(
    r"(?<![a-z])(race|racial|ethnic\w*|(non)?white(?!.?collar)|black|hispanic|latin[oax]|asian)(?![a-z])"
)
# Below this share of the area, the cells without a value are worth a warning.
MIN_COVER = 0.8


@dataclass(frozen=True)
class CellDemographics:
    # A role (predictor, population or group), a name, and a value or NaN for each cell.
    columns: list[tuple[str, str, np.ndarray]]
    areas_read: int
    areas_used: int
    warnings: list[DataWarning]


def read_demographics(
    tables: Sequence[RawTable], source: DemographicSource, grid: Grid, timezone: str
) -> CellDemographics:
    polygons = np.concatenate([_wanted_polygons(table, source, grid, timezone) for table in tables])
    pieces = overlay(polygons, grid)
    _check_cover(source.name, pieces, grid)
    columns = list(_cell_values(source, tables, pieces))
    for _, name, values in columns:
        if not np.isfinite(values).any():
            raise InputError(f"{source.name}: {name} has no number anywhere in the area. Check its column.")
    warnings = []
    if (covered := pieces.area.sum() / grid.boundary.area) < MIN_COVER:
        message = f"{source.name} covers only {covered:.0%} of the area; the other cells have no value."
        warnings.append(DataWarning(source.name, "partial_demographics", message))
    return CellDemographics(columns, len(polygons), len(np.unique(pieces.polygon)), warnings)


def check_demographic_names(sources: Sequence[DemographicSource]) -> None:
    """Each name is given once, and no predictor stands for race."""
    names = Counter(
        name
        for source in sources
        for name in (
            *(f"the predictor {name!r}" for name in source.predictors),
            *(f"the group {name!r}" for name in source.groups),
            *(["`population`"] if source.population else []),
        )
    )
    if twice := [name for name, uses in names.items() if uses > 1]:
        raise InputError(f"Two [[demographics]] tables give {twice[0]}. Keep it in one.")
    groups = {plain_name(column) for source in sources for column in source.groups.values()}
    for source in sources:
        for name, given in source.predictors.items():
            columns = [given] if isinstance(given, str) else given
            if groups & set(map(plain_name, columns)) or _RACE.search(" ".join([name, *columns]).lower()):
                raise InputError(
                    f"{source.name}: the predictor {name!r} uses race, ethnicity or a column of `groups`. "
                    "These feed the audit and never a model. Remove it from `predictors`."
                )


def _wanted_polygons(table: RawTable, source: DemographicSource, grid: Grid, timezone: str) -> np.ndarray:
    polygons = polygons_in(table, grid.crs, source.crs)
    polygons[~satisfied(table, source.where, timezone)] = None
    return polygons


def _check_cover(name: str, pieces: Overlay, grid: Grid) -> None:
    if not len(pieces.cell):
        raise InputError(
            f"{name}: none of its areas meets the boundary. Check the file, its `crs` and `where`."
        )
    if len(doubled := pieces.doubly_covered(grid)):
        lon, lat = grid.to_lon_lat(*grid.centroids[doubled[0]])
        raise InputError(
            f"{name}: its areas overlap in {len(doubled):,} cells, as at {lat:.4f}, {lon:.4f}. It may mix "
            "block groups with towns, or several years. Keep one kind with `where`, such as "
            "\"geoid LIKE '15000US%'\"."
        )


def _cell_values(
    source: DemographicSource, tables: Sequence[RawTable], pieces: Overlay
) -> Iterator[tuple[str, str, np.ndarray]]:
    def column(name: str) -> np.ndarray:
        values = np.concatenate([numbers(table, name) for table in tables])
        return np.where(np.isin(values, _NO_ESTIMATE), np.nan, values)

    for name, given in source.predictors.items():
        if isinstance(given, str):
            values = column(given)
        else:
            numerator, denominator = map(column, given)
            values = numerator / np.where(denominator > 0, denominator, np.nan)
        yield "predictor", name, pieces.mean(values)
    if source.population:
        yield "population", "population", pieces.total(column(source.population))
    for name, people in source.groups.items():
        yield "group", name, pieces.total(column(people))
