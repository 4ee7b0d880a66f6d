"""The only code that opens the databases.

`state.duckdb` is the working store, used by one process at a time. Publishing copies its `main` schema, and
nothing of its `private` schema, to `forecasts.duckdb`.
"""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import duckdb
from filelock import FileLock, Timeout

from crimeforecast.errors import CrimeForecastError, InputError
from crimeforecast.store.access import close_to_others, create_closed, work_folder
from crimeforecast.store.database import MEMORY_LIMIT, Store, attach
from crimeforecast.store.migrations import load_migrated, migrate, newest_version, stored_version

logger = logging.getLogger(__name__)  # `log` is a module of this package

STATE_FILE = "state.duckdb"
PUBLISHED_FILE = "forecasts.duckdb"
# The newest results, for as long as a client keeps them from replacing `PUBLISHED_FILE`.
PENDING_FILE = "forecasts-pending.duckdb"
MAIL_JOURNAL_FILE = "mail/journal.jsonl"
# While this file exists, the working store may still hold the bytes of rows that `forget` has deleted.
FORGETTING_FILE = ".forgetting"
# Old clients and BI tools can open this format. Extensions would download, which fails offline.
DUCKDB_SETTINGS: dict = {"storage_compatibility_version": "v1.0.0", "autoinstall_known_extensions": False}
RESTORED_ELSEWHERE = "restored into a new folder"  # the name of a fingerprint that tells the mail of this
# Errors that come from the machine: a full disk, too little memory, a damaged file or another's lock.
MACHINE_ERRORS = (duckdb.OperationalError, duckdb.FatalException, duckdb.PermissionException)


class StoreBusyError(CrimeForecastError):
    """Another process is working in the output folder."""


@contextmanager
def locked(out: Path, wait_seconds: float = 5) -> Iterator[None]:
    """Holds the output folder's lock, or raises StoreBusyError after `wait_seconds`.

    A thread may nest this, and the lock ends with its process.
    """
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give --out a folder.")
    out.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(out / ".lock", is_singleton=True).acquire(timeout=wait_seconds)
    except Timeout:
        raise StoreBusyError(f"Another run is working in {out}. Try again when it has finished.") from None
    with lock:
        yield


@contextmanager
def open_state(out: Path, wait_seconds: float = 5, create: bool = True) -> Iterator[Store]:
    """Locks the output folder and opens its working store, migrating it if need be.

    A missing store is created or, without `create`, raises InputError.
    """
    path = out / STATE_FILE
    if not path.exists():
        _refuse_lost_state(out)
        if not create:
            raise nothing_stored(out)
    with locked(out, wait_seconds):
        if not path.exists():
            _create(path)
        # Only read at first, so that a store from a newer release is refused untouched.
        with _connect(path, read_only=True) as connection:
            stored_version(connection)
            [(restored,)] = Store(connection).execute("runs/is_backup").fetchall()
        if restored:
            # Any write-ahead log belongs to the store that the backup replaced, but DuckDB would replay it.
            _wal_of(path).unlink(missing_ok=True)
        close_to_others(path)
        close_to_others(out / MAIL_JOURNAL_FILE)
        close_to_others(out / PUBLISHED_FILE, group_may_read=True)  # publishing decides about the group
        with ExitStack() as closing:
            closing.callback(_compact_after_forgetting, out)
            closing.callback(_drop_if_empty, _wal_of(path))
            connection = closing.enter_context(_connect(path))
            store = Store(connection, work_folder(out))
            if restored:
                if not (out / PUBLISHED_FILE).exists():
                    store.set_fingerprint(RESTORED_ELSEWHERE, "yes")
                connection.execute("DROP TABLE private.backup_mark; CHECKPOINT")
            # After a checkpoint, DuckDB would start a new write-ahead log that any account could read.
            # So automatic checkpoints are put off until the store is closed.
            connection.execute("SET checkpoint_threshold = '1 TB'; SET enable_progress_bar = false")
            connection.execute("SET memory_limit = ?", [MEMORY_LIMIT])
            connection.execute("SET threads = least(current_setting('threads'), 4)")
            connection.execute("SET temp_directory = ?", [str(work_folder(out) / "spilt")])
            create_closed(_wal_of(path))
            migrate(connection)
            yield store


@contextmanager
def open_published(out: Path) -> Iterator[Store]:
    """Open the published store for reading. This never blocks a run, and no run blocks it."""
    if not (out / PUBLISHED_FILE).exists():
        raise InputError(f"Nothing is published in {out} yet. Use `crimeforecast run` first, or check --out.")
    path = newest_published(out)
    if path.name == PENDING_FILE:
        logger.warning(
            "%s is out of date until the program that holds it lets go. Using %s", PUBLISHED_FILE, path.name
        )
    with read_store(path) as store:
        yield store


def newest_published(out: Path) -> Path:
    """The file with the newest results: the pending one if there is one, else the published one."""
    return out / (PENDING_FILE if (out / PENDING_FILE).exists() else PUBLISHED_FILE)


@contextmanager
def read_store(path: Path) -> Iterator[Store]:
    """Open either store without changing a byte. The working store needs its folder `locked`."""
    with _connect(path, read_only=True) as connection:
        if (version := stored_version(connection)) == newest_version():
            yield Store(connection)
            return
    # No run has followed an upgrade yet, and a reader may have no right to write.
    with duckdb.connect(config=DUCKDB_SETTINGS) as memory:
        load_migrated(memory, path, version)
        yield Store(memory)


def nothing_stored(out: Path) -> InputError:
    """The error to raise when a command needs a store, and the folder has none."""
    return InputError(f"Nothing is stored in {out} yet. Use `crimeforecast run` first, or check --out.")


def _compact_after_forgetting(out: Path) -> None:
    """Write the working store anew, since DuckDB leaves the bytes of deleted rows in the file.

    This runs whenever the store is closed, so the next command finishes a `forget` that was killed.
    """
    path, draft = out / STATE_FILE, work_folder(out) / f"{STATE_FILE}.draft"
    if not (out / FORGETTING_FILE).exists() or _wal_of(path).exists():  # with a log, it did not close cleanly
        return
    remove_database(draft)
    with _connect(draft) as connection:
        attach(connection, path, "old", "READ_ONLY")
        [(new,)] = connection.execute("SELECT current_database()").fetchall()
        connection.execute(f'COPY FROM DATABASE old TO "{new}"; DETACH old; CHECKPOINT')
    close_to_others(draft)
    draft.replace(path)
    (out / FORGETTING_FILE).unlink()


def mark_as_backup(copy: Path) -> None:
    """Marks a copy of the working store, so that `open_state` can tell when it has been restored."""
    with _connect(copy) as connection:
        connection.execute("CREATE TABLE private.backup_mark (unused BOOLEAN); CHECKPOINT")


def remove_database(path: Path) -> None:
    """Deletes a database file and its write-ahead log, if they exist."""
    for file in (path, _wal_of(path)):
        if file.exists():
            file.chmod(0o600)  # Windows will not delete a read-only file
            file.unlink()


@contextmanager
def _connect(path: Path, read_only: bool = False) -> Iterator[duckdb.DuckDBPyConnection]:
    try:
        with duckdb.connect(path, read_only=read_only, config=DUCKDB_SETTINGS) as connection:
            yield connection
    except MACHINE_ERRORS as error:
        raise CrimeForecastError(explain(error, path.parent)) from error


def explain(error: duckdb.Error, out: Path) -> str:
    """A message that says what went wrong and what to do, for one of the `MACHINE_ERRORS`."""
    message = " ".join(str(error).split())
    if "No space left" in message or "not enough space" in message or "quota" in message:
        return f"The disk that holds {out} is full. Free some space and run again; nothing stored is lost."
    if "Could not set lock" in message or "used by another process" in message:
        return f"Another program holds a store in {out} open. Close it, and try again. {message[:400]}"
    if "Permission denied" in message:
        return (
            f"This account may not open the stores in {out}. Use the one that runs crimeforecast; or, to "
            f"query {PUBLISHED_FILE}, have a group of yours named in output.sql_readers."
        )
    if "replaying WAL" in message:
        return f"If you have just restored a backup in {out}, delete {STATE_FILE}.wal there. {message[:400]}"
    if "not a valid DuckDB" in message or "Corrupt" in message or "Could not read enough bytes" in message:
        return (
            f"A store in {out} is damaged. A run replaces {PUBLISHED_FILE}; "
            f"{STATE_FILE} must come from a backup. {message[:400]}"
        )
    return f"DuckDB could not go on in {out}. {message[:400]}"


def _wal_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.wal")


def _drop_if_empty(file: Path) -> None:
    if file.exists() and not file.stat().st_size:
        file.unlink()


def _create(path: Path) -> None:
    """Creates an empty store under another name first, since DuckDB cannot open a half-written one."""
    draft = work_folder(path.parent) / f"{path.name}.draft"
    remove_database(draft)
    with _connect(draft) as connection:
        migrate(connection)
        connection.execute("CHECKPOINT")
    close_to_others(draft)
    remove_database(path)  # the log of a deleted store must not be replayed into this one
    draft.replace(path)


def _refuse_lost_state(out: Path) -> None:
    """Raises InputError if only the published store is left, which a run would overwrite with nothing."""
    if (out / PUBLISHED_FILE).exists():
        with open_published(out):
            pass  # one from a newer release has its own message
        raise InputError(
            f"{out} has {PUBLISHED_FILE} but no {STATE_FILE}, so a run would erase its history. Put a backup "
            f"there as {STATE_FILE}; or, to start afresh, empty the folder or choose another with --out."
        )
