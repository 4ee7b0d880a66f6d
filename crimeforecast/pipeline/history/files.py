"""Logs a new delivery for each source whose files have changed, and warns of those that are held.

A delivery is one version of a source's files. A held one looks faulty, and changes nothing until
`--reconcile` accepts it. Slow imports are inside the functions, since most runs find no change.
"""

import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from crimeforecast.config import Config
from crimeforecast.config.sources import IncidentSource
from crimeforecast.digests import digest
from crimeforecast.errors import HELD, InputError, held_message
from crimeforecast.sources.paths import content_digest, matching_files
from crimeforecast.store.database import Store

if TYPE_CHECKING:
    from crimeforecast.sources.table import RawTable

log = logging.getLogger(__name__)


def receive_files(config: Config, store: Store, reconcile: bool) -> None:
    """Reads each source's files if they or their settings have changed. `reconcile` accepts held ones."""
    for source in config.incidents:
        if source.path:
            content = f"{content_digest(source.path)} {source.layer}"
            stamp = f"{content} / {digest(source.model_dump_json(exclude={'path'}), config.area.timezone)}"
            known = {"file_source": source.name, "origin": source.path.name, "stamp": stamp}
            if reconcile or not store.records("private.mirrors", **known):
                _receive(config, store, source, content, stamp, reconcile)


def history_version(store: Store, source: IncidentSource) -> str | None:
    """A hash that changes whenever the source's history does, or None if it has none."""
    if source.remote:
        return store.pulled_version(source.name)
    return next((row["version"] for row in store.records("private.mirrors", file_source=source.name)), None)


def note_held_files(config: Config, store: Store) -> None:
    """Stores as warnings the notices of each source's newest delivery of files, or why it is held."""
    before = {row["message"] for row in store.records("private.input_warnings", step="deliveries")}
    store.delete("private.input_warnings", step="deliveries")
    configured = [source.name for source in config.incidents if source.path]
    for row in (row for row in store.query_records("log/newest_of_files") if row["source"] in configured):
        notices = json.loads(row["notices"] or "{}")
        if row["outcome"] == "held":
            why = held_message(row["reason"], can_accept=row["rows"] > 0)
            notices = {HELD: f"the new delivery is held. {why} The stored rows are used."}
        for kind, said in notices.items():
            if (message := f"{row['source']}: {said}") not in before:
                log.warning("%s", message)
            store.insert(
                "private.input_warnings", step="deliveries", source=row["source"], kind=kind, message=message
            )


def _receive(
    config: Config, store: Store, source: IncidentSource, content: str, stamp: str, reconcile: bool
) -> None:
    from crimeforecast.incidents.deliveries.layouts import with_settings
    from crimeforecast.pipeline.history.judging import accept, awaiting_acceptance
    from crimeforecast.pipeline.history.reading import history_of
    from crimeforecast.pipeline.history.receiving import receive
    from crimeforecast.sources.table import MissingColumnError

    assert source.path
    history, name = history_of(config, store, source, content), source.path.name
    if stamp != history.mirror.state["stamp"]:
        layouts = history.log.rows.layouts().values()
        settings_work = any(with_settings(source, layout["settings"]) == source for layout in layouts)
        # Last name first: where exports overlap, the newer one holds the corrections.
        files = (_batches(source, path) for path in reversed(matching_files(source.path)))
        try:
            receive(history, files, name, stamp=content)
        except InputError as error:
            if reconcile or not settings_work or isinstance(error, MissingColumnError):
                raise  # the configuration may be at fault
            history.log.add_delivery(source.name, name, [], stamp=content, reason=str(error))
        history.mirror.note(stamp=stamp)
    if reconcile and (waiting := awaiting_acceptance(history.log.deliveries())):
        for delivery in waiting:
            log.info(
                "%s: accepting delivery %d of %s",
                source.name,
                delivery["delivery_id"],
                delivery["received_at"].date(),
            )
        accept(history, waiting)


def _batches(source: IncidentSource, path: Path) -> Iterator["RawTable"]:
    from crimeforecast.sources.files import read_batches
    from crimeforecast.store.sources import require_columns

    for table in read_batches(path, source.layer, source.encoding):
        require_columns(source, table)
        yield table
