"""Brings the stored inputs up to date: the grid, incidents, places, demographics and streets.

Each step has a fingerprint of its own inputs, and is redone only if that has changed. Each `store_...`
function of this package is one step: it rewrites its tables, and returns its warnings.
"""

import logging
from collections.abc import Callable, Sequence
from datetime import date
from functools import partial
from pathlib import Path
from uuid import uuid4

from crimeforecast.config import Config
from crimeforecast.config.sources import Source
from crimeforecast.errors import DataWarning
from crimeforecast.pipeline.history.files import history_version, note_held_files, receive_files
from crimeforecast.sources import BOUNDARY, INSTITUTIONS, STREETS
from crimeforecast.sources.paths import content_digest
from crimeforecast.store.database import Store
from crimeforecast.store.fingerprints import fingerprint

log = logging.getLogger(__name__)


def ingest(
    config: Config, store: Store, as_of: date | None = None, reconcile: bool = False, read_files: bool = True
) -> None:
    """Updates the store from the configured sources. It must run inside the caller's transaction.

    Checks on the data see only rows dated before `as_of`. `reconcile` accepts files that are held. Without
    `read_files`, incidents come from the log as it stands.
    """
    area = config.area
    settings = area.model_dump(exclude={"boundary", "districts", "streets", "default_points", "real_points"})
    districts = area.districts and content_digest(area.districts)
    grid = fingerprint(settings, _content(store, area.boundary, BOUNDARY), districts)
    addresses = fingerprint(
        grid, [(own.model_dump_json(exclude={"path"}), content_digest(own.path)) for own in config.addresses]
    )
    # First, so that another city's boundary is refused before its rows are read.
    _redo({"area": grid}, config, store, as_of)
    if read_files:
        receive_files(config, store, reconcile)
    note_held_files(config, store)
    logged = {source.name: history_version(store, source) for source in config.incidents}
    incidents = fingerprint(
        addresses, store.fingerprint("history"), _versions(config.incidents, store, logged), config.offences
    )
    places = fingerprint(grid, _versions(config.places, store), store.pulled_version(INSTITUTIONS))
    versions = {
        "area": grid,
        "addresses": addresses,
        "incidents": incidents,
        "places": places,
        "demographics": fingerprint(grid, _versions(config.demographics, store)),
        "streets": fingerprint(addresses, _content(store, area.streets, STREETS)),
        "offences": incidents,
    }
    checks = fingerprint(incidents, places, area.default_points, area.real_points, as_of)
    _redo(versions | {"checks": checks}, config, store, as_of)

    store.delete("data_warnings", stage="ingest")
    store.execute("ingest/publish_warnings")
    found = [
        sorted(map(repr, store.records(table)))
        for table in ("default_points", "private.place_classes", "private.input_warnings")
    ]
    store.set_fingerprint("inputs", fingerprint(versions, found))


def mark_history_changed(store: Store) -> None:
    """Makes the next `ingest` redo the incidents, after a change that no file or setting shows."""
    store.set_fingerprint("history", uuid4().hex)


def _redo(versions: dict[str, str], config: Config, store: Store, as_of: date | None) -> None:
    """Runs each step whose fingerprint in `versions` is not the stored one.

    The steps are imported here, since a run with nothing new needs none of them.
    """
    if not (
        outdated := {
            name: now for name, now in versions.items() if store.fingerprint(f"ingest/{name}") != now
        }
    ):
        return
    from crimeforecast.pipeline.addresses import renew_references
    from crimeforecast.pipeline.ingest.area import store_area, store_streets
    from crimeforecast.pipeline.ingest.checks import store_checks, store_offences
    from crimeforecast.pipeline.ingest.incidents import store_incidents
    from crimeforecast.pipeline.ingest.surroundings import store_demographics, store_places

    steps: dict[str, Callable[[Config, Store], list[DataWarning]]] = {
        "area": store_area,
        "addresses": renew_references,
        "incidents": store_incidents,
        "places": store_places,
        "demographics": store_demographics,
        "streets": store_streets,
        "offences": store_offences,
        "checks": partial(store_checks, as_of=as_of),
    }
    for name, version in outdated.items():
        store.delete("private.input_warnings", step=name)
        for source, kind, message in steps[name](config, store):
            log.warning("%s", message)
            store.insert("private.input_warnings", step=name, source=source, kind=kind, message=message)
        store.set_fingerprint(f"ingest/{name}", version)


def _stamp(source: Source, store: Store) -> str:
    return f"{_content(store, source.path, source.name)} {source.layer}"


def _content(store: Store, path: object, pulled_as: str) -> str | None:
    return content_digest(path) if isinstance(path, Path) else store.pulled_version(pulled_as)


def _versions(sources: Sequence[Source], store: Store, stamps: dict | None = None) -> list[object]:
    return [
        (
            source.model_dump_json(exclude={"path"}),
            source.path and source.path.name,
            stamps[source.name] if stamps else _stamp(source, store),
            source.depends_on_today and date.today(),
        )
        for source in sources
    ]
