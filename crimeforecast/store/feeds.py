"""Keeps the store's copy of each source (its "mirror"), and the table in which a pull collects its pages.

Dated rows go on from there into the log. Others, such as a boundary, have no history and stay in a table.
These tables have the source's own columns, so their SQL is written here, with every name quoted.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any
from uuid import uuid4

import pyarrow as pa

from crimeforecast.config.sources import Source
from crimeforecast.digests import digest
from crimeforecast.errors import CrimeForecastError
from crimeforecast.sources.feed import quoted
from crimeforecast.sources.streaming import BATCH_ROWS
from crimeforecast.sources.table import RawTable
from crimeforecast.store.database import Store
from crimeforecast.store.feed_columns import renamed_columns
from crimeforecast.store.log import Log

_KEY = "_pull_key"
_ESCAPE = "_feed_"


def _stored_name(name: str) -> str:
    """A column's name in the store. A feed's own "RowID" is renamed, since it would hide DuckDB's."""
    return _ESCAPE + name if name.lower() == "rowid" else name


def _column(name: str) -> str:
    return quoted(_stored_name(name))


class Rows:
    """One table of a feed's rows, in the order in which they came."""

    def __init__(self, store: Store, name: str) -> None:
        self._connection = store.connection
        self._name = name
        self.sql_name = f"private.{name}"

    def types(self) -> dict[str, str]:
        """The SQL type of each column. It is empty if the table does not exist."""
        columns = self._connection.execute(
            "SELECT column_name, data_type FROM duckdb_columns() WHERE schema_name = 'private' "
            "AND database_name = current_database() AND table_name = ? ORDER BY column_index",
            [self._name],
        )
        return {name.removeprefix(_ESCAPE): kind for name, kind in columns.fetchall() if name != _KEY}

    def read(self, columns: Sequence[str] = (), limit: int | None = None, offset: int = 0) -> pa.Table:
        """The named columns, or all if none is named."""
        listed = ", ".join(f"{_column(name)} AS {quoted(name)}" for name in columns or self.types())
        query = f"SELECT {listed} FROM {self.sql_name} LIMIT ? OFFSET ?"
        return self._connection.sql(query, params=[limit, offset]).to_arrow_table()

    def batches(self) -> Iterator[pa.Table]:
        for offset in range(0, self.count(), BATCH_ROWS):
            yield self.read(limit=BATCH_ROWS, offset=offset)

    def count(self) -> int:
        return self._one("count(*)")

    def repeated_keys(self) -> int:
        """How many rows have a key that an earlier row has too."""
        return self._one(f"count({_KEY}) - count(DISTINCT {_KEY})")

    def digest(self) -> str:
        """A hash that changes with the columns and the rows, but not with their order."""
        columns = sorted(self.types())
        listed = ", ".join(map(_column, columns))
        return repr((columns, self._one(f"sum(hash({listed}))")))

    def append(self, rows: pa.Table, keys: list[str]) -> None:
        """Adds a page of rows. `keys` has the server's id for each, or is empty if it gives none."""
        rows = rows.rename_columns([_stored_name(name) for name in rows.column_names])
        rows = rows.append_column(
            _KEY, pa.array(keys, pa.string()) if keys else pa.nulls(len(rows), pa.string())
        )
        self._connection.register("page", rows)
        self._connection.execute(f"CREATE TABLE IF NOT EXISTS {self.sql_name} AS FROM page LIMIT 0")
        self._connection.execute(f"INSERT INTO {self.sql_name} FROM page")
        self._connection.unregister("page")

    def drop(self) -> None:
        self._connection.execute(f"DROP TABLE IF EXISTS {self.sql_name}")

    def replace(self, other: "Rows") -> None:
        """Makes this table a copy of the staged rows `other`, without the server's keys."""
        theirs = f"SELECT * EXCLUDE ({_KEY}) FROM {other.sql_name}"
        self._connection.execute(f"CREATE OR REPLACE TABLE {self.sql_name} AS {theirs}")

    def _one(self, aggregate: str) -> Any:
        return self._connection.execute(f"SELECT {aggregate} FROM {self.sql_name}").fetchall()[0][0]


class Mirror:
    """The store's copy of one source.

    `log` has its dated rows, `undated` its rows if it has no dates, and `staged` those of a pull under way.
    """

    def __init__(self, store: Store, key: str) -> None:
        self.store, self.key = store, key
        self.log = Log(store, key)
        self.undated = Rows(store, f"mirror_{key}")
        self.staged = Rows(store, f"staged_{key}")

    @classmethod
    def of(cls, store: Store, source: str) -> "Mirror":
        """The mirror of a remote source, or of `BOUNDARY` or `STREETS`. It must have been pulled."""
        if store.pulled_version(source) is None:
            raise CrimeForecastError(f"{source} has not been pulled yet. Use `crimeforecast ingest` first.")
        return cls(store, store.records("private.source_mirrors", source=source)[0]["mirror"])

    @classmethod
    def of_files(cls, store: Store, source: Source, configured: Sequence[str], stamp: str = "") -> "Mirror":
        """The mirror of a source of files, found by the source's name, or else created.

        A renamed source takes over a mirror whose source is no longer among the `configured` names, if that
        has the same file name or the same content (`stamp`).
        """
        assert source.path
        kept = [row for row in store.records("private.mirrors") if row["file_source"]]
        own = [row for row in kept if row["file_source"] == source.name] or [
            row
            for row in kept
            if row["file_source"] not in configured
            and (row["origin"] == source.path.name or (row["stamp"] or "-").split(" / ")[0] == stamp)
        ]
        mirror = cls(store, own[0]["mirror"] if own else f"file_{uuid4().hex[:12]}")
        mirror.note(file_source=source.name, origin=source.path.name)
        return mirror

    def drop(self) -> None:
        """Deletes the mirror, with all of its rows and deliveries."""
        self.log.discard()
        self.undated.drop()
        self.staged.drop()
        self.store.delete("private.mirrors", mirror=self.key)

    def table(self, wanted: Callable[[str], bool] = lambda column: True) -> RawTable:
        """A feed's current rows as one table. Older rows take the new name of a column that was renamed.

        Columns that are not `wanted` are left out of undated rows, except for the geometry.
        """
        state = self.state
        if stored := self.undated.types():
            columns = [name for name in stored if wanted(name) or name == state["geometry"]]
            return RawTable(self.undated.read(columns), state["geometry"], state["crs"], state["origin"])
        rows = self.log.rows
        newest, *older = (rows.table(*layout) for layout in rows.by_layout(self.log.current()).items())
        parts = [own.rows.rename_columns(renamed_columns(own.rows, newest.rows)) for own in older]
        return replace(newest, rows=pa.concat_tables([*parts, newest.rows], promote_options="permissive"))

    @property
    def state(self) -> dict[str, Any]:
        """Its row of `private.mirrors`."""
        return next(iter(self.store.records("private.mirrors", mirror=self.key)), {})

    def note_version(self, content: object, rows: int) -> None:
        """Records the number of rows, and a hash of `content`, which must change whenever they do."""
        self.note(version=digest(content), rows=rows)

    def discard_staged(self) -> None:
        """Drops the pages of a pull, and the bookmark from which it would have resumed."""
        with self.store.transaction():
            self.staged.drop()
            self.note(bookmark=None)

    def note(self, **changes: Any) -> None:
        """Updates columns of its row of `private.mirrors`, which is created if need be."""
        self.store.execute("feeds/add_mirror", mirror=self.key)
        assignments = ", ".join(f"{name} = ${name}" for name in changes)
        self.store.connection.execute(
            f"UPDATE private.mirrors SET {assignments} WHERE mirror = $mirror",
            {**changes, "mirror": self.key},
        )


def unused_mirrors(store: Store, file_sources: list[str]) -> list[Mirror]:
    """The mirrors that belong to no remote source, and to none of the named sources of files."""
    used = {row["mirror"] for row in store.records("private.source_mirrors")}
    rows = store.records("private.mirrors")
    return [
        Mirror(store, row["mirror"])
        for row in rows
        if row["mirror"] not in used and row["file_source"] not in file_sources
    ]
