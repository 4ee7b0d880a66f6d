"""Turns a survey into the lines that `init` prints, so that the user can check each guess."""

from collections.abc import Iterator

import shapely

from crimeforecast.incidents.counted import counted_line, unplaced_notice
from crimeforecast.incidents.offences import Counted
from crimeforecast.sources.positions import LON_LAT
from crimeforecast.sources.table import RawTable
from crimeforecast.starting.survey import Survey

MIN_DAYS = 28  # the least history that a forecast needs


def notes(
    found: Survey, table: RawTable, name: str, boundary: shapely.Geometry, complete: bool
) -> Iterator[str]:
    """The lines that describe what was `found` in `table`, for an area called `name`.

    `table` may be a sample of the source. `complete` says that it spans all of the source's dates.
    """
    dates, cases, position, rows = found.dates, found.cases, found.position, len(table.rows)
    looked = f"{rows:,} rows" + (f" of about {round(rows / table.share, -3):,.0f}" if table.share < 1 else "")
    inside = shapely.intersects_xy(boundary, found.lon, found.lat).sum()
    yield f"Looked at {looked}; {len(found.lon):,} have a position, {inside:,} of them in the boundary."
    yield f"  area: {name}"
    if position:
        crs = f", in {position.crs}" if position.crs not in (None, LON_LAT) else ""
        yield f"  position: {' and '.join(filter(None, [position.x, position.y])) or 'the geometry'}{crs}"
    else:
        yield "  position: from the address"
    yield f"  date: {' + '.join(dates.columns)}, in {found.timezone}"
    for key, columns in (
        ("end_date", dates.end_columns),
        ("reported", dates.reported_columns),
        ("address", found.address),
    ):
        if columns:
            yield f"  {key}: {' + '.join(columns)}"
    yield from (f"  {key}: {column}" for key, column in found.columns.items())
    if cases.one_per and not cases.merged_rows:
        yield "`one_per` counts a case once, in case other rows share their case number, time and place."
    elif cases.one_per:
        number = "" if cases.one_per[0] in dates.columns else f"{cases.one_per[0]}, "
        yield (
            f"Some rows share their {number}time and place. `one_per` counts each case once, "
            f"which merges {cases.merged_rows:,} of the {rows:,} rows."
        )
    if dates.ignore_zone:
        yield "Its times are marked as UTC, but are taken to be local."
    elif dates.converted:
        yield "Its times state a zone, and are moved to local time. If they are local, set ignore_zone."
    if dates.times.precision == "month":
        yield "Its dates give only the month."
    elif dates.times.precision == "day":
        yield "Its dates give no time of day, or none with AM and PM, so reports will name no hours."
    if not found.address:
        yield (
            "It has no addresses, so hotspots are named by coordinates, and a jail or hospital can be one. "
            "To mend both, turn on the OpenStreetMap places at the end of the configuration."
        )
    if len(found.offences):
        yield counted_line(found.placed_offences.to_dict(), Counted())
        if unplaced := unplaced_notice(found.offences.to_dict(), found.placed_offences.to_dict(), Counted()):
            yield unplaced
    if complete and found.days < MIN_DAYS:
        yield f"It spans about {found.days} days. `ingest` works, but a forecast needs {MIN_DAYS} or more."
