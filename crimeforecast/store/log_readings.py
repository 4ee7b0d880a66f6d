"""Keeps what was parsed from a large history's rows, so that a night parses only the rows that are new."""

import numpy as np
import pyarrow as pa

from crimeforecast.store.blobs import drop_unused_blobs, get_blobs, put_blob
from crimeforecast.store.log_rows import LogRows


class Readings:
    """Of one layout, for one purpose. A piece is a table whose column `row` has the log's row numbers."""

    def __init__(self, rows: LogRows, layout: int, purpose: str, version: str) -> None:
        self._store, self._version = rows.store, version
        self._key = {"history": rows.history, "layout": layout, "purpose": purpose}
        self._found = np.zeros(len(rows), bool)

    def load(self, numbers: np.ndarray) -> list[pa.Table]:
        """The kept pieces, cut down to these rows. Those of another version are dropped."""
        if self._store.execute("log/drop_other_readings", version=self._version, **self._key).fetchall() != [
            (0,)
        ]:
            drop_unused_blobs(self._store)
        wanted, pieces = np.zeros(len(self._found), bool), []
        wanted[numbers] = True
        for (blob_id,) in self._store.execute("log/readings", **self._key).fetchall():
            [content] = get_blobs(self._store, [blob_id])
            piece = pa.ipc.open_stream(content).read_all()
            own = piece["row"].to_numpy()
            self._found[own] = True
            if (chosen := wanted[own]).any():
                pieces.append(piece if chosen.all() else piece.filter(chosen))
        return pieces

    def missing(self, numbers: np.ndarray) -> np.ndarray:
        """Those that `load` did not find."""
        return numbers[~self._found[numbers]]

    def add(self, piece: pa.Table) -> None:
        written = pa.BufferOutputStream()
        with pa.ipc.new_stream(
            written, piece.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")
        ) as file:
            file.write_table(piece)
        blob_id = put_blob(self._store, written.getvalue())
        self._store.insert("private.log_readings", version=self._version, content=blob_id, **self._key)

    @staticmethod
    def joined(pieces: list[pa.Table]) -> pa.Table:
        """One table in the order of the rows' numbers, without them. The list is emptied to save memory."""
        rows = pa.concat_tables(pieces, promote_options="permissive")
        pieces.clear()
        numbers, rows = rows["row"].to_numpy(), rows.drop_columns("row")
        if (numbers[1:] < numbers[:-1]).any():
            order = np.argsort(numbers, kind="stable")
            for at, field in enumerate(rows.schema):
                rows = rows.set_column(at, field, rows[at].take(order))
        return rows
