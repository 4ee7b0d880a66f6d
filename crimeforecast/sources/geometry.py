"""Takes a table with a geometry column, and returns its shapes, repaired and in the CRS that is asked for.

Boundaries, districts, streets and census areas are all read through it.
"""

import numpy as np
import shapely

from crimeforecast.errors import InputError
from crimeforecast.sources.positions import (
    LON_LAT,
    in_degrees,
    parse_crs,
    project,
    read_shapes,
    unwrap_longitudes,
)
from crimeforecast.sources.table import RawTable


def polygons_in(table: RawTable, crs: str, own_crs: str | None = None) -> np.ndarray:
    """As `shapes_in`, but with None for a shape that has no area. Raises `InputError` if none has any."""
    shapes = shapes_in(table, crs, own_crs)
    shapes[~(shapely.area(shapes) > 0)] = None
    if shapely.is_missing(shapes).all():
        raise InputError(f"{table.origin} holds no polygons. Give a file of areas, not of points or lines.")
    mixed = shapely.get_type_id(shapes) == shapely.GeometryType.GEOMETRYCOLLECTION
    shapes[mixed] = shapely.buffer(shapes[mixed], 0)
    return shapes


def shapes_in(table: RawTable, crs: str, own_crs: str | None = None) -> np.ndarray:
    """Each row's shape in `crs`, made valid; None if it has none. `own_crs` overrides the table's CRS."""
    if not table.geometry:
        raise InputError(
            f"{table.origin} has no geometry. Give a GeoJSON, GeoPackage, shapefile or column of WKT."
        )
    shapes = read_shapes(table)
    source = own_crs or table.crs
    degrees = in_degrees(*shapely.bounds(shapes)[:, :2].T)
    if not degrees and (source is None or parse_crs(source, table.origin).is_geographic):
        raise InputError(
            f"{table.origin} has projected coordinates, but does not state their CRS. Save it with its CRS "
            "(for a shapefile, the .prj file), or in longitude and latitude."
        )
    parse_crs(source := source or LON_LAT, table.origin)
    shapes = shapely.transform(shapes, lambda x, y: project(x, y, source, crs), interleaved=False)
    if crs == LON_LAT:
        shapes = shapely.transform(shapes, lambda lon, lat: (unwrap_longitudes(lon), lat), interleaved=False)
    shapes[~np.isfinite(shapely.bounds(shapes)).all(axis=1)] = None
    broken = ~shapely.is_valid(shapes)
    shapes[broken] = shapely.make_valid(shapes[broken], method="structure")
    return shapes
