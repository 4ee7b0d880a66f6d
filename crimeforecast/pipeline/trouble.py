"""Finds the sources that have gone stale, and notes when each trouble began."""

from crimeforecast.config import Config
from crimeforecast.errors import STALE, DataWarning, is_trouble
from crimeforecast.periods import utc_now
from crimeforecast.store.database import Store


def note_attendance(store: Store, *, unattended: bool, replay: bool) -> None:
    """How the last full run was started, so that an `ingest` after it judges staleness in the same way."""
    store.set_fingerprint("started", "as a replay" if replay else "unattended" if unattended else "by hand")


def note_trouble(config: Config, store: Store) -> None:
    """Files go stale only in an area that runs by itself. Otherwise they may be a study of past years."""
    started = store.fingerprint("started")
    unattended = started == "unattended" or (config.schedule and started != "as a replay")
    store.delete("data_warnings", stage="feeds")
    if watched := [source for source in config.incidents if source.feed or unattended]:
        from crimeforecast.pipeline.inputs import load_incidents

        limits = {source.name: source.stale_after for source in watched}
        # Files keep their own as-of date, so when they are a period behind, a new list is already over.
        only_files = not any(source.feed for source in watched)
        horizons = [spec.horizon for spec in config.forecasts if only_files]
        for name, message in load_incidents(config, store).feeds.stale(limits, horizons).items():
            store.warn("feeds", DataWarning(name, STALE, message))
    since = {(row["source"], row["kind"]): row["since"] for row in store.records("private.troubles")}
    troubles = {(row["source"], row["kind"]) for row in store.records("data_warnings") if is_trouble(row)}
    store.delete("private.troubles")
    for source, kind in troubles:
        store.insert("private.troubles", source=source, kind=kind, since=since.get((source, kind), utc_now()))
