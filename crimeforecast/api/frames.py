"""From GeoDataFrames to the engine's question, by the same steps that ingest takes for files."""

from collections.abc import Mapping
from datetime import date
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import shapely
from tzfpy import get_tz

from crimeforecast.api.settings import configuration, named_models
from crimeforecast.area import districts_of, grid_of, streets_of
from crimeforecast.errors import DataWarning, InputError
from crimeforecast.features.demographic_rows import check_demographic_names, read_demographics
from crimeforecast.features.place_rows import read_places
from crimeforecast.forecasting.assembly import assemble, incidents_of, places_of
from crimeforecast.forecasting.lineup import Lineup
from crimeforecast.forecasting.question import Question, ask
from crimeforecast.incidents.screening import screen
from crimeforecast.incidents.tidy import tidy
from crimeforecast.sources.geometry import polygons_in
from crimeforecast.sources.positions import LON_LAT
from crimeforecast.sources.table import RawTable

# Columns of these names are used without being asked for.
USUAL_COLUMNS = ("offence", "domestic", "address", "district", "id", "count", "end_date", "reported")
PLACE_COLUMNS = ["class", "name", "known_on", "wkb"]
GEOMETRY = "_geometry"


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
    columns: Mapping[str, Any] | None = None,
    **settings: Any,
) -> tuple[Question, list[DataWarning]]:
    outline, rows = _table(boundary, "boundary"), _table(incidents, "incidents")
    west, south, east, north = shapely.total_bounds(polygons_in(outline, LON_LAT))
    names, own = named_models(models)
    place_tables = _place_tables(places)
    drawn, settings["exclude"] = _drawn_exclusions(settings.get("exclude", ()))
    keys = {"date": "date"} | {key: key for key in USUAL_COLUMNS if key in rows.rows.column_names}
    config = configuration(
        {"timezone": get_tz((west + east) / 2, (south + north) / 2), "models": names}
        | settings
        | ({} if periods is None else {"backtest_periods": periods}),
        incidents=keys | dict(columns or {}),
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
    screened = screen([(source.name, tidy(rows, source, grid, zone, divided))], grid)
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
    inputs = assemble(
        config,
        incidents_of(config, grid, screened.dated_rows(), located),
        places=located,
        people=[column for each in people for column in each.columns],
        districts=divided.of_cells(grid).to_numpy(zero_copy_only=False) if divided else None,
        streets=None if streets is None else streets_of(_table(streets, "streets"), grid).to_pandas(),
        drawn_exclusions={name: polygons_in(table, grid.crs) for name, table in drawn.items()},
    )
    day = inputs.incidents.feeds.end if as_of is None else _day(as_of)
    return ask(inputs, spec, day, lineup), [
        *screened.warnings,
        *(said for each in people for said in each.warnings),
    ]


def _table(frame: Any, name: str) -> RawTable:
    if not isinstance(frame, gpd.GeoDataFrame | gpd.GeoSeries):
        raise InputError(
            f"`{name}` is a {type(frame).__name__}. Give a GeoDataFrame, as in geopandas.GeoDataFrame(table, "
            'geometry=geopandas.points_from_xy(table.lon, table.lat), crs="EPSG:4326").'
        )
    if frame.empty or frame.crs is None:
        raise InputError(
            f"`{name}` " + ("has no rows." if frame.empty else "has no CRS. Say which with .set_crs().")
        )
    others = frame.drop(columns=frame.geometry.name).items() if isinstance(frame, gpd.GeoDataFrame) else ()
    columns = {str(key): _column(values) for key, values in others}
    shapes = pa.array(shapely.to_wkb(np.asarray(frame.geometry)), pa.binary())
    return RawTable(pa.table(columns | {GEOMETRY: shapes}), GEOMETRY, frame.crs.to_string(), f"`{name}`")


def _column(values: pd.Series) -> pa.Array:
    """Arrow refuses a column of mixed kinds, which as text is read like a file's."""
    plain = values.dtype != object and not isinstance(
        values.dtype, pd.CategoricalDtype | gpd.array.GeometryDtype
    )
    return pa.array(values if plain else values.astype(object).astype("str"), from_pandas=True)


def _place_tables(places: Any) -> list[tuple[dict, RawTable]]:
    """The keys of a `[[places]]` table for each."""
    by_name = {} if places is None else places if isinstance(places, Mapping) else {"place": places}
    tables = {name: _table(frame, "places") for name, frame in by_name.items()}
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


def _day(given: date | str) -> date:
    try:
        return date.fromisoformat(str(given)[:10])
    except ValueError:
        raise InputError(f'as_of {given!r} is no date. Write it as "2024-01-31".') from None
