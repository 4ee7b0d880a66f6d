"""The private copy of each remote feed, with the feed's own columns.

Its tables are made as the rows arrive, so their SQL is written here, with every name quoted.
"""

import hashlib
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from crimeforecast.errors import CrimeForecastError
from crimeforecast.sources.feed import quoted
from crimeforecast.sources.table import RawTable
from crimeforecast.store.database import Store

_KEY = "_pull_key"
_ESCAPE = "_feed_"


def _stored_name(name: str) -> str:
    """A feed's own RowID would hide DuckDB's, by which rows are deleted."""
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
        """By column; empty if there is no table."""
        columns = self._connection.execute(
            "SELECT column_name, data_type FROM duckdb_columns() WHERE schema_name = 'private' "
            "AND database_name = current_database() AND table_name = ? ORDER BY column_index",
            [self._name],
        )
        return {name.removeprefix(_ESCAPE): kind for name, kind in columns.fetchall() if name != _KEY}

    def read(self, columns: list[str]) -> pa.Table:
        """All of them, if none is named."""
        listed = ", ".join(f"{_column(name)} AS {quoted(name)}" for name in columns or self.types())
        return self._connection.sql(f"SELECT {listed} FROM {self.sql_name}").to_arrow_table()

    def count(self) -> int:
        return self._one("count(*)")

    def repeated_keys(self) -> int:
        return self._one(f"count({_KEY}) - count(DISTINCT {_KEY})")

    def holds_iso_dates(self, column: str) -> bool:
        """Whether the column's text sorts by date. A little junk is allowed."""
        share = self._one(rf"avg(regexp_matches(nullif({_column(column)}::TEXT, ''), '^\d{{4}}-\d\d')::INT)")
        return (share or 0) > 0.99

    def digest(self) -> str:
        """Changes with the columns and the rows, but not with their order."""
        columns = sorted(self.types())
        listed = ", ".join(map(_column, columns))
        return repr((columns, self._one(f"sum(hash({listed}))")))

    def append(self, rows: pa.Table, keys: list[str]) -> None:
        rows = rows.rename_columns([_stored_name(name) for name in rows.column_names])
        rows = rows.append_column(
            _KEY, pa.array(keys, pa.string()) if keys else pa.nulls(len(rows), pa.string())
        )
        self._connection.register("page", rows)
        self._connection.execute(f"CREATE TABLE IF NOT EXISTS {self.sql_name} AS FROM page LIMIT 0")
        self._connection.execute(f"INSERT INTO {self.sql_name} FROM page")
        self._connection.unregister("page")

    def delete(self, mask: np.ndarray) -> None:
        row_ids = self._connection.execute(f"SELECT rowid FROM {self.sql_name}").fetchnumpy()["rowid"]
        self._connection.register("doomed", pa.table({"id": row_ids[mask]}))
        self._connection.execute(f"DELETE FROM {self.sql_name} WHERE rowid IN (SELECT id FROM doomed)")
        self._connection.unregister("doomed")

    def drop(self) -> None:
        self._connection.execute(f"DROP TABLE IF EXISTS {self.sql_name}")

    def extend(self, other: "Rows") -> None:
        """Add another table's rows. New columns are added, and changed types widened."""
        theirs = f"SELECT * EXCLUDE ({_KEY}) FROM {other.sql_name}"
        if not self.types():
            self._connection.execute(f"CREATE TABLE {self.sql_name} AS {theirs}")
        elif other.types().items() <= self.types().items():
            self._connection.execute(f"INSERT INTO {self.sql_name} BY NAME {theirs}")
        else:
            both = f"FROM {self.sql_name} UNION ALL BY NAME {theirs}"
            self._connection.execute(f"CREATE OR REPLACE TABLE {self.sql_name} AS {both}")

    def rename(self, old: str, new: str) -> None:
        self._connection.execute(f"ALTER TABLE {self.sql_name} RENAME {_column(old)} TO {_column(new)}")

    def shared_values(self, column: str, other: "Rows", other_column: str) -> float:
        """The share of a column's distinct values that a column of another table has too."""
        theirs = f"SELECT {_column(other_column)}::TEXT FROM {other.sql_name}"
        [(share,)] = self._connection.execute(
            f"SELECT avg((value IN ({theirs}) IS TRUE)::INT) "
            f"FROM (SELECT DISTINCT {_column(column)}::TEXT AS value FROM {self.sql_name}) WHERE value <> ''"
        ).fetchall()
        return share or 0.0

    def _one(self, aggregate: str) -> Any:
        return self._connection.execute(f"SELECT {aggregate} FROM {self.sql_name}").fetchall()[0][0]


class Mirror:
    """A feed's stored rows, those of a pull under way, and what is known of both."""

    def __init__(self, store: Store, key: str) -> None:
        self.store, self.key = store, key
        self.stored = Rows(store, f"mirror_{key}")
        self.staged = Rows(store, f"staged_{key}")

    @classmethod
    def of(cls, store: Store, source: str) -> "Mirror":
        """That of a remote source, or of `BOUNDARY` or `STREETS`."""
        if store.pulled_version(source) is None:
            raise CrimeForecastError(f"{source} has not been pulled yet. Use `crimeforecast ingest` first.")
        return cls(store, store.records("private.source_mirrors", source=source)[0]["mirror"])

    def drop(self) -> None:
        self.stored.drop()
        self.staged.drop()
        for table in ("mirrors", "file_parts", "file_chunks"):
            self.store.delete(f"private.{table}", mirror=self.key)

    def table(self, wanted: Callable[[str], bool] = lambda column: True) -> RawTable:
        state = self.state
        columns = [name for name in self.stored.types() if wanted(name) or name == state["geometry"]]
        return RawTable(self.stored.read(columns), state["geometry"], state["crs"], state["origin"])

    @property
    def state(self) -> dict[str, Any]:
        """Its row of `private.mirrors`."""
        return next(iter(self.store.records("private.mirrors", mirror=self.key)), {})

    def erasures(self, source: str) -> np.ndarray:
        return self.store.execute("feeds/erasures", source=source, mirror=self.key).fetchnumpy()["mark"]

    def note_version(self) -> bool:
        """Whether the stored rows have changed since it was last called."""
        version = hashlib.sha256(f"{self.key} {self.stored.digest()}".encode()).hexdigest()[:32]
        changed = version != self.state["version"]
        self.note(version=version, rows=self.stored.count())
        return changed

    def discard_staged(self) -> None:
        with self.store.transaction():
            self.staged.drop()
            self.note(bookmark=None)

    def note(self, **changes: Any) -> None:
        self.store.execute("feeds/add_mirror", mirror=self.key)
        assignments = ", ".join(f"{name} = ${name}" for name in changes)
        self.store.connection.execute(
            f"UPDATE private.mirrors SET {assignments} WHERE mirror = $mirror",
            {**changes, "mirror": self.key},
        )


def unused_mirrors(store: Store, file_sources: list[str]) -> list[Mirror]:
    used = {row["mirror"] for row in store.records("private.source_mirrors")}
    rows = store.records("private.mirrors")
    return [
        Mirror(store, row["mirror"])
        for row in rows
        if row["mirror"] not in used and row["file_source"] not in file_sources
    ]
