"""What ingest stored, in the forms that the engine takes."""

from datetime import date

from crimeforecast.config import Config
from crimeforecast.digests import digest
from crimeforecast.features.places import Places
from crimeforecast.forecasting.rows import incidents_of, places_of
from crimeforecast.incidents.known import Known
from crimeforecast.incidents.offences import Counted
from crimeforecast.incidents.table import Incidents
from crimeforecast.store.database import Store
from crimeforecast.store.layers import load_grid
from crimeforecast.store.narrow import narrow_frame


def load_places(store: Store) -> Places:
    rows = store.relation("ingest/place_shapes").to_arrow_table().to_pandas()
    return places_of(rows, sorted(row["class"] for row in store.records("private.place_classes")))


def load_incidents(config: Config, store: Store) -> Incidents:
    versions = [store.fingerprint(f"ingest/{step}") for step in ("incidents", "places")]
    key = digest(versions, store.records("private.place_classes"), config.area, config.coverage)
    if key not in store.loaded:
        store.loaded = {}
        rows = narrow_frame(store.relation("forecast/incidents"))
        store.empty_buffers()
        institutions = store.relation("ingest/institutions").to_arrow_table().to_pandas()
        store.loaded = {key: incidents_of(config, load_grid(store), rows, load_places(store), institutions)}
    return store.loaded[key]


def load_known(config: Config, store: Store, offences: Counted, as_of: date | None = None) -> Known:
    """By default, as of the data's end."""
    incidents = load_incidents(config, store)
    return Known(incidents, offences, as_of or incidents.feeds.end)
