"""Splits a large source of car positions into batches, each with a stamp that shows whether it has changed.

Such a source is too large to read whole every night, so only batches with a new stamp are loaded. A batch is
a file, a piece of a large text file, or a day or month of a portal or database. The stamp of a piece or of a
day does not cover every value, so it shows rows that were added or removed but can miss one that was edited.
"""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import partial
from itertools import islice, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from crimeforecast.sources.delimited import TEXT_SUFFIXES
from crimeforecast.sources.feed import Feed, Window, walk
from crimeforecast.sources.headers import HEAD_ROWS
from crimeforecast.sources.http import PortalError, RefusedError, expected_shape
from crimeforecast.sources.table import RawTable

PIECE_BYTES = 2**26  # about a million positions
EDGE_BYTES = 4096  # a piece's stamp is its length, and a hash of this many bytes at each end


@dataclass(frozen=True)
class Batch:
    """A part of a source. `name` identifies it from night to night, and `load` reads its rows."""

    name: str
    stamp: str
    load: Callable[[], RawTable]
    settled: bool = True  # False if the rows can change while the stamp does not


def file_batches(path: Path, name: str, read: Callable[[Path], RawTable]) -> Iterator[Batch]:
    """A file as one batch or, if it is large and text, as pieces, so that appending changes only the last.

    `name` is what the batches are called, and `read` reads a file into a table.
    """
    status = path.stat()
    if status.st_size > PIECE_BYTES and path.suffix.lower() in TEXT_SUFFIXES:
        with path.open("rb") as file:
            if b"\0" not in file.read(EDGE_BYTES):  # UTF-16 cannot be cut at a byte
                start = 0
                while start < status.st_size:
                    file.seek(start)
                    edges = file.read(EDGE_BYTES)
                    file.seek(min(start + PIECE_BYTES, status.st_size) - EDGE_BYTES)
                    edges += file.read(EDGE_BYTES) + file.readline()
                    end = file.tell()
                    stamp = f"{end - start} {hashlib.sha256(edges).hexdigest()}"
                    piece = f"{name}, piece {round(start / PIECE_BYTES) + 1}" if start else name
                    yield Batch(piece, stamp, partial(_read_piece, path, start, end, read))
                    start = end
                return
    yield Batch(name, f"{status.st_size} {status.st_mtime_ns}", partial(read, path))


def _read_piece(path: Path, start: int, end: int, read: Callable[[Path], RawTable]) -> RawTable:
    """The rows between two byte offsets. They are read from a copy that has the file's header above them."""
    with path.open("rb") as file, TemporaryDirectory() as folder:
        copy, skipped = Path(folder, path.name), 0
        if start:
            copy.write_bytes(b"".join(islice(file, HEAD_ROWS)))
            skipped = len(read(copy).rows)
        file.seek(start)
        with copy.open("ab") as piece:
            piece.write(file.read(end - start))
        table = read(copy)
    return replace(table, rows=table.rows.slice(skipped))


def has_windows(feed: Feed, column: str, today: date) -> bool:
    """Whether the server can select rows by the dates in `column`.

    It cannot if they are text like 12/31/2024.
    """
    try:
        total = feed.can_filter(column) and feed.count(None)
        dated = total and feed.count(Window(column, date(2000, 1, 1), today + timedelta(2)))
    except RefusedError:
        return False
    return bool(total and dated and dated > total / 2)


def whole_feed(feed: Feed, origin: str) -> Batch:
    """All of a feed's rows as one batch. `origin` is what messages call the feed."""
    stamp = feed.stamp()
    return Batch("all", stamp or "", partial(_read_window, feed, None, 0, origin), settled=bool(stamp))


def feed_batches(
    feed: Feed, column: str, origin: str, edges: Sequence[date], stamps: Mapping[str, str], recount_from: date
) -> Iterator[Batch]:
    """A batch between each two `edges`, stamped with the server's count of its rows.

    `edges` are dates in `column`, and a batch is named by its first. One with no rows is left out. `stamps`
    are those of the last reading, by name. They are trusted for batches that end by `recount_from`. The
    others are counted together, and in halves where the count has changed.
    """
    windows = [Window(column, start, end) for start, end in pairwise(edges)]

    def counts(some: list[Window]) -> list[int]:
        known = [int(stamps.get(str(window.start), 0)) for window in some]
        total = (feed.count(Window(column, some[0].start, some[-1].end)) or 0) if some else 0
        if len(some) == 1 or not total:
            return [total] * len(some)
        half = len(some) // 2
        return known if total == sum(known) else counts(some[:half]) + counts(some[half:])

    settled = [window for window in windows if window.end and window.end <= recount_from]
    rows = [int(stamps.get(str(window.start), 0)) for window in settled] + counts(windows[len(settled) :])
    for window, count in zip(windows, rows, strict=True):
        if count:
            yield Batch(str(window.start), str(count), partial(_read_window, feed, window, count, origin))


def _read_window(feed: Feed, window: Window | None, expected: int, origin: str) -> RawTable:
    with expected_shape(origin):
        tables = [page.table for _, page in walk(feed, window)]
        rows = pa.concat_tables([table.rows for table in tables], promote_options="permissive")
        if window and len(rows) < expected and len(rows) < (counted := feed.count(window) or 0):
            raise PortalError(f"The server sent {len(rows):,} of the {counted:,} rows of {window.start}.")
    return replace(tables[0], rows=rows, origin=origin)
