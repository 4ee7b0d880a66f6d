"""Reads a file of any supported kind into a plain table."""

import csv
import gzip
import json
import shutil
import zlib
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile

import pyarrow as pa

from crimeforecast.errors import InputError
from crimeforecast.sources.delimited import Wanted, read_delimited
from crimeforecast.sources.layers import read_layer, read_workbook
from crimeforecast.sources.table import RawTable

MAX_UNPACKED_BYTES = 8 * 10**9
MAX_ARCHIVE_FILES = 10_000
_TEXT = (".csv", ".tsv", ".txt", ".tab", ".psv")
_LAYERS = (".geojson", ".gpkg", ".shp", ".fgb", ".kml", ".dbf")
_JSON = (".json", ".jsonl", ".ndjson")
_KINDS = "CSV, xlsx, Parquet, GeoJSON, Esri JSON, GeoPackage or a zipped shapefile"


def read_file(path: Path, layer: str | None = None, wanted: Wanted = lambda name: True) -> RawTable:
    """Read a table. `layer` picks a layer, sheet or zipped file; columns not `wanted` may be left out."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    if not path.stat().st_size:
        raise InputError(f"{path.name} is empty. Export or download it again.")
    try:
        return _read(path, layer, wanted)
    except (
        OSError,
        EOFError,
        ValueError,
        RuntimeError,
        BadZipFile,
        zlib.error,
        csv.Error,
        pa.ArrowException,
    ) as error:
        cause = str(error).split("; It might help")[0][:300]
        raise InputError(f"Cannot read {path.name}: {cause}\nExport it again, as {_KINDS}.") from None


def _read(path: Path, layer: str | None, wanted: Wanted) -> RawTable:
    suffix = path.suffix.lower()
    if suffix in _TEXT:
        return RawTable(read_delimited(path, wanted), origin=path.name)
    if suffix in (".parquet", ".geoparquet", ".pq"):
        return _read_parquet(path, wanted)
    if suffix in _JSON:
        return _read_json(path)
    if suffix in _LAYERS:
        return read_layer(path, layer)
    if suffix in (".xlsx", ".xlsm"):
        with ZipFile(path) as workbook:
            _check_archive(workbook, path)
        return read_workbook(path, layer)
    if suffix in (".zip", ".gz"):
        with TemporaryDirectory() as folder:
            unpack = _unzip if suffix == ".zip" else _gunzip
            return _read_unpacked(unpack(path, Path(folder)), path, layer, wanted)
    raise InputError(f"{path.name} is of no kind that can be read. Save it as {_KINDS}.")


def _read_parquet(path: Path, wanted: Wanted) -> RawTable:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        geo = json.loads((file.metadata.metadata or {}).get(b"geo", "{}"))
        geometry = geo.get("primary_column")
        rows = file.read(
            [name for name in file.schema_arrow.names if wanted(name) or name == geometry] or None
        )
    if not geometry:
        return RawTable(rows, origin=path.name)
    if geo["columns"][geometry]["encoding"] != "WKB":
        raise InputError(f"{path.name} does not hold its geometry as WKB. Save it with that encoding.")
    crs = geo["columns"][geometry].get("crs", "EPSG:4326")  # GeoParquet's default
    return RawTable(rows, geometry, json.dumps(crs) if isinstance(crs, dict) else crs, path.name)


def _read_json(path: Path) -> RawTable:
    """GeoJSON, Esri JSON, or records: in a list, or one a line."""
    with path.open(encoding="utf-8-sig") as file:
        is_list = file.read(1000).lstrip().startswith("[")
        if path.suffix.lower() == ".json" and not is_list:
            return read_layer(path, None)
        file.seek(0)
        records = json.load(file) if is_list else [json.loads(line) for line in file if line.strip()]
    if not all(isinstance(record, dict) for record in records):
        raise ValueError("it is not a list of objects with named fields.")
    columns = {
        name: pa.array([_json_text(record.get(name)) for record in records], pa.string())
        for name in dict.fromkeys(name for record in records for name in record)
    }
    return RawTable(pa.table(columns), origin=path.name)


def _json_text(value: object) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value)


def _too_large(path: Path) -> InputError:
    return InputError(
        f"{path.name} unpacks to more than the limit of {MAX_UNPACKED_BYTES / 1e9:g} GB or "
        f"{MAX_ARCHIVE_FILES:,} files. Split it, or export fewer columns or years."
    )


def _check_archive(archive: ZipFile, path: Path) -> None:
    members = archive.infolist()
    if len(members) > MAX_ARCHIVE_FILES or sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise _too_large(path)


def _unzip(path: Path, folder: Path) -> list[Path]:
    with ZipFile(path) as archive:
        _check_archive(archive, path)
        archive.extractall(folder)
    return sorted(file for file in folder.rglob("*") if file.is_file() and not file.name.startswith("."))


def _gunzip(path: Path, folder: Path) -> list[Path]:
    # A gzip file does not state its true size, so it is measured before anything is written.
    with gzip.open(path) as packed:
        packed.seek(MAX_UNPACKED_BYTES)
        if packed.read(1):
            raise _too_large(path)
        packed.seek(0)
        with (folder / path.stem).open("wb") as unpacked:
            shutil.copyfileobj(packed, unpacked)
    return [folder / path.stem]


def _read_unpacked(files: list[Path], archive: Path, layer: str | None, wanted: Wanted) -> RawTable:
    """One table, or several with the same columns. Notes and a shapefile's side files are passed over."""
    kinds = {*_TEXT, *_LAYERS, *_JSON, ".parquet", ".xlsx"}
    readable = [file for file in files if file.suffix.lower() in kinds]
    files = [file for file in readable if file.suffix.lower() not in (".txt", ".dbf")] or readable
    named = [file for file in files if layer and any(fnmatch(name, layer) for name in (file.name, file.stem))]
    if not files:
        raise InputError(f"{archive.name} holds no table. It should hold {_KINDS}.")
    tables = [read_file(file, None if named else layer, wanted) for file in named or files]
    first = tables[0]
    if (layer and not named and len(files) > 1) or any(
        (table.rows.column_names, table.crs) != (first.rows.column_names, first.crs) for table in tables
    ):
        raise InputError(
            f"{archive.name} holds different tables: {', '.join(file.name for file in files[:10])}. "
            "Name one with `layer`, or unpack it."
        )
    rows = pa.concat_tables([table.rows for table in tables], promote_options="permissive")
    return replace(first, rows=rows, origin=archive.name)
