"""Writes the store that users query, and swaps it in with one rename.

A large city's incidents take long to copy row by row. So the work folder keeps a template: a database that
has the incidents, and no rows in any other table. Publishing adds the new incidents to the template, copies
its file, and fills in the other tables. If the results have not changed since they were last published, it
copies the published file instead, and updates only the log tables.
"""

import os
import shutil
from contextlib import suppress
from pathlib import Path

import duckdb

from crimeforecast.store import PENDING_FILE, PUBLISHED_FILE, newest_published, remove_database
from crimeforecast.store.access import make_read_only, work_folder
from crimeforecast.store.database import Store, attach
from crimeforecast.store.fingerprints import fingerprint
from crimeforecast.store.incident_rows import extend_copy
from crimeforecast.store.tables import Declaration, tables_with_lifetime
from crimeforecast.store.views import make_views


class PublishedFileHeldError(OSError):
    """Windows refuses to replace a file that a client holds open."""


def publish(store: Store, out: Path, readers: str | None = None) -> None:
    """Copies the working store's results to the published file in `out`, which the group `readers` may query.

    Raises PublishedFileHeldError if a client keeps the file from being replaced.
    """
    last, draft = newest_published(out), work_folder(out) / f"{PUBLISHED_FILE}.draft"
    try:
        _discard(store, draft)
        if not (last.exists() and _refresh_logs(store, last, draft)):
            _discard(store, draft)
            shutil.copyfile(_updated_template(store, draft), draft)
            _attach(store, draft)
            tables = tables_with_lifetime("run", "input", "kept", "log")
            _copy(store, [table for table in tables if table.name != "incident_rows"])
        store.connection.execute("CHECKPOINT draft; DETACH draft")
        _flush(draft)
        # A client that opened it for writing would lock out all the others.
        make_read_only(draft, readers)
        _swap(draft, out)
        store.set_fingerprint("published", _revision(store, "state"))
    finally:
        _discard(store, draft)


def _attach(store: Store, path: Path) -> None:
    attach(store.connection, path, "draft", "STORAGE_VERSION 'v1.0.0'")


def _updated_template(store: Store, draft: Path) -> Path:
    """Brings the template up to date, and returns its path. `draft` is a path that is free to use.

    The template's name identifies the program's version, since it has that version's tables and views.
    """
    template = draft.with_name(f"template-{fingerprint()}.duckdb")
    if not (template.exists() and _extend_template(store, template, draft)):
        _discard(store, draft)
        for old in draft.parent.glob("template-*.duckdb"):
            remove_database(old)
        _create_template(store, draft)
    store.connection.execute("CHECKPOINT draft; DETACH draft")
    _flush(draft)
    return draft.replace(template)


def _extend_template(store: Store, template: Path, draft: Path) -> bool:
    """Moves the template to `draft` and adds the new incidents. Returns False if it must be made anew."""
    template.replace(draft)  # so that a run that is killed now leaves no template that is half written
    try:
        _attach(store, draft)
        return extend_copy(store, "draft.incident_rows")
    except duckdb.Error:
        return False  # a damaged file is made anew


def _create_template(store: Store, draft: Path) -> None:
    _attach(store, draft)
    store.connection.execute("COPY FROM DATABASE state TO draft (SCHEMA); DROP SCHEMA draft.private CASCADE")
    store.connection.execute("USE draft")
    try:
        make_views(store.connection, private=False)
    finally:
        store.connection.execute("USE state")
    with store.in_any_order():
        store.connection.execute("INSERT INTO draft.incident_rows FROM incident_rows")


def _flush(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def _refresh_logs(store: Store, target: Path, draft: Path) -> bool:
    """If the published `target` has the current results, copies it to `draft` and updates only its logs.

    Returns whether it did so.
    """
    if store.fingerprint("published") != _revision(store, "state"):
        return False
    shutil.copyfile(target, draft)
    try:
        _attach(store, draft)
        if _revision(store, "draft") != _revision(store, "state"):
            return False
    except duckdb.Error:
        return False  # a damaged file is replaced like an old one
    _copy(store, tables_with_lifetime("log"))
    return True


def _revision(store: Store, database: str) -> str:
    """A database's schema version and revision. `Store.new_revision` changes it when the results change."""
    return str(store.records(f"{database}.store_version"))


def _copy(store: Store, tables: list[Declaration]) -> None:
    with store.transaction():
        for name in (table.name for table in tables if table.published):
            store.connection.execute(f"DELETE FROM draft.{name}; INSERT INTO draft.{name} FROM state.{name}")


def _swap(draft: Path, out: Path) -> None:
    """Renames `draft` to the published file or, if a client holds that open, to the pending file."""
    pending = out / PENDING_FILE
    if pending.exists():  # readers prefer the pending file, so it must never hold the older results
        draft = _replace(draft, pending)
    try:
        _replace(draft, out / PUBLISHED_FILE)
    except PermissionError as error:
        draft.replace(pending)
        raise PublishedFileHeldError(
            f"{PUBLISHED_FILE} could not be replaced, because another program holds it open. That program "
            f"sees the earlier results until it is closed and the next run ends. {PENDING_FILE} has the new."
        ) from error


def _replace(new: Path, old: Path) -> Path:
    try:
        if os.name == "nt" and old.exists():
            old.chmod(0o600)  # Windows will not replace a read-only file
        return new.replace(old)
    finally:
        with suppress(OSError):
            old.chmod(old.stat().st_mode & 0o440)


def _discard(store: Store, draft: Path) -> None:
    # On a full disk even detaching fails, which must neither hide the first error nor keep the draft.
    with suppress(duckdb.Error):
        store.connection.execute("DETACH DATABASE IF EXISTS draft")
    remove_database(draft)
