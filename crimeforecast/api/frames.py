"""Turns the caller's GeoDataFrames and keywords into the input of the forecasting engine.

Each frame becomes a plain table and then goes through the steps that ingest takes for a file, so Python and
the command line give the same forecast.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from tzfpy import get_tz

from crimeforecast.addresses.finder import Finder
from crimeforecast.addresses.references import Reference, centrelines_of, read_reference
from crimeforecast.api.settings import configuration, named_models
from crimeforecast.api.tables import GEOMETRY, any_table, geo_table
from crimeforecast.area import districts_of, grid_of, streets_of
from crimeforecast.errors import DataWarning, InputError, suggest
from crimeforecast.features.demographic_rows import check_demographic_names, read_demographics
from crimeforecast.features.place_rows import read_places
from crimeforecast.forecasting.assembly import assemble
from crimeforecast.forecasting.lineup import Lineup
from crimeforecast.forecasting.question import Question, ask
from crimeforecast.forecasting.rows import incidents_of, places_of
from crimeforecast.grid import Grid
from crimeforecast.incidents.reading.intake import review, take_in
from crimeforecast.incidents.reading.tidy import REASONS
from crimeforecast.sources.geometry import polygons_in
from crimeforecast.sources.positions import LON_LAT
from crimeforecast.sources.table import RawTable

# Columns of these names are used without being asked for.
USUAL_COLUMNS = (
    "date",
    "offence",
    "domestic",
    "address",
    "town",
    "district",
    "id",
    "count",
    "end_date",
    "reported",
    "premises",
    "status",
)
OTHER_SPELLINGS = {"date": "date", "offence": "offense", "town": "city"}  # matched in any letter case
PLACE_COLUMNS = ["class", "name", "known_on", "wkb"]


@dataclass(frozen=True)
class Intake:
    """How many of the caller's incident rows were used, and what was odd in the data."""

    rows: dict[str, int]  # the number `counted`, and the number left out for each reason
    warnings: list[DataWarning]


def question_from(
    incidents: gpd.GeoDataFrame,
    boundary: Any,
    *,
    as_of: date | str | None = None,
    periods: int | None = None,
    models: Any = None,
    places: Any = None,
    demographics: Any = None,
    districts: Any = None,
    streets: Any = None,
    addresses: Any = None,
    columns: Mapping[str, Any] | None = None,
    **settings: Any,
) -> tuple[Question, Intake]:
    """The engine's input for one forecast, and the account of the rows that were read.

    The arguments are those of `crimeforecast.forecast`, with `periods` as in `crimeforecast.backtest`.
    """
    settings = {key: value for key, value in settings.items() if value is not None}
    read_incidents = geo_table if addresses is None else any_table
    outline, rows = geo_table(boundary, "boundary"), read_incidents(incidents, "incidents")
    keys = _incident_keys(rows, columns or {})
    if "offence" not in keys and any(settings.get(key) for key in ("offences", "categories", "harm")):
        raise InputError(
            '`incidents` has no column \'offence\'. Name yours, as in columns={"offence": "type"}.'
        )
    west, south, east, north = shapely.total_bounds(polygons_in(outline, LON_LAT))
    names, own_models = named_models(models)
    place_tables = _place_tables(places)
    exclusion_shapes, settings["exclude"] = _split_exclusions(settings.get("exclude", ()))
    config = configuration(
        {"timezone": get_tz((west + east) / 2, (south + north) / 2), "models": names}
        | settings
        | ({} if periods is None else {"backtest_periods": periods}),
        incidents=keys,
        places=[keys for keys, _ in place_tables],
        demographics=demographics is not None,
    )
    [spec], [source], zone = config.forecasts, config.incidents, config.area.timezone
    lineup, grid = Lineup.of(spec, own=own_models), grid_of(outline, config.area)
    district_shapes = (
        None
        if districts is None
        else districts_of(geo_table(districts, "districts"), grid, config.area.district_name)
    )
    references = _references(addresses, grid)
    finder = Finder(grid, (lambda: references) if references else None)
    screened = take_in(
        [(source, rows)], grid, zone, district_shapes, finder=finder, corrections=config.offences
    )
    street_lines = (
        centrelines_of(references, grid)
        if streets is None
        else streets_of(geo_table(streets, "streets"), grid)
    )
    check_demographic_names(config.demographics)
    demographic_tables = [
        read_demographics([geo_table(demographics, "demographics")], each, grid, zone)
        for each in config.demographics
    ]
    place_frames = [
        read_places([table], each, grid, zone).to_pandas()
        for (_, table), each in zip(place_tables, config.places, strict=True)
    ]
    all_places = places_of(
        pd.concat(place_frames, ignore_index=True) if place_frames else pd.DataFrame(columns=PLACE_COLUMNS),
        classes=sorted({name for table in place_frames for name in table["class"]}),
    )
    dated, tally, intake_warnings = screened.dated_rows(), screened.tallies[source.name], screened.warnings
    del rows, screened  # each holds a copy of every incident, as `dated` does
    incident_table = incidents_of(config, grid, dated, all_places)
    del dated
    inputs = assemble(
        config,
        incident_table,
        places=all_places,
        people=[column for each in demographic_tables for column in each.columns],
        districts=district_shapes.of_cells(grid).to_numpy(zero_copy_only=False) if district_shapes else None,
        streets=None if street_lines is None else street_lines.to_pandas(),
        drawn_exclusions={name: polygons_in(table, grid.crs) for name, table in exclusion_shapes.items()},
    )
    day = inputs.incidents.feeds.end if as_of is None else day_of(as_of, "as_of")
    question = ask(inputs, spec, day, lineup)
    reviewed = review(inputs.incidents, config.offences, date.max if as_of is None else day)
    warnings = [
        *intake_warnings,
        *(warning for each in demographic_tables for warning in each.warnings),
        *reviewed,
    ]
    return question, Intake(_row_counts(question, tally), warnings)


def _incident_keys(table: RawTable, given: Mapping[str, Any]) -> dict[str, Any]:
    """The keys of an `[[incidents]]` table: those `given`, and columns that have the usual names."""
    if not isinstance(given, Mapping):
        raise InputError('`columns` says which column is which, as in columns={"date": "DateOccur"}.')
    names = {name.lower(): name for name in reversed(table.rows.column_names) if name != GEOMETRY}
    usual = {key: key for key in USUAL_COLUMNS if key in table.rows.column_names}
    respelt = {key: names[name] for key, name in OTHER_SPELLINGS.items() if name in names}
    if "date" not in (keys := respelt | usual | dict(given)):
        raise InputError(
            '`incidents` has no column \'date\'. Name yours, as in columns={"date": "DateOccur"}. '
            + suggest("date", names.values())
        )
    return keys


def _row_counts(question: Question, tally: np.ndarray) -> dict[str, int]:
    """The number of the caller's rows that are `counted`, and that are left out for each reason.

    A row that fails for several reasons is listed under the first, so the numbers add up to the rows given.
    """
    placed = question.known.placed_rows_by_fate()
    rejected = dict(zip(map(str, REASONS[1:]), tally[1:].tolist(), strict=True))
    # `tally` groups rows into cases as of today, but the forecast groups them as of its own date.
    rejected["same_case"] += int(tally[0]) - sum(placed.values())
    return {fate: rows for fate, rows in (placed | rejected).items() if rows or fate == "counted"}


def _references(addresses: Any, grid: Grid) -> list[Reference]:
    frames = [] if addresses is None else addresses if isinstance(addresses, list | tuple) else [addresses]
    references = [read_reference(any_table(frame, "addresses")) for frame in frames]
    for reference in references:
        reference.require_inside(grid)
    return references


def _place_tables(places: Any) -> list[tuple[dict, RawTable]]:
    """For each frame in `places`, the keys of its `[[places]]` table and its rows."""
    by_name = {} if places is None else places if isinstance(places, Mapping) else {"place": places}
    tables = {
        name: geo_table(frame, "places" if frame is places else f"places[{name!r}]")
        for name, frame in by_name.items()
    }
    wanted = ("date",) if isinstance(places, Mapping) else ("date", "class")
    return [
        ({"name": name} | {key: key for key in wanted if key in table.rows.column_names}, table)
        for name, table in tables.items()
    ]


def _split_exclusions(exclude: Any) -> tuple[dict[str, RawTable], list]:
    """The frames in `exclude` by a made-up name, and the `exclude` setting with those names as paths."""
    exclusion_shapes: dict[str, RawTable] = {}
    listed: list = []
    for each in (
        [exclude] if isinstance(exclude, str | Mapping | gpd.GeoDataFrame | gpd.GeoSeries) else exclude
    ):
        if isinstance(each, Mapping) and "path" in each:
            raise InputError("`exclude` takes a GeoDataFrame in place of a `path`.")
        if isinstance(each, str | Mapping):
            listed.append(each)
        else:
            name = f"Excluded area {len(exclusion_shapes) + 1}"
            exclusion_shapes[name] = geo_table(each, "exclude")
            listed.append({"name": name, "path": name})
    return exclusion_shapes, listed


def day_of(given: date | str, keyword: str) -> date:
    """A date, datetime or ISO text as a date. `keyword` is the argument's name, for the error message."""
    try:
        return date.fromisoformat(str(given)[:10])
    except ValueError:
        raise InputError(f'{keyword} {given!r} is no date. Write it as "2024-01-31".') from None
