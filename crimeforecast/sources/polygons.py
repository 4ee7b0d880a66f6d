"""Shapes from a file, in the CRS that the caller works in."""

from pathlib import Path
from typing import TYPE_CHECKING

import shapely

from crimeforecast.sources.files import read_file
from crimeforecast.sources.geometry import polygons_in

if TYPE_CHECKING:
    import geopandas as gpd


def read_polygons(path: Path, crs: str) -> "gpd.GeoDataFrame":
    """The file's valid polygons with their columns. Rows of any other shape are left out."""
    import geopandas as gpd

    table = read_file(path)
    shapes = polygons_in(table, crs)
    frame = gpd.GeoDataFrame(table.rows.drop_columns(table.geometry).to_pandas(), geometry=shapes, crs=crs)
    return frame[~shapely.is_missing(shapes)].reset_index(drop=True)
