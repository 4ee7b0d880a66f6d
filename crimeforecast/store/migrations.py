"""Brings a store up to date with the numbered files in `sql/migrations`, and then makes its views."""

import math
from pathlib import Path

import duckdb

from crimeforecast.errors import InputError
from crimeforecast.store.database import Store, attach
from crimeforecast.store.tables import SQL
from crimeforecast.store.views import make_views

LOG_VERSION = 20  # SQL alone cannot move the older histories into the log


def migrations() -> dict[int, str]:
    """The SQL of each migration, by the format version that it leads to."""
    files = (SQL / "migrations").iterdir()
    return {int(file.name[:3]): file.read_text(encoding="utf-8") for file in sorted(files, key=str)}


def newest_version() -> int:
    return max(migrations())


def stored_version(connection: duckdb.DuckDBPyConnection) -> int:
    """The store's format version. One from a newer release is refused."""
    try:
        [(version,)] = connection.execute("SELECT version FROM store_version").fetchall()
    except duckdb.CatalogException:
        return 0
    if version > newest_version():
        raise InputError(
            f"This store has format {version}, from a newer crimeforecast; this release reads up to "
            f"{newest_version()}. Upgrade crimeforecast, or choose another folder with --out."
        )
    return version


def migrate(connection: duckdb.DuckDBPyConnection, until: float = math.inf) -> None:
    """Applies the pending migrations up to the version `until`, in one transaction."""
    version = stored_version(connection)
    pending = {number: sql for number, sql in migrations().items() if version < number <= until}
    if not pending:
        return
    with Store(connection).transaction():
        for number, sql in pending.items():
            connection.execute(sql)
            if number == LOG_VERSION and version:
                from crimeforecast.store.upgrade_to_log import fill_log

                fill_log(Store(connection))
        connection.execute("UPDATE store_version SET version = ?", [max(pending)])
        if max(pending) == newest_version():
            make_views(connection)


def load_migrated(memory: duckdb.DuckDBPyConnection, path: Path, version: int) -> None:
    """Fill an empty database with an older store in today's format, leaving its file as it is."""
    migrate(memory, until=version)
    attach(memory, path, "old", "READ_ONLY")
    memory.execute("DELETE FROM store_version")
    # Not all: a published store has no private tables.
    in_both = "SELECT schema_name || '.' || table_name FROM duckdb_tables() GROUP BY ALL HAVING count(*) = 2"
    for (table,) in memory.execute(in_both).fetchall():
        memory.execute(f"INSERT INTO {table} BY NAME FROM old.{table}")
    memory.execute("DETACH old")
    migrate(memory)
