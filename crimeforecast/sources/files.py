"""Reads a file of any supported kind into a plain table."""

import json
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pyogrio

from crimeforecast.errors import InputError
from crimeforecast.sources.table import RawTable


def read_file(path: Path) -> RawTable:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    if path.suffix.lower() in (".csv", ".tsv", ".txt"):
        return RawTable(duckdb.read_csv(str(path), all_varchar=True).to_arrow_table(), origin=path.name)
    if path.suffix.lower() == ".parquet":
        rows = pq.read_table(path)
        if geo := json.loads((rows.schema.metadata or {}).get(b"geo", "{}")):
            column = geo["primary_column"]
            return RawTable(rows, column, json.dumps(geo["columns"][column].get("crs")), path.name)
        return RawTable(rows, origin=path.name)
    meta, rows = pyogrio.read_arrow(path)
    geometry = (meta["geometry_name"] or "wkb_geometry") if meta["geometry_type"] else None
    return RawTable(rows, geometry, meta["crs"], path.name)
