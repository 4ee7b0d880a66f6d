"""Compares the tidied rows of all sources, and rejects those that would count an incident twice.

Tables from `tidy` go in. They come out with duplicates and further rows of a case marked, with a tally of the
reasons, and with warnings. For speed, each comparison first picks the few rows that it could concern.

A "part" is one of those tables, and a source may have several: `ingest` makes one for each layout of its
columns. Duplicates are sought between parts, never within one. `reasons` has an array for each part, with
each row's position in `REASONS`, which is 0 for a usable row. The steps that reject rows change it in place.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crimeforecast.errors import DataWarning, InputError
from crimeforecast.grid import Grid
from crimeforecast.incidents.cases import merge_cases
from crimeforecast.incidents.coverage.feeds import ordinals
from crimeforecast.incidents.reading.repeats import repeated_rows
from crimeforecast.incidents.reading.retractions import retracted_cases
from crimeforecast.incidents.reading.tidy import REASONS
from crimeforecast.incidents.table import LABELS, TIMES, reported_days
from crimeforecast.sources.dates import all_on_first_of_month
from crimeforecast.sources.table import RawTable
from crimeforecast.sources.values import as_text

log = logging.getLogger(__name__)
_ADVICE = {
    "filtered": "Check `where`.",
    "no_date": "Check `date` and `date_format`, and whether the publisher has renamed the column.",
    "no_position": "Check `x` and `y`, and whether the publisher has renamed the columns.",
    "outside_area": "Check `crs` and area.boundary.",
    "no_count": "`count` must be a column of whole numbers.",
}
_DATED_COLUMNS = (*LABELS, *TIMES, "x", "y", "count", "cell_id", "premises", "mid_block", "replaced_at")
_COMPARED_TEXTS = ("id", "offence", "precision", "district", "address")
# The rows that can be joined into a case: the usable ones, and those that lack only a position.
_CASE_REASONS = (REASONS.index(None), REASONS.index("no_position"))
_WARN_ABOVE = {"no_date": 0.02, "no_position": 0.2, "outside_area": 0.2, "no_count": 0.02}


@dataclass(frozen=True)
class Screened:
    """Every source's rows, each either usable or with the reason why it is rejected."""

    parts: list[tuple[str, pa.Table]]  # a source's name, and rows in the columns of `incident_rows`
    tallies: dict[str, np.ndarray]  # by source, the number of rows with each of `REASONS`
    warnings: list[DataWarning]

    def dated_rows(self) -> pd.DataFrame:
        """The rows that `Incidents.of` needs, in the columns that it takes.

        They are the usable rows, those with no position or outside the area, the further rows of cases, and
        the duplicates that have a `replaced_at`.
        """
        parts = [_dated_rows(rows).assign(source=name) for name, rows in self.parts if len(rows)]
        return pd.concat(parts, ignore_index=True).reindex(columns=[*_DATED_COLUMNS, "case_key", "id_hash"])


def _dated_rows(rows: pa.Table) -> pd.DataFrame:
    """The same rows and columns that the query `forecast/incidents` selects from the store."""
    reason = rows["reason"].cast(pa.string()).fill_null("")
    # As in `_merge_cases`, a row outside the area belongs to no case.
    keys = pc.if_else(pc.equal(reason, "outside_area"), 0, _case_keys(rows))
    wanted = pc.is_in(reason, pa.array(["", "no_position", "outside_area", "same_case"]))
    wanted = pc.or_(wanted, RawTable(rows).optional_column("replaced_at").is_valid())
    ids = RawTable(rows).optional_column("id")
    hashes = (
        pd.util.hash_array(ids.fill_null("").to_numpy(), categorize=False).astype(np.uint32)
        * ids.is_valid().to_numpy()
    )
    kept = rows.select([name for name in _DATED_COLUMNS if name in rows.column_names])
    return kept.append_column("case_key", keys).append_column("id_hash", [hashes]).filter(wanted).to_pandas()


def screen(tidied: Sequence[tuple[str, pa.Table]], grid: Grid, *, quiet: bool = False) -> Screened:
    """Screens tables from `tidy`, each with its source's name. Of duplicates, the earlier table's stays.

    Raises InputError if no row is usable. `quiet` logs no tally.
    """
    monthly = _monthly_sources(tidied)
    parts = [_as_monthly(part) if name in monthly else part for name, part in tidied]
    reasons = [part["reason"].to_numpy().copy() for part in parts]
    parts = _reject_duplicates(parts, reasons, grid)
    parts = _join_retractions(parts, reasons, [name for name, _ in tidied])
    parts = _merge_cases(parts, reasons)

    screened, tallies = [], {name: np.zeros(len(REASONS), int) for name, _ in tidied}
    for (name, _), part, reason in zip(tidied, parts, reasons, strict=True):
        rows = part.drop_columns("reason")
        words = pa.DictionaryArray.from_arrays(pa.array(reason - 1, mask=reason == 0), REASONS[1:])
        screened.append((name, rows.append_column("reason", words)))
        tallies[name] += np.bincount(reason, minlength=len(REASONS))
    warnings: list[DataWarning] = []
    for name, tally in tallies.items():
        by_reason = dict(zip(REASONS, tally, strict=True))
        warnings += _warnings_from_tally(name, by_reason)
        if not quiet:
            _log_tally(name, by_reason)
    if not any(tally[0] for tally in tallies.values()):
        raise InputError(
            " ".join(["There are no usable incidents.", *(warning.message for warning in warnings)])
        )
    return Screened(screened, tallies, warnings)


def _monthly_sources(tidied: Sequence[tuple[str, pa.Table]]) -> set[str]:
    """The sources whose several parts, taken together, show that their dates stand for months.

    `tidy` judges each part alone, and cannot tell from one that holds a single month.
    """
    times = defaultdict(list)
    for name, part in tidied:
        if len(part):
            times[name].append(part["occurred_at"].to_numpy())
    return {
        name for name, own in times.items() if len(own) > 1 and all_on_first_of_month(np.concatenate(own))
    }


def _as_monthly(part: pa.Table) -> pa.Table:
    if not len(part):
        return part
    return part.drop_columns("precision").append_column("precision", pa.repeat("month", len(part)))


def _gather_rows(parts: list[pa.Table], chosen: list[np.ndarray]) -> pd.DataFrame:
    """The `chosen` rows of all parts in one table. Its columns `part` and `row` say where each came from."""
    frames = []
    for number, (part, rows) in enumerate(zip(parts, chosen, strict=True)):
        if len(rows):
            table = RawTable(part.take(rows))
            texts = {name: as_text(table.optional_column(name)) for name in _COMPARED_TEXTS}
            values = {name: table.rows[name] for name in ("occurred_at", "count", "cell_id", "x", "y")}
            values["reported_at"] = table.optional_column("reported_at", "occurred_at")
            frame = pa.table(texts | values | {"case_key": _case_keys(table.rows)})
            frames.append(frame.to_pandas().assign(part=number, row=rows))
    return pd.concat(frames, ignore_index=True)


def _reject(reasons: list[np.ndarray], rows: pd.DataFrame, reason: str) -> None:
    for part, own in rows.groupby("part")["row"]:
        reasons[part][own] = REASONS.index(reason)


def _reject_duplicates(parts: list[pa.Table], reasons: list[np.ndarray], grid: Grid) -> list[pa.Table]:
    """Rejects the rows that repeat a row of an earlier part, and returns the parts.

    A duplicate that was reported before the row which it repeats was the only row of its incident until then.
    It gets that time as `replaced_at`, so that `Incidents` can count it on earlier dates.
    """
    # Rows with and without a position are compared separately, so that one without never displaces one with.
    found = [_duplicates(parts, reasons, grid, among) for among in (None, "no_position") if len(parts) > 1]
    if not (found := [rows for rows in found if len(rows)]):
        return parts
    rows, parts = pd.concat(found), list(parts)
    _reject(reasons, rows, "duplicate")
    for number, own in rows.dropna(subset="replaced_at").groupby("part"):
        times = own.set_index("row")["replaced_at"].reindex(range(len(parts[number])))
        parts[number] = parts[number].append_column("replaced_at", pa.array(times, pa.timestamp("us")))
    return parts


def _duplicates(
    parts: list[pa.Table], reasons: list[np.ndarray], grid: Grid, among: str | None
) -> pd.DataFrame:
    """The `part`, `row` and `replaced_at` of each duplicate among the rows that have the reason `among`."""
    usable = [np.flatnonzero(reason == REASONS.index(among)) for reason in reasons]
    times = [
        part["occurred_at"].to_numpy()[rows].view(np.int64) if len(rows) else rows
        for part, rows in zip(parts, usable, strict=True)
    ]
    # Only a time that two parts share can be a repeat, and most parts share few.
    distinct = pd.Series(np.concatenate([pd.unique(own) for own in times]))
    shared = pd.Index(distinct[distinct.duplicated()].unique())
    if not len(shared):
        return pd.DataFrame()
    rows = _gather_rows(
        parts, [rows[shared.get_indexer(own) >= 0] for rows, own in zip(usable, times, strict=True)]
    )
    rows[["x", "y"]] = (rows[["x", "y"]] * grid.unit_m).round()
    day = ordinals(rows["occurred_at"].to_numpy())
    rows = rows.assign(
        offence=rows["offence"].str.upper(),
        timed=rows["precision"] == "time",
        known_day=reported_days(rows["reported_at"].to_numpy(), day, date.today()),
    ).sort_values(["part", "known_day"])
    repeated = repeated_rows(rows)
    repeats, originals = rows[repeated >= 0], rows.iloc[repeated[repeated >= 0]]
    came_first = repeats["known_day"].to_numpy() < originals["known_day"].to_numpy()
    return repeats[["part", "row"]].assign(replaced_at=originals["reported_at"].where(came_first).to_numpy())


def _case_keys(part: pa.Table) -> np.ndarray:
    """Each row's `case_key`, or 0 where it has none."""
    if "case_key" not in part.column_names:
        return np.zeros(len(part), np.int64)
    return part["case_key"].fill_null(0).to_numpy()


def _join_retractions(parts: list[pa.Table], reasons: list[np.ndarray], sources: list[str]) -> list[pa.Table]:
    """The parts, in which each retraction with no position shares a `case_key` with its report, if found.

    A retraction is a row with a negative count, which takes back a report.
    """
    incident = [np.isin(why, _CASE_REASONS) for why in reasons]
    retracts = [
        own & (part["count"].fill_null(0).to_numpy() < 0) if len(part) else own
        for part, own in zip(parts, incident, strict=True)
    ]
    no_position = REASONS.index("no_position")
    if not any((own & (why == no_position)).any() for own, why in zip(retracts, reasons, strict=True)):
        return parts
    retractions = _gather_rows(parts, [np.flatnonzero(own) for own in retracts])

    def may_match(part: pa.Table) -> np.ndarray:
        """Whether each row has the id or the time of some retraction."""
        ids = pa.array(retractions["id"].dropna(), pa.string())
        same_id = pc.is_in(as_text(RawTable(part).optional_column("id")), ids).to_numpy()
        return same_id | part["occurred_at"].to_pandas().isin(retractions["occurred_at"]).to_numpy()

    chosen = [own & may_match(part) if len(part) else own for part, own in zip(parts, incident, strict=True)]
    rows = _gather_rows(parts, [np.flatnonzero(own) for own in chosen])
    day = ordinals(rows["occurred_at"].to_numpy())
    compared = rows.drop(columns=["part", "row", "cell_id"]).assign(
        source=np.array(sources)[rows["part"]],
        known_day=reported_days(rows["reported_at"].to_numpy(), day, date.max),
    )
    joined, parts = retracted_cases(compared), list(parts)
    for number, own in rows.loc[joined.index].assign(case_key=joined).groupby("part"):
        keys = _case_keys(parts[number]).copy()
        keys[own["row"]] = own["case_key"]
        others = parts[number].select([name for name in parts[number].column_names if name != "case_key"])
        parts[number] = others.append_column("case_key", pa.array(keys, mask=keys == 0))
    return parts


def _merge_cases(parts: list[pa.Table], reasons: list[np.ndarray]) -> list[pa.Table]:
    """Rejects all but one row of each case, as it stands today.

    Returns the parts, with `other_offences` where they have any. `Incidents` merges them for earlier dates.
    """
    keys = [_case_keys(part) * np.isin(why, _CASE_REASONS) for part, why in zip(parts, reasons, strict=True)]
    every = pd.Index(np.concatenate([own[own != 0] for own in keys]))
    shared = every[every.duplicated()].unique()
    if shared.empty:
        return parts
    rows = _gather_rows(parts, [np.flatnonzero(shared.get_indexer(own) >= 0) for own in keys])
    merged = merge_cases(rows.assign(known_day=0))
    kept = rows.take(merged["row"]).assign(other_offences=merged["other_offences"].array)
    _reject(reasons, rows.drop(kept.index), "same_case")
    parts = list(parts)
    for number, own in kept.dropna(subset="other_offences").groupby("part"):
        others = own.set_index("row")["other_offences"].reindex(range(len(parts[number])))
        parts[number] = parts[number].append_column("other_offences", pa.array(others, pa.string()))
    return parts


def _rejected(tally: dict[str | None, int]) -> str:
    return ", ".join(f"{rows:,} {reason}" for reason, rows in tally.items() if reason and rows)


def _log_tally(name: str, tally: dict[str | None, int]) -> None:
    read, usable, rejected = sum(tally.values()), tally[None], _rejected(tally)
    log.info("%s: %s rows read, %s usable%s", name, f"{read:,}", f"{usable:,}", rejected and f"; {rejected}")


def _warnings_from_tally(name: str, tally: dict[str | None, int]) -> Iterator[DataWarning]:
    """Warnings about a source with many rejected rows. Raises InputError if none of many is usable."""
    read, usable, rejected = sum(tally.values()), tally[None], _rejected(tally)
    wanted = read - tally["filtered"]
    if not read:
        yield DataWarning(name, "no_rows", f"{name} has no rows.")
    elif not wanted:
        message = f"{name}: all {read:,} rows are filtered out. {_ADVICE['filtered']}"
        yield DataWarning(name, "filtered", message)
    elif not (usable or tally["duplicate"] or tally["same_case"]) and wanted >= 20:
        reason = max(_WARN_ABOVE, key=lambda reason: tally[reason])
        raise InputError(f"{name}: none of its {read:,} rows is usable ({rejected}). {_ADVICE[reason]}")
    for reason, share in _WARN_ABOVE.items():
        if tally[reason] > share * wanted:
            rejection = f"{name}: {tally[reason]:,} of {wanted:,} rows are rejected as {reason}."
            yield DataWarning(name, reason, f"{rejection} {_ADVICE[reason]}")
