"""Brings one source's stored stops up to date.

A batch is read if it is new or has changed, or if the places in force on its days have. Each reading is a row
of `private.visit_reads`, and its stops and hours are stored under that row's id.
"""

import logging
from collections.abc import Iterator

import pandas as pd

from crimeforecast.config import Config
from crimeforecast.digests import digest
from crimeforecast.errors import CrimeForecastError, DataWarning, InputError
from crimeforecast.patrol.visits.clock import HOUR_S
from crimeforecast.patrol.visits.reading import Reader
from crimeforecast.pipeline.visits.readers import batches
from crimeforecast.sources.batches import Batch
from crimeforecast.store.database import Row, Store

log = logging.getLogger(__name__)

UNUSABLE_SHARE = 0.05  # of a source's rows; more is worth a warning


def update(config: Config, store: Store, reader: Reader, reconcile: bool) -> Iterator[DataWarning]:
    """Read the batches that need it, or with `reconcile` all of them. Yields warnings about the source.

    A batch that cannot be read is tried again by the next run, and does not hold back the forecast.
    It does stop the run if the source's keys have never worked, since they are then the likely cause.
    """
    source = reader.source
    where_from = {"name", "path", "token_env", "credit", "lookback"}
    settings = digest(source.model_dump_json(exclude=where_from), reader.timezone)
    latest = {row["batch"]: row for row in _reads(store, source.name)}
    current = {name: row for name, row in latest.items() if row["settings"] == settings and not reconcile}
    errors: list[CrimeForecastError] = []
    try:
        for batch in batches(config, reader, {name: row["stamp"] for name, row in current.items()}):
            read = current.get(batch.name)
            if (
                read
                and batch.settled
                and (read["stamp"], read["fences"]) == (batch.stamp, _fences(reader, read))
            ):
                continue
            try:
                _read(store, reader, batch, settings)
            except InputError as error:
                errors.append(error)
    except CrimeForecastError as error:
        if source.kind != "sheet":  # whose folder is empty until the first comes back
            errors.append(error)
    reads = _reads(store, source.name)
    has_worked = source.kind == "sheet" or any(row["settings"] == settings and row["usable"] for row in reads)
    if errors and isinstance(errors[0], InputError) and not has_worked:
        raise InputError(f"Could not read the visits of {source.name!r}. {errors[0]}")
    said = {}
    if errors:
        others = f" The same goes for {len(errors) - 1} more." * (len(errors) > 1)
        said["visits_not_read"] = (
            f"some visits could not be read, so their days are unknown. {errors[0]}{others}"
        )
    usable, unusable = (sum(row[name] for row in reads) for name in ("usable", "unusable"))
    if unusable > UNUSABLE_SHARE * usable:
        said["visits_unusable"] = (
            f"{unusable:,} rows lack a usable time, unit or place, so the minutes of patrol may be too low."
        )
    for kind, text in said.items():
        log.warning("%s: %s", source.name, text)
        yield DataWarning(source.name, kind, f"{source.name}: {text}")


def _reads(store: Store, source: str) -> list[Row]:
    return sorted(store.records("private.visit_reads", source=source), key=lambda row: row["read_id"])


def _fences(reader: Reader, read: Row) -> str:
    """A digest of the places that are now in force during the hours of an earlier reading."""
    return reader.fences.digest(read["first_hour"], read["last_hour"] + HOUR_S)


def _read(store: Store, reader: Reader, batch: Batch, settings: str) -> None:
    log.info("Reading the visits of %s: %s", reader.source.name, batch.name)
    found = reader.read(batch.load())
    [(read_id,)] = store.execute("visits/next_read_id").fetchall()
    hours = found.hours.hour.tolist() or [0.0]
    read = {"first_hour": hours[0], "last_hour": hours[-1]}
    store.insert(
        "private.visit_reads",
        read_id=read_id,
        source=reader.source.name,
        batch=batch.name,
        stamp=batch.stamp,
        settings=settings,
        fences=_fences(reader, read),
        usable=int(found.hours.rows.sum()),
        unusable=found.unusable,
        **read,
    )
    store.append("private.visit_hours", found.hours, read_id=read_id)
    store.append("private.visit_stops", _not_erased(store, found.stops), read_id=read_id)
    for (replaced,) in store.execute("visits/replaced", read_id=read_id, settled=batch.settled).fetchall():
        delete_read(store, replaced)


def delete_read(store: Store, read_id: int) -> None:
    """Delete all that one reading of a batch gave."""
    for table in ("reads", "hours", "stops"):
        store.delete(f"private.visit_{table}", read_id=read_id)


def _not_erased(store: Store, stops: pd.DataFrame) -> pd.DataFrame:
    """Without the stops that a dispatch log gives for an address, from before `forget` erased it."""
    if "address_digest" not in stops:
        return stops
    erased_at = store.read("private.erased_addresses").groupby("address_digest")["erased_at"].max()
    return stops[~(stops["started"] < stops["address_digest"].map(erased_at).astype(float))]
