"""What ingest stored, in the forms that the engine takes."""

import pandas as pd
import shapely

from crimeforecast.config import Config
from crimeforecast.digests import digest
from crimeforecast.features.places import Places
from crimeforecast.forecasting.rows import incidents_of, places_of
from crimeforecast.grid import Grid
from crimeforecast.incidents.table import Incidents
from crimeforecast.store.database import Store


def load_grid(store: Store) -> Grid:
    [area], [boundary] = store.records("area"), store.records("private.boundary")
    cells = store.relation("ingest/cell_shapes").to_arrow_table()
    return Grid(
        shapely.from_wkb(boundary["wkb"]),
        area["crs"],
        area["cell_size"],
        cells["cell_id"].to_numpy().astype(int),
        shapely.from_wkb(cells["wkb"].to_numpy()),
    )


def load_places(store: Store) -> Places:
    rows = store.relation("ingest/place_shapes").to_arrow_table().to_pandas()
    return places_of(rows, sorted(row["class"] for row in store.records("private.place_classes")))


def load_incidents(config: Config, store: Store, grid: Grid) -> Incidents:
    versions = [store.fingerprint(f"ingest/{step}") for step in ("incidents", "places")]
    key = digest(versions, store.records("private.place_classes"), config.area, config.coverage)
    if key not in store.loaded:
        store.loaded = {key: incidents_of(config, grid, _incident_rows(store), load_places(store))}
    return store.loaded[key]


def _incident_rows(store: Store) -> pd.DataFrame:
    rows = store.relation("forecast/incidents").to_arrow_table()
    return rows.to_pandas(strings_to_categorical=True, self_destruct=True)
