"""Stores the boundary, its grid, its districts and its streets."""

import logging
from pathlib import Path

from crimeforecast.addresses.references import centrelines_of
from crimeforecast.area import check_same_area, districts_of, grid_of, streets_of
from crimeforecast.config import Config
from crimeforecast.errors import DataWarning, InputError
from crimeforecast.pipeline.addresses import read_references
from crimeforecast.sources import BOUNDARY, STREETS
from crimeforecast.sources.files import read_file
from crimeforecast.store.database import Store
from crimeforecast.store.layers import load_grid, save_area
from crimeforecast.store.sources import pulled_table

log = logging.getLogger(__name__)


def store_area(config: Config, store: Store) -> list[DataWarning]:
    area = config.area
    outline = read_file(area.boundary) if isinstance(area.boundary, Path) else pulled_table(store, BOUNDARY)
    grid = grid_of(outline, area)
    for stored in store.records("area"):
        check_same_area(grid, stored["wkt"], stored["name"], config.out)
    log.info("Grid: %s cells of %s", f"{len(grid):,}", area.cell_size)
    districts = districts_of(read_file(area.districts), grid, area.district_name) if area.districts else None
    save_area(store, area, grid, districts)
    return []


def store_streets(config: Config, store: Store) -> list[DataWarning]:
    store.delete("streets")
    if path := config.area.streets:
        if not len(streets := streets_of(read_file(path), load_grid(store))):
            raise InputError(f"{path.name} has no lines inside the boundary. Check area.streets and its CRS.")
        store.append("streets", streets)
    elif store.pulled_version(STREETS):
        store.append("streets", streets_of(pulled_table(store, STREETS), load_grid(store)))
    elif lines := centrelines_of(read_references(config), load_grid(store)):
        store.append("streets", lines)
    return []
