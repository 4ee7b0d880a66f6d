"""What `init` tells the user that it found."""

from collections.abc import Iterator

import shapely

from crimeforecast.incidents.counted import counted_line, unplaced_notice
from crimeforecast.incidents.offences import Counted
from crimeforecast.starting.survey import Survey

MIN_DAYS = 28


def notes(found: Survey, rows: int, boundary: shapely.Geometry, complete: bool) -> Iterator[str]:
    """`complete` says that the rows are all that the source has, and no sample."""
    dates, cases = found.dates, found.cases
    position = " and ".join(name for name in (found.position.x, found.position.y) if name) or "the geometry"
    inside = shapely.intersects_xy(boundary, found.lon, found.lat).sum()
    yield f"Looked at {rows:,} rows; {len(found.lon):,} have a position, {inside:,} of them in the boundary."
    yield f"  position: {position}"
    yield f"  date: {' + '.join(dates.columns)}, in {found.timezone}"
    for key, columns in (("end_date", dates.end_columns), ("reported", dates.reported_columns)):
        if columns:
            yield f"  {key}: {' + '.join(columns)}"
    yield from (f"  {key}: {name}" for key, name in found.columns.items())
    if cases.one_per:
        yield (
            f"Some rows share their {cases.one_per[0]}, time and place. `one_per` counts each case once, "
            f"which merges {cases.merged_rows:,} of the {rows:,} rows."
        )
    if dates.ignore_zone:
        yield "Its times are marked as UTC, but have the daily rhythm of local times, and are read so."
    elif dates.converted:
        yield "Its times state a zone, and are moved to local time. If they are local, set ignore_zone."
    if dates.times.precision == "month":
        yield "Its dates give only the month."
    elif dates.times.precision == "day":
        yield "Its dates give no time of day, or none with AM and PM, so reports will name no hours."
    if "address" not in found.columns:
        yield (
            "It has no addresses, so hotspots are named by coordinates, and a jail or hospital can be one. "
            "To mend both, turn on the OpenStreetMap places at the end of the configuration."
        )
    if len(found.offences):
        yield counted_line(found.placed_offences.to_dict(), Counted())
        if masked := unplaced_notice(found.offences.to_dict(), found.placed_offences.to_dict(), Counted()):
            yield masked
    if complete and found.days < MIN_DAYS:
        yield f"It spans about {found.days} days. `ingest` works, but a forecast needs {MIN_DAYS} or more."
