"""Stores every incident row that was read, each either usable or rejected for one reason."""

import shapely

from crimeforecast.area import Districts
from crimeforecast.config import Config
from crimeforecast.errors import DataWarning
from crimeforecast.incidents.screening import screen
from crimeforecast.incidents.tidy import tidy
from crimeforecast.pipeline.ingest.sources import record_source, tables_of
from crimeforecast.pipeline.inputs import load_grid
from crimeforecast.store.database import Store


def store_incidents(config: Config, store: Store) -> list[DataWarning]:
    grid, districts = load_grid(store), load_districts(store)
    tidied = [
        (source.name, tidy(table, source, grid, config.area.timezone, districts))
        for source in config.incidents
        for table in tables_of(source, store)
    ]
    screened = screen(tidied, grid)
    store.delete("incident_rows")
    for name, rows in screened.parts:
        store.append("incident_rows", rows, source=name)
    store.delete("sources", kind="incidents")
    for source in config.incidents:
        tally = screened.tallies[source.name]
        record_source(store, source, "incidents", tally.sum(), tally[0])
    return screened.warnings


def load_districts(store: Store) -> Districts | None:
    rows = sorted(store.records("private.district_shapes"), key=lambda row: row["position"])
    shapes = shapely.from_wkb([row["wkb"] for row in rows])
    return Districts([row["district"] for row in rows], shapes) if rows else None
