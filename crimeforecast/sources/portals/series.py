"""Several feeds read as one, for a publisher that starts a new layer every year."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from crimeforecast.sources.feed import Feed, Page, Window


class LayerSeries(Feed):
    """The parts in turn, with the columns that all of them have. A cursor is [part's index, its cursor]."""

    def __init__(self, parts: list[Feed]) -> None:
        self._parts = parts
        self.columns = [
            name for name in parts[0].columns or () if all(name in (part.columns or ()) for part in parts)
        ]

    def can_filter(self, column: str) -> bool:
        return all(part.can_filter(column) for part in self._parts)

    def count(self, window: Window | None) -> int:
        return sum(part.count(window) or 0 for part in self._parts)

    def page(self, window: Window | None, cursor: Any) -> Page:
        index, part_cursor = cursor or (0, None)
        page = self._as_series_page(index, self._parts[index].page(window, part_cursor))
        if page.next_cursor is not None:
            return replace(page, next_cursor=[index, page.next_cursor])
        return replace(page, next_cursor=[index + 1, None] if index + 1 < len(self._parts) else None)

    def sample(self, rows: int) -> Iterator[Page]:
        for index, part in enumerate(self._parts):
            yield from (self._as_series_page(index, page) for page in part.sample(rows // len(self._parts)))

    def _as_series_page(self, index: int, page: Page) -> Page:
        """A part's page with only the shared columns, and with keys that are unique across the parts."""
        table = page.table
        rows = table.rows.select([*(self.columns or ()), *filter(None, [table.geometry])])
        return Page(
            replace(table, rows=rows), page.next_cursor, [f"{index}/{key}" for key in page.keys or ()]
        )
