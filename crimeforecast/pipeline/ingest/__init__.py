"""Brings the stored inputs up to date, redoing only the steps whose own inputs have changed."""

import logging
import re
from collections.abc import Callable, Sequence
from datetime import date
from functools import partial
from pathlib import Path
from uuid import uuid4

from crimeforecast.config import Config
from crimeforecast.config.sources import Source
from crimeforecast.errors import HELD, DataWarning
from crimeforecast.sources import BOUNDARY, INSTITUTIONS, STREETS
from crimeforecast.sources.paths import content_digest
from crimeforecast.store.database import Store
from crimeforecast.store.fingerprints import fingerprint

log = logging.getLogger(__name__)


def ingest(config: Config, store: Store, as_of: date | None = None, reconcile: bool = False) -> None:
    """Run inside the caller's transaction. Checks on the data see only rows dated before `as_of`.

    `reconcile` accepts files that would be held.
    """
    if reconcile and store.records("private.input_warnings", kind=HELD):
        mark_history_changed(store)
    stamps = {source.name: _stamp(source, store) for source in config.incidents}
    area = config.area
    settings = area.model_dump(exclude={"boundary", "districts", "streets", "default_points", "real_points"})
    districts = area.districts and content_digest(area.districts)
    grid = fingerprint(settings, _content(store, area.boundary, BOUNDARY), districts)
    addresses = fingerprint(
        grid, [(own.model_dump_json(exclude={"path"}), content_digest(own.path)) for own in config.addresses]
    )
    incidents = fingerprint(
        addresses, store.fingerprint("history"), _versions(config.incidents, store, stamps)
    )
    places = fingerprint(grid, _versions(config.places, store), store.pulled_version(INSTITUTIONS))
    versions = {
        "area": grid,
        "addresses": addresses,
        "incidents": incidents,
        "places": places,
        "demographics": fingerprint(grid, _versions(config.demographics, store)),
        "streets": fingerprint(addresses, _content(store, area.streets, STREETS)),
        "offences": fingerprint(incidents, config.offences),
    }
    checks = fingerprint(incidents, places, area.default_points, area.real_points, as_of)
    steps = versions | {"checks": checks}
    if due := {name: now for name, now in steps.items() if store.fingerprint(f"ingest/{name}") != now}:
        _redo(due, config, store, as_of=as_of, stamps=stamps, accept=reconcile)

    store.delete("data_warnings", stage="ingest")
    store.execute("ingest/publish_warnings")
    found = [
        sorted(map(repr, store.records(table)))
        for table in ("default_points", "private.place_classes", "private.input_warnings")
    ]
    store.set_fingerprint("inputs", fingerprint(versions, found))


def mark_history_changed(store: Store) -> None:
    """For a change that no file or setting shows."""
    store.set_fingerprint("history", uuid4().hex)


def _redo(
    due: dict, config: Config, store: Store, *, as_of: date | None, stamps: dict[str, str], accept: bool
) -> None:
    """The imports are here since a run with nothing new needs none of them."""
    from crimeforecast.pipeline.addresses import renew_references
    from crimeforecast.pipeline.ingest.area import store_area, store_streets
    from crimeforecast.pipeline.ingest.checks import store_checks, store_offences
    from crimeforecast.pipeline.ingest.incidents import store_incidents
    from crimeforecast.pipeline.ingest.surroundings import store_demographics, store_places

    steps: dict[str, Callable[[Config, Store], list[DataWarning]]] = {
        "area": store_area,
        "addresses": renew_references,
        "incidents": partial(store_incidents, stamps=stamps, accept=accept),
        "places": store_places,
        "demographics": store_demographics,
        "streets": store_streets,
        "offences": store_offences,
        "checks": partial(store_checks, as_of=as_of),
    }
    for name, version in due.items():
        store.delete("private.input_warnings", step=name)
        for source, kind, message in steps[name](config, store):
            log.warning("%s", message)
            store.insert("private.input_warnings", step=name, source=source, kind=kind, message=message)
        store.set_fingerprint(f"ingest/{name}", version)


def _stamp(source: Source, store: Store) -> str:
    return f"{_content(store, source.path, source.name)} {source.layer}"


def _content(store: Store, path: object, pulled_as: str) -> str | None:
    return content_digest(path) if isinstance(path, Path) else store.pulled_version(pulled_as)


def _versions(sources: Sequence[Source], store: Store, stamps: dict[str, str] | None = None) -> list[object]:
    return [
        (
            source.model_dump_json(exclude={"path"}),
            source.path and source.path.name,
            stamps[source.name] if stamps else _stamp(source, store),
            # Such a condition picks other rows tomorrow.
            re.search(r"current_|now\(|today\(", source.where or "", re.IGNORECASE) and date.today(),
        )
        for source in sources
    ]
