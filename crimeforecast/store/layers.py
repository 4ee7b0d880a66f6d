"""Saves and loads the map's layers: the boundary, the grid's cells, districts and places.

Users get shapes as WKT in degrees. The exact shapes in the area's CRS are kept in private tables.
"""

import numpy as np
import pyarrow as pa
import shapely

from crimeforecast.area import Districts
from crimeforecast.config.area import Area
from crimeforecast.grid import Grid
from crimeforecast.store.database import Store


def save_area(store: Store, area: Area, grid: Grid, districts: Districts | None) -> None:
    """Replaces the stored boundary, cells and districts."""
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
    cells = {"cell_id": grid.cell_ids, "area_m2": grid.area_m2, "lon": lon, "lat": lat}
    cells["wkt"] = grid.to_wkt(grid.polygons)
    store.delete("districts")
    store.delete("private.district_shapes")
    if districts:
        names, shapes = districts.names, districts.shapes
        store.append("districts", pa.table({"district": names, "wkt": grid.to_wkt(shapes)}))
        exact = {"position": range(len(names)), "district": names, "wkb": shapely.to_wkb(shapes)}
        store.append("private.district_shapes", pa.table(exact))
        cells["district"] = districts.of_cells(grid)
    store.replace("cells", pa.table(cells))


def load_grid(store: Store) -> Grid:
    """The grid that `save_area` stored."""
    [area], [boundary] = store.records("area"), store.records("private.boundary")
    cells = store.relation("ingest/cell_shapes").to_arrow_table()
    return Grid(
        boundary=shapely.from_wkb(boundary["wkb"]),
        crs=area["crs"],
        size=area["cell_size"],
        cell_ids=cells["cell_id"].to_numpy().astype(int),
        clipped=shapely.from_wkb(cells["wkb"].to_numpy()),
    )


def load_districts(store: Store) -> Districts | None:
    """The districts' outlines, or None if the area has none."""
    rows = sorted(store.records("private.district_shapes"), key=lambda row: row["position"])
    shapes = shapely.from_wkb([row["wkb"] for row in rows])
    return Districts([row["district"] for row in rows], shapes) if rows else None


def add_places(store: Store, grid: Grid, source: str, rows: pa.Table, first_position: int) -> int:
    """Stores a source's places from `read_places`, and returns how many are inside the area.

    Those outside are kept only privately, for the features of nearby cells. Rows are numbered from
    `first_position`.
    """
    shapely.prepare(grid.boundary)
    shapes = shapely.from_wkb(rows["wkb"].to_numpy())
    inside = shapely.intersects(grid.boundary, shapes)
    points = shapely.point_on_surface(shapes[inside])
    lon, lat = grid.to_lon_lat(shapely.get_x(points), shapely.get_y(points))
    shown = rows.drop_columns("wkb").filter(inside).append_column("lon", [lon]).append_column("lat", [lat])
    store.append("places", shown, source=source)
    store.append(
        "private.place_shapes", rows.append_column("position", [first_position + np.arange(len(rows))])
    )
    return len(shown)
