"""Reads a raw table by its source's settings: each row is dated and placed, or rejected for one reason.

No row is compared with another here, so a large table can be tidied in batches. Only how a column is spelt
(its date format, its precision, the order of its coordinates) is judged from the batch as a whole.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crimeforecast.addresses.references import joined_text
from crimeforecast.area import Districts
from crimeforecast.config.sources import IncidentSource
from crimeforecast.grid import Grid
from crimeforecast.incidents.reading.masking import said_withheld
from crimeforecast.incidents.reading.offence_column import offence_labels
from crimeforecast.incidents.reading.placing import Placed, place_rows, times_of, wanted_rows
from crimeforecast.sources.table import RawTable
from crimeforecast.sources.values import identifiers, labels, numbers, one_spelling, without_blank_words

# A row has the first reason that applies. In memory a reason is its position here. The last two need
# rows to be compared, so a later step gives them.
REASONS = (None, "filtered", "no_date", "no_position", "outside_area", "no_count", "duplicate", "same_case")


def tidy(
    table: RawTable, source: IncidentSource, grid: Grid, timezone: str, districts: Districts | None = None
) -> pa.Table:
    """The table's rows in the columns of `incident_rows`, with `reason` as a position in `REASONS`.

    No row is dropped, and an empty table gets only the column `reason`. If `districts` are given, their
    outlines decide the district of each row that has a position.
    """
    size = len(table.rows)
    if not size:
        return pa.table({"reason": np.zeros(0, np.int8)})
    with ThreadPoolExecutor(1) as thread:
        placing = thread.submit(_own_positions, table, source, grid)
        times = times_of(table, source, source.date, timezone)
        named = {"district": source.district, "premises": source.premises}
        named["town"] = source.town if source.address else None
        columns = {key: one_spelling(labels(table.column(name))) for key, name in named.items() if name}
        if source.address:
            columns["address"] = one_spelling(labels(joined_text(table, source.address)))
        columns["offence"] = offence_labels(table, source.offence, source.domestic, source.status)
        placed = placing.result()
    count = numbers(table, source.count) if source.count else np.ones(size, np.int8)
    whole = (count == np.round(count)) & (np.abs(count) <= 100_000)
    outside = placed.cell_index < 0
    filtered = ~wanted_rows(table, source, timezone)
    faults = [filtered, np.isnat(times.values), np.isnan(placed.x), outside, ~whole]
    columns |= {
        "occurred_at": pa.array(times.values),
        "precision": pa.DictionaryArray.from_arrays(np.zeros(size, np.int8), [times.precision]),
        "count": pa.array(np.where(whole, count, 0).astype(np.int32), mask=~whole),
        "cell_id": pa.array(grid.cell_ids.astype(np.int32)[placed.cell_index], mask=outside),
        "reason": np.select(faults, np.arange(1, len(faults) + 1, dtype=np.int8), np.int8(0)),
    }
    for axis in ("x", "y", "lon", "lat"):
        columns[axis] = pa.array(getattr(placed, axis), mask=~np.isfinite(getattr(placed, axis)))
    # A row with a word such as "REDACTED" in place of its coordinates must not be placed from its address.
    if source.address and (withheld := said_withheld(table, source, np.isnan(placed.x))).any():
        columns["withheld"] = pa.array(withheld)
    if source.id:
        columns["id"] = identifiers(table.column(source.id))
    if source.end_date:
        ends = times_of(table, source, source.end_date, timezone).values
        columns["ended_at"] = pa.array(ends, mask=~(ends >= times.values))
    if source.reported:
        columns["reported_at"] = pa.array(times_of(table, source, source.reported, timezone).values)
    if source.one_per:
        columns["case_key"] = _case_keys(table, source.one_per)
    if districts:
        drawn = districts.at(np.where(outside, np.nan, placed.x), placed.y, reach=grid.size)
        # A row with no position can still name its district, and is counted there in the weekly sheet.
        if source.district:
            drawn = pc.if_else(np.isnan(placed.x), districts.named(columns["district"]), drawn)
        columns["district"] = drawn
    return pa.table(columns)


def as_one_table(rows: pa.Table) -> pa.Table:
    """Makes batches that were tidied separately agree: one spelling of each label, and one precision."""
    if rows["precision"].num_chunks == 1:
        return rows
    for at, field in enumerate(rows.schema):
        if field.name == "precision":
            found = {word for batch in rows[at].chunks for word in batch.dictionary.to_pylist()}
            finest = next(word for word in ("time", "day", "month") if word in found)
            rows = rows.set_column(
                at, field.name, pa.DictionaryArray.from_arrays(np.zeros(len(rows), np.int8), [finest])
            )
        elif pa.types.is_dictionary(field.type):
            rows = rows.set_column(at, field.name, one_spelling(rows[at].combine_chunks()))
        elif field.name == "withheld":
            rows = rows.set_column(at, field.name, rows[at].fill_null(False))
    return rows


def _own_positions(table: RawTable, source: IncidentSource, grid: Grid) -> Placed:
    """The positions that the table itself gives. All are missing if it has only addresses."""
    if source.x or source.y or table.geometry or not source.address:
        return place_rows(table, source, grid)
    nowhere = np.full(len(table.rows), np.nan)
    return Placed(nowhere, nowhere, nowhere, nowhere, np.full(len(nowhere), -1))


def _case_keys(table: RawTable, columns: Sequence[str]) -> pa.Array:
    """A hash of the columns that identify a case, or null where one of them is blank."""
    values = (without_blank_words(identifiers(table.column(name))) for name in columns)
    cases = pc.binary_join_element_wise(*values, "\t")
    hashes = pd.util.hash_array(cases.fill_null("").to_numpy(), categorize=False)
    return pa.array(hashes.view(np.int64), mask=cases.is_null().to_numpy())
