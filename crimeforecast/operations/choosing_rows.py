"""Finds the rows of the log that a `forget` command means. Nothing is changed here.

In goes the user's `Request`; out comes a `Choice` of row numbers. Rows picked by id or by a condition are
widened to their whole cases, with all old versions.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from crimeforecast.errors import InputError
from crimeforecast.incidents.deliveries.facts import DatedSource, among, named_columns, text_digests
from crimeforecast.incidents.deliveries.forgetting import case_numbers, erasures_to_keep, whole_cases
from crimeforecast.incidents.deliveries.layouts import COLUMN_KEYS
from crimeforecast.incidents.deliveries.marks import marks_of, share_time_or_id
from crimeforecast.pipeline.history.judging import has_stable_ids
from crimeforecast.pipeline.history.reading import SourceHistory
from crimeforecast.row_states import State, is_in
from crimeforecast.sources.conditions import mentions, rows_meeting
from crimeforecast.sources.files import read_file
from crimeforecast.sources.paths import content_digest
from crimeforecast.sources.table import RawTable
from crimeforecast.store.feed_columns import renamed_columns
from crimeforecast.store.log import ACCEPTED
from crimeforecast.store.sources import require_columns


@dataclass(frozen=True)
class Request:
    """The options of `forget`. They mean the rows that meet all of them; with none given, every row."""

    first: date | None = None
    last: date | None = None
    file: Path | None = None  # the rows that this file brought
    ids: Sequence[str] = ()
    where: str | None = None  # on the source's own columns

    @property
    def erases(self) -> bool:
        """Whether the rows must also be kept out when the source sends them again."""
        return bool(self.ids or self.where)


@dataclass(frozen=True)
class Choice:
    """The rows to take out. The fields from `cases` on are filled only if the request `erases`."""

    numbers: np.ndarray  # of the log's rows, with old versions and held rows
    in_history: int  # how many of them are in the history now
    deliveries: Sequence[int] = ()  # the ids of those to undo
    cases: Sequence[str] = ()  # a line to print for each
    marks: pd.DataFrame | None = None  # of the rows, as `marks_of` gives them
    erasures: pd.DataFrame | None = None  # what to store, so as to know the rows again


def choose(history: SourceHistory, request: Request) -> Choice:
    """The rows of one source's log that a request means. Raises `InputError` if none, or if ambiguous."""
    states = history.log.states()
    current = is_in(states, State.CURRENT, State.KEPT)
    only_a_file = request == Request(file=request.file)
    if request.file and only_a_file and (choice := _delivered(history, request.file, current)):
        return choice
    numbers = history.log.not_erased(np.ones(len(states), bool))
    if len(numbers):
        facts = history.facts(numbers)
        facts["live"] = is_in(states[numbers], State.CURRENT, State.KEPT, State.WITHDRAWN, State.REMOVED)
        named = _named(history, request, numbers, facts)
    if not len(numbers) or not named.any():
        hint = " Text must match exactly; ILIKE '%elm st%' ignores case and finds a part."
        raise InputError(
            f"No stored row is like that, so nothing was forgotten.{hint if request.where else ''}"
        )
    if not request.erases:
        return Choice(numbers[named], int(current[numbers[named]].sum()))

    near, stable_ids = _could_share_a_case(history.source, facts, named), has_stable_ids(history)
    numbers, named = numbers[near], named[near]
    marks = history.marks(numbers).assign(live=facts["live"].to_numpy()[near])
    if request.ids and not request.where:
        _refuse_several_cases(marks[named], stable_ids)
    chosen = whole_cases(marks, named, stable_ids)
    newest_day = pd.Timestamp(history.mirror.state["newest_row"] or history.area.today)
    # With row numbers for ids, each old version has another id, and would be listed as one more case.
    shown = marks[(chosen & marks["live"]) | named]
    looks = _looks(shown)
    shown = shown[shown["live"] | ~among(looks, looks[shown["live"]])]
    return Choice(
        numbers[chosen],
        int(current[numbers[chosen]].sum()),
        cases=_lines(shown, stable_ids),
        marks=marks[chosen],
        erasures=erasures_to_keep(marks, chosen, stable_ids, newest_day),
    )


def _could_share_a_case(source: DatedSource, facts: pd.DataFrame, named: np.ndarray) -> np.ndarray:
    """A mask of the few rows that are worth a close comparison with the `named` ones."""
    # Twice, since a row's other version may have another time or id, and so lead to further rows.
    near = share_time_or_id(facts, facts[share_time_or_id(facts, facts[named])])
    if named_columns(source, "one_per") not in ([], named_columns(source, "id")):
        years = facts["time"].dt.year
        near |= years.isin(years[named].unique()).to_numpy()
    return near


def _delivered(history: SourceHistory, file: Path, current: np.ndarray) -> Choice | None:
    """The deliveries of a file, to be undone, with their rows that no other accepted delivery sent.

    Returns None if there are no such rows, as when the file was never delivered.
    """
    stamp, log = f"{content_digest(file)} {history.source.layer}", history.log
    own = [row["delivery_id"] for row in log.deliveries() if row["stamp"] == stamp]
    brought, shared = np.zeros((2, len(current)), bool)
    for delivery in log.deliveries():
        for numbers in log.sent(delivery["delivery_id"]):
            if delivery["delivery_id"] in own:
                brought[numbers] = True
            elif delivery["outcome"] == ACCEPTED:
                shared[numbers] = True
    # If later deliveries sent its rows too, undoing it would leave them all in place.
    if not len(numbers := log.not_erased(brought & ~shared)):
        return None
    return Choice(numbers, int(current[numbers].sum()), deliveries=own)


def _named(history: SourceHistory, request: Request, numbers: np.ndarray, facts: pd.DataFrame) -> np.ndarray:
    """A mask of the rows that meet every part of the request."""
    named, source = np.ones(len(facts), bool), history.source
    if request.first or request.last:
        days = facts["time"].to_numpy().astype("datetime64[D]")
        named &= (days >= np.datetime64(request.first or date.min)) & (
            days <= np.datetime64(request.last or date.max)
        )
    if request.file:
        table = read_file(request.file, source.layer, encoding=source.encoding)
        require_columns(source, table)
        theirs = marks_of(table, source, history.area.timezone).to_pandas()
        named &= share_time_or_id(facts, theirs)
        if named.any():
            named[named] = among(
                *(_looks(own) ^ own["id"].to_numpy() for own in (history.marks(numbers[named]), theirs))
            )
    if request.where:
        named &= _meeting(history, request.where, numbers)
    if request.ids:
        named &= _with_ids(request.ids, facts, named)
    return named


def _looks(marks: pd.DataFrame) -> np.ndarray:
    """A number for each row, which rows with the same time, place and offence share."""
    return (marks["time_position_offence"] ^ marks["place"]).to_numpy()


def _with_ids(ids: Sequence[str], facts: pd.DataFrame, among_rows: np.ndarray) -> np.ndarray:
    """A mask of those of `among_rows` that have one of the ids.

    An old version counts only if no live row has the id, since row numbers pass from one row to another.
    """
    if not facts["id"].any():
        raise InputError("This source has no `id`. Give it one, or choose the rows with --where.")
    found = np.zeros(len(facts), bool)
    for text, digest in zip(ids, text_digests(pa.chunked_array([ids])), strict=True):
        if not (own := among_rows & (facts["id"].to_numpy() == digest)).any():
            elsewhere = (facts["id"].to_numpy() == digest).any()
            scope = " and meets the other options too" if elsewhere else ""
            raise InputError(f"No stored row has the id {text!r}{scope}, so nothing was erased.")
        live = own & facts["live"].to_numpy()
        found |= live if live.any() else own
    return found


def _meeting(history: SourceHistory, where: str, numbers: np.ndarray) -> np.ndarray:
    """A mask of the rows that meet an SQL condition.

    A column may be called by any name that it has had. Rows from before it existed have it empty.
    """
    layouts = list(history.log.rows.layouts())
    names = {name: None for layout in layouts for name in history.sample(layout).rows.column_names}
    for source in (history.source, *map(history.settings, layouts)):
        names |= dict.fromkeys(source.named_columns())
    met = np.zeros(len(history.log.rows), bool)
    for layout, own in history.log.rows.by_layout(numbers).items():
        aliases = _aliases(history, layout, layouts)

        def meets(table: RawTable, source: DatedSource, aliases: dict[str, str] = aliases) -> pa.Table:
            rows = table.rows
            for name in (name for name in names if mentions(where, name)):
                if name.lower() not in map(str.lower, rows.column_names):
                    column = table.optional_column(name, aliases.get(name, name))
                    rows = rows.append_column(
                        name, column if column.null_count < len(rows) else pa.nulls(len(rows))
                    )
            zone, table = history.area.timezone, replace(table, rows=rows)
            return pa.table({"met": rows_meeting(table, where, zone, source.date_format, source.ignore_zone)})

        for _, rows in history.parsed(own, meets, all_columns=True):
            met[own] = rows["met"].to_numpy()
    return met[numbers]


def _aliases(history: SourceHistory, layout: int, layouts: list[int]) -> dict[str, str]:
    """From a column's name in other layouts to its name in this one.

    Two columns are taken for the same if they hold the same values, or if the same key has named them.
    """
    own, rows = history.settings(layout), history.sample(layout).rows
    aliases: dict[str, str] = {}
    for other in layouts:
        aliases |= {new: old for old, new in renamed_columns(rows, history.sample(other).rows).items()}
    for source in (history.source, *map(history.settings, layouts)):
        for key in (*COLUMN_KEYS, "y"):
            mine, theirs = named_columns(own, key), named_columns(source, key)
            if len(mine) == len(theirs):
                aliases |= dict(zip(theirs, mine, strict=True))
    return aliases


def _refuse_several_cases(marks: pd.DataFrame, stable_ids: bool) -> None:
    for text, rows in marks.groupby("id_text"):
        if len(cases := _lines(rows, stable_ids)) > 1:
            raise InputError(
                f"The id {text!r} names {len(cases)} cases, so nothing was erased. Choose one with --from "
                "and --to, or with --where.\n" + "\n".join(cases[:20])
            )


def _lines(marks: pd.DataFrame, stable_ids: bool) -> list[str]:
    """A line for each case: its id, time and offences."""
    lines = []
    for _, rows in (
        marks.assign(case=case_numbers(marks, stable_ids)).sort_values("time").groupby("case", sort=False)
    ):
        first = rows.iloc[0]
        words = [
            first["id_text"] if first["has_id"] else "(no id)",
            "(no date)" if pd.isna(first["time"]) else f"{first['time']:%Y-%m-%d %H:%M}",
            ", ".join(rows["offence"].dropna().unique()),
            "" if rows["live"].any() else "(only in an old version or a held delivery)",
        ]
        lines.append("  " + "  ".join(filter(None, words)))
    return lines
