"""Stores the boundary, its grid, its districts and its streets."""

import logging
from pathlib import Path

import numpy as np
import pyarrow as pa
import shapely

from crimeforecast.area import check_same_area, districts_of, grid_of, streets_of
from crimeforecast.config import Config
from crimeforecast.errors import DataWarning, InputError
from crimeforecast.pipeline.inputs import load_grid
from crimeforecast.sources import BOUNDARY, STREETS
from crimeforecast.sources.files import read_file
from crimeforecast.store.database import Store
from crimeforecast.store.sources import pulled_table

log = logging.getLogger(__name__)


def store_area(config: Config, store: Store) -> list[DataWarning]:
    area = config.area
    outline = read_file(area.boundary) if isinstance(area.boundary, Path) else pulled_table(store, BOUNDARY)
    grid = grid_of(outline, area)
    for stored in store.records("area"):
        check_same_area(grid, stored["wkt"], stored["name"], config.out)
    log.info("Grid: %s cells of %s", f"{len(grid):,}", area.cell_size)
    store.delete("area")
    store.insert(
        "area",
        name=area.name,
        timezone=area.timezone,
        simulated=area.simulated,
        crs=grid.crs,
        west=grid.origin[0],
        south=grid.origin[1],
        cell_size=grid.size,
        grid_rows=grid.shape[0],
        grid_columns=grid.shape[1],
        cell_size_m=grid.size_m,
        area_m2=float(grid.area_m2.sum()),
        wkt=grid.to_wkt(np.array([grid.boundary]))[0],
    )
    store.replace("private.boundary", pa.table({"wkb": [grid.boundary.wkb]}))
    clipped = pa.array(shapely.to_wkb(grid.clipped), pa.binary())
    store.replace("private.cell_shapes", pa.table({"cell_id": grid.cell_ids, "wkb": clipped}))
    lon, lat = grid.to_lon_lat(*grid.centroids.T)
    cells = {
        "cell_id": grid.cell_ids,
        "area_m2": grid.area_m2,
        "lon": lon,
        "lat": lat,
        "wkt": grid.to_wkt(grid.polygons),
    }
    store.delete("districts")
    store.delete("private.district_shapes")
    if area.districts:
        districts = districts_of(read_file(area.districts), grid, area.district_name)
        names, shapes = districts.names, districts.shapes
        store.append("districts", pa.table({"district": names, "wkt": grid.to_wkt(shapes)}))
        exact = {"position": range(len(names)), "district": names, "wkb": shapely.to_wkb(shapes)}
        store.append("private.district_shapes", pa.table(exact))
        cells["district"] = districts.of_cells(grid)
    store.replace("cells", pa.table(cells))
    return []


def store_streets(config: Config, store: Store) -> list[DataWarning]:
    store.delete("streets")
    if path := config.area.streets:
        if not len(streets := streets_of(read_file(path), load_grid(store))):
            raise InputError(f"{path.name} has no lines inside the boundary. Check area.streets and its CRS.")
        store.append("streets", streets)
    elif store.pulled_version(STREETS):
        store.append("streets", streets_of(pulled_table(store, STREETS), load_grid(store)))
    return []
