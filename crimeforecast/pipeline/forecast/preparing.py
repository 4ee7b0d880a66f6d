"""The features stage: from the store to one checked `Subject` a forecast."""

import hashlib
import json
from datetime import date

import numpy as np
import pandas as pd
import shapely
from scipy.ndimage import distance_transform_edt

from crimeforecast.config import Config
from crimeforecast.config.forecast import Exclusion, Forecast
from crimeforecast.errors import InputError, suggest
from crimeforecast.features.proximity import check_groups
from crimeforecast.features.table import Layout
from crimeforecast.grid import Grid
from crimeforecast.periods import YEAR
from crimeforecast.pipeline.feed_days import Feeds
from crimeforecast.pipeline.forecast.gap_warnings import gap_warnings
from crimeforecast.pipeline.forecast.lineup import Lineup
from crimeforecast.pipeline.forecast.subject import Subject, histories
from crimeforecast.pipeline.inputs import load_grid, load_places
from crimeforecast.pipeline.records import Records
from crimeforecast.store.database import Store


def prepare(
    config: Config, store: Store, feeds: Feeds, as_of: date, slow_models: bool
) -> tuple[list[Subject], Records]:
    grid = load_grid(store)
    layout = Layout(grid, load_places(store), _demographics(store, grid))
    records, districts = Records.load(store, grid), _districts(config, store, grid, as_of)
    subjects = []
    for spec in config.forecasts:
        check_groups(layout.places.table["class"], spec.terrain)
        if spec.hotspots_per_district and pd.isna(districts).all():
            raise InputError(
                f"Forecast {spec.name!r}: hotspots_per_district needs area.districts, or a `district` key "
                "in a source."
            )
        exclusions = {
            exclusion.name: _excluded_shape(spec, exclusion, layout, as_of) for exclusion in spec.exclude
        }
        history, others, whole = histories(spec, records, feeds, as_of)
        subjects.append(
            Subject(
                spec,
                Lineup.of(spec, slow_models),
                as_of,
                layout,
                history,
                others,
                whole,
                districts,
                exclusions,
                _settings(config, store, spec, grid, exclusions),
            )
        )
    store.replace("data_warnings", gap_warnings(records, subjects), stage="forecast")
    return subjects, records


def _settings(
    config: Config, store: Store, spec: Forecast, grid: Grid, exclusions: dict[str, shapely.Geometry]
) -> str:
    """Moving the files, upgrading, or a new key left at its default, changes nothing."""
    unrelated = {"path", "credit", "token_env", "lookback", "reissue", "exclude"}
    tables = [
        table.model_dump(mode="json", exclude=unrelated, exclude_defaults=True)
        for table in (spec, *config.sources)
    ]
    files = [source.path.name for source in config.sources if source.path]
    districts = store.read("districts")
    drawn = [
        ("", grid.boundary),
        *exclusions.items(),
        *zip(districts.district, grid.from_wkt(districts.wkt), strict=True),
    ]
    shapes = sorted((name, round(shape.area, -2), np.round(shape.bounds).tolist()) for name, shape in drawn)
    piles = sorted((round(row["x"]), round(row["y"])) for row in store.records("default_points"))
    settings = json.dumps([tables, files, shapes, piles, grid.size], sort_keys=True)
    return hashlib.sha256(settings.encode()).hexdigest()[:32]


def _demographics(store: Store, grid: Grid) -> pd.DataFrame:
    rows = store.read("cell_demographics", role="predictor")
    return rows.pivot(index="cell_id", columns="name", values="value").reindex(grid.cell_ids).astype(float)


def _districts(config: Config, store: Store, grid: Grid, as_of: date) -> np.ndarray:
    """By today's polygons if there are any, else by the recent rows in each cell or the nearest with one."""
    names = np.full(len(grid), None, dtype=object)
    if config.area.districts:
        cells = store.read("cells").dropna(subset="district")
        names[grid.index_of(cells.cell_id)] = cells.district
        return names
    recent = store.query("forecast/recent_districts", as_of=as_of, since=YEAR.shift(as_of, -1))
    if len(recent):
        names[grid.index_of(recent.cell_id)] = recent.district
        nearest = distance_transform_edt(
            grid.raster(pd.notna(names)) == 0, return_distances=False, return_indices=True
        )
        names = names[grid.index_raster[tuple(nearest)][grid.rows, grid.columns]]
    store.execute("forecast/set_cell_districts", cell_ids=grid.cell_ids, districts=names.tolist())
    return names


def _excluded_shape(spec: Forecast, exclusion: Exclusion, layout: Layout, as_of: date) -> shapely.Geometry:
    grid, key = layout.grid, f"Forecast {spec.name!r}: exclude {exclusion.name!r}"
    if exclusion.path:
        from crimeforecast.sources.polygons import read_polygons

        shapes = read_polygons(exclusion.path, grid.crs).geometry.to_numpy()
    elif exclusion.class_:
        places = layout.places_before(as_of)
        wanted = exclusion.class_.casefold()
        matches = (places["class"].str.casefold() == wanted) | (
            places["name"].astype("str").str.casefold() == wanted
        )
        if not matches.any():
            raise InputError(
                f"{key}: no stored place has that class or name. "
                f"{suggest(exclusion.class_, layout.places.classes)}"
            )
        shapes = places.geometry[matches].to_numpy()
    else:
        shapes = shapely.points(*grid.from_lon_lat(np.array([exclusion.lon]), np.array([exclusion.lat])))
    # A building's incidents are often recorded on the street outside; a drawn area means what it says.
    drawn = exclusion.path and "radius" not in exclusion.model_fields_set
    shape = shapely.union_all(
        shapes if drawn else shapely.buffer(shapes, exclusion.radius.in_crs_units(grid.unit_m))
    )
    if not shape.intersects(grid.boundary):
        raise InputError(
            f"{key} lies outside the area. Check its position, and that lat and lon are not swapped."
        )
    return shape
