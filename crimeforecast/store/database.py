"""A connection to a store, with the few operations that the stages need."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from crimeforecast.errors import DataWarning, InputError
from crimeforecast.store.tables import SQL, tables_with_lifetime

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

Row = dict[str, Any]
# Left alone, DuckDB would keep all of a large store in memory. It needs 125 MB for each of its threads.
MEMORY_LIMIT = "500 MB"


@cache
def named_sql(name: str) -> str:
    """The text of a query. `runs/start` follows the line `-- name: start` in `queries/runs.sql`.

    A long one has a file of its own, `queries/runs/start.sql`.
    """
    if (own_file := SQL / "queries" / f"{name}.sql").is_file():
        return own_file.read_text(encoding="utf-8")
    subject, query = name.split("/")
    text = (SQL / "queries" / f"{subject}.sql").read_text(encoding="utf-8")
    _, *parts = re.split(r"^-- name: (\w+)\n", text, flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))[query]


def attach(connection: duckdb.DuckDBPyConnection, path: Path, name: str, options: str) -> None:
    """Attaches another database file under `name`, with the `options` of DuckDB's ATTACH."""
    quoted = str(path).replace("'", "''")  # ATTACH takes no bound parameter
    connection.execute(f"ATTACH '{quoted}' AS {name} (TYPE duckdb, {options})")


class Store:
    """An open store. A "named query" is one that `named_sql` finds.

    Table and column names go into SQL as text, so they must come from our own code. Every value is bound.
    """

    def __init__(self, connection: duckdb.DuckDBPyConnection, work_folder: Path | None = None) -> None:
        self.connection = connection
        self.work_folder = work_folder  # for files that can be made again; without it, none are kept
        self.loaded: dict[object, Any] = {}  # what several stages need, and is slow to load

    def execute(self, name: str, /, **parameters: Any) -> duckdb.DuckDBPyConnection:
        """Run a named query."""
        return self.connection.execute(named_sql(name), parameters)

    def query(self, name: str, /, **parameters: Any) -> "pd.DataFrame":
        """Runs a named query, and returns its rows as a DataFrame."""
        return self.execute(name, **parameters).df()

    def relation(self, name: str, /, **parameters: Any) -> duckdb.DuckDBPyRelation:
        """A named query that has not run yet, from which Arrow can be fetched without a copy."""
        return self.connection.sql(named_sql(name), params=parameters or None)

    def query_records(self, name: str, /, **parameters: Any) -> list[Row]:
        """Like `query`, as plain Python values, with None for NULL."""
        return self.relation(name, **parameters).to_arrow_table().to_pylist()

    def ask(self, query: str) -> tuple[list[str], list[tuple]]:
        """The column names and rows of a user's own query."""
        try:
            cursor = self.connection.execute(query)
            return ([column[0] for column in cursor.description], cursor.fetchall()) if cursor else ([], [])
        except duckdb.Error as error:
            raise InputError(f"The query failed. {error}") from None

    def read(self, table: str, /, **equal: Any) -> "pd.DataFrame":
        """The rows of a table or view whose columns equal the given values."""
        return self._select(table, equal).df()

    def records(self, table: str, /, **equal: Any) -> list[Row]:
        """Like `read`, as plain Python values, with None for NULL."""
        cursor = self._select(table, equal)
        names = [column[0] for column in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]

    def append(self, table: str, rows: "pd.DataFrame | pa.Table", /, **constants: Any) -> None:
        """Insert rows by column name, giving each the constant columns too."""
        # DuckDB finds `new_rows` here by name. A registered table would stay in memory until the commit.
        new_rows = rows
        if len(new_rows):
            columns = "".join(f', ${name} AS "{name}"' for name in constants)
            self.connection.execute(f"INSERT INTO {table} BY NAME SELECT *{columns} FROM new_rows", constants)

    def insert(self, table: str, /, **row: Any) -> None:
        """Inserts one row, given as keywords."""
        columns = ", ".join(f'${name} AS "{name}"' for name in row)
        self.connection.execute(f"INSERT INTO {table} BY NAME SELECT {columns}", row)

    def delete(self, table: str, /, **equal: Any) -> None:
        """Deletes the rows whose columns equal the given values, or with none given, all rows."""
        self.connection.execute(f"DELETE FROM {table} WHERE {_all_equal(equal)}", equal)

    def replace(self, table: str, rows: "pd.DataFrame | pa.Table", /, **equal: Any) -> None:
        """Swap the rows whose columns equal the given values for `rows`, which take those values."""
        self.delete(table, **equal)
        self.append(table, rows, **equal)

    def warn(self, stage: str, warning: DataWarning) -> None:
        """Adds a warning to `data_warnings`, under the name of the stage that found it."""
        self.insert("data_warnings", stage=stage, **warning._asdict())

    def clear_forecasts(self) -> None:
        """Empty the tables that are made anew with each forecast."""
        for table in tables_with_lifetime("run"):
            self.delete(table.name)

    def fingerprint(self, name: str) -> str | None:
        """The fingerprint of the inputs from which `name` was last built."""
        rows = self.records("private.fingerprints", name=name)
        return rows[0]["fingerprint"] if rows else None

    def set_fingerprint(self, name: str, fingerprint: str) -> None:
        """Records the fingerprint of the inputs from which `name` has just been built."""
        self.delete("private.fingerprints", name=name)
        self.insert("private.fingerprints", name=name, fingerprint=fingerprint)

    def pulled_version(self, source: str) -> str | None:
        """A hash that changes whenever a remote source's stored rows do, or None if it was never pulled."""
        rows = self.execute("feeds/version", source=source).fetchall()
        return rows[0][0] if rows else None

    def empty_buffers(self) -> None:
        """Frees the memory in which DuckDB caches what it has read, before a long spell of other work."""
        # On a connection of its own, where a refusal cannot end this one's transaction.
        with self.connection.cursor() as other:
            with suppress(duckdb.Error):
                other.execute("SET memory_limit = '64 MB'")
            other.execute("SET memory_limit = ?", [MEMORY_LIMIT])

    def new_revision(self) -> None:
        """Say that the results have changed, so that publishing copies them anew."""
        self.execute("runs/new_revision")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commits if the block ends normally, and rolls back if it raises. It cannot be nested."""
        self.connection.begin()
        try:
            yield
        except BaseException:
            self.connection.rollback()
            raise
        self.connection.commit()

    @contextmanager
    def in_any_order(self) -> Iterator[None]:
        """Let DuckDB insert rows in the order in which its threads read them, which is quicker."""
        self.connection.execute("SET preserve_insertion_order = false")
        try:
            yield
        finally:
            with suppress(duckdb.Error):  # a transaction that has failed refuses this too
                self.connection.execute("RESET preserve_insertion_order")

    def _select(self, table: str, equal: Row) -> duckdb.DuckDBPyConnection:
        return self.connection.execute(f"SELECT * FROM {table} WHERE {_all_equal(equal)}", equal)


def _all_equal(equal: Row) -> str:
    return " AND ".join(f'"{name}" IS NOT DISTINCT FROM ${name}' for name in equal) or "true"
