"""What depends on the as-of date: checks on each feed, default points, and the known classes of place."""

from collections.abc import Iterator
from datetime import date

import pandas as pd

from crimeforecast.config import Config
from crimeforecast.errors import DataWarning
from crimeforecast.incidents import feed_checks
from crimeforecast.incidents.desk_findings import default_points, desk_warnings
from crimeforecast.incidents.offences import Counted
from crimeforecast.pipeline.inputs import load_grid, load_incidents
from crimeforecast.store.database import Store


def store_checks(config: Config, store: Store, as_of: date | None) -> list[DataWarning]:
    before = as_of or date.max
    store.delete("private.place_classes")
    configured = [
        name
        for source in config.places
        for name in (source.classes or () if source.class_ else [source.name])
    ]
    store.execute("ingest/place_classes", configured=configured, before=before)

    store.delete("default_points")
    daily = store.query("ingest/daily_rows", before=before)
    if daily.empty:
        return []
    warnings = [warning for name, own in daily.groupby("source") for warning in _check_feed(store, name, own)]
    grid = load_grid(store)
    findings = load_incidents(config, store, grid).desks.on(before)
    store.append("default_points", default_points(findings, grid))
    return warnings + desk_warnings(findings, grid, Counted(corrections=config.offences))


def _check_feed(store: Store, name: str, daily: pd.DataFrame) -> Iterator[DataWarning]:
    last = feed_checks.last_real_day(daily).date()
    labels = store.query("ingest/offence_ages", source=name, first=last - feed_checks.SPAN, last=last)
    return feed_checks.feed_warnings(name, daily, labels)
