"""What is read from the stored rows: offences, checks on each feed, default points and classes of place."""

from collections.abc import Iterator
from datetime import date

import pandas as pd

from crimeforecast.config import Config
from crimeforecast.errors import DataWarning
from crimeforecast.incidents.coverage import feed_checks
from crimeforecast.incidents.desks.notices import default_points, desk_warnings
from crimeforecast.incidents.offences import Counted, classify_all
from crimeforecast.pipeline.inputs import load_incidents
from crimeforecast.store.database import Store


def store_offences(config: Config, store: Store) -> list[DataWarning]:
    found = store.query_records("offences/rows_by_label")
    read = classify_all([row["label"] for row in found], config.offences).drop(columns="private")
    counts = {name: [row[name] for row in found] for name in ("rows", "located")}
    store.replace("offences", read.assign(**counts))
    return []


def store_checks(config: Config, store: Store, as_of: date | None) -> list[DataWarning]:
    as_of = as_of or date.max
    store.delete("private.place_classes")
    configured = [
        name
        for source in config.places
        for name in (source.classes or () if source.class_ else [source.name])
    ]
    store.execute("ingest/place_classes", configured=configured, as_of=as_of)

    store.delete("default_points")
    daily = store.query("ingest/daily_rows", as_of=as_of)
    if daily.empty:
        return []
    warnings = [warning for name, own in daily.groupby("source") for warning in _check_feed(store, name, own)]
    incidents = load_incidents(config, store)
    findings, grid = incidents.desks.on(as_of), incidents.grid
    store.append("default_points", default_points(findings, grid))
    return warnings + desk_warnings(findings, grid, Counted(corrections=config.offences))


def _check_feed(store: Store, name: str, daily: pd.DataFrame) -> Iterator[DataWarning]:
    last = feed_checks.last_real_day(daily).date()
    labels = store.query("ingest/offence_ages", source=name, first=last - feed_checks.SPAN, last=last)
    return feed_checks.feed_warnings(name, daily, labels)
