"""Rebuilds the incidents with the settings that an earlier list was issued under.

A list is scored on the incidents that it was meant to forecast, even if the sources' settings or the boundary
have changed since.
"""

from dataclasses import replace

import pyarrow as pa
import shapely

from crimeforecast.config import Config
from crimeforecast.config.sources import IncidentSource
from crimeforecast.errors import InputError
from crimeforecast.grid import build_grid
from crimeforecast.incidents.deliveries.facts import DatedSource
from crimeforecast.incidents.deliveries.layouts import Layout, fitted_settings
from crimeforecast.incidents.reading.intake import combine
from crimeforecast.incidents.reading.tidy import as_one_table, tidy
from crimeforecast.incidents.table import Incidents
from crimeforecast.pipeline.addresses import finder_of
from crimeforecast.pipeline.history.reading import history_of
from crimeforecast.sources.table import RawTable
from crimeforecast.store.database import Store

# The keys of `[[incidents]]` that decide which rows count, and their dates and positions.
DECIDING_KEYS = {
    *("where", "query", "id", "one_per", "count", "offence", "domestic", "status"),
    *("date", "date_format", "ignore_zone", "x", "y", "crs", "address", "town"),
}


def incidents_as_issued(
    config: Config, store: Store, today: Incidents, reading: dict, boundary: str
) -> Incidents:
    """The stored history, read with a list's own settings and boundary.

    `reading` holds its sources and time zone, and `boundary` is its key in `private.list_boundaries`. If
    neither has changed, the result is `today`, the current incidents. Overrides and desk hints are always
    today's. Raises `InputError` if a source is no longer read, or if the old settings do not fit its rows.
    """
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
        old.model_dump(include=DECIDING_KEYS) == current[old.name].model_dump(include=DECIDING_KEYS)
        for old in sources
    ):
        return today
    tidied = []
    for old in sources:
        history = history_of(config, store, current[old.name])

        def tidy_as_then(table: RawTable, fallback: DatedSource, old: IncidentSource = old) -> pa.Table:
            """The rows as read by the `old` settings, or by `fallback` for keys that do not fit them."""
            source = fitted_settings(Layout(table, fallback), old, [table], zone)
            assert isinstance(source, IncidentSource)
            return tidy(table, source, grid, zone)

        parts = history.parsed(history.log.current(), tidy_as_then, all_columns=True)
        tidied += [(old.name, as_one_table(part)) for _, part in parts]
    finder = finder_of(config, grid)
    rows = combine(tidied, grid, finder=finder, corrections=config.offences, quiet=True).dated_rows()
    return replace(Incidents.of(rows, grid, today.today, today.desk_hints), overrides=today.overrides)
