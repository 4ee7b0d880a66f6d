"""Reads a CKAN resource as a `Feed`: its datastore table if it has one, or else its file."""

import re
from functools import cached_property
from typing import Any
from urllib.parse import unquote

import requests

from crimeforecast.errors import InputError
from crimeforecast.sources.feed import Feed, FeedOptions, OffsetFeed, Page, Window, quoted, text_table
from crimeforecast.sources.http import Client, RefusedError, failure, retry_after
from crimeforecast.sources.portals import download

_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
ADDRESS = re.compile(
    rf"^(?P<root>[^?#]*?)/(?:dataset/(?P<dataset>[\w-]+)(?:/resource/(?P<resource>{_UUID}))?/?(?:[?#]|$)"
    rf"|(?:datastore/dump/|api/(?:3/)?action/datastore_search\?(?:.*&)?resource_id=)(?P<table>{_UUID}))"
)
FILTER = r"[?&](filters|q)=[^&]"
TOKEN = {"header": "Authorization"}
PAGE_ROWS = 32_000


def connect(url: str, client: Client, options: FeedOptions) -> Feed:
    found = next(ADDRESS.finditer(unquote(url)))
    api = f"{found['root']}/api/3/action"
    if found["table"]:
        return Datastore(api, found["table"], client)
    resources = _ask(client, f"{api}/package_show", id=found["dataset"])["resources"]
    if found["resource"]:
        chosen = [resource for resource in resources if resource["id"] == found["resource"]]
    else:
        chosen = [resource for resource in resources if resource.get("datastore_active")] or resources
    if len(chosen) != 1:
        page = f"{found['root']}/dataset/{found['dataset']}/resource"
        listed = "".join(f"\n  {page}/{each['id']}  {each.get('name')}" for each in chosen or resources)
        raise InputError(f"{url} does not name one table. Give each that you want as a source:{listed}")
    if chosen[0].get("datastore_active"):
        return Datastore(api, chosen[0]["id"], client)
    return download.connect(chosen[0]["url"], client, options)


def _ask(client: Client, action: str, **parameters: Any) -> Any:
    return client.json(action, parameters, check=_raise_error_in_body)["result"]


def _raise_error_in_body(reply: requests.Response, body: Any) -> None:
    if reply.status_code == 200 and isinstance(body, dict) and not body.get("success"):
        raise failure(reply, 500, str(body.get("error")), retry_after(reply))


class Datastore(OffsetFeed):
    def __init__(self, api: str, resource: str, client: Client) -> None:
        self._api, self._resource, self._client = api, resource, client
        # Each reload numbers `_id` anew, so it is no part of the data.
        fields = self._search(limit=0)["fields"]
        self.columns: list[str] = [field["id"] for field in fields if field["id"] != "_id"]

    def can_filter(self, column: str) -> bool:
        return column in self.columns and self._allows_sql

    def count(self, window: Window | None) -> int | None:
        if window:
            return int(self._sql("count(*) AS count", window)[0]["count"])
        result = self._search(limit=0)
        return None if result.get("total_was_estimated") else result["total"]

    def page(self, window: Window | None, cursor: int | None, size: int | None = None) -> Page:
        offset, size = cursor or 0, size or PAGE_ROWS
        if window:
            columns = ", ".join(map(quoted, ["_id", *self.columns]))
            records = self._sql(columns, window, f" ORDER BY _id LIMIT {size} OFFSET {offset}")
        else:
            records = self._search(limit=size, offset=offset, sort="_id")["records"]
        # A site caps pages as it likes, so only an empty one is the end.
        next_cursor = offset + len(records) if records else None
        return Page(text_table(records, self.columns), next_cursor, [record["_id"] for record in records])

    @cached_property
    def _allows_sql(self) -> bool:
        try:
            self._sql("_id", None, " LIMIT 1")
        except RefusedError:
            return False
        return True

    def _search(self, **parameters: Any) -> Any:
        return _ask(self._client, f"{self._api}/datastore_search", resource_id=self._resource, **parameters)

    def _sql(self, columns: str, window: Window | None, rest: str = "") -> list[dict[str, Any]]:
        where = " WHERE " + window.condition(quoted(window.column), "'{}'".format) if window else ""
        sql = f"SELECT {columns} FROM {quoted(self._resource)}{where}{rest}"
        return _ask(self._client, f"{self._api}/datastore_search_sql", sql=sql)["records"]
