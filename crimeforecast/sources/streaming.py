"""Reads large text and Parquet files in batches of rows, so that memory does not grow with the file."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from crimeforecast.sources.delimited import TextFile
from crimeforecast.sources.headers import without_empty_rows

BATCH_ROWS = 100_000
BATCH_BYTES = 1 << 24  # of text
# Arrow reads dozens of blocks ahead, so they are smaller than a batch.
_BLOCKS_IN_A_BATCH = 8


def text_batches(text: TextFile) -> Iterator[pa.Table]:
    """Yields the file's rows. Arrow's fast parser reads them, and Python's takes over if Arrow's fails."""
    done = 0
    with suppress(pa.ArrowInvalid), pa.OSFile(str(text.path)) as file:
        if text.suits_arrow:
            options = text.arrow_options(text.names, BATCH_BYTES // _BLOCKS_IN_A_BATCH)
            with pyarrow.csv.open_csv(file, *options) as blocks:
                while batch := [block for _, block in zip(range(_BLOCKS_IN_A_BATCH), blocks, strict=False)]:
                    if text.has_open_quote(rows := pa.Table.from_batches(batch)):
                        break
                    yield without_empty_rows(rows)
                    done += len(rows)
                else:
                    return
    for block in text.uneven_batches(skip=done):
        yield without_empty_rows(pa.table(block))


def parquet_batches(path: Path) -> Iterator[pa.Table]:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        yield from map(without_views, file.iter_batches(BATCH_ROWS))


def without_views(rows: pa.Table | pa.RecordBatch) -> pa.Table:
    """The rows with plain text and bytes in place of Arrow's "view" types, which it cannot filter."""
    plain = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
    return pa.table(rows).cast(pa.schema(own.with_type(plain.get(own.type, own.type)) for own in rows.schema))
