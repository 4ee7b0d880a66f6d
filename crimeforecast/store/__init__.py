"""The only code that opens the databases.

`state.duckdb` is the working store, used by one process at a time. Publishing copies its `main` schema, and
nothing of its `private` schema, to `forecasts.duckdb`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
from filelock import FileLock, Timeout

from crimeforecast.errors import CrimeForecastError, InputError
from crimeforecast.store.database import Store
from crimeforecast.store.migrations import migrate, stored_version

STATE_FILE = "state.duckdb"
PUBLISHED_FILE = "forecasts.duckdb"
# Old clients and BI tools can open this format. Extensions would download, which fails offline.
DUCKDB_SETTINGS: dict = {"storage_compatibility_version": "v1.0.0", "autoinstall_known_extensions": False}


class StoreBusyError(CrimeForecastError):
    """Another process is working in the output folder."""


@contextmanager
def open_state(out: Path, wait_seconds: float = 5, create: bool = True) -> Iterator[Store]:
    """Lock the output folder and open its working store, creating or migrating it as needed."""
    if not create and not (out / STATE_FILE).exists():
        raise InputError(f"Nothing is stored in {out} yet. Use `crimeforecast run` first, or check --out.")
    out.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(out / ".lock").acquire(timeout=wait_seconds)
    except Timeout:
        raise StoreBusyError(f"Another run is working in {out}. Try again when it has finished.") from None
    with lock, duckdb.connect(out / STATE_FILE, config=DUCKDB_SETTINGS) as connection:
        connection.execute("SET enable_progress_bar = false")
        migrate(connection)
        yield Store(connection)


@contextmanager
def open_published(out: Path) -> Iterator[Store]:
    """Open the published store for reading. This never blocks a run, and no run blocks it."""
    path = out / PUBLISHED_FILE
    if not path.exists():
        raise InputError(f"Nothing is published in {out} yet. Use `crimeforecast run` first, or check --out.")
    with duckdb.connect(path, read_only=True, config=DUCKDB_SETTINGS) as connection:
        stored_version(connection)
        yield Store(connection)
