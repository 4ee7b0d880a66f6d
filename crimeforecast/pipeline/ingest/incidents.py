"""Stores every incident row that was read, each either usable or rejected for one reason."""

import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crimeforecast.config import Config
from crimeforecast.config.area import Area
from crimeforecast.config.sources import IncidentSource
from crimeforecast.errors import InputError
from crimeforecast.grid import Grid
from crimeforecast.incidents.repeats import later_rows_of_a_case, overlapping
from crimeforecast.pipeline.ingest.area import district_at
from crimeforecast.pipeline.ingest.positions import place_rows
from crimeforecast.pipeline.ingest.sources import DataWarning, record_source, tables_of, times_of, wanted_rows
from crimeforecast.pipeline.inputs import load_grid
from crimeforecast.sources.table import RawTable
from crimeforecast.sources.values import as_text, identifiers, labels, numbers, one_spelling
from crimeforecast.store.database import Store

log = logging.getLogger(__name__)
# A row has the first reason that applies. In memory a reason is its position here.
REASONS = (None, "filtered", "no_date", "no_position", "outside_area", "no_count", "duplicate", "same_case")
_ADVICE = {
    "filtered": "Check `where`.",
    "no_date": "Check `date` and `date_format`, and whether the publisher has renamed the column.",
    "no_position": "Check `x` and `y`, and whether the publisher has renamed the columns.",
    "outside_area": "Check `crs` and area.boundary.",
    "no_count": "`count` must be a column of whole numbers.",
}
_WARN_ABOVE = {"no_date": 0.02, "no_position": 0.2, "outside_area": 0.2, "no_count": 0.02}


def store_incidents(config: Config, store: Store) -> list[DataWarning]:
    grid = load_grid(store)
    owners, parts = [], []
    for source in config.incidents:
        for table in tables_of(source, store):
            owners.append(source)
            parts.append(_tidy(table, source, config.area, grid, store))
    reasons = [part["reason"].to_numpy().copy() for part in parts]
    _reject_overlap(parts, reasons, grid)
    _reject_same_case(parts, reasons)

    store.delete("incident_rows")
    store.delete("sources", kind="incidents")
    tallies = {source.name: np.zeros(len(REASONS), int) for source in config.incidents}
    for source, part, reason in zip(owners, parts, reasons, strict=True):
        rows = part.drop_columns([name for name in ("reason", "case") if name in part.column_names])
        rows = rows.append_column(
            "reason", pa.DictionaryArray.from_arrays(pa.array(reason - 1, mask=reason == 0), REASONS[1:])
        )
        store.append("incident_rows", rows, source=source.name)
        tallies[source.name] += np.bincount(reason, minlength=len(REASONS))
    warnings: list[DataWarning] = []
    for source in config.incidents:
        tally = tallies[source.name]
        record_source(store, source, "incidents", tally.sum(), tally[0])
        warnings += _review(source.name, dict(zip(REASONS, tally, strict=True)))
    if not any(tally[0] for tally in tallies.values()):
        raise InputError(
            " ".join(["There are no usable incidents.", *(warning.message for warning in warnings)])
        )
    return warnings


def _tidy(table: RawTable, source: IncidentSource, area: Area, grid: Grid, store: Store) -> pa.Table:
    """The table's rows in the columns of `incident_rows`, and `case` if cases are counted once."""
    size = len(table.rows)
    if not size:
        return pa.table({"reason": np.zeros(0, np.int8)})
    with ThreadPoolExecutor(1) as thread:
        placing = thread.submit(place_rows, table, source, grid)
        times = times_of(table, source, source.date, area.timezone)
        named = {"offence": source.offence, "address": source.address, "district": source.district}
        columns = {key: one_spelling(labels(table.column(name))) for key, name in named.items() if name}
        placed = placing.result()
    count = numbers(table, source.count) if source.count else np.ones(size, np.int8)
    whole = (count == np.round(count)) & (np.abs(count) <= 100_000)
    outside = placed.cell_index < 0
    faults = [
        ~wanted_rows(table, source, area.timezone),
        np.isnat(times.values),
        np.isnan(placed.x),
        outside,
        ~whole,
    ]
    columns |= {
        "occurred_at": pa.array(times.values),
        "precision": pa.DictionaryArray.from_arrays(np.zeros(size, np.int8), [times.precision]),
        "count": pa.array(np.where(whole, count, 0).astype(np.int32), mask=~whole),
        "cell_id": pa.array(grid.cell_ids.astype(np.int32)[placed.cell_index], mask=outside),
        "reason": np.select(faults, np.arange(1, len(faults) + 1, dtype=np.int8), np.int8(0)),
    }
    for axis in ("x", "y", "lon", "lat"):
        columns[axis] = pa.array(getattr(placed, axis), mask=~np.isfinite(getattr(placed, axis)))
    if source.id:
        columns["id"] = identifiers(table.column(source.id))
    if source.end_date:
        ends = times_of(table, source, source.end_date, area.timezone).values
        columns["ended_at"] = pa.array(ends, mask=~(ends >= times.values))
    if source.reported:
        columns["reported_at"] = pa.array(times_of(table, source, source.reported, area.timezone).values)
    if source.one_per:
        columns["case"] = pc.binary_join_element_wise(
            *(identifiers(table.column(name)) for name in source.one_per), "\t"
        )
    if area.districts:
        columns["district"] = district_at(
            store, np.where(outside, np.nan, placed.x), placed.y, reach=grid.size
        )
    return pa.table(columns)


def _frame(parts: list[pa.Table], chosen: list[np.ndarray]) -> pd.DataFrame:
    """The chosen rows of each part, with the part's number and their own."""
    frames = []
    for number, (part, rows) in enumerate(zip(parts, chosen, strict=True)):
        if len(rows):
            table = RawTable(part.take(rows))
            texts = {
                name: as_text(table.optional_column(name)) for name in ("id", "case", "offence", "precision")
            }
            frame = pa.table(
                texts | {name: table.rows[name] for name in ("occurred_at", "count", "cell_id", "x", "y")}
            )
            frames.append(frame.to_pandas().assign(part=number, row=rows))
    return pd.concat(frames, ignore_index=True)


def _reject(reasons: list[np.ndarray], rows: pd.DataFrame, reason: str) -> None:
    for part, own in rows.groupby("part")["row"]:
        reasons[part][own] = REASONS.index(reason)


def _reject_overlap(parts: list[pa.Table], reasons: list[np.ndarray], grid: Grid) -> None:
    if len(parts) == 1:
        return
    usable = [np.flatnonzero(reason == 0) for reason in reasons]
    times = [
        part["occurred_at"].to_numpy()[rows].view(np.int64) if len(rows) else rows
        for part, rows in zip(parts, usable, strict=True)
    ]
    # Only a time that two parts share can be a repeat, and most parts share few.
    distinct = pd.Series(np.concatenate([pd.unique(own) for own in times]))
    shared = pd.Index(distinct[distinct.duplicated()].unique())
    if len(shared):
        rows = _frame(
            parts, [rows[shared.get_indexer(own) >= 0] for rows, own in zip(usable, times, strict=True)]
        )
        rows[["x", "y"]] = (rows[["x", "y"]] * grid.unit_m).round()
        rows = rows.assign(offence=rows["offence"].str.upper(), timed=rows["precision"] == "time")
        _reject(reasons, rows[overlapping(rows)], "duplicate")


def _reject_same_case(parts: list[pa.Table], reasons: list[np.ndarray]) -> None:
    chosen = [
        np.flatnonzero((reason == 0) & RawTable(part).optional_column("case").is_valid().to_numpy())
        for part, reason in zip(parts, reasons, strict=True)
    ]
    if any(len(rows) for rows in chosen):
        rows = _frame(parts, chosen)
        _reject(reasons, rows[later_rows_of_a_case(rows)], "same_case")


def _review(name: str, tally: dict[str | None, int]) -> Iterator[DataWarning]:
    read, usable = sum(tally.values()), tally[None]
    rejected = ", ".join(f"{rows:,} {reason}" for reason, rows in tally.items() if reason and rows)
    log.info("%s: %s rows read, %s usable%s", name, f"{read:,}", f"{usable:,}", rejected and f"; {rejected}")
    wanted = read - tally["filtered"]
    if not read:
        yield DataWarning(name, "no_rows", f"{name} has no rows.")
    elif not wanted:
        yield DataWarning(
            name, "filtered", f"{name}: all {read:,} rows are filtered out. {_ADVICE['filtered']}"
        )
    elif not (usable or tally["duplicate"] or tally["same_case"]) and wanted >= 20:
        reason = max(_WARN_ABOVE, key=lambda reason: tally[reason])
        raise InputError(f"{name}: none of its {read:,} rows is usable ({rejected}). {_ADVICE[reason]}")
    for reason, share in _WARN_ABOVE.items():
        if tally[reason] > share * wanted:
            message = (
                f"{name}: {tally[reason]:,} of {wanted:,} rows are rejected as {reason}. {_ADVICE[reason]}"
            )
            yield DataWarning(name, reason, message)
