"""Works out which columns hold the position, from their names and values."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from crimeforecast.errors import InputError
from crimeforecast.sources.positions import LON_LAT, Positions, in_degrees, parse_crs, read_positions
from crimeforecast.sources.table import RawTable
from crimeforecast.sources.values import is_text, spread_sample, text_sample
from crimeforecast.starting.names import most_alike, named, says

_AXES = (
    (r"\b(lon|long|lng)\b|longitud|(lon|lng)$", r"\blat\b|latitud|lat$"),
    (r"\bx\b|^x|\beast(ing)?\b", r"\by\b|^y(?!ear)|\bnorth(ing)?\b"),
)
_NOT_THE_SCENE = r"victim|suspect|home|resid|arrest|recover|station|centroid"


@dataclass(frozen=True)
class PositionGuess:
    x: str | None
    y: str | None
    crs: str | None  # None where the file states it
    positions: Positions


def guess_position(table: RawTable, crs: str | None) -> PositionGuess:
    """Of the ways that need no guess at a CRS, the one that places most rows; else the given CRS's."""
    projected = crs if crs and not parse_crs(crs, "--crs").is_geographic else None
    guesses, unknown = [], []
    for x, y in _position_columns(table):
        positions = read_positions(table, x, y, None)
        if not np.isfinite(positions.x).any():
            continue
        if in_degrees(positions.x, positions.y):
            own = (crs if not projected else None) or (LON_LAT if x or not table.crs else None)
        elif not x and table.crs and not projected and parse_crs(table.crs, table.origin).is_projected:
            own = None
        elif not (own := projected):
            unknown.append(f"{x!r} and {y!r}" if y else repr(x) if x else "the geometry")
            continue
        guesses.append(PositionGuess(x, y, own, read_positions(table, x, y, own)))
    if guesses:
        guesses = [guess for guess in guesses if not says(guess.x or "", _NOT_THE_SCENE)] or guesses
        most = max(np.isfinite(guess.positions.x).sum() for guess in guesses)
        return next(guess for guess in guesses if np.isfinite(guess.positions.x).sum() >= 0.99 * most)
    if unknown:
        raise InputError(
            f"{table.origin}: the coordinates in {unknown[0]} are projected, and nothing says how. "
            "Give their CRS with --crs, as in --crs EPSG:2264; the publisher's metadata names it."
        )
    raise InputError(_unreadable(table))


def _position_columns(table: RawTable) -> Iterator[tuple[str | None, str | None]]:
    if table.geometry:
        yield None, None
    for east, north in _AXES:
        for x in named(table, east, but_not=north):
            if partners := named(table, north, but_not=east):
                yield x, most_alike(x, partners)
    for name in table.rows.column_names:
        column = table.rows[name]
        if is_text(column) or pa.types.is_nested(column.type):
            sample = RawTable(pa.table({name: spread_sample(column, 100)}))
            if np.isfinite(read_positions(sample, name, None, None).x).sum() > len(sample.rows) / 4:
                yield name, None


def _unreadable(table: RawTable) -> str:
    """Where the names are right, it is the values that need mending."""
    for x, y in _position_columns(table):
        if x and y:
            values = [next(iter(text_sample(table.rows[name], 1)), "")[:40] for name in (x, y)]
            return (
                f"{table.origin}: the columns {x!r} and {y!r} hold no usable coordinates, but such as "
                f"{values[0]!r} and {values[1]!r}. Export them as decimal numbers."
            )
    return (
        f"{table.origin} has no coordinates that can be recognised. Incidents need them: name the columns "
        f"longitude and latitude, or x and y. Its columns: {', '.join(table.rows.column_names[:40])}."
    )
