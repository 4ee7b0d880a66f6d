"""The stage that finds out whether the cars went. It reads positions, logs and sheets, and stores only stops.

readers   for each source, its rows in batches and the `Reader` that finds their stops
updating  reads the batches that are new, and stores their stops
areas     the minutes of patrol in the areas that `impact` measures
"""

from datetime import datetime
from zoneinfo import ZoneInfo

import pandas as pd

from crimeforecast.config import Config
from crimeforecast.digests import digest
from crimeforecast.patrol.visits.clock import wall_clock_of
from crimeforecast.patrol.visits.coverage import Coverage
from crimeforecast.patrol.visits.delivery import EARLY_MINUTES, Delivery
from crimeforecast.pipeline.visits.readers import readers
from crimeforecast.pipeline.visits.updating import update
from crimeforecast.store.database import Store

TABLES = ("visits", "patrol_minutes", "stops_made")


def store_visits(config: Config, store: Store, reconcile: bool = False) -> None:
    """Read what is new in each source of visits, or with `reconcile` all of it, and remake `TABLES`.

    Run it inside the caller's transaction, after the night's list is issued.
    """
    store.delete("data_warnings", stage="visits")
    if config.visits:
        for reader in readers(config, store, store.query("visits/fences", early=EARLY_MINUTES)):
            for warning in update(config, store, reader, reconcile):
                store.warn("visits", warning)
    summarise_visits(config, store)


def summarise_visits(config: Config, store: Store) -> None:
    """Make `TABLES` from the stored stops. With no source of visits they are left empty."""
    tables = dict.fromkeys(TABLES, pd.DataFrame())
    if config.visits:
        fences = store.query("visits/fences", early=EARLY_MINUTES)
        now = datetime.now(ZoneInfo(config.area.timezone)).replace(tzinfo=None)
        delivery = _delivery(config, store)
        made = delivery.stops_made(store.query("visits/planned", now=now), now)
        tables = dict(
            zip(TABLES, [delivery.visit_rows(), delivery.minutes_by_day(fences, made), made], strict=True)
        )
    content = digest(
        [pd.util.hash_pandas_object(rows, index=False).to_numpy() for rows in tables.values() if len(rows)]
    )
    if not config.visits or content != store.fingerprint("visits"):
        for name, rows in tables.items():
            store.replace(name, rows)
        store.set_fingerprint("visits", content if config.visits else "")
        store.new_revision()


def _delivery(config: Config, store: Store) -> Delivery:
    timezone, kinds, feeds = config.area.timezone, {each.name: each.kind for each in config.visits}, []
    for source in config.visits:
        if source.kind != "sheet" and len(hours := store.query("visits/hours", source=source.name)):
            feeds.append(Coverage.of(wall_clock_of(hours.hour, timezone), hours.rows.to_numpy()))
    stops = store.query("visits/stops", sources=list(kinds))
    stops = stops.assign(kind=stops.source.map(kinds))
    return Delivery.of(stops, feeds, timezone, config.shifts.starts[0])
