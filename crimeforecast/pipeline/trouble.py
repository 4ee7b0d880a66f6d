"""Warns of sources that have gone stale, and records when each trouble (see `errors.is_trouble`) began.

The time makes it possible to tell the operator of a trouble only once.
"""

from crimeforecast.config import Config
from crimeforecast.errors import STALE, DataWarning, is_trouble
from crimeforecast.periods import utc_now
from crimeforecast.store.database import Store


def note_attendance(store: Store, *, unattended: bool, replay: bool) -> None:
    """Record how this run was started, so that a later `ingest` judges staleness in the same way."""
    store.set_fingerprint("started", "as a replay" if replay else "unattended" if unattended else "by hand")


def note_trouble(config: Config, store: Store) -> None:
    """Store a warning for each stale source, and bring `private.troubles` up to date.

    Files can be stale only in an area that runs unattended. Otherwise they may be a study of past years.
    """
    started = store.fingerprint("started")
    unattended = started == "unattended" or (config.schedule and started != "as a replay")
    store.delete("data_warnings", stage="feeds")
    if watched := [source for source in config.incidents if source.feed or unattended]:
        from crimeforecast.pipeline.inputs import load_incidents

        limits = {source.name: source.stale_after for source in watched}
        # Files give the as-of date. If that is a whole period ago, a new list is already over.
        only_files = not any(source.feed for source in watched)
        horizons = [spec.horizon for spec in config.forecasts if only_files]
        for name, message in load_incidents(config, store).feeds.stale(limits, horizons).items():
            store.warn("feeds", DataWarning(name, STALE, message))
    since = {(row["source"], row["kind"]): row["since"] for row in store.records("private.troubles")}
    troubles = {(row["source"], row["kind"]) for row in store.records("data_warnings") if is_trouble(row)}
    store.delete("private.troubles")
    for source, kind in troubles:
        store.insert("private.troubles", source=source, kind=kind, since=since.get((source, kind), utc_now()))
