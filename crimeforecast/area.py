"""Builds the area's grid, districts and streets from tables of shapes.

The tables have already been read from a file or a GeoDataFrame, so the command line and the Python interface
share this code. The results are in the grid's CRS, unless they are WKT.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyproj
import shapely

from crimeforecast.config.area import Area
from crimeforecast.errors import InputError
from crimeforecast.grid import Grid, build_grid
from crimeforecast.sources.geometry import polygons_in, shapes_in
from crimeforecast.sources.positions import LON_LAT, parse_crs, utm_zone
from crimeforecast.sources.street_classes import MAJOR_STREETS
from crimeforecast.sources.table import RawTable, plain_name
from crimeforecast.sources.values import labels

# Words that suggest which column names the districts, the likeliest first.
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
# A boundary may be redrawn. If old and new share less than this of the smaller, it is another place.
MIN_SHARED_AREA = 0.25
_CLASS_COLUMNS = ("major", "highway", "fclass", "mtfcc", "road_mtfcc", "class")
_MAJOR = ("true", "1", "yes", "s1100", "s1200", *MAJOR_STREETS)  # s1100 and s1200 are TIGER codes


@dataclass(frozen=True, eq=False)
class Districts:
    """The area's districts: a name and a polygon for each."""

    names: list[str]  # in alphabetical order
    shapes: np.ndarray  # in the grid's CRS

    def at(self, x: np.ndarray, y: np.ndarray, reach: float) -> pa.Array:
        """The name of the district that holds each point.

        Where districts overlap, it is the first by name. A point in no district gets the nearest one within
        `reach` (in CRS units), or null.
        """
        shapely.prepare(self.shapes)
        found = np.full(len(x), -1)
        for position, (west, south, east, north) in enumerate(shapely.bounds(self.shapes)):
            near = np.flatnonzero((found < 0) & (x >= west) & (x <= east) & (y >= south) & (y <= north))
            found[near[shapely.intersects_xy(self.shapes[position], x[near], y[near])]] = position
        left = np.flatnonzero((found < 0) & np.isfinite(x + y))
        point, nearest = shapely.STRtree(self.shapes).query_nearest(
            shapely.points(x[left], y[left]), reach, all_matches=False
        )
        found[left[point]] = nearest
        return pa.array(self.names).take(pa.array(found, mask=found < 0))

    def named(self, labels: pa.Array | pa.ChunkedArray) -> pa.Array:
        """The district that each label names exactly, or else apart from case and punctuation; or null."""
        by_spelling = {plain_name(name): name for name in self.names}
        labels = pc.cast(labels, pa.string())
        distinct = pc.unique(labels).drop_null()
        names = [
            label if label in self.names else by_spelling.get(plain_name(label))
            for label in distinct.to_pylist()
        ]
        return pa.array(names, pa.string()).take(pc.index_in(labels, distinct))

    def of_cells(self, grid: Grid) -> pa.Array:
        """The name of the district that holds each cell's centre."""
        return self.at(grid.centroids[:, 0], grid.centroids[:, 1], reach=grid.size)


def grid_of(boundary: RawTable, area: Area) -> Grid:
    """The grid over the polygons of `boundary`, using the area's `crs`, `buffer` and `cell_size`.

    Without a `crs`, it uses the local UTM zone. A CRS that would distort lengths there is refused.
    """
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


def check_same_area(grid: Grid, stored_wkt: str, stored_name: str, out: Path) -> None:
    """Raise `InputError` if the grid lies elsewhere than the boundary stored in the output folder `out`.

    An output folder holds one area's history, lists and scores, which another area must not overwrite.
    """
    old, new = shapely.make_valid(shapely.from_wkt([stored_wkt, grid.to_wkt(np.array([grid.boundary]))[0]]))
    if old.intersection(new).area < MIN_SHARED_AREA * min(old.area, new.area):
        raise InputError(
            f"{out} holds the history of {stored_name}, and area.boundary lies elsewhere. "
            "Check the boundary, or give this area a folder of its own with --out."
        )


def districts_of(table: RawTable, grid: Grid, name_column: str | None = None) -> Districts:
    """The table's districts that touch the grid's boundary.

    Polygons that have the same name are joined into one district. If `name_column` is not given, it is
    guessed.
    """
    parts = polygons_in(table, grid.crs)
    own_names = np.array(labels(table.column(name_column or _name_column(table))).to_pylist(), object)
    names = sorted(set(own_names[shapely.intersects(parts, grid.boundary)]) - {None})
    if not names:
        raise InputError(
            f"No named district in {table.origin} meets the boundary. Check area.districts and its CRS."
        )
    return Districts(names, np.array([shapely.union_all(parts[own_names == name]) for name in names]))


def streets_of(table: RawTable, grid: Grid) -> pa.Table:
    """A row for each line that touches the boundary: its `name`, whether it is `major`, and its `wkt`."""
    shapes = shapes_in(table, grid.crs)
    shapely.prepare(grid.boundary)
    kept = (shapely.get_dimensions(shapes) == 1) & shapely.intersects(grid.boundary, shapes)
    name = labels(table.optional_column("name", "full_name", "street_name", "street"))
    kinds = labels(table.optional_column(*_CLASS_COLUMNS)).to_pylist()
    major = np.array([str(kind).lower() in _MAJOR for kind in kinds], bool)
    return pa.table({"name": name.filter(kept), "major": major[kept], "wkt": grid.to_wkt(shapes[kept])})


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
