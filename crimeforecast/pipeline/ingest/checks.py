"""What depends on the as-of date: checks on each feed, default points, and the known classes of place."""

from collections.abc import Iterator
from datetime import date, timedelta

import pandas as pd

from crimeforecast.config import Config
from crimeforecast.errors import DataWarning
from crimeforecast.incidents import feed_checks
from crimeforecast.incidents.desk_findings import default_points, desk_warnings
from crimeforecast.incidents.offences import Selection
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
    return warnings + desk_warnings(findings, grid, Selection(corrections=config.offences))


def _check_feed(store: Store, name: str, daily: pd.DataFrame) -> Iterator[DataWarning]:
    last = feed_checks.last_real_day(daily)
    by_age = daily.groupby((last - daily["day"]).dt.days // feed_checks.STEP_DAYS).sum(numeric_only=True)
    if fall := feed_checks.falling_share(by_age, "located", drop=0.05):
        days, now, usual = fall
        yield DataWarning(
            name,
            "geocoding",
            f"{name}: the geocoding rate has fallen. {now:.0%} of rows in its last {days} days have a "
            f"position in the area, against {usual:.0%} before, so recent counts are too low.",
        )
    for key in ("offence", "address", "id"):
        if fall := feed_checks.falling_share(by_age, key, drop=0.5):
            yield DataWarning(
                name,
                "renamed_column",
                f"{name}: the `{key}` column is empty in {1 - fall[1]:.0%} of its last {fall[0]} days' rows. "
                "If the publisher has renamed it, put the new name in the configuration.",
            )
    span = timedelta(feed_checks.STEP_DAYS * (max(feed_checks.RECENT_STEPS) + feed_checks.YEAR_STEPS))
    counts = store.query("ingest/offence_ages", source=name, first=last.date() - span, last=last.date())
    if shift := feed_checks.shifted_labels(counts):
        days, gone, new = shift
        changes = [
            f"{verb}: {', '.join(labels)}."
            for verb, labels in (("All but gone", gone), ("New", new))
            if labels
        ]
        yield DataWarning(
            name,
            "offence_labels",
            f"{name}: offence labels have shifted in its last {days} days. {' '.join(changes)} "
            "Check that each forecast's `offences` still match.",
        )
