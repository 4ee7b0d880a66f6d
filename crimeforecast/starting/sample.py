"""Reads a sample of the rows of a file, a portal or a database.

A sample is enough to work out the columns, and keeps `init` quick on a source of any size.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa

from crimeforecast.config.values import variable_name
from crimeforecast.errors import InputError
from crimeforecast.sources.feed import Bounds
from crimeforecast.sources.files import read_files
from crimeforecast.sources.paths import matching_files
from crimeforecast.sources.table import RawTable, joined, runs_of

SAMPLE_BYTES = 20 * 10**6
SAMPLE_ROWS = 100_000


@dataclass(frozen=True)
class Hints:
    """The options of `init`, with which the user says what cannot be worked out from a source."""

    crs: str | None = None
    boundary: Path | None = None
    addresses: tuple[Path, ...] = ()
    date_format: str | None = None
    timezone: str | None = None
    ignore_zone: bool | None = None
    layer: str | None = None
    encoding: str | None = None
    token_env: str | None = None
    database_env: str | None = None
    query: str | None = None


def sample_of(source: str | None, hints: Hints, bounds: Bounds | None) -> tuple[RawTable, dict[str, object]]:
    """Rows from all along the source, and the configuration keys that name it, such as `path` or `url`.

    `source` is None for a database. `bounds` is the area's box in degrees, which some portals need.
    """
    table, keys = _read(source, hints, bounds)
    if len(table.rows) > SAMPLE_ROWS:
        kept = runs_of(len(table.rows), SAMPLE_ROWS / len(table.rows))
        table = replace(table, rows=table.rows.take(kept), share=table.share * len(kept) / len(table.rows))
    return table, keys


def read_all(
    path: Path,
    layer: str | None = None,
    encoding: str | None = None,
    most_bytes: int | None = None,
    columns: Sequence[str] = (),
) -> RawTable:
    """A file, or the files of a glob, as one table.

    With `most_bytes`, large text files are only sampled. With `columns`, the others may be left out.
    """
    tables = read_files(
        matching_files(path), layer, lambda name: not columns or name in columns, encoding, most_bytes
    )
    try:
        return joined(tables, path.name)
    except pa.ArrowException as error:
        raise InputError(f"The files of {path} do not have the same columns: {error}") from None


def _read(source: str | None, hints: Hints, bounds: Bounds | None) -> tuple[RawTable, dict[str, object]]:
    if source is None:
        from crimeforecast.sources.database import Database

        assert hints.database_env and hints.query
        try:
            variable_name(hints.database_env)
        except ValueError as error:
            raise InputError(f"--database-env: {error}") from None
        table = Database(hints.database_env, hints.query).page(None, None).table
        return table, {"database_env": hints.database_env, "query": hints.query}
    keys: dict[str, object]
    if re.match(r"(?i)https?://", source.strip()):
        from crimeforecast.sources.portals import sample_url

        table = sample_url(source, hints.token_env, bounds, hints.layer, hints.encoding)
        keys = {"url": source.strip(), "token_env": hints.token_env}
    elif re.match(r"[\w+]{2,}://", source.strip()):
        raise InputError(
            "SOURCE is no file or web address. A database's URL may hold a password, so put it in an "
            "environment variable, and give --database-env VARIABLE and --query instead."
        )
    else:
        keys = {"path": (path := Path(source).expanduser())}
        table = read_all(path, hints.layer, hints.encoding, SAMPLE_BYTES)
    # A later file may have too little Chinese or Japanese for its encoding to be recognised.
    recognised = table.encoding if table.encoding in ("cp950", "cp932") else None
    return table, keys | {"layer": hints.layer, "encoding": hints.encoding or recognised}
