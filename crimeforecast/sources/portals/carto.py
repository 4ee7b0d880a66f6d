"""Reads a table behind Carto's SQL API as a `Feed`, in pages ordered by `cartodb_id`."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qs, urlsplit

import requests
import shapely

from crimeforecast.errors import InputError
from crimeforecast.sources.feed import SAMPLE_PARTS, Feed, FeedOptions, Page, Window, quoted, text_table
from crimeforecast.sources.http import Client, failure, retry_after

ADDRESS = re.compile(r"^([^?]*/api/v[12]/sql)/?(?:\?|$)")
FILTER = r"\bWHERE\b"
TOKEN = {"parameter": "api_key"}
PAGE_ROWS = 20_000
_CARTO_COLUMNS = ("cartodb_id", "the_geom", "the_geom_webmercator")


def connect(url: str, client: Client, options: FeedOptions) -> Feed:
    [query, *_] = parse_qs(urlsplit(url).query).get("q", [""])
    table = re.search(r'\bFROM\s+("\w+"|[\w.]+)', query, re.IGNORECASE)
    if not table:
        raise InputError(f"{url} names no table. End it with ?q=SELECT * FROM the_table.")
    return CartoTable(next(ADDRESS.finditer(url))[1], table[1], client)


def _raise_error_in_body(reply: requests.Response, body: Any) -> None:
    if reply.status_code == 200 and isinstance(body, dict) and "error" in body:
        raise failure(reply, 500, str(body["error"]), retry_after(reply))


class CartoTable(Feed):
    def __init__(self, api: str, table: str, client: Client) -> None:
        self._api, self._table, self._client = api, table, client
        fields = self._select("*", [], " LIMIT 0")["fields"]
        self.columns: list[str] = [name for name in fields if name not in _CARTO_COLUMNS]
        self._has_shapes = "the_geom" in fields

    def can_filter(self, column: str) -> bool:
        return column in self.columns

    def count(self, window: Window | None) -> int:
        return int(self._select("count(*) AS count", _conditions(window))["rows"][0]["count"])

    def page(self, window: Window | None, cursor: int | None, size: int | None = None) -> Page:
        """The cursor is the last `cartodb_id` before the page."""
        after = [] if cursor is None else [f"cartodb_id > {int(cursor)}"]
        columns = ", ".join(["cartodb_id", *map(quoted, self.columns), *["the_geom"] * self._has_shapes])
        order = f" ORDER BY cartodb_id LIMIT {size or PAGE_ROWS}"
        records = self._select(columns, _conditions(window) + after, order)["rows"]
        keys = [record["cartodb_id"] for record in records]
        found = None
        if self._has_shapes:  # hexadecimal WKB, in longitude and latitude
            found = [shapely.from_wkb(record["the_geom"], on_invalid="ignore") for record in records]
        return Page(text_table(records, self.columns, found), keys[-1] if keys else None, keys)

    def sample(self, rows: int) -> Iterator[Page]:
        if self.count(None) <= rows:
            yield from super().sample(rows)
            return
        [ids] = self._select("min(cartodb_id) AS low, max(cartodb_id) AS high", [])["rows"]
        for part in range(SAMPLE_PARTS):
            after = ids["low"] + (ids["high"] - ids["low"]) * part // SAMPLE_PARTS
            yield self.page(None, after, rows // SAMPLE_PARTS)

    def _select(self, columns: str, conditions: list[str], rest: str = "") -> Any:
        where = " WHERE " + " AND ".join(conditions) if conditions else ""
        sql = f"SELECT {columns} FROM {self._table}{where}{rest}"
        return self._client.json(self._api, {"q": sql}, check=_raise_error_in_body)


def _conditions(window: Window | None) -> list[str]:
    return [window.condition(quoted(window.column), "'{}'".format)] if window else []
