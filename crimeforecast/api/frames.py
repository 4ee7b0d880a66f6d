"""From GeoDataFrames to the engine's question, by the same steps that ingest takes for files."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import shapely
from tzfpy import get_tz

from crimeforecast.addresses.finder import Finder
from crimeforecast.addresses.references import Reference, centrelines_of, read_reference
from crimeforecast.api.settings import configuration, named_models
from crimeforecast.area import districts_of, grid_of, streets_of
from crimeforecast.arrays import batches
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
    "district",
    "id",
    "count",
    "end_date",
    "reported",
    "premises",
    "status",
)
OTHER_SPELLINGS = {"date": "date", "offence": "offense"}  # in any case
PLACE_COLUMNS = ["class", "name", "known_on", "wkb"]
GEOMETRY = "_geometry"


@dataclass(frozen=True)
class Intake:
    """What became of the caller's tables."""

    rows: dict[str, int]  # the incidents' rows: those `counted`, then the others by reason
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
    read_incidents = _table if addresses is None else _any_table
    outline, rows = _table(boundary, "boundary"), read_incidents(incidents, "incidents")
    keys = _incident_keys(rows, columns or {})
    if "offence" not in keys and any(settings.get(key) for key in ("offences", "categories", "harm")):
        raise InputError(
            '`incidents` has no column \'offence\'. Name yours, as in columns={"offence": "type"}.'
        )
    west, south, east, north = shapely.total_bounds(polygons_in(outline, LON_LAT))
    names, own = named_models(models)
    place_tables = _place_tables(places)
    drawn, settings["exclude"] = _drawn_exclusions(settings.get("exclude", ()))
    config = configuration(
        {"timezone": get_tz((west + east) / 2, (south + north) / 2), "models": names}
        | settings
        | ({} if periods is None else {"backtest_periods": periods}),
        incidents=keys,
        places=[keys for keys, _ in place_tables],
        demographics=demographics is not None,
    )
    [spec], [source], zone = config.forecasts, config.incidents, config.area.timezone
    lineup, grid = Lineup.of(spec, own=own), grid_of(outline, config.area)
    divided = (
        None
        if districts is None
        else districts_of(_table(districts, "districts"), grid, config.area.district_name)
    )
    references = _references(addresses, grid)
    finder = Finder(grid, (lambda: references) if references else None)
    screened = take_in([(source, rows)], grid, zone, divided, finder=finder)
    lines = (
        centrelines_of(references, grid) if streets is None else streets_of(_table(streets, "streets"), grid)
    )
    check_demographic_names(config.demographics)
    people = [
        read_demographics([_table(demographics, "demographics")], each, grid, zone)
        for each in config.demographics
    ]
    found = [
        read_places([table], each, grid, zone).to_pandas()
        for (_, table), each in zip(place_tables, config.places, strict=True)
    ]
    located = places_of(
        pd.concat(found, ignore_index=True) if found else pd.DataFrame(columns=PLACE_COLUMNS),
        classes=sorted({name for table in found for name in table["class"]}),
    )
    dated, tally, said = screened.dated_rows(), screened.tallies[source.name], screened.warnings
    del rows, screened  # each is a whole copy of a large city, as `dated` is
    taken_in = incidents_of(config, grid, dated, located)
    del dated
    inputs = assemble(
        config,
        taken_in,
        places=located,
        people=[column for each in people for column in each.columns],
        districts=divided.of_cells(grid).to_numpy(zero_copy_only=False) if divided else None,
        streets=None if lines is None else lines.to_pandas(),
        drawn_exclusions={name: polygons_in(table, grid.crs) for name, table in drawn.items()},
    )
    day = inputs.incidents.feeds.end if as_of is None else day_of(as_of, "as_of")
    question = ask(inputs, spec, day, lineup)
    reviewed = review(inputs.incidents, config.offences, date.max if as_of is None else day)
    warnings = [*said, *(warning for each in people for warning in each.warnings), *reviewed]
    return question, Intake(_row_counts(question, tally), warnings)


def _incident_keys(table: RawTable, given: Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise InputError('`columns` says which column is which, as in columns={"date": "DateOccur"}.')
    names = {name.lower(): name for name in reversed(table.rows.column_names) if name != GEOMETRY}
    usual = {key: key for key in USUAL_COLUMNS if key in table.rows.column_names}
    spelt = {key: names[name] for key, name in OTHER_SPELLINGS.items() if name in names}
    if "date" not in (keys := spelt | usual | dict(given)):
        raise InputError(
            '`incidents` has no column \'date\'. Name yours, as in columns={"date": "DateOccur"}. '
            + suggest("date", names.values())
        )
    return keys


def _row_counts(question: Question, tally: np.ndarray) -> dict[str, int]:
    """Each of the caller's rows is counted once: as `counted`, or under the first reason why it is not."""
    placed = question.known.placed_rows_by_fate()
    rejected = dict(zip(map(str, REASONS[1:]), tally[1:].tolist(), strict=True))
    # The tally has the cases as they stand today, and the forecast as they stood on its date.
    rejected["same_case"] += int(tally[0]) - sum(placed.values())
    return {fate: rows for fate, rows in (placed | rejected).items() if rows or fate == "counted"}


def _references(addresses: Any, grid: Grid) -> list[Reference]:
    frames = [] if addresses is None else addresses if isinstance(addresses, list | tuple) else [addresses]
    references = [read_reference(_any_table(frame, "addresses")) for frame in frames]
    for reference in references:
        reference.require_inside(grid)
    return references


def _any_table(frame: Any, name: str) -> RawTable:
    """With or without geometry."""
    if isinstance(frame, gpd.GeoDataFrame) or not isinstance(frame, pd.DataFrame):
        return _table(frame, name)
    frame = frame.reset_index() if frame.index.name is not None and frame.index.name not in frame else frame
    return RawTable(
        pa.table({str(key): _column(values) for key, values in frame.items()}), origin=f"`{name}`"
    )


def _table(frame: Any, name: str) -> RawTable:
    if isinstance(frame, shapely.Geometry):
        raise InputError(
            f'`{name}` has no CRS. Give geopandas.GeoSeries([shape], crs="EPSG:4326"), with its own.'
        )
    if not isinstance(frame, gpd.GeoDataFrame | gpd.GeoSeries):
        raise InputError(
            f"`{name}` is a {type(frame).__name__}. Give a GeoDataFrame, as in geopandas.GeoDataFrame(table, "
            'geometry=geopandas.points_from_xy(table.lon, table.lat), crs="EPSG:4326").'
            + (" If it has only addresses, give a reference as `addresses`." if name == "incidents" else "")
        )
    if isinstance(frame, gpd.GeoDataFrame) and frame.active_geometry_name not in frame:
        raise InputError(f"`{name}` has no active geometry column. Say which with .set_geometry().")
    if frame.empty or frame.crs is None:
        raise InputError(
            f"`{name}` " + ("has no rows." if frame.empty else "has no CRS. Say which with .set_crs().")
        )
    if frame.index.name is not None and isinstance(frame, gpd.GeoDataFrame) and frame.index.name not in frame:
        frame = frame.reset_index()  # time series are often indexed by their date
    others = frame.drop(columns=frame.geometry.name).items() if isinstance(frame, gpd.GeoDataFrame) else ()
    columns = {str(key): _column(values) for key, values in others}
    geometry = np.asarray(frame.geometry)
    shapes = pa.chunked_array(
        [pa.array(shapely.to_wkb(geometry[batch]), pa.binary()) for batch in batches(len(frame))]
    )
    return RawTable(pa.table(columns | {GEOMETRY: shapes}), GEOMETRY, frame.crs.to_string(), f"`{name}`")


def _column(values: pd.Series) -> pa.Array:
    """Arrow refuses some kinds, and mixed ones. As text they are read like a file's."""
    number_or_time = values.dtype.kind in "biufM" and not isinstance(values.dtype, pd.SparseDtype)
    plain = number_or_time or isinstance(values.dtype, pd.StringDtype)
    return pa.array(values if plain else values.astype(object).astype("str"), from_pandas=True)


def _place_tables(places: Any) -> list[tuple[dict, RawTable]]:
    """The keys of a `[[places]]` table for each."""
    by_name = {} if places is None else places if isinstance(places, Mapping) else {"place": places}
    tables = {
        name: _table(frame, "places" if frame is places else f"places[{name!r}]")
        for name, frame in by_name.items()
    }
    wanted = ("date",) if isinstance(places, Mapping) else ("date", "class")
    return [
        ({"name": name} | {key: key for key in wanted if key in table.rows.column_names}, table)
        for name, table in tables.items()
    ]


def _drawn_exclusions(exclude: Any) -> tuple[dict[str, RawTable], list]:
    """Shapes stand where a configuration names a file."""
    drawn: dict[str, RawTable] = {}
    listed: list = []
    for each in (
        [exclude] if isinstance(exclude, str | Mapping | gpd.GeoDataFrame | gpd.GeoSeries) else exclude
    ):
        if isinstance(each, Mapping) and "path" in each:
            raise InputError("`exclude` takes a GeoDataFrame in place of a `path`.")
        if isinstance(each, str | Mapping):
            listed.append(each)
        else:
            name = f"Excluded area {len(drawn) + 1}"
            drawn[name] = _table(each, "exclude")
            listed.append({"name": name, "path": name})
    return drawn, listed


def day_of(given: date | str, keyword: str) -> date:
    try:
        return date.fromisoformat(str(given)[:10])
    except ValueError:
        raise InputError(f'{keyword} {given!r} is no date. Write it as "2024-01-31".') from None
