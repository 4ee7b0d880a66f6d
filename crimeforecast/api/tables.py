"""Converts a caller's DataFrame or GeoDataFrame to the `RawTable` that reading a file would give."""

from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from crimeforecast.arrays import batches
from crimeforecast.errors import InputError
from crimeforecast.sources.table import RawTable

GEOMETRY = "_geometry"  # the name given to the column of shapes


def geo_table(frame: Any, name: str) -> RawTable:
    """A GeoDataFrame or GeoSeries as a plain table. `name` is the argument's name, for error messages."""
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


def any_table(frame: Any, name: str) -> RawTable:
    """Like `geo_table`, but a DataFrame without geometry is accepted too."""
    if isinstance(frame, gpd.GeoDataFrame) or not isinstance(frame, pd.DataFrame):
        return geo_table(frame, name)
    frame = frame.reset_index() if frame.index.name is not None and frame.index.name not in frame else frame
    return RawTable(
        pa.table({str(key): _column(values) for key, values in frame.items()}), origin=f"`{name}`"
    )


def _column(values: pd.Series) -> pa.Array:
    """A column as an Arrow array.

    Arrow refuses some types, and mixed ones, so all but numbers and times become text and are parsed as a
    file's would be.
    """
    number_or_time = values.dtype.kind in "biufM" and not isinstance(values.dtype, pd.SparseDtype)
    plain = number_or_time or isinstance(values.dtype, pd.StringDtype)
    return pa.array(values if plain else values.astype(object).astype("str"), from_pandas=True)
