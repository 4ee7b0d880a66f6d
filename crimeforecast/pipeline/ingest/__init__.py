"""Brings the stored inputs up to date, redoing only the steps whose own inputs have changed."""

import logging
import re
from collections.abc import Sequence
from datetime import date
from importlib import import_module
from pathlib import Path

from crimeforecast.config import Config
from crimeforecast.config.sources import Source
from crimeforecast.pipeline.fingerprints import fingerprint
from crimeforecast.pipeline.pull import BOUNDARY, STREETS, pulled_version
from crimeforecast.sources.paths import content_digest
from crimeforecast.store.database import Store

log = logging.getLogger(__name__)


def ingest(config: Config, store: Store, as_of: date | None = None) -> None:
    """Run inside the caller's transaction. Checks on the data see only rows dated before `as_of`."""
    area = config.area

    def step(name: str, *inputs: object, **arguments: object) -> str:
        """Call `store_<name>` of `<name>.py`, which is not even imported if it is up to date."""
        current = fingerprint(*inputs)
        if store.fingerprint(f"ingest/{name}") != current:
            store.delete("private.input_warnings", step=name)
            work = getattr(import_module(f"{__name__}.{name}"), f"store_{name}")
            for source, kind, message in work(config, store, **arguments):
                log.warning("%s", message)
                store.insert("private.input_warnings", step=name, source=source, kind=kind, message=message)
            store.set_fingerprint(f"ingest/{name}", current)
        return current

    boundary = (
        content_digest(area.boundary) if isinstance(area.boundary, Path) else pulled_version(store, BOUNDARY)
    )
    settings = area.model_dump_json(
        exclude={"boundary", "districts", "streets", "default_points", "real_points"}
    )
    grid = step("area", settings, boundary, area.districts and content_digest(area.districts))
    streets = content_digest(area.streets) if area.streets else pulled_version(store, STREETS)
    stored = [
        step("incidents", grid, _versions(config.incidents, store)),
        step("places", grid, _versions(config.places, store)),
        step("demographics", grid, _versions(config.demographics, store)),
        step("streets", grid, streets),
    ]
    step("checks", stored[:2], area.default_points, area.real_points, as_of, as_of=as_of)

    store.delete("data_warnings", stage="ingest")
    store.execute("ingest/publish_warnings")
    found = [
        sorted(map(repr, store.records(table)))
        for table in ("default_points", "private.place_classes", "private.input_warnings")
    ]
    store.set_fingerprint("inputs", fingerprint(stored, found))


def _versions(sources: Sequence[Source], store: Store) -> list[object]:
    return [
        (
            source.model_dump_json(exclude={"path"}),
            (source.path.name, content_digest(source.path))
            if source.path
            else pulled_version(store, source.name),
            # Such a condition picks other rows tomorrow.
            re.search(r"current_|now\(|today\(", source.where or "", re.IGNORECASE) and date.today(),
        )
        for source in sources
    ]
