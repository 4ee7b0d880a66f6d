"""Reads a Socrata dataset as a `Feed`, through version 2.1 of its SODA API."""

import re
from typing import Any

import shapely

from crimeforecast.errors import InputError
from crimeforecast.sources import shapes
from crimeforecast.sources.feed import Feed, FeedOptions, OffsetFeed, Page, Window, text_table
from crimeforecast.sources.http import Client, site

_ID = r"([a-z0-9]{4}-[a-z0-9]{4})"
ADDRESS = re.compile(
    rf"^https?://[^/]+/(?:(?:d|resource|api/views|api/v3/views)/{_ID}(?:[./?#]|$)"
    rf"|(?:[^/?]+/){{2,3}}{_ID}(?:/(?:about_data|about|data|data_preview|explore.*))?/?(?:[?#]|$))",
    re.DOTALL,  # the explore page's address holds a query of several lines
)
FILTER = r"[?&]\$(where|q)=[^&]|\bSELECT\b.*\b(WHERE|SEARCH)\b|/resource/.*[?&]\w+=[^&]"
TOKEN = {"header": "X-App-Token"}
PAGE_ROWS = 50_000
_SHAPE_TYPES = ("point", "location", "multipoint", "line", "multiline", "polygon", "multipolygon")


def connect(url: str, client: Client, options: FeedOptions) -> Feed:
    found = next(ADDRESS.finditer(url))
    return SocrataDataset(site(url), found[1] or found[2], client)


class SocrataDataset(OffsetFeed):
    def __init__(self, site: str, dataset: str, client: Client) -> None:
        self._url, self._client = f"{site}/resource/{dataset}.json", client
        # Rows leave their null fields out, so only this lists every column.
        self._types = {
            column["fieldName"]: column.get("dataTypeName")
            for column in client.json(f"{site}/api/views/{dataset}")["columns"]
            if not column["fieldName"].startswith(":")
        }
        if not self._types:
            raise InputError(f"{site}/d/{dataset} is no table. Give the address of the dataset behind it.")
        self._shape = next((name for name, kind in self._types.items() if kind in _SHAPE_TYPES), None)
        self.columns = list(self._types)

    def can_filter(self, column: str) -> bool:
        return column in self._types

    def count(self, window: Window | None) -> int:
        [row] = self._query(window, {"$select": "count(*)"})
        [count] = row.values()
        return int(count)

    def page(self, window: Window | None, cursor: int | None, size: int | None = None) -> Page:
        offset = cursor or 0
        paging = {"$select": ":*,*", "$order": ":id", "$limit": size or PAGE_ROWS, "$offset": offset}
        records = self._query(window, paging)
        found = [_shape(record.get(self._shape) or {}) for record in records] if self._shape else None
        table = text_table(records, list(self._types), found)
        return Page(table, offset + len(records) if records else None, [record[":id"] for record in records])

    def _query(self, window: Window | None, parameters: dict[str, Any]) -> list[dict[str, Any]]:
        if window:
            literal = "'{}'" if self._types[window.column] == "text" else "'{}T00:00:00'"
            parameters["$where"] = window.condition(window.column, literal.format)
        return self._client.json(self._url, parameters)


def _shape(value: dict[str, Any]) -> shapely.Geometry | None:
    if value.get("type") == "Point":
        return shapes.point(*value["coordinates"][:2])
    if "coordinates" in value:
        return shapely.geometry.shape(value)
    return shapes.point(value.get("longitude"), value.get("latitude"))
