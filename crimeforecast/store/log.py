"""Stores a source's deliveries: which rows each one held, and how it changed their states.

A delivery is what a source hands over on one night. The source's history is not stored as a table: it is the
state that the accepted deliveries, taken in order, leave each row in. So leaving one delivery out gives the
history as if it had never come. The rows themselves are in `log_rows`.
"""

from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa

from crimeforecast.periods import utc_now
from crimeforecast.row_states import State, is_in
from crimeforecast.store.database import Row, Store
from crimeforecast.store.log_rows import LogRows

ACCEPTED, HELD, UNDONE = "accepted", "held", "undone"
_NO_LIMIT = 2**31 - 1


class Log:
    """The deliveries of one source, whose key in the store is `history`. Rows are known by their numbers."""

    def __init__(self, store: Store, history: str) -> None:
        self.store, self.history = store, history
        self.rows = LogRows(store, history)

    def deliveries(self) -> list[Row]:
        """The source's rows of `delivery_log`, oldest first."""
        rows = self.store.records("delivery_log", history=self.history)
        return sorted(rows, key=lambda row: row["delivery_id"])

    def add_delivery(
        self,
        source: str,
        origin: str,
        files: list[np.ndarray],
        *,
        stamp: str | None = None,
        since: date | None = None,
        reason: str | None = None,
    ) -> int:
        """Records a delivery, which is held until it has been judged, and returns its id.

        `files` has the row numbers of each of its files, in rising order. `stamp` identifies the files'
        content, `since` is the first day that a partial pull asked for, and `reason` says why it could not be
        read.
        """
        about = {"source": source, "origin": origin, "stamp": stamp, "since": since, "reason": reason}
        [(delivery_id,)] = self.store.execute(
            "log/add_delivery", history=self.history, now=utc_now(), rows=sum(map(len, files)), **about
        ).fetchall()
        runs = [_runs(numbers) for numbers in files]
        file = np.repeat(np.arange(len(runs)), [len(own) for own in runs])
        if len(file):
            sent = pa.concat_tables(runs).append_column("file", [file])
            self.store.append("private.log_sent", sent, delivery_id=delivery_id)
        return delivery_id

    def note(self, delivery_id: int, **changes: Any) -> None:
        """Updates columns of a delivery's row of `delivery_log`."""
        assignments = ", ".join(f"{name} = ${name}" for name in changes)
        self.store.connection.execute(
            f"UPDATE delivery_log SET {assignments} WHERE delivery_id = $id", {**changes, "id": delivery_id}
        )

    def sent(self, delivery_id: int) -> list[np.ndarray]:
        """The row numbers of each of a delivery's files. A file with no rows is left out."""
        runs = self.store.read("private.log_sent", delivery_id=delivery_id).sort_values(["file", "first_row"])
        return [
            _numbers(own["first_row"].to_numpy(), own["rows"].to_numpy()) for _, own in runs.groupby("file")
        ]

    def changes(self, delivery_id: int) -> tuple[np.ndarray, np.ndarray]:
        """The numbers of the rows whose state a delivery changed when last accepted, and their new states."""
        runs = self.store.read("private.log_changes", delivery_id=delivery_id).sort_values("first_row")
        first, rows = runs["first_row"].to_numpy(), runs["rows"].to_numpy()
        return _numbers(first, rows), np.repeat(runs["state"].to_numpy(), rows)

    def set_changes(self, delivery_id: int, numbers: np.ndarray, states: np.ndarray) -> None:
        """Replaces what `changes` returns for a delivery."""
        self.store.delete("private.log_changes", delivery_id=delivery_id)
        for state in State:
            runs = _runs(numbers[states == state])
            self.store.append("private.log_changes", runs, delivery_id=delivery_id, state=int(state))

    def states(self, before: int = _NO_LIMIT) -> np.ndarray:
        """The `State` of each row, now or just before a delivery. An erased row keeps the one that it had."""
        runs = self.store.execute("log/changes", history=self.history, before=before).fetchnumpy()
        states = np.zeros(len(self.rows), np.int8)
        states[_numbers(runs["first_row"], runs["rows"])] = np.repeat(runs["state"], runs["rows"])
        return states

    def withdrawn_by(self, numbers: np.ndarray) -> np.ndarray:
        """For each of these withdrawn rows, the delivery that last took it out of the history."""
        runs = self.store.execute("log/changes", history=self.history, before=_NO_LIMIT).fetchnumpy()
        deliveries = np.zeros(len(self.rows), np.int32)  # 0 while a row is not withdrawn
        for delivery_id in np.unique(runs["delivery_id"]):
            own = {name: values[runs["delivery_id"] == delivery_id] for name, values in runs.items()}
            rows = _numbers(own["first_row"], own["rows"])
            gone = np.repeat(is_in(own["state"], State.WITHDRAWN, State.REMOVED), own["rows"])
            deliveries[rows[~gone]] = 0
            # A reconcile also removes the rows that were withdrawn before it, which keep their delivery.
            deliveries[rows[gone & (deliveries[rows] == 0)]] = delivery_id
        return deliveries[numbers]

    def not_erased(self, chosen: np.ndarray) -> np.ndarray:
        """The numbers of the rows that the mask `chosen` picks, without those that `forget` has erased."""
        chosen = chosen.copy()
        chosen[self.rows.erased()] = False
        return np.flatnonzero(chosen)

    def current(self) -> np.ndarray:
        """The numbers of the rows that make up the history."""
        return self.not_erased(is_in(self.states(), State.CURRENT, State.KEPT))

    def discard(self, after: int = 0, first_row: int = 0) -> None:
        """Deletes the deliveries with an id above `after`, and the rows from `first_row` on. By default, all.

        It is for `forget`, and for a delivery that proves unreadable while it is being logged.
        """
        for delivery in (own for own in self.deliveries() if own["delivery_id"] > after):
            for table in ("private.log_sent", "private.log_changes", "delivery_log"):
                self.store.delete(table, delivery_id=delivery["delivery_id"])
        self.rows.discard_from(first_row)


def _runs(numbers: np.ndarray) -> pa.Table:
    """Rising row numbers as runs of consecutive ones. A whole file usually needs only a few."""
    starts = np.flatnonzero(np.diff(numbers, prepend=-2) != 1)
    return pa.table({"first_row": numbers[starts], "rows": np.diff(starts, append=len(numbers))})


def _numbers(first_rows: np.ndarray, rows: np.ndarray) -> np.ndarray:
    numbers = np.repeat(first_rows - (np.cumsum(rows) - rows), rows)
    numbers += np.arange(len(numbers))
    return numbers
