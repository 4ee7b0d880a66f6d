"""`Feed`, the interface of every remote source: rows a page at a time, perhaps within a range of dates.

Portals and databases differ in how they page and filter. Behind this interface, one piece of code can pull
any of them, check the rows against the server's count, and resume a pull that broke off.
"""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

import pyarrow as pa
import shapely

from crimeforecast.sources.http import PortalError
from crimeforecast.sources.table import RawTable

MAX_PAGES = 50_000
MAX_ROWS = 50_000_000
SAMPLE_PARTS = 20
GEOMETRY = "_geometry"

Bounds = tuple[float, float, float, float]  # west, south, east, north


@dataclass(frozen=True)
class FeedOptions:
    """What a feed may need to know besides its address."""

    bounds: Bounds | None = None  # the area's, for a portal that serves a whole country
    layer: str | None = None  # which table of a downloaded file, or which layers of an ArcGIS service
    encoding: str | None = None  # of a downloaded text file


@dataclass(frozen=True)
class Window:
    """A range of dates: the rows whose `column` is from `start` to before `end`, on the server's clock."""

    column: str
    start: date
    end: date | None = None

    def condition(self, column: str, literal: Callable[[date], str]) -> str:
        """The window as SQL. `column` is the name as the server quotes it, and `literal` writes a date."""
        after = f"{column} >= {literal(self.start)}"
        return f"{after} AND {column} < {literal(self.end)}" if self.end else after


@dataclass(frozen=True)
class Page:
    """The rows of one reply."""

    table: RawTable
    next_cursor: Any = None  # the cursor of the next page, as plain JSON; None on the last
    keys: Sequence[object] | None = None  # the server's own unique key for each row

    @cached_property
    def digest(self) -> str:
        """A hash of the rows and keys, which shows when a page comes twice or has changed."""
        stream = pa.BufferOutputStream()
        with pa.ipc.new_stream(stream, self.table.rows.schema) as writer:
            writer.write_table(self.table.rows)
        return hashlib.sha256(stream.getvalue().to_pybytes() + repr(self.keys).encode()).hexdigest()


class Feed(ABC):
    """A remote table. A `window` of None always means all of its rows."""

    columns: list[str] | None = None  # if they are known before any row is read

    @abstractmethod
    def page(self, window: Window | None, cursor: Any) -> Page:
        """The page at `cursor`, which is None for the first page and then each page's `next_cursor`."""

    def count(self, window: Window | None) -> int | None:
        """The server's own count of the rows in the window, or None if it gives none."""
        return None

    def stamp(self) -> str | None:
        """A version mark, such as an ETag, that changes whenever the content does; or None."""
        return None

    def can_filter(self, column: str) -> bool:
        """Whether a window on this column, which holds ISO dates, will work."""
        return False

    def sample(self, rows: int) -> Iterator[Page]:
        """Pages that hold about `rows` rows in all."""
        for _, page in walk(self, None):
            yield page
            rows -= len(page.table.rows)
            if rows <= 0:
                return


class OffsetFeed(Feed):
    """A feed whose cursor is the number of rows to skip."""

    def sample(self, rows: int) -> Iterator[Page]:
        """Pages from all over the feed, since its first rows may be all of one district or one year."""
        total = self.count(None) or 0
        if total <= rows:
            yield from super().sample(rows)
            return
        for part in range(SAMPLE_PARTS):
            yield self.page(None, total * part // SAMPLE_PARTS, rows // SAMPLE_PARTS)

    @abstractmethod
    def page(self, window: Window | None, cursor: int | None, size: int | None = None) -> Page: ...


class WholeFeed(Feed):
    """A feed with a single page, which `fetch` returns."""

    def __init__(self, fetch: Callable[[], RawTable]) -> None:
        self._fetch = fetch

    def page(self, window: Window | None, cursor: Any) -> Page:
        return Page(self._fetch())


def walk(feed: Feed, window: Window | None, cursor: Any = None) -> Iterator[tuple[Any, Page]]:
    """Yields each page from `cursor` on, with the cursor that fetched it.

    Raises `PortalError` if the server repeats itself, or sends more than the limits allow.
    """
    seen, rows = set(), 0
    for _ in range(MAX_PAGES):
        page = feed.page(window, cursor)
        if page.keys:
            if page.digest in seen:
                raise PortalError("The server sent the same page twice.")
            seen.add(page.digest)
        rows += len(page.table.rows)
        check_row_limit(rows)
        yield cursor, page
        if page.next_cursor is None:
            return
        if page.next_cursor == cursor:
            raise PortalError("The server promises more rows but sends none.")
        cursor = page.next_cursor
    raise PortalError(f"The feed has more than the limit of {MAX_PAGES:,} pages.")


def check_row_limit(rows: int) -> None:
    if rows > MAX_ROWS:
        raise PortalError(f"The feed has more than the limit of {MAX_ROWS:,} rows.")


def text_table(
    records: Sequence[dict[str, Any]],
    columns: Sequence[str],
    shapes: Sequence[shapely.Geometry | None] | None = None,
) -> RawTable:
    """Records as a table of text with those `columns`, and any `shapes` in degrees as its geometry.

    All values become text, as in a CSV file, so that a column's type never depends on what one page holds.
    """
    arrays = {name: pa.array([_text(record.get(name)) for record in records], "str") for name in columns}
    if shapes is None:
        return RawTable(pa.table(arrays))
    arrays[GEOMETRY] = pa.array(shapely.to_wkb(shapes), pa.binary())
    return RawTable(pa.table(arrays), GEOMETRY, "EPSG:4326")


def _text(value: Any) -> str | None:
    if value is None or type(value) is str:
        return value
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value) if type(value) in (int, float) else json.dumps(value, sort_keys=True)


def quoted(column: str) -> str:
    """A column's name in standard SQL."""
    return '"' + column.replace('"', '""') + '"'
