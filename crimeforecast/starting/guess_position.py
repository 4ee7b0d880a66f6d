"""Takes a table, and finds the columns that hold each row's position, and their CRS.

The candidates are the file's geometry, pairs of columns named like x and y, single columns that hold both,
and neighbouring columns of degrees under any name. The one that places the most rows is chosen.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pyarrow as pa
import shapely
import tzfpy

from crimeforecast.addresses import WHERE_TO_GET_A_REFERENCE
from crimeforecast.errors import InputError
from crimeforecast.sources.positions import (
    LON_LAT,
    Positions,
    in_degrees,
    parse_crs,
    read_positions,
    unwrap_longitudes,
)
from crimeforecast.sources.table import RawTable
from crimeforecast.sources.values import is_text, plain_numbers, spread_sample, text_sample
from crimeforecast.starting.crs import fitting_crs
from crimeforecast.starting.names import columns_named, most_similar, name_matches
from crimeforecast.starting.scoring import near_best

_AXES = (
    (r"\b(lon|long|lng)\b|longitud|(lon|long|lng)$|[經経经]度", r"\blat\b|latitud|lat$|[緯纬]度"),
    (
        r"\b(geo|map|gis|gps|loc|point|coord|utm)?x\b|^x|\beast(ing)?\b",
        r"\b(geo|map|gis|gps|loc|point|coord|utm)?y\b|^y(?!ear)|\bnorth(ing)?\b",
    ),
)
_NOT_THE_SCENE = r"victim|suspect|home|resid|arrest|recover|station|centroid"
_MARGIN = 0.01  # shares of rows placed that are this close are a tie, which the earlier candidate wins


@dataclass(frozen=True, eq=False)
class PositionGuess:
    """The keys `x`, `y` and `crs` of a source, and the positions that they give.

    `x` and `y` are column names. `y` is None if one column holds both, and both are None for the geometry.
    """

    x: str | None
    y: str | None
    crs: str | None  # None where the file states it
    positions: Positions
    old_datums: tuple[str, ...] = ()  # if `crs` was worked out, the other CRSs of the same projection

    def __str__(self) -> str:
        return " and ".join(repr(name) for name in (self.x, self.y) if name) or "the geometry"


def guess_position(table: RawTable, crs: str | None, area: shapely.Geometry | None) -> PositionGuess | None:
    """The position that places the most rows, or None if no columns hold coordinates.

    Where no CRS is stated or given, it is the one that puts the rows in the `area`, which is in degrees.
    Columns named for another place, such as a victim's home, score a hundredth as much. Raises `InputError`
    if the only coordinates are projected and their CRS cannot be worked out.
    """
    projected = crs if crs and not parse_crs(crs, "--crs").is_geographic else None
    scores: dict[PositionGuess, float] = {}
    without_crs: dict[PositionGuess, float] = {}
    for x, y in _position_columns(table):
        positions = read_positions(table, x, y, None)
        if not (placed := np.isfinite(positions.x).mean()):
            continue
        score = placed * (0.01 if name_matches(x or "", _NOT_THE_SCENE) else 1)
        if in_degrees(positions.x, positions.y):
            crs_key = (crs if not projected else None) or (LON_LAT if x or not table.crs else None)
        elif not x and table.crs and not projected and parse_crs(table.crs, table.origin).is_projected:
            crs_key = None
        elif not (crs_key := projected):
            without_crs[PositionGuess(x, y, None, positions)] = score
            continue
        scores[PositionGuess(x, y, crs_key, replace(positions, crs=crs_key or table.crs))] = score
    for guess, score in without_crs.items():
        if area and (not scores or score > max(scores.values()) + _MARGIN):
            label = f"{table.origin}: the coordinates in {guess}"
            if codes := fitting_crs(guess.positions.x, guess.positions.y, area, label):
                positions = replace(guess.positions, crs=codes[0])
                scores[replace(guess, crs=codes[0], positions=positions, old_datums=tuple(codes[1:]))] = score
    if without_crs and not scores:
        raise InputError(
            f"{table.origin}: the coordinates in {next(iter(without_crs))} are projected, and "
            + (
                "no known CRS puts them in the area. Check --boundary and --addresses, or give --crs."
                if area
                else "nothing says how. Give the area's --boundary, from which their CRS is worked out, or "
                "name it with --crs, as the publisher's metadata does."
            )
        )
    return next(iter(near_best(scores, _MARGIN)), None)


def _position_columns(table: RawTable) -> Iterator[tuple[str | None, str | None]]:
    """Candidates as (x, y), likeliest first. (None, None) is the geometry; (name, None) holds both axes."""
    if table.geometry:
        yield None, None
    for east, north in _AXES:
        for x in columns_named(table, east, but_not=north):
            if partners := columns_named(table, north, but_not=east):
                yield x, most_similar(x, partners)
    for name in table.rows.column_names:
        column = table.rows[name]
        if is_text(column) or pa.types.is_nested(column.type):
            sample = RawTable(pa.table({name: spread_sample(column, 100)}))
            with suppress(InputError):  # a column of other numbers may be refused for its decimal marks
                if np.isfinite(read_positions(sample, name, None, None).x).sum() > len(sample.rows) / 4:
                    yield name, None
    yield from _unnamed_degrees(table)


def _unnamed_degrees(table: RawTable) -> Iterator[tuple[str, str]]:
    """Neighbouring columns of degrees, under any names, if they are on land one way round only."""
    middles = {}
    for name in columns_named(table):
        values = plain_numbers(pa.chunked_array([text_sample(table.rows[name], 50)], pa.string()))
        values = values[np.abs(values) > 1]
        if (
            len(values) > 10
            and np.ptp(np.quantile(values, [0.1, 0.9])) < 2
            and np.mean(values != values.round(3)) > 0.5
        ):
            middles[name] = np.median(values, keepdims=True)
    for pair in pairwise(table.rows.column_names):
        if all(name in middles for name in pair):
            orders = [(x, y) for x, y in (pair, pair[::-1]) if zone_on_land(middles[x], middles[y])]
            yield from orders if len(orders) == 1 else ()


def zone_on_land(lon: np.ndarray, lat: np.ndarray) -> str | None:
    """The time zone of the points, or None if they are at sea.

    It is that of the point nearest to their middle, since the middle itself may lie in a bay.
    """
    known = np.isfinite(lon + lat)
    if not known.any():
        return None
    lon, lat = unwrap_longitudes(lon[known]), lat[known]
    index = np.argmin(np.hypot(lon - np.median(lon), lat - np.median(lat)))
    zone = (
        tzfpy.get_tz((lon[index] + 180) % 360 - 180, lat[index])
        if abs(lon[index]) < 190 and -60 < lat[index] < 84
        else ""
    )
    return zone if zone and not zone.startswith("Etc/") else None


def why_no_position(table: RawTable, address: str | None) -> str:
    """The error message for a table without usable positions.

    `address` is its column of addresses, if any.
    """
    if address:
        return (
            f"{table.origin} has addresses, in {address!r}, but no usable coordinates. If it has some, "
            "name their columns x and y. Otherwise, to place its incidents on this machine, give a file of "
            f"address points, crossings or centrelines with --addresses. {WHERE_TO_GET_A_REFERENCE}"
        )
    for x, y in _position_columns(table):
        if x and y:
            values = [next(iter(text_sample(table.rows[name], 1)), "")[:40] for name in (x, y)]
            return (
                f"{table.origin}: the columns {x!r} and {y!r} hold no usable coordinates, but such as "
                f"{values[0]!r} and {values[1]!r}. Export them as decimal numbers."
            )
    return (
        f"{table.origin} has neither coordinates nor addresses that can be recognised. Name its columns "
        f"longitude and latitude, x and y, or address. It has: {', '.join(table.rows.column_names[:40])}."
    )
