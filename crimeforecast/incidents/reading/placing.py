"""Reads a table's dates and coordinates by its source's settings, and places its rows on the grid.

A few bad values are the data's fault, and come out as missing. If most are bad, the settings are wrong, and
an InputError says which to change.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from crimeforecast.config.sources import IncidentSource, PlaceSource
from crimeforecast.config.visits import VisitSource
from crimeforecast.errors import InputError
from crimeforecast.grid import Grid
from crimeforecast.sources.conditions import rows_meeting
from crimeforecast.sources.dates import Times, read_times
from crimeforecast.sources.positions import LON_LAT, Positions, in_degrees, parse_crs, project, read_positions
from crimeforecast.sources.table import RawTable
from crimeforecast.sources.values import as_text, without_blank_words

FAR_M = 100_000  # coordinates are refused if all are this far from the boundary

Located = IncidentSource | PlaceSource | VisitSource


@dataclass(frozen=True)
class Placed:
    """Each row's position, in the grid's CRS and in degrees: NaN if missing, infinite if impossible."""

    x: np.ndarray
    y: np.ndarray
    lon: np.ndarray
    lat: np.ndarray
    cell_index: np.ndarray  # -1 outside the area


def wanted_rows(table: RawTable, source: Located, timezone: str) -> np.ndarray:
    """Whether each row meets the source's `where` condition."""
    return rows_meeting(table, source.where, timezone, source.date_format, source.ignore_zone)


def times_of(
    table: RawTable, source: Located, columns: Sequence[str], timezone: str, part_of_a_day: bool = False
) -> Times:
    """The local times in `columns` (a date, perhaps a time). Raises InputError if most are unreadable.

    `part_of_a_day` is as for `read_times`.
    """
    times = read_times(table, columns, source.date_format, timezone, source.ignore_zone, part_of_a_day)
    unread = as_text(table.column(columns[0]).filter(np.isnat(times.values))).drop_null()
    if not np.isnat(times.values).all():
        unread = without_blank_words(unread).drop_null()
    if len(unread) > max(1, (~np.isnat(times.values)).sum()):
        raise InputError(
            f"{table.origin}: column {columns[0]!r} holds {unread[0].as_py()[:60]!r}, which is not read "
            'as a date. Check `date`, or give its form as `date_format`, such as "%d.%m.%Y %H:%M".'
        )
    return times


def place_rows(table: RawTable, source: Located, grid: Grid) -> Placed:
    """Each row's position and cell. Raises InputError if the coordinates do not fit the settings."""
    positions = _checked(read_positions(table, source.x, source.y, source.crs), table.origin, grid)
    east, north, repeat = _distinct(positions.x, positions.y)
    x, y = project(east, north, str(positions.crs), grid.crs)
    lon, lat = project(east, north, str(positions.crs), LON_LAT)
    with np.errstate(invalid="ignore"):
        return Placed(*(values[repeat] for values in (x, y, lon, lat, grid.locate(x, y))))


def projected(table: RawTable, source: Located, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """Only the `x` and `y` of `place_rows`."""
    positions = _checked(read_positions(table, source.x, source.y, source.crs), table.origin, grid)
    return project(positions.x, positions.y, str(positions.crs), grid.crs)


def _distinct(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray | slice]:
    """The distinct points and each row's among them, if points repeat enough to be worth finding."""
    sample = x[:: len(x) // 100_000 + 1]
    if len(np.unique(sample)) > len(sample) / 2:
        return x, y, slice(None)
    pairs = pa.py_buffer(np.column_stack([x, y]))
    encoded = pa.FixedSizeBinaryArray.from_buffers(pa.binary(16), len(x), [None, pairs]).dictionary_encode()
    points = np.frombuffer(encoded.dictionary.buffers()[1], count=2 * len(encoded.dictionary)).reshape(-1, 2)
    return points[:, 0], points[:, 1], encoded.indices.to_numpy()


def _checked(positions: Positions, origin: str, grid: Grid) -> Positions:
    """The positions, swapped if a guessed order was wrong. Raises InputError if they miss the area."""
    located = np.flatnonzero(np.isfinite(positions.x))
    if not len(located):
        return replace(positions, crs=LON_LAT)
    sample = located[:: len(located) // 5000 + 1]
    x, y = positions.x[sample], positions.y[sample]
    example = f"{x[len(x) // 2]:.10g}, {y[len(y) // 2]:.10g}"
    if not positions.crs or (parse_crs(positions.crs, origin).is_geographic and not in_degrees(x, y)):
        raise InputError(
            f"{origin}: coordinates such as {example} are not longitude and latitude. Give their `crs`, "
            'such as "EPSG:2264", and check that the file has the right decimal marks.'
        )

    def near(east: np.ndarray, north: np.ndarray, crs: str) -> np.ndarray:
        """How many points are in the area, and how many within `FAR_M` of its bounding box."""
        east, north = project(east, north, crs, grid.crs)
        west, south, right, top = grid.boundary.bounds
        reach = FAR_M / grid.unit_m
        close = (
            (east > west - reach) & (east < right + reach) & (north > south - reach) & (north < top + reach)
        )
        return np.array([(grid.locate(east[close], north[close]) >= 0).sum(), close.sum()])

    as_given, swapped = near(x, y, positions.crs), near(y, x, positions.crs)
    if swapped[0] > 10 * as_given[0]:
        if positions.either_order:
            return replace(positions, x=positions.y, y=positions.x)
        raise InputError(
            f"{origin}: `x` and `y` are swapped. `x` is the longitude or easting; exchange them."
        )
    if not as_given[1] and len(x) >= 5:
        fix = (
            f'They look like degrees: use crs = "{LON_LAT}".'
            if near(x, y, LON_LAT)[0]
            else "Check `crs`, `x`, `y` and area.boundary."
        )
        raise InputError(
            f"{origin}: read as {positions.crs[:40]}, coordinates such as {example} are over "
            f"{FAR_M // 1000} km from the boundary. {fix}"
        )
    return positions
