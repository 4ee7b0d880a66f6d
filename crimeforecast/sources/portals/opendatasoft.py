"""Reads an Opendatasoft dataset as a `Feed`, through version 2.1 of the Explore API."""

import re
from collections.abc import Iterator
from datetime import date
from typing import Any

import shapely

from crimeforecast.sources import shapes
from crimeforecast.sources.feed import Feed, FeedOptions, Page, Window, text_table
from crimeforecast.sources.http import Client, site

ADDRESS = re.compile(r"/(?:explore/(?:embed/)?dataset|explore/assets|catalog/datasets)/([\w@%-]+)")
FILTER = r"[?&](refine|exclude|geofilter|where|q)(\.[^=&]*)?=[^&]"
TOKEN = {"parameter": "apikey"}
PAGE_ROWS = 100_000


def connect(url: str, client: Client, options: FeedOptions) -> Feed:
    return OpendatasoftDataset(
        f"{site(url)}/api/explore/v2.1/catalog/datasets/{next(ADDRESS.finditer(url))[1]}", client
    )


class OpendatasoftDataset(Feed):
    """Each page is the export of a range of dates, since any request with an offset stops at 10,000 rows."""

    def __init__(self, url: str, client: Client) -> None:
        self._url, self._client = url, client
        self._types = {field["name"]: field["type"] for field in client.json(url)["fields"]}
        self._dates = [name for name, kind in self._types.items() if kind in ("date", "datetime")]
        by_type = {kind: name for name, kind in reversed(self._types.items())}
        self._shape = by_type.get("geo_shape") or by_type.get("geo_point_2d")
        self.columns = list(self._types)

    def can_filter(self, column: str) -> bool:
        return column in self._dates

    def count(self, window: Window | None) -> int:
        return self._count(_conditions(window))

    def page(self, window: Window | None, cursor: list[Any] | None) -> Page:
        """The cursor lists the ranges that are still to come. A range with too many rows is halved.

        Each is [first day, day after the last] as ordinals, or None for the rows that have no date.
        """
        conditions = _conditions(window)
        if cursor is None and (not self._dates or self._count(conditions) <= PAGE_ROWS):
            return self._export(conditions)
        [days, *pending] = cursor or [None, [1, date.max.toordinal()]]
        while days and days[1] - days[0] > 1 and self._count([*conditions, self._slice(days)]) > PAGE_ROWS:
            middle = sum(days) // 2
            days, pending = [days[0], middle], [[middle, days[1]], *pending]
        return self._export([*conditions, self._slice(days)], pending or None)

    def sample(self, rows: int) -> Iterator[Page]:
        yield self._export([], limit=rows)

    def _slice(self, days: list[int] | None) -> str:
        """The condition for one of the cursor's ranges, on the dataset's first column of dates."""
        column = self._dates[0]
        if days is None:
            return f"{_name(column)} is null"
        start, end = map(date.fromordinal, days)
        return _conditions(Window(column, start, None if end == date.max else end))[0]

    def _count(self, conditions: list[str]) -> int:
        return self._client.json(f"{self._url}/records", {"limit": 0, **_where(conditions)})["total_count"]

    def _export(self, conditions: list[str], next_cursor: Any = None, limit: int = -1) -> Page:
        records = self._client.json(f"{self._url}/exports/json", {"limit": limit, **_where(conditions)})
        found = [_shape(record.get(self._shape) or {}) for record in records] if self._shape else None
        return Page(text_table(records, list(self._types), found), next_cursor)


def _name(column: str) -> str:
    return column if re.fullmatch(r"[a-z]+_\w*", column) else f"`{column}`"  # a plain word may be reserved


def _conditions(window: Window | None) -> list[str]:
    return [window.condition(_name(window.column), "date'{}'".format)] if window else []


def _where(conditions: list[str]) -> dict[str, str]:
    return {"where": " AND ".join(conditions)} if conditions else {}


def _shape(value: dict[str, Any]) -> shapely.Geometry | None:
    if value.get("geometry"):
        return shapely.geometry.shape(value["geometry"])
    return shapes.point(value.get("lon"), value.get("lat"))
