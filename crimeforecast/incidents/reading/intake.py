"""From the sources' plain tables to screened rows, and the warnings about them.

The command line and the Python interface both come through here, so they count and warn alike.
"""

from collections.abc import Iterable
from datetime import date

from crimeforecast.area import Districts
from crimeforecast.config.offences import Corrections
from crimeforecast.config.sources import IncidentSource
from crimeforecast.errors import DataWarning
from crimeforecast.grid import Grid
from crimeforecast.incidents.coverage.feed_checks import check_feeds
from crimeforecast.incidents.desks.notices import desk_warnings
from crimeforecast.incidents.offences import Counted
from crimeforecast.incidents.reading.screening import Screened, screen
from crimeforecast.incidents.reading.tidy import tidy
from crimeforecast.incidents.table import Incidents
from crimeforecast.sources.table import RawTable


def take_in(
    tables: Iterable[tuple[IncidentSource, RawTable]],
    grid: Grid,
    timezone: str,
    districts: Districts | None = None,
    *,
    quiet: bool = False,
) -> Screened:
    """Every row of the tables, usable or rejected for one reason. Of repeats, the earlier table's wins.

    Only one raw table is needed at a time, so `tables` may be a generator. `quiet` logs no tally.
    """
    tidied = [(source.name, tidy(table, source, grid, timezone, districts)) for source, table in tables]
    return screen(tidied, grid, quiet=quiet)


def review(incidents: Incidents, corrections: Corrections, as_of: date = date.max) -> list[DataWarning]:
    """Warnings of changes in a feed and of piles on one point, from the rows known before `as_of`."""
    desks = desk_warnings(incidents.desks.on(as_of), incidents.grid, Counted(corrections=corrections))
    return [*check_feeds(incidents.rows, incidents.known(as_of)), *desks]
