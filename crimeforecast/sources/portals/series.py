"""Several feeds read as one, for a publisher that starts a new layer every year."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from crimeforecast.sources.feed import Feed, Page, Window


class LayerSeries(Feed):
    """It has the columns that all its parts have. The cursor is a part's position, and that part's cursor."""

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
        at, own_cursor = cursor or (0, None)
        page = self._own(at, self._parts[at].page(window, own_cursor))
        if page.following is not None:
            return replace(page, following=[at, page.following])
        return replace(page, following=[at + 1, None] if at + 1 < len(self._parts) else None)

    def sample(self, rows: int) -> Iterator[Page]:
        for at, part in enumerate(self._parts):
            yield from (self._own(at, page) for page in part.sample(rows // len(self._parts)))

    def _own(self, at: int, page: Page) -> Page:
        table = page.table
        rows = table.rows.select([*(self.columns or ()), *filter(None, [table.geometry])])
        return Page(replace(table, rows=rows), page.following, [f"{at}/{key}" for key in page.keys or ()])
