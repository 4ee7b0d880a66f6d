"""From a source's own columns to *facts*: the few values by which its rows are compared between deliveries.

They are the values as the source gave them, and need no grid, so a change of boundary changes none of them.
The helpers for matching millions of such rows quickly are here too.
"""

from collections.abc import Sequence
from contextlib import suppress

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crimeforecast.addresses.references import joined_text
from crimeforecast.config.sources import IncidentSource, PlaceSource
from crimeforecast.errors import InputError
from crimeforecast.incidents.reading.placing import wanted_rows
from crimeforecast.sources.dates import read_times
from crimeforecast.sources.positions import LON_LAT, parse_crs, project, read_positions
from crimeforecast.sources.table import RawTable
from crimeforecast.sources.values import as_text, identifiers, is_text, labels, numbers, without_blank_words

DatedSource = IncidentSource | PlaceSource  # a source whose rows have dates, and so build up a history

# Rows that agree in these look like the same incident.
LOOK = ("time", "place", "offence", "count")
# A delivery is held if the column of one of these keys falls empty. Each has a bit in the fact `empty`.
WATCHED_KEYS = ("offence", "domestic", "id", "address", "district", "count", "reported")
UNDATED = np.iinfo(np.int32).min
_ODD = np.uint64(0x9E3779B97F4A7C15)  # multiplying by it spreads a number over all 64 bits


def read_facts(table: RawTable, source: DatedSource, timezone: str) -> pa.Table:
    """The facts of each of the table's rows, in these columns:

    time, timed        when it happened, and whether that has a time of day
    day                the date by which the source picks rows to deliver, in days from 1970, or `UNDATED`
    reported           the day on which it was reported, likewise, or `UNDATED` if the source does not say
    id                 a digest of its id, or 0
    offence, district  in capitals
    count              -1 for a retraction
    x, y               in degrees, if their CRS is known
    place              a digest of x and y, or else of the address, or 0
    wanted             whether it meets the source's `where`
    empty              a bit for each of `WATCHED_KEYS` whose column is empty in this row
    """
    time = clock = times_of(table, source, timezone)
    if source.lookback_column:
        clock = read_times(table, [source.lookback_column], None, timezone, source.ignore_zone).values
    reported = np.full_like(time, "NaT")
    if names := named_columns(source, "reported"):
        reported = read_times(table, names, source.date_format, timezone, source.ignore_zone).values
    x, y = positions_of(table, source)
    count = named_columns(source, "count")
    facts = {
        "time": time,
        "timed": time > time.astype("datetime64[D]"),
        "day": _days_or_undated(clock),
        "reported": _days_or_undated(reported),
        "id": text_digests(ids_of(table, source)),
        "offence": labels_of(table, source, "offence"),
        "district": labels_of(table, source, "district"),
        "count": (numbers(table, count[0]) if count else np.ones(len(time))).astype(np.float32),
        "x": x.astype(np.float32),  # to about a metre
        "y": y.astype(np.float32),
        "place": _places(x, y, addresses_of(table, source, np.isnan(x))),
        "wanted": wanted_rows(table, source, timezone),
        "empty": _empty_columns(table, source),
    }
    return pa.table(facts)


def keys_of(rows: pd.DataFrame, columns: Sequence[str], at: np.ndarray | None = None) -> np.ndarray:
    """A hash of the columns for each row, or for those `at` some positions. Equal rows get equal hashes."""
    keys = np.zeros(len(rows if at is None else at), np.uint64)
    for name in columns:
        values = rows[name].array.codes if rows[name].dtype == "category" else rows[name].to_numpy()
        values = values if at is None else values[at]
        if values.dtype.kind == "f":
            values = np.where(np.isnan(values), np.inf, values)  # NaN has many spellings
        keys += values.view(f"u{values.itemsize}")
        keys *= _ODD
        keys ^= keys >> np.uint64(32)
    return keys


def numbered(keys: np.ndarray) -> np.ndarray:
    """The keys made unique: the second copy of a key gets a value of its own, as does the third, and so on.

    Two tables that are numbered in this way match one to one, the first copy with the first.
    """
    later = np.flatnonzero(pd.Series(keys).duplicated())
    keys = keys.copy()
    keys[later] += (pd.Series(later).groupby(keys[later]).cumcount().to_numpy(np.uint64) + 1) * _ODD
    return keys


def among(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Like `np.isin`, but by hashing, which is far quicker for millions of values."""
    return pc.is_in(pa.array(values), pa.array(others)).to_numpy(zero_copy_only=False)


def day_numbers(times: np.ndarray | np.datetime64) -> np.ndarray:
    """Days since 1970."""
    return np.asarray(times).astype("datetime64[D]").astype(np.int64)


def named_columns(source: DatedSource, key: str) -> list[str]:
    """The columns that one key of the configuration names."""
    given = getattr(source, key, None) or ()
    return [given] if isinstance(given, str) else list(given)


def times_of(table: RawTable, source: DatedSource, timezone: str) -> np.ndarray:
    """When each row happened, on the local clock; NaT if that cannot be read."""
    return read_times(table, source.date or (), source.date_format, timezone, source.ignore_zone).values


def positions_of(table: RawTable, source: DatedSource) -> tuple[np.ndarray, np.ndarray]:
    """x and y, in degrees if their CRS is known. Unreadable ones are NaN, and `tidy` later says why."""
    with suppress(InputError):
        found = read_positions(table, source.x, source.y, source.crs)
        if found.crs:
            parse_crs(found.crs, table.origin)
            return project(found.x, found.y, found.crs, LON_LAT)
        return found.x, found.y
    return np.full(len(table.rows), np.nan), np.full(len(table.rows), np.nan)


def addresses_of(table: RawTable, source: DatedSource, chosen: np.ndarray) -> pa.ChunkedArray:
    """The address of each `chosen` row, in capitals, and null for the others."""
    if not (names := named_columns(source, "address")) or not chosen.any():
        return table.optional_column()
    texts = pc.if_else(chosen, as_text(joined_text(table, names)), None)
    return without_blank_words(pc.utf8_upper(texts))


def ids_of(table: RawTable, source: DatedSource) -> pa.ChunkedArray:
    """Each row's id as text, or null."""
    names = named_columns(source, "id")
    return without_blank_words(identifiers(table.column(names[0]) if names else table.optional_column()))


def text_digests(texts: pa.ChunkedArray) -> np.ndarray:
    """A 64-bit hash of each text, and 0 for a null."""
    with duckdb.cursor() as connection:
        digests = connection.from_arrow(pa.table({"id": texts})).project("if(id IS NULL, 0, hash(id)) AS id")
        return digests.fetchnumpy()["id"]


def labels_of(table: RawTable, source: DatedSource, key: str) -> pa.DictionaryArray:
    """The column that `key` names, in capitals and without a full stop, so that respelling is no change."""
    names = named_columns(source, key)
    spelt = labels(table.column(names[0]) if names else table.optional_column())
    return pc.utf8_rtrim(pc.utf8_upper(spelt.dictionary), ".").dictionary_encode().take(spelt.indices)


def _days_or_undated(times: np.ndarray) -> np.ndarray:
    return np.where(np.isnat(times), UNDATED, day_numbers(times)).astype(np.int32)


def _places(x: np.ndarray, y: np.ndarray, addresses: pa.ChunkedArray) -> np.ndarray:
    positions = keys_of(pd.DataFrame({"x": x, "y": y}, dtype=np.float32), ["x", "y"]) | np.uint64(1)
    others = text_digests(addresses) if addresses.null_count < len(addresses) else np.uint64(0)
    return np.where(np.isnan(x), others, positions).astype(np.uint32)


def _empty_columns(table: RawTable, source: DatedSource) -> np.ndarray:
    bits = np.zeros(len(table.rows), np.uint8)
    for bit, key in enumerate(WATCHED_KEYS):
        if len(names := named_columns(source, key)) == 1:
            column = table.column(names[0])
            empty = pc.equal(pc.binary_length(column), 0) if is_text(column) else column.is_null()
            bits |= empty.fill_null(True).to_numpy().astype(np.uint8) << bit
    return bits
