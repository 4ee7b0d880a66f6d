"""Works out what a table's columns hold, from their names and values."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crimeforecast.errors import InputError
from crimeforecast.sources.positions import LON_LAT, Positions, in_degrees, parse_crs, read_positions
from crimeforecast.sources.table import RawTable
from crimeforecast.sources.values import as_text, is_text, numbers, spread_sample

# Patterns apply to a name's `words`. In each tuple the better come first.
_AXES = (
    (r"\b(lon|long|lng)\b|longitud", r"\blat\b|latitud"),
    (r"\bx\b|^x|easting", r"\by\b|^y(?!ear)|northing"),
)
_OFFENCE = (
    r"^(primary type|offen[cs]e|crime|ofns desc|text general code)$",
    r"(offen[cs]e|crime|incident|nibrs?|ucr|csi|mci).*(categ|desc)|^category$",
    r"(offen[cs]e|crime|incident|call|nibrs?|ucr).*(type|name|group)",
    r"offen[cs]e|crime|nibr|delit|delikt|infraction|modalidad|conducta|^(description|type|nature|problem)$",
    r"categ|^code$|\bucr\b|desc",
)
_ID = (
    r"^(id|(offen[cs]e|crime|incident|event) (unique )?id)$",
    r"^(case|incident|report|complaint|cmplnt|event|dr) ?(id|no|num|number|nbr)$|^(ccn|dc key|complaint)$",
)
_ADDRESS = (r"addr", r"street|^block$|location block|intersection|direcci", r"^location$")
_DISTRICT = (r"^(police )?(district|dist|precinct|division)$", r"district|^(borough|beat|sector|comuna)$")


@dataclass(frozen=True)
class PositionGuess:
    x: str | None
    y: str | None
    crs: str | None  # None where the file states it
    positions: Positions


def words(name: str) -> str:
    """ "DateOccur" and "DATE_OCCUR" are both "date occur"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z0-9])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def named(table: RawTable, pattern: str, but_not: str = "^$") -> list[str]:
    return [
        name
        for name in table.rows.column_names
        if re.search(pattern, words(name)) and not re.search(but_not, words(name)) and name != table.geometry
    ]


def most_alike(name: str, others: list[str]) -> str:
    return max(others, key=lambda other: SequenceMatcher(None, words(name), words(other)).ratio())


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
        most = max(np.isfinite(guess.positions.x).sum() for guess in guesses)
        return next(guess for guess in guesses if np.isfinite(guess.positions.x).sum() >= 0.99 * most)
    if unknown:
        raise InputError(
            f"{table.origin}: the coordinates in {unknown[0]} are projected, and nothing says how. "
            "Give their CRS with --crs, as in --crs EPSG:2264; the publisher's metadata names it."
        )
    raise InputError(
        f"{table.origin} has no coordinates that can be recognised. Incidents need them: name the columns "
        f"longitude and latitude, or x and y. Its columns: {', '.join(table.rows.column_names[:40])}."
    )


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


def guess_labels(table: RawTable, taken: set[str]) -> dict[str, str]:
    """The columns for the optional keys of an incident source, where there seem to be any."""

    def best(patterns: tuple[str, ...], but_not: str, wordy: bool = False) -> str | None:
        names = [name for pattern in patterns for name in named(table, pattern, but_not) if name not in taken]
        filled = (name for name in names if as_text(table.rows[name]).null_count < 0.8 * len(table.rows))
        return next((name for name in filled if not wordy or _is_wordy(table.rows[name])), None)

    not_offence = (
        r"\b(id|no|num|number|date|time|loc|location|premise?s?|weapon|outcome|status|count)\b|^flag"
    )
    guesses = {
        "id": best(_ID, "^$"),
        "offence": best(_OFFENCE, not_offence, wordy=True) or best(_OFFENCE, not_offence),
        "count": next(
            (name for name in named(table, r"^(crime |incident )?count$") if _counts(table, name)), None
        ),
        "address": best(_ADDRESS, r"mail|pct|type", wordy=True),
        "district": best(_DISTRICT, r"council|school|census"),
    }
    return {key: name for key, name in guesses.items() if name}


def _is_wordy(column: pa.ChunkedArray) -> bool:
    """Words, and not a position that is spelt out as JSON or WKT."""
    texts = spread_sample(as_text(column))
    words, position = (pc.match_substring_regex(texts, pattern) for pattern in (r"\pL{3}", r"\d\.\d{4}"))
    return pc.mean(pc.and_not(words, position)).as_py() > 0.5


def _counts(table: RawTable, name: str) -> bool:
    values = numbers(table, name)
    return bool((values == np.round(values)).mean() > 0.99)
