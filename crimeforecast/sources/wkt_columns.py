"""Turns a text column of polygons or lines in WKT, as portals' CSV files have, into the table's geometry."""

import re
from dataclasses import replace

import pyarrow as pa
import shapely

from crimeforecast.errors import InputError
from crimeforecast.sources.table import RawTable
from crimeforecast.sources.values import as_text, is_text

# Points stay text, since `x` may name their column.
WKT_SHAPE = re.compile(r"\s*(SRID=(?P<srid>\d+);)?(MULTI)?(POLYGON|LINESTRING) ?Z?M? ?\(", re.IGNORECASE)


def with_wkt_geometry(table: RawTable) -> RawTable:
    """The table with its first such column as its geometry. A table that has geometry is left as it is."""
    if table.geometry:
        return table
    for index, (name, column) in enumerate(zip(table.rows.column_names, table.rows.columns, strict=True)):
        head = column.slice(0, 20).drop_null().to_pylist() if is_text(column) else []
        if found := next(filter(None, map(WKT_SHAPE.match, head)), None):
            texts = [text.rpartition(";")[2] if text else None for text in as_text(column).to_pylist()]
            shapes = shapely.from_wkt(texts, on_invalid="fix")
            for row, text in enumerate(texts):
                if text and shapes[row] is None and WKT_SHAPE.match(text):
                    raise InputError(
                        f"{table.origin}, column {name!r}: the shape in row {row + 1} is broken off. "
                        "Spreadsheets cut long cells, so use the file as it was downloaded."
                    )
            rows = table.rows.set_column(index, name, pa.array(shapely.to_wkb(shapes), pa.binary()))
            return replace(table, rows=rows, geometry=name, crs=found["srid"] and f"EPSG:{found['srid']}")
    return table
