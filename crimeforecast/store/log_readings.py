"""Keeps what was parsed from a large history's rows, so that a night parses only the rows that are new.

Each batch is an Arrow file in the store's work folder, and `private.log_readings` lists the files in use.
They can all be made again from the log, so no backup needs them, and the rows of a lost one are parsed anew.
"""

import os
import secrets
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from crimeforecast.store.database import Store
from crimeforecast.workers import in_threads

_TABLE = "private.log_readings"


class Readings:
    """The cached batches of one layout, parsed for one purpose. Those of another `version` are dropped.

    A batch's column `row` has the log's row numbers.
    """

    def __init__(self, store: Store, history: str, layout: int, purpose: str, version: str) -> None:
        self._store, self._version = store, version
        self._key = {"history": history, "layout": layout, "purpose": purpose}

    def load(self, numbers: np.ndarray) -> tuple[list[pa.Table], np.ndarray]:
        """The kept batches, cut down to these row numbers, and the numbers that none of them has.

        `numbers` must be in ascending order, and not empty.
        """
        self._store.execute("log/drop_other_readings", version=self._version, **self._key)
        _delete_unused_files(self._store)
        wanted, batches = np.zeros(numbers[-1] + 2, bool), []  # the last entry stands for all higher numbers
        wanted[numbers] = True
        for (file_id,) in self._store.execute("log/readings", **self._key).fetchall():
            if not (path := _path(self._store, file_id)).exists():
                self._store.delete(_TABLE, content=file_id)
                continue
            with pa.memory_map(str(path)) as file:
                batch = pa.ipc.open_stream(file).read_all()
            own = np.minimum(batch["row"].to_numpy(), len(wanted) - 1)
            if (chosen := wanted[own]).any():
                batches.append(batch if chosen.all() else batch.filter(chosen))
                wanted[own] = False
        return batches, np.flatnonzero(wanted)

    def made(self, parse: Callable[[Any], pa.Table], inputs: Iterable[Any]) -> Iterator[pa.Table]:
        """The batch that `parse` makes of each input. They are made on several threads, and kept."""

        def parse_and_save(own: Any) -> tuple[pa.Table, int]:
            batch, file_id = parse(own), secrets.randbits(63)
            with _path(self._store, file_id).open("wb") as file:
                with pa.ipc.new_stream(file, batch.schema) as stream:
                    stream.write_table(batch)
                file.flush()
                os.fsync(file.fileno())  # or a power cut could leave the store naming half a file
            return batch, file_id

        for batch, file_id in in_threads(parse_and_save, inputs):
            self._store.insert(_TABLE, version=self._version, content=file_id, **self._key)
            yield batch


def drop_readings(store: Store, history: str) -> None:
    """Delete all that was parsed from a history, as when some of its rows are erased."""
    store.delete(_TABLE, history=history)
    _delete_unused_files(store)


def joined(batches: list[pa.Table]) -> pa.Table:
    """The batches as one table, sorted by `row` and without it. The list is emptied, to save memory."""
    rows = pa.concat_tables(batches, promote_options="permissive")
    batches.clear()
    numbers, rows = rows["row"].to_numpy(), rows.drop_columns("row")
    if (numbers[1:] < numbers[:-1]).any():
        order = np.argsort(numbers, kind="stable")
        for at, field in enumerate(rows.schema):
            rows = rows.set_column(at, field, rows[at].take(order))
    return rows


def _path(store: Store, file_id: int) -> Path:
    assert store.work_folder
    return store.work_folder / f"{file_id}.arrow"


def _delete_unused_files(store: Store) -> None:
    """Deletes the files that the store does not name, including those that a failed run left."""
    if store.work_folder:
        used = {_path(store, row["content"]) for row in store.records(_TABLE)}
        for file in set(store.work_folder.glob("*.arrow")) - used:
            file.unlink()
