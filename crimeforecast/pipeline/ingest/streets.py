"""Stores the streets that maps draw and labels name."""

import numpy as np
import pyarrow as pa
import shapely

from crimeforecast.config import Config
from crimeforecast.errors import InputError
from crimeforecast.pipeline.ingest.sources import DataWarning
from crimeforecast.pipeline.inputs import load_grid
from crimeforecast.pipeline.pull import STREETS, pulled_table, pulled_version
from crimeforecast.sources.files import read_file
from crimeforecast.sources.polygons import shapes_in
from crimeforecast.sources.street_classes import MAJOR_STREETS
from crimeforecast.sources.values import labels
from crimeforecast.store.database import Store

_MAJOR = ("true", "1", "yes", *MAJOR_STREETS)


def store_streets(config: Config, store: Store) -> list[DataWarning]:
    store.delete("streets")
    if not config.area.streets and not pulled_version(store, STREETS):
        return []
    table = read_file(config.area.streets) if config.area.streets else pulled_table(store, STREETS)
    grid = load_grid(store)
    shapes = shapes_in(table, grid.crs)
    shapely.prepare(grid.boundary)
    kept = (shapely.get_dimensions(shapes) == 1) & shapely.intersects(grid.boundary, shapes)
    if config.area.streets and not kept.any():
        raise InputError(f"{table.origin} has no lines inside the boundary. Check area.streets and its CRS.")
    name = labels(table.optional_column("name", "full_name", "street_name", "street"))
    kinds = labels(table.optional_column("major", "highway", "fclass")).to_pylist()
    major = np.array([str(kind).lower() in _MAJOR for kind in kinds], bool)
    store.append(
        "streets",
        pa.table({"name": name.filter(kept), "major": major[kept], "wkt": grid.to_wkt(shapes[kept])}),
    )
    return []
