"""Today's history, read as an earlier list read it: with its sources' settings, inside its boundary."""

from dataclasses import replace

import shapely

from crimeforecast.config import Config
from crimeforecast.config.sources import IncidentSource
from crimeforecast.errors import InputError
from crimeforecast.grid import build_grid
from crimeforecast.incidents.deliveries.parts import Part, resettled
from crimeforecast.incidents.reading.intake import take_in
from crimeforecast.incidents.table import Incidents
from crimeforecast.pipeline.addresses import finder_of
from crimeforecast.store.database import Store
from crimeforecast.store.file_history import FileHistory
from crimeforecast.store.sources import tables_of

# The keys that decide which rows count, when and where.
DECIDING = {
    *("where", "query", "one_per", "count", "offence", "domestic", "status"),
    *("date", "date_format", "ignore_zone", "x", "y", "crs", "address"),
}


def incidents_as_issued(
    config: Config, store: Store, today: Incidents, reading: dict, boundary: str
) -> Incidents:
    """Raises `InputError` if those settings can no longer be applied."""
    [area], grid = store.records("private.list_boundaries", boundary=boundary), today.grid
    sources = [IncidentSource.model_validate(keys) for keys in reading["incidents"]]
    zone = reading["timezone"]
    current = {source.name: source for source in config.incidents}
    if len(sources) == len(current) == 1:
        current = {sources[0].name: config.incidents[0]}  # perhaps renamed
    if any(old.name not in current or old.query != current[old.name].query for old in sources):
        raise InputError("A source of theirs is no longer read.")
    if area["wkb"] != grid.boundary.wkb:
        grid = build_grid(shapely.from_wkb(area["wkb"]), area["crs"], area["cell_size"])
    elif (len(sources), zone) == (len(current), config.area.timezone) and all(
        old.model_dump(include=DECIDING) == current[old.name].model_dump(include=DECIDING) for old in sources
    ):
        return today
    tables = []
    for old in sources:
        for stored in _history(config, store, current[old.name]):
            part = resettled(stored, [Part(stored.table, old)], zone)
            assert isinstance(part.source, IncidentSource)
            tables.append((part.source.model_copy(update={"name": old.name}), part.table))
    rows = take_in(tables, grid, zone, finder=finder_of(config, grid), quiet=True).dated_rows()
    return replace(Incidents.of(rows, grid, today.today, today.hints), rulings=today.rulings)


def _history(config: Config, store: Store, source: IncidentSource) -> list[Part]:
    if source.path:
        history = FileHistory(store, source, stamp="", configured=[each.name for each in config.incidents])
        return [Part(*stored) for stored in history.read()]
    return [Part(table, source) for table in tables_of(source, store, all_columns=True)]
