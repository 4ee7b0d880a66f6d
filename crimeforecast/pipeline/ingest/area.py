"""Stores the boundary, its grid and its districts."""

import logging
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyproj
import shapely

from crimeforecast.config import Config
from crimeforecast.config.area import Area
from crimeforecast.errors import InputError
from crimeforecast.grid import Grid, build_grid
from crimeforecast.pipeline.ingest.sources import DataWarning
from crimeforecast.pipeline.pull import BOUNDARY, pulled_table
from crimeforecast.sources.files import read_file
from crimeforecast.sources.polygons import polygons_in
from crimeforecast.sources.positions import LON_LAT, parse_crs, utm_zone
from crimeforecast.sources.table import RawTable, plain_name
from crimeforecast.sources.values import labels
from crimeforecast.store.database import Store

log = logging.getLogger(__name__)
_NAME_COLUMNS = (
    "district",
    "name",
    "distnum",
    "precinct",
    "division",
    "beat",
    "sector",
    "community",
    "neighbo",
    "ward",
)


def store_area(config: Config, store: Store) -> list[DataWarning]:
    area = config.area
    grid = _grid(
        area,
        read_file(area.boundary) if isinstance(area.boundary, Path) else pulled_table(store, BOUNDARY),
    )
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
    _store_districts(area, grid, store)
    lon, lat = grid.to_lon_lat(*grid.centroids.T)
    cells = {
        "cell_id": grid.cell_ids,
        "area_m2": grid.area_m2,
        "lon": lon,
        "lat": lat,
        "wkt": grid.to_wkt(grid.polygons),
    }
    if area.districts:
        cells["district"] = district_at(store, grid.centroids[:, 0], grid.centroids[:, 1], reach=grid.size)
    store.replace("cells", pa.table(cells))
    return []


def district_at(store: Store, x: np.ndarray, y: np.ndarray, reach: float) -> pa.Array:
    """The district that holds each point (of several, the first by name), else the nearest in reach."""
    districts = sorted(store.records("private.district_shapes"), key=lambda row: row["position"])
    shapes = shapely.from_wkb([row["wkb"] for row in districts])
    shapely.prepare(shapes)
    found = np.full(len(x), -1)
    for position, (west, south, east, north) in enumerate(shapely.bounds(shapes)):
        near = np.flatnonzero((found < 0) & (x >= west) & (x <= east) & (y >= south) & (y <= north))
        found[near[shapely.intersects_xy(shapes[position], x[near], y[near])]] = position
    left = np.flatnonzero((found < 0) & np.isfinite(x + y))
    point, nearest = shapely.STRtree(shapes).query_nearest(
        shapely.points(x[left], y[left]), reach, all_matches=False
    )
    found[left[point]] = nearest
    return pa.array([row["district"] for row in districts]).take(pa.array(found, mask=found < 0))


def _grid(area: Area, boundary: RawTable) -> Grid:
    west, south, east, north = shapely.total_bounds(polygons_in(boundary, LON_LAT))
    lon, lat = (west + east) / 2, (south + north) / 2
    if abs(lat) > 84:
        raise InputError(
            f"{boundary.origin} lies at latitude {lat:.0f}. Check its CRS, and that longitude comes first."
        )
    crs = area.crs or utm_zone(lon, lat)
    projection = parse_crs(crs, "area.crs")
    fix = f'Remove the key to use the local UTM zone, "{utm_zone(lon, lat)}".'
    if not projection.is_projected:
        raise InputError(
            f"area.crs {crs!r} is not measured in metres or feet, so it has no square cells. {fix}"
        )
    factors = pyproj.Proj(projection).get_factors(lon, lat)
    if not (abs(factors.meridional_scale - 1) < 0.02 and abs(factors.parallel_scale - 1) < 0.02):
        raise InputError(f"area.crs {crs!r} distorts lengths at {boundary.origin} by more than 2%. {fix}")
    unit_m = projection.axis_info[0].unit_conversion_factor
    shapes = polygons_in(boundary, crs)
    outline = shapes[0] if len(shapes) == 1 else shapely.union_all(shapes)
    if area.buffer.amount:
        outline = outline.buffer(area.buffer.in_crs_units(unit_m))
    return build_grid(outline, crs, area.cell_size.in_crs_units(unit_m))


def _store_districts(area: Area, grid: Grid, store: Store) -> None:
    store.delete("districts")
    store.delete("private.district_shapes")
    if not area.districts:
        return
    table = read_file(area.districts)
    parts = polygons_in(table, grid.crs)
    own_names = np.array(labels(table.column(area.district_name or _name_column(table))).to_pylist(), object)
    names = sorted(set(own_names[shapely.intersects(parts, grid.boundary)]) - {None})
    if not names:
        raise InputError(
            f"No named district in {table.origin} meets the boundary. Check area.districts and its CRS."
        )
    shapes = np.array([shapely.union_all(parts[own_names == name]) for name in names])
    store.append("districts", pa.table({"district": names, "wkt": grid.to_wkt(shapes)}))
    store.append(
        "private.district_shapes",
        pa.table({"position": range(len(names)), "district": names, "wkb": shapely.to_wkb(shapes)}),
    )


def _name_column(table: RawTable) -> str:
    columns = [name for name in table.rows.column_names if name != table.geometry]
    for word in _NAME_COLUMNS:
        if alike := [name for name in columns if word in plain_name(name)]:
            return min(alike, key=len)
    if len(columns) == 1:
        return columns[0]
    raise InputError(
        f"Say which column of {table.origin} names the districts, as area.district_name: "
        f"{', '.join(columns[:40])}."
    )
