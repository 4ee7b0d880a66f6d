"""Reads census areas into values for each cell: predictors for the models, and people for the audit.

Race and ethnicity may feed the audit but never a model, so a predictor that names them or closely follows
them is refused.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from crimeforecast.config.sources import DemographicSource, column_words
from crimeforecast.errors import DataWarning, InputError
from crimeforecast.features.demographics import Overlay, overlay
from crimeforecast.grid import Grid
from crimeforecast.sources.conditions import rows_meeting
from crimeforecast.sources.geometry import polygons_in
from crimeforecast.sources.table import RawTable, plain_name
from crimeforecast.sources.values import numbers

# The Census Bureau writes these where it has no estimate.
_NO_ESTIMATE = [-111111111 * digit for digit in (2, 3, 5, 6, 8, 9)]
# Searched for in `column_words`. Long words are found inside others too, as in NHBLACK.
_RACE = re.compile(
    r"black(?!out|top|list)|white(?! ?(collar|list|goods))|hisp|latin[oaex]|asian|african|ethnic|racial"
    r"|minorit|indigen|aborigin|bipoc|of colou?r|native (am|haw)|am(erican)? ?indian|pacific isl"
    r"|\b(pct|perc|percent|prop|pop|nh|non)?(races?|wht|aian|nhpi|afam|blk(?! ?(gr|id)))\b"
    r"|\bb 0[23]00\d\b"  # the American Community Survey's tables of race and origin
)
# A predictor is a proxy for a group if their rank correlation is three standard errors above this.
PROXY_CORRELATION, FEWEST_AREAS = 0.9, 10
# Groups that are plainly not races. A predictor such as poverty may follow them closely.
_OTHER_GROUP = re.compile(r"\b(renter|owner|tenant|homeowner|student|child|children|senior|elderly|poor)s?\b")
# There is a warning if the census areas cover less than this share of the area.
MIN_COVER = 0.8


@dataclass(frozen=True)
class CellDemographics:
    """What one `[[demographics]]` source gives. `areas_used` counts its areas that overlap the grid."""

    # A role (predictor, population or group), a name, and a value or NaN for each cell.
    columns: list[tuple[str, str, np.ndarray]]
    areas_read: int
    areas_used: int
    warnings: list[DataWarning]


def read_demographics(
    tables: Sequence[RawTable], source: DemographicSource, grid: Grid, timezone: str
) -> CellDemographics:
    """The values of one `[[demographics]]` source in each cell. `tables` are its files' rows."""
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
    """Raise `InputError` if a name is given twice, or a predictor's name or column suggests race."""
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
            by_name = any(_RACE.search(column_words(each)) for each in (name, *columns))
            if by_name or groups & set(map(plain_name, columns)):
                raise _race_refusal(source, name, "uses race, ethnicity or a column of `groups`")


def _race_refusal(source: DemographicSource, predictor: str, fault: str) -> InputError:
    return InputError(
        f"{source.name}: the predictor {predictor!r} {fault}. Race and ethnicity feed the audit and never a "
        "model. Remove it from `predictors`."
    )


def _proxied_groups(values: np.ndarray, groups: dict[str, np.ndarray], everyone: np.ndarray) -> Iterator[str]:
    """The names of the groups whose share or count of people is almost perfectly correlated with `values`.

    All arrays have one entry for each census area, and `everyone` is its population.
    """
    for name, people in groups.items():
        if _OTHER_GROUP.search(column_words(name)) and not _RACE.search(column_words(name)):
            continue
        share = people / np.where(everyone > 0, everyone, np.nan)
        areas = pd.DataFrame({"own": values, "share": share, "count": people, "everyone": everyone}).dropna()
        if len(areas) < FEWEST_AREAS:
            continue
        r = areas.corr("spearman").fillna(0)
        own, count = r["own"]["everyone"], r["count"]["everyone"]
        # A partial correlation, given the population: any two counts are correlated if areas differ in size.
        partial = (r["own"]["count"] - own * count) / np.sqrt(max((1 - own**2) * (1 - count**2), 1e-9))
        if max(abs(r["own"]["share"]), abs(partial)) > np.tanh(
            np.arctanh(PROXY_CORRELATION) + 3 / np.sqrt(len(areas) - 3)
        ):
            yield name


def _wanted_polygons(table: RawTable, source: DemographicSource, grid: Grid, timezone: str) -> np.ndarray:
    polygons = polygons_in(table, grid.crs, source.crs)
    polygons[~rows_meeting(table, source.where, timezone)] = None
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

    groups = {name: column(people) for name, people in source.groups.items()}
    everyone = column(source.population) if source.population else np.sum([*groups.values()], axis=0)
    # With one group and no population, an area's size is unknown.
    sizes = everyone if source.population or len(groups) > 1 else np.ones_like(everyone)
    # A whole state's areas can hide a city's proxy, but a small town has too few of its own to show one.
    sizes_inside = np.where(np.isin(np.arange(sizes.size), pieces.polygon), sizes, np.nan)
    for name, given in source.predictors.items():
        if isinstance(given, str):
            values = column(given)
        else:
            numerator, denominator = map(column, given)
            values = numerator / np.where(denominator > 0, denominator, np.nan)
        proxied = [*_proxied_groups(values, groups, sizes_inside), *_proxied_groups(values, groups, sizes)]
        if proxied:
            raise _race_refusal(source, name, f"has values that all but repeat the group {proxied[0]!r}")
        yield "predictor", name, pieces.mean(values)
    if source.population:
        yield "population", "population", pieces.total(everyone)
    for name, people in groups.items():
        yield "group", name, pieces.total(people)
