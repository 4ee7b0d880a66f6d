"""The ingest steps that read `[[places]]` and `[[demographics]]`, and store them by grid cell."""

import logging

import numpy as np
import pyarrow as pa

from crimeforecast.config import Config
from crimeforecast.config.sources import PlaceSource
from crimeforecast.errors import DataWarning
from crimeforecast.features.demographic_rows import check_demographic_names, read_demographics
from crimeforecast.features.place_rows import read_places
from crimeforecast.sources import INSTITUTIONS
from crimeforecast.store.database import Store
from crimeforecast.store.layers import add_places, load_grid
from crimeforecast.store.sources import pulled_table, record_source, tables_of

log = logging.getLogger(__name__)


def store_places(config: Config, store: Store) -> list[DataWarning]:
    store.delete("places")
    store.delete("private.place_shapes")
    store.delete("sources", kind="places")
    store.delete("private.institutions")
    grid, warnings, stored = load_grid(store), [], 0
    if store.pulled_version(INSTITUTIONS):
        source = PlaceSource.model_validate({"name": "institutions", "osm": True})
        rows = read_places([pulled_table(store, INSTITUTIONS)], source, grid, config.area.timezone)
        store.append("private.institutions", rows.drop_columns("known_on"))
    for source in config.places:
        if source.osm and not store.pulled_version(source.name):
            continue  # the pull has warned of it
        tables = list(tables_of(source, store))
        read = sum(len(table.rows) for table in tables)
        rows = read_places(tables, source, grid, config.area.timezone)
        inside = add_places(store, grid, source.name, rows, first_position=stored)
        stored += len(rows)
        record_source(store, source, "places", read, inside)
        log.info("%s: %s places in the area, of %s", source.name, f"{inside:,}", f"{read:,}")
        if not inside:
            message = f"{source.name}: none of its {read:,} places is usable and inside the area."
            warnings.append(DataWarning(source.name, "no_places", message))
    return warnings


def store_demographics(config: Config, store: Store) -> list[DataWarning]:
    check_demographic_names(config.demographics)
    store.delete("cell_demographics")
    store.delete("sources", kind="demographics")
    if not config.demographics:
        return []
    grid, warnings = load_grid(store), []
    for source in config.demographics:
        found = read_demographics(list(tables_of(source, store)), source, grid, config.area.timezone)
        record_source(store, source, "demographics", found.areas_read, found.areas_used)
        for role, name, values in found.columns:
            known = np.isfinite(values)
            rows = pa.table({"cell_id": grid.cell_ids[known], "value": values[known]})
            store.append("cell_demographics", rows, role=role, name=name)
        warnings += found.warnings
    return warnings
