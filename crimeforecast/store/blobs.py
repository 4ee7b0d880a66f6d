"""Long strings of bytes, kept in the working store in short pieces.

DuckDB handles 2,048 values at a time and rewrites 122,880 rows at a time. With a chunk of the log in each
value, one commit would need the whole log in memory, and each night would write all of it again.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from crimeforecast.store.database import Store

PIECE_BYTES = 1000


def put_blob(store: Store, content: pa.Buffer) -> int:
    """Stores some bytes, and returns the id by which to get them."""
    ends = np.append(np.arange(0, len(content), PIECE_BYTES), len(content)).astype(np.int32)
    pieces = pa.Array.from_buffers(pa.binary(), len(ends) - 1, [None, pa.py_buffer(ends), content])
    [(blob_id,)] = store.execute("log/next_blob_id").fetchall()
    store.append(
        "private.log_blobs", pa.table({"position": np.arange(len(pieces)), "piece": pieces}), blob_id=blob_id
    )
    return blob_id


def get_blobs(store: Store, blob_ids: Sequence[int]) -> list[pa.Buffer]:
    """The bytes of each of the blobs, in the order of the ids."""
    if not len(blob_ids):
        return []
    ids = {"ids": list(map(int, blob_ids)), "first": int(min(blob_ids)), "last": int(max(blob_ids))}
    rows = store.relation("log/blobs", **ids).to_arrow_table()
    owners, pieces = rows["blob_id"].to_numpy(), rows["piece"].cast(pa.large_binary())
    order = np.lexsort((rows["position"].to_numpy(), owners))
    if (np.diff(order) != 1).any():  # they mostly come as they were written, and moving them takes time
        owners, pieces = owners[order], pieces.take(order)
    _, offsets, content = pieces.combine_chunks().buffers()
    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    edges = np.frombuffer(offsets, np.int64)[np.append(starts, len(owners))].tolist()
    found = {int(owners[start]): content[edges[at] : edges[at + 1]] for at, start in enumerate(starts)}
    return [found[blob_id] for blob_id in blob_ids]


def drop_unused_blobs(store: Store) -> None:
    store.execute("log/drop_unused_blobs")
