"""Moves the histories of store formats 9 and 19 into the log, between migrations 020 and 021.

Each history becomes one accepted delivery. Format 19 kept a file's rows as Parquet and a feed's in a table.
Format 9 kept a feed's in the same way, but a file's only as they stand in `incident_rows`.
"""

import json
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from crimeforecast.row_states import State
from crimeforecast.sources.streaming import BATCH_ROWS
from crimeforecast.sources.table import RawTable
from crimeforecast.store.database import Row, Store
from crimeforecast.store.feeds import Mirror
from crimeforecast.store.log import ACCEPTED
from crimeforecast.store.log_rows import as_parquet, row_digests, without_dictionaries

# A layout's settings as JSON, its geometry and CRS, and its rows in batches, each with their state.
Part = tuple[str, RawTable, Iterable[tuple[pa.Table, State]]]

_FORMAT_9_ROWS = """
SELECT CASE WHEN bool_and(precision = 'month') OVER () THEN strftime(occurred_at, '%Y-%m')
            ELSE strftime(occurred_at, '%Y-%m-%d %H:%M:%S') END AS "stored date",
       ended_at AS "stored end_date", lon AS "stored x", lat AS "stored y", id AS "stored id",
       offence AS "stored offence", count AS "stored count", address AS "stored address",
       district AS "stored district", coalesce(reason, '') AS reason
FROM incident_rows WHERE source = ?
"""
# The file's own columns are gone, so whether these rows count cannot be judged anew.
_FORMAT_9_STATES = {"filtered": State.UNUSED, "duplicate": State.REPEAT, "same_case": State.REPEAT}
_LAST_SETTINGS = """
SELECT settings::TEXT FROM (
    SELECT run_id, unnest(json_extract(configuration, '$.incidents[*]')) AS settings
    FROM runs WHERE outcome = 'succeeded'
) WHERE settings->>'name' = ? OR settings->>'url' = ? ORDER BY run_id DESC LIMIT 1
"""
_AFTERWARDS = """
UPDATE private.erasures SET last_year = (SELECT year(max(started_at)) FROM runs);
-- A mistyped `forget --where` was quoted there, with the address that it was to erase.
UPDATE runs SET message = 'Nothing was forgotten.' WHERE command = 'forget' AND message IS NOT NULL;
"""


def fill_log(store: Store) -> None:
    """Moves every stored history into the log. It runs inside the migrations' transaction."""
    for state in store.records("private.mirrors"):
        mirror = Mirror(store, state["mirror"])
        names = [row["source"] for row in store.records("private.source_mirrors", mirror=mirror.key)]
        name = state["file_source"] or (names[0] if names else state["origin"])
        if state["stamp"] == "inherited":  # as migration 012 marks a format 9 file
            _move(mirror, name, _format_9_file(store, state))
        elif state["file_source"]:
            _move(mirror, name, _format_19_file(store, state))
        elif state["clock"] and mirror.undated.types():  # before the log, this held all of a feed
            _move(mirror, name, _feed(mirror, name))
            mirror.undated.drop()
    store.connection.execute(_AFTERWARDS)


def _move(mirror: Mirror, name: str, parts: Iterable[Part]) -> None:
    """Logs the `parts` of one source's history as one accepted delivery."""
    log, about, states = mirror.log, mirror.state, np.zeros(0, np.int8)
    files: list[np.ndarray] = []
    for settings, like, batches in parts:
        layout, first = log.rows.add_layout(like, settings), len(states)
        for rows, state in batches:
            if len(rows := without_dictionaries(rows)):
                log.rows.append(layout, len(states), as_parquet(rows), row_digests(rows))
                states = np.append(states, np.full(len(rows), state, np.int8))
        files.insert(0, np.arange(first, len(states))[states[first:] != State.UNUSED])
    log.rows.discard_from(len(states))  # layouts without rows
    added = int((states == State.CURRENT).sum())
    if about["gaps_until"] or about["blanks_until"]:
        # The user had accepted some loss. Each row is expected again once the source has sent it again.
        states[states == State.CURRENT] = State.KEPT
    if len(states):
        delivery_id = log.add_delivery(name, "the history before the upgrade", files)
        log.set_changes(delivery_id, np.arange(len(states)), states)
        log.note(delivery_id, outcome=ACCEPTED, added=added, notices=about["notices"])


def _format_9_file(store: Store, about: Row) -> Iterator[Part]:
    rows = store.connection.sql(_FORMAT_9_ROWS, params=[about["file_source"]]).to_arrow_table()
    states = rows["reason"].to_pandas().map(_FORMAT_9_STATES).fillna(State.CURRENT).to_numpy()
    needed = ("stored date", "stored x", "stored y")
    names = [name for name in rows.column_names[:-1] if name in needed or rows[name].null_count < len(rows)]
    keys = {name.removeprefix("stored "): [name] if name.endswith("date") else name for name in names}
    batches = (
        (pa.table(batch), state)
        for state in State
        for batch in rows.select(names).filter(states == state).to_batches(BATCH_ROWS)
    )
    yield json.dumps(keys), RawTable(rows, origin="the stored history"), batches


def _format_19_file(store: Store, about: Row) -> Iterator[Part]:
    def batches(part: int) -> Iterator[tuple[pa.Table, State]]:
        query = "FROM private.file_chunks WHERE mirror = ? AND part = ?"
        key = [about["mirror"], part]
        for (chunk,) in store.connection.execute(f"SELECT chunk {query} ORDER BY chunk", key).fetchall():
            [(content,)] = store.connection.execute(
                f"SELECT content {query} AND chunk = ?", [*key, chunk]
            ).fetchall()
            yield pyarrow.parquet.read_table(pa.BufferReader(content)), State.CURRENT

    for row in sorted(
        store.records("private.file_parts", mirror=about["mirror"]), key=lambda row: row["part"]
    ):
        yield (
            row["settings"],
            RawTable(pa.table({}), row["geometry"], row["crs"], row["origin"]),
            batches(row["part"]),
        )


def _feed(mirror: Mirror, name: str) -> Iterator[Part]:
    about = mirror.state
    found = mirror.store.connection.execute(_LAST_SETTINGS, [name, about["origin"]]).fetchall()
    settings = found[0][0] if found else json.dumps({"date": about["clock"]})
    like = RawTable(pa.table({}), about["geometry"], about["crs"], about["origin"])
    yield settings, like, ((rows, State.CURRENT) for rows in mirror.undated.batches())
