"""Runs the steps that turn the sources' raw tables into screened rows, and gathers the warnings about them.

The command line and the Python interface both come through here, so they count and warn alike.
"""

from collections.abc import Iterable, Sequence
from datetime import date

import pyarrow as pa

from crimeforecast.addresses.finder import Finder
from crimeforecast.area import Districts
from crimeforecast.config.offences import Corrections
from crimeforecast.config.sources import IncidentSource
from crimeforecast.errors import DataWarning
from crimeforecast.grid import Grid
from crimeforecast.incidents.coverage.feed_checks import check_feeds
from crimeforecast.incidents.desks.notices import desk_warnings
from crimeforecast.incidents.offences import Counted
from crimeforecast.incidents.reading.by_address import place_by_address
from crimeforecast.incidents.reading.screening import Screened, screen
from crimeforecast.incidents.reading.tidy import tidy
from crimeforecast.incidents.reading.unplaced import with_placing_warnings
from crimeforecast.incidents.table import Incidents
from crimeforecast.sources.table import RawTable


def take_in(
    tables: Iterable[tuple[IncidentSource, RawTable]],
    grid: Grid,
    timezone: str,
    districts: Districts | None = None,
    *,
    finder: Finder | None = None,
    corrections: Corrections = (),
    quiet: bool = False,
) -> Screened:
    """Every row of the tables, either usable or rejected for one reason.

    Of duplicates, the earlier table's row stays. Only one raw table is needed at a time, so `tables` may be a
    generator. `districts` are outlines that give each row its district. `finder` has the reference files for
    rows with only an address, and `corrections` tell which of those are too private to place. `quiet` logs no
    tally.
    """
    tidied = [(source.name, tidy(table, source, grid, timezone, districts)) for source, table in tables]
    return combine(tidied, grid, districts, finder=finder, corrections=corrections, quiet=quiet)


def combine(
    tidied: Sequence[tuple[str, pa.Table]],
    grid: Grid,
    districts: Districts | None = None,
    *,
    finder: Finder | None = None,
    corrections: Corrections = (),
    quiet: bool = False,
) -> Screened:
    """The steps of `take_in` after `tidy`. `ingest` starts here, since it caches the tidied rows."""
    placed = place_by_address(tidied, finder or Finder(grid), districts, corrections)
    return with_placing_warnings(screen(placed, grid, quiet=quiet))


def review(incidents: Incidents, corrections: Corrections, as_of: date = date.max) -> list[DataWarning]:
    """Warnings of changes in a feed and of suspected desks, from the rows known before `as_of`."""
    desks = desk_warnings(incidents.desks.on(as_of), incidents.grid, Counted(corrections=corrections))
    return [*check_feeds(incidents.rows, incidents.known(as_of)), *desks]
