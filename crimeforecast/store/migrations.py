"""Brings a store up to date with the numbered files in `sql/migrations`."""

from importlib import resources

import duckdb

from crimeforecast.errors import InputError


def migrations() -> dict[int, str]:
    files = (resources.files("crimeforecast") / "sql" / "migrations").iterdir()
    return {int(file.name[:3]): file.read_text(encoding="utf-8") for file in sorted(files, key=str)}


def stored_version(connection: duckdb.DuckDBPyConnection) -> int:
    """The store's format version. One from a newer release is refused."""
    try:
        [(version,)] = connection.execute("SELECT version FROM store_version").fetchall()
    except duckdb.CatalogException:
        return 0
    if version > max(migrations()):
        raise InputError(
            f"This store has format {version}, from a newer crimeforecast; this release reads up to "
            f"{max(migrations())}. Upgrade crimeforecast, or choose another folder with --out."
        )
    return version


def migrate(connection: duckdb.DuckDBPyConnection) -> None:
    """Apply all that are pending, or none."""
    version = stored_version(connection)
    pending = {number: sql for number, sql in migrations().items() if number > version}
    if not pending:
        return
    connection.begin()
    try:
        for sql in pending.values():
            connection.execute(sql)
        connection.execute("UPDATE store_version SET version = ?", [max(pending)])
    except BaseException:
        connection.rollback()
        raise
    connection.commit()
