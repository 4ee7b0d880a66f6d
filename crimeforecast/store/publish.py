"""Writes the store that users query, and swaps it in with one rename."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

import duckdb

from crimeforecast.store import PUBLISHED_FILE, remove_database
from crimeforecast.store.database import Store
from crimeforecast.store.tables import Table, lasting


class PublishedFileHeldError(OSError):
    """Windows refuses to replace a file that a client holds open."""


def publish(store: Store, out: Path) -> None:
    target, draft = out / PUBLISHED_FILE, out / f".{PUBLISHED_FILE}.draft"
    try:
        _discard(store, draft)
        if not (target.exists() and _refresh_logs(store, target, draft)):
            _discard(store, draft)
            _copy_main_schema(store, draft)
        store.connection.execute("CHECKPOINT draft; DETACH draft")
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        _swap(draft, target)
    finally:
        _discard(store, draft)


def _attach(store: Store, path: Path) -> None:
    quoted = str(path).replace("'", "''")  # ATTACH takes no bound parameter
    store.connection.execute(f"ATTACH '{quoted}' AS draft (TYPE duckdb, STORAGE_VERSION 'v1.0.0')")


def _copy_main_schema(store: Store, draft: Path) -> None:
    _attach(store, draft)
    store.connection.execute("COPY FROM DATABASE state TO draft (SCHEMA); DROP SCHEMA draft.private CASCADE")
    _copy(store, lasting("run", "input", "kept", "log"))


def _refresh_logs(store: Store, target: Path, draft: Path) -> bool:
    """Start from the published file if it holds the same results, which saves copying them row by row."""
    shutil.copyfile(target, draft)
    try:
        _attach(store, draft)
        if store.records("draft.store_version") != store.records("state.store_version"):
            return False
    except duckdb.Error:
        return False  # a damaged file is replaced like an old one
    _copy(store, lasting("log"))
    return True


def _copy(store: Store, tables: list[Table]) -> None:
    with store.transaction():
        for name in (table.name for table in tables if table.published):
            store.connection.execute(f"DELETE FROM draft.{name}; INSERT INTO draft.{name} FROM state.{name}")


def _swap(draft: Path, target: Path) -> None:
    # Read-only, since a client that opened it for writing would lock out all the others.
    mode = draft.stat().st_mode & 0o444
    draft.chmod(mode)
    try:
        if os.name == "nt" and target.exists():
            target.chmod(0o644)  # Windows will not replace a read-only file
        draft.replace(target)
    except PermissionError as error:
        with suppress(OSError):
            target.chmod(mode)
        raise PublishedFileHeldError(
            f"{target.name} could not be replaced, because another program holds it open. "
            "SQL users see the earlier results until that is closed and the next run ends."
        ) from error


def _discard(store: Store, draft: Path) -> None:
    # On a full disk even detaching fails, which must neither hide the first error nor keep the draft.
    with suppress(duckdb.Error):
        store.connection.execute("DETACH DATABASE IF EXISTS draft")
    remove_database(draft)
