"""Takes the path of a file of any supported kind, and returns its rows as a `RawTable`.

It picks the reader by the file's suffix, unpacks archives within a size limit, and turns every failure into
an `InputError` that names the file.
"""

import csv
import gzip
import io
import json
import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from fnmatch import fnmatch
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile

import numpy as np
import pyarrow as pa
import shapely

from crimeforecast.errors import InputError
from crimeforecast.sources.delimited import TEXT_SUFFIXES, TextFile, Wanted, read_delimited
from crimeforecast.sources.geometry import polygons_in
from crimeforecast.sources.layers import read_layer
from crimeforecast.sources.paths import without_side_tables
from crimeforecast.sources.records import read_records
from crimeforecast.sources.streaming import (
    BATCH_BYTES,
    BATCH_ROWS,
    parquet_batches,
    text_batches,
    without_views,
)
from crimeforecast.sources.table import RawTable, joined, runs_of
from crimeforecast.sources.wkt_columns import with_wkt_geometry
from crimeforecast.sources.workbooks import read_xls, read_xlsx

MAX_UNPACKED_BYTES = 8 * 10**9
MAX_ARCHIVE_FILES = 10_000
_LAYERS = (".geojson", ".gpkg", ".shp", ".fgb", ".kml", ".dbf")
_PARQUET = (".parquet", ".geoparquet", ".pq")
_JSON = (".json", ".jsonl", ".ndjson")
_KINDS = "CSV, Excel, Parquet, JSON, GeoJSON, GeoPackage or a zipped shapefile"


def read_file(
    path: Path,
    layer: str | None = None,
    wanted: Wanted = lambda name: True,
    *,
    encoding: str | None = None,
    sample_bytes: int | None = None,
) -> RawTable:
    """Read a table. `layer` picks a layer, sheet or zipped file; columns not `wanted` may be left out.

    `encoding` is that of a text file. With `sample_bytes`, larger text and Parquet files give a sample.
    """
    with _as_input_error(path):
        return with_wkt_geometry(_read(path, layer, wanted, encoding, sample_bytes))


def read_batches(path: Path, layer: str | None, encoding: str | None) -> Iterator[RawTable]:
    """Yields all of a file's rows in one or more tables. Large text and Parquet files are streamed.

    The arguments are those of `read_file`.
    """
    with _as_input_error(path), TemporaryDirectory() as folder:
        file, suffix = path, path.suffix.lower()
        if suffix in (".zip", ".gz") and not layer and path.stat().st_size > BATCH_BYTES:
            unpacked = _unpack(path, Path(folder))
            file = unpacked[0] if len(unpacked) == 1 else path
        is_large = file.stat().st_size > BATCH_BYTES
        if (
            is_large
            and file.suffix.lower() in TEXT_SUFFIXES
            and not (text := TextFile.at(file, encoding)).shapes
        ):
            yield from (RawTable(rows, origin=path.name) for rows in text_batches(text))
        elif is_large and file.suffix.lower() in _PARQUET:
            layout = _read_parquet(file, lambda name: True, sample_bytes=1)
            for rows in parquet_batches(file):
                yield replace(layout, rows=rows, origin=path.name, share=1)
        else:
            table = read_file(path, layer, encoding=encoding)
            for start in range(0, max(len(table.rows), 1), BATCH_ROWS):
                yield replace(table, rows=table.rows.slice(start, BATCH_ROWS))


@contextmanager
def _as_input_error(path: Path) -> Iterator[None]:
    """Whatever keeps a file from being read becomes an `InputError`."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    if not path.stat().st_size:
        raise InputError(f"{path.name} is empty. Export or download it again.")
    try:
        yield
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


def read_files(
    files: list[Path], layer: str | None, wanted: Wanted, encoding: str | None, sample_bytes: int | None
) -> list[RawTable]:
    """A table for each file, as from `read_file`. `sample_bytes` is divided among them by their sizes."""
    sizes = np.array([file.stat().st_size for file in files]) + 1
    return [
        read_file(
            file, layer, wanted, encoding=encoding, sample_bytes=sample_bytes and ceil(sample_bytes * part)
        )
        for file, part in zip(files, sizes / sizes.sum(), strict=True)
    ]


def read_polygons(path: Path, crs: str) -> np.ndarray:
    """The file's polygons, made valid and in `crs`. Rows of any other shape are left out."""
    shapes = polygons_in(read_file(path), crs)
    return shapes[~shapely.is_missing(shapes)]


def _read(
    path: Path, layer: str | None, wanted: Wanted, encoding: str | None, sample_bytes: int | None
) -> RawTable:
    suffix = path.suffix.lower()
    if suffix in TEXT_SUFFIXES:
        return read_delimited(path, wanted, encoding, sample_bytes)
    if suffix in _PARQUET:
        return _read_parquet(path, wanted, sample_bytes)
    if suffix in _JSON:
        records = read_records(path, layer)
        return read_layer(path, None) if records is None else RawTable(records, origin=path.name)
    if suffix in _LAYERS:
        return read_layer(path, layer)
    if suffix in (".xlsx", ".xlsm"):
        with ZipFile(path) as workbook:
            _check_archive(workbook, path)
        return RawTable(read_xlsx(path, layer), origin=path.name)
    if suffix == ".xls":
        return RawTable(read_xls(path, layer), origin=path.name)
    if suffix in (".zip", ".gz"):
        with TemporaryDirectory() as folder:
            return _read_unpacked(_unpack(path, Path(folder)), path, layer, wanted, encoding, sample_bytes)
    raise InputError(f"{path.name} is of no kind that can be read. Save it as {_KINDS}.")


def _read_parquet(path: Path, wanted: Wanted, sample_bytes: int | None) -> RawTable:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        geo = json.loads((file.metadata.metadata or {}).get(b"geo", "{}"))
        geometry = geo.get("primary_column")
        names = [name for name in file.schema_arrow.names if wanted(name) or name == geometry] or None
        unpacked_bytes = 10 * file.metadata.num_rows * file.metadata.num_columns  # roughly, as text
        share = min(1, sample_bytes / max(1, unpacked_bytes)) if sample_bytes else 1
        if share < 1:
            batches = map(without_views, file.iter_batches(columns=names))
            rows = pa.concat_tables(batch.take(runs_of(len(batch), share)) for batch in batches)
            share = len(rows) / file.metadata.num_rows
        else:
            rows = without_views(file.read(names))
    if not geometry:
        return RawTable(rows, origin=path.name, share=share)
    if geo["columns"][geometry]["encoding"] != "WKB":
        raise InputError(f"{path.name} does not hold its geometry as WKB. Save it with that encoding.")
    crs = geo["columns"][geometry].get("crs", "EPSG:4326")  # GeoParquet's default
    return RawTable(rows, geometry, json.dumps(crs) if isinstance(crs, dict) else crs, path.name, share=share)


def _too_large(path: Path) -> InputError:
    return InputError(
        f"{path.name} unpacks to more than the limit of {MAX_UNPACKED_BYTES / 1e9:g} GB or "
        f"{MAX_ARCHIVE_FILES:,} files. Split it, or export fewer columns or years."
    )


def _check_archive(archive: ZipFile, path: Path) -> None:
    members = archive.infolist()
    if len(members) > MAX_ARCHIVE_FILES or sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise _too_large(path)


def _unpack(path: Path, folder: Path) -> list[Path]:
    return _unzip(path, folder) if path.suffix.lower() == ".zip" else _gunzip(path, folder)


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


def _read_unpacked(
    files: list[Path],
    archive: Path,
    layer: str | None,
    wanted: Wanted,
    encoding: str | None,
    sample_bytes: int | None,
) -> RawTable:
    """The files with the same columns, as one table. Notes, lists of codes and side files are passed over."""
    kinds = {*TEXT_SUFFIXES, *_LAYERS, *_JSON, *_PARQUET, ".xlsx", ".xlsm", ".xls"}
    readable = [file for file in files if file.suffix.lower() in kinds]
    named = [file for file in readable if layer and (fnmatch(file.name, layer) or fnmatch(file.stem, layer))]
    files = _without_notes(named or readable)
    if not files:
        raise InputError(f"{archive.name} holds no table. It should hold {_KINDS}.")
    alike: dict[object, list[RawTable]] = {}
    chosen = without_side_tables(files)
    for table in read_files(chosen, None if named else layer, wanted, encoding, sample_bytes):
        alike.setdefault((frozenset(table.rows.column_names), table.crs), []).append(table)
    tables, *others = sorted(alike.values(), key=lambda group: -sum(len(table.rows) for table in group))
    whole = joined(tables, archive.name)
    rows = whole.rows
    # Only a small, unrelated table may be skipped. One month's file with an extra column must not be.
    conflicting = [
        table
        for group in others
        for table in group
        if table.geometry
        or len(table.rows) > len(rows) / 5
        or _pattern(table) == _pattern(tables[0])
        or len({*table.rows.column_names} & {*rows.column_names}) > 2
    ]
    if conflicting or (layer and not named and len(files) > 1):
        patterns = dict.fromkeys(_pattern(table) for table in (*tables, *conflicting))
        raise InputError(
            f"{archive.name} holds different tables: {', '.join(list(patterns)[:10])}. Name one with `layer` "
            "(to `init`, --layer), where * stands for anything, or unpack it."
        )
    return whole


def _without_notes(files: list[Path]) -> list[Path]:
    """The files, less the .txt and .dbf files that only accompany a table of another kind.

    A .txt file is kept if it has another table's headings, unless it has its name too and so is a copy.
    """
    tables = [file for file in files if file.suffix.lower() not in (".txt", ".dbf")]
    headings = [_first_words(file) for file in tables if file.suffix.lower() in TEXT_SUFFIXES]
    names = {file.stem for file in tables}
    kept = [
        file
        for file in files
        if file in tables or (file.stem not in names and _first_words(file) in headings)
    ]
    return kept or files


def _first_words(path: Path) -> list[bytes]:
    with path.open("rb") as file:
        return re.findall(rb"\w+", file.readline(io.DEFAULT_BUFFER_SIZE).lower())


def _pattern(table: RawTable) -> str:
    """A name that also fits the same table's files for other months."""
    return re.sub(r"\d[\d_-]*\d", "*", table.origin)
