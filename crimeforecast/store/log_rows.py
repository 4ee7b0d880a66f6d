"""Stores every row that a source has sent, with all its columns. It may be the only copy that is left.

Rows are numbered from 0 as they come, and kept in chunks of Parquet. Only `forget` ever changes a chunk.
Rows with the same columns, spelt in the same way, share a layout.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet

from crimeforecast.sources.table import RawTable
from crimeforecast.store.blobs import drop_unused_blobs, get_blobs, put_blob
from crimeforecast.store.database import Row, Store
from crimeforecast.store.log_readings import drop_readings

Wanted = Callable[[str], bool]
ERASED = 0  # the digest of a row that `forget` has emptied
# A sample takes so many rows from each of so many chunks.
SAMPLE_ROWS, SAMPLE_CHUNKS = 2000, 3
_CHUNKS_AT_ONCE = 32


def row_digests(rows: pa.Table) -> np.ndarray:
    """A hash of each row, from its values and column names, whatever the order of the columns.

    If a new DuckDB hashes differently, each row is only stored once more, as a new version of itself.
    """
    names = sorted(rows.column_names)
    numbered = rows.select(names).rename_columns([f"c{number}" for number in range(len(names))])
    with duckdb.cursor() as connection:
        connection.register("rows", numbered)
        query = "SELECT hash(?, *COLUMNS(*)) | 1 AS digest FROM rows"
        return connection.execute(query, ["\t".join(names)]).fetchnumpy()["digest"]


def without_dictionaries(rows: pa.Table) -> pa.Table:
    """The table with every column nullable and none dictionary-encoded, which would keep erased values."""
    columns = [
        own.cast(own.type.value_type) if pa.types.is_dictionary(own.type) else own for own in rows.columns
    ]
    return pa.table(columns, rows.column_names)


def as_parquet(rows: pa.Table) -> pa.Buffer:
    """The rows as the compressed content of a chunk."""
    written = pa.BufferOutputStream()
    # A small dictionary is soon given up on a column of ids or times, where it would only cost time.
    options = {"compression_level": 1, "dictionary_pagesize_limit": 2**16, "write_statistics": False}
    pyarrow.parquet.write_table(rows, written, compression="zstd", **options)
    return written.getvalue()


@dataclass(frozen=True)
class Chunk:
    """The rows `numbers` of one stored chunk. It is still packed, so that another thread can `read` it."""

    layout: int
    first_row: int
    rows: int  # of the whole chunk
    numbers: np.ndarray
    content: pa.Buffer

    def read(self, wanted: Wanted = lambda name: True) -> pa.Table:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(self.content))
        rows = file.read([name for name in file.schema_arrow.names if wanted(name)] or None)
        return rows if len(rows) == len(self.numbers) else rows.take(self.numbers - self.first_row)


class LogRows:
    """The logged rows of one source. Arguments called `numbers` are row numbers in rising order."""

    def __init__(self, store: Store, history: str) -> None:
        self.store, self.history = store, history

    def __len__(self) -> int:
        return sum(chunk["rows"] for chunk in self._chunks())

    def layouts(self) -> dict[int, dict]:
        """Each layout's row of `private.log_layouts`, by its number, newest first."""
        rows = self.store.records("private.log_layouts", history=self.history)
        return {row["layout"]: row for row in sorted(rows, key=lambda row: -row["layout"])}

    def add_layout(self, table: RawTable, settings: str) -> int:
        """Records a new layout like `table`, with the source's settings as JSON, and returns its number."""
        layout = max(self.layouts(), default=-1) + 1
        about = {"origin": table.origin, "geometry": table.geometry, "crs": table.crs, "settings": settings}
        self.store.insert("private.log_layouts", history=self.history, layout=layout, **about)
        return layout

    def append(self, layout: int, first_row: int, content: pa.Buffer, digests: np.ndarray) -> None:
        """Stores a chunk, given as `as_parquet` and `row_digests` of its rows."""
        blobs = {
            "content": put_blob(self.store, content),
            "digests": put_blob(self.store, pa.py_buffer(digests)),
        }
        place = {"history": self.history, "layout": layout, "first_row": first_row, "rows": len(digests)}
        self.store.insert(
            "private.log_chunks", **place, **blobs, erased=np.flatnonzero(digests == ERASED).tolist()
        )

    def discard_from(self, first_row: int) -> None:
        """Deletes the rows from `first_row` on. No delivery may refer to them."""
        drop_readings(self.store, self.history)
        self.store.execute("log/drop_chunks_from", history=self.history, first_row=first_row)
        self.drop_unused_layouts()
        drop_unused_blobs(self.store)

    def drop_unused_layouts(self) -> None:
        self.store.execute("log/drop_unused_layouts", history=self.history)

    def digests(self, numbers: np.ndarray) -> np.ndarray:
        """The stored `row_digests` of these rows, with `ERASED` for any that `forget` has emptied."""
        found = np.empty(len(numbers), np.uint64)
        chunks, done = list(self._by_chunk(numbers)), 0
        for start in range(0, len(chunks), _CHUNKS_AT_ONCE):
            some = chunks[start : start + _CHUNKS_AT_ONCE]
            blobs = get_blobs(self.store, [chunk["digests"] for chunk, _ in some])
            for (chunk, own), blob in zip(some, blobs, strict=True):
                found[done : done + len(own)] = np.frombuffer(blob, np.uint64)[own - chunk["first_row"]]
                done += len(own)
        return found

    def erased(self) -> list[int]:
        """The numbers of the rows that `forget` has emptied."""
        return [chunk["first_row"] + at for chunk in self._chunks() for at in chunk["erased"]]

    def by_layout(self, numbers: np.ndarray) -> dict[int, np.ndarray]:
        """Splits `numbers` by their rows' layouts, newest layout first."""
        found: dict[int, list[np.ndarray]] = {}
        for chunk, own in self._by_chunk(numbers):
            found.setdefault(chunk["layout"], []).append(own)
        if len(found) == 1:
            return dict.fromkeys(found, numbers)
        return {layout: np.concatenate(found[layout]) for layout in sorted(found, reverse=True)}

    def chunks(self, numbers: np.ndarray) -> Iterator[Chunk]:
        """The chunks that hold these rows, in order, fetched one at a time."""
        for chunk, own in self._by_chunk(numbers):
            [content] = get_blobs(self.store, [chunk["content"]])
            yield Chunk(chunk["layout"], chunk["first_row"], chunk["rows"], own, content)

    def table(self, layout: int, numbers: np.ndarray, wanted: Wanted = lambda name: True) -> RawTable:
        """Some rows of one layout, with the `wanted` columns and any geometry."""
        about = self.layouts()[layout]
        parts = [
            chunk.read(lambda name: wanted(name) or name == about["geometry"])
            for chunk in self.chunks(numbers)
        ]
        return RawTable(pa.concat_tables(parts), about["geometry"], about["crs"], about["origin"] or "")

    def sample(self, layout: int, numbers: np.ndarray | None = None) -> RawTable:
        """Enough of a layout's rows, or of these, to see how their columns are spelt."""
        runs: list[range | np.ndarray]
        if numbers is None:
            chunks = [chunk for chunk in self._chunks() if chunk["layout"] == layout]
            runs = [range(chunk["first_row"], chunk["first_row"] + chunk["rows"]) for chunk in chunks]
        else:
            runs = [own for _, own in self._by_chunk(numbers)]
        usual = np.mean([len(run) for run in runs])
        runs = [run for run in runs if len(run) >= usual]  # not a night's few rows
        picked = [runs[at] for at in np.unique(np.linspace(0, len(runs) - 1, SAMPLE_CHUNKS).astype(int))]
        spread = [np.asarray(run[:: len(run) // SAMPLE_ROWS + 1]) for run in picked]
        return self.table(layout, np.concatenate(spread))

    def erase(self, numbers: np.ndarray) -> None:
        """Empty these rows. They keep their numbers, by which deliveries refer to the others."""
        for chunk in self.chunks(numbers):
            rows = pyarrow.parquet.read_table(pa.BufferReader(chunk.content))
            every = chunk.first_row + np.arange(len(rows))
            gone, digests = np.isin(every, chunk.numbers), self.digests(every)
            content = as_parquet(rows.take(pa.array(np.arange(len(rows)), mask=gone)))
            self.store.delete("private.log_chunks", history=self.history, first_row=chunk.first_row)
            self.append(chunk.layout, chunk.first_row, content, np.where(gone, np.uint64(ERASED), digests))
        drop_readings(self.store, self.history)
        drop_unused_blobs(self.store)

    def _chunks(self) -> list[Row]:
        return self.store.query_records("log/chunks", history=self.history)

    def _by_chunk(self, numbers: np.ndarray) -> Iterator[tuple[Row, np.ndarray]]:
        """Each chunk that holds any of the rows, with those numbers."""
        chunks = self._chunks()
        parts = np.split(numbers, np.searchsorted(numbers, [chunk["first_row"] for chunk in chunks[1:]]))
        return ((chunk, own) for chunk, own in zip(chunks, parts, strict=False) if len(own))
