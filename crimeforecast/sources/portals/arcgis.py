"""Reads a layer of an ArcGIS FeatureServer or MapServer as a `Feed`.

A layer that supports paging is read by offset, and any other by ranges of object ids.
"""

import re
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import requests
import shapely

from crimeforecast.errors import InputError
from crimeforecast.sources import shapes
from crimeforecast.sources.feed import Feed, FeedOptions, OffsetFeed, Page, Window, text_table
from crimeforecast.sources.http import BusyError, Client, PortalError, RefusedError, failure, retry_after
from crimeforecast.sources.portals.series import LayerSeries

# The package reads these: the addresses that this opens, filters that it refuses, and how a token is sent.
ADDRESS = re.compile(r"^([^?#]*/(?:FeatureServer|MapServer))(?:/(\d+))?(?:[/?#]|$)", re.IGNORECASE)
FILTER = r"[?&](where=(?!1\W*=\W*1(&|$)|&|$)|(objectIds|geometry|time)=[^&])"
TOKEN = {"parameter": "token"}
PAGE_ROWS = 5000

_DATE_LITERALS = {
    "esriFieldTypeDate": "TIMESTAMP '{} 00:00:00'",
    "esriFieldTypeTimestampOffset": "TIMESTAMP '{} 00:00:00 +00:00'",
    "esriFieldTypeDateOnly": "DATE '{}'",
    "esriFieldTypeString": "'{}'",
}
_MAYBE_BUSY = re.compile(r"unable to (complete operation|perform query)", re.IGNORECASE)


class _MaybeBusyError(BusyError, RefusedError):
    """An answer that may mean a busy server or a bad query.

    It is retried, and is a refusal if it persists.
    """


def connect(url: str, client: Client, options: FeedOptions) -> Feed:
    match = ADDRESS.search(url)
    if not match:
        raise InputError(f"{url} is no FeatureServer or MapServer. Give the address of the data's own layer.")
    service, number = match.groups()
    if number is None:
        layers = layers_of(service, client)
        listed = "; ".join(f"/{number} ({name})" for number, name in layers.items())
        if options.layer:
            glob = options.layer.casefold()
            chosen = sorted(number for number, name in layers.items() if fnmatchcase(name.casefold(), glob))
            if not chosen:
                raise InputError(
                    f"No layer of {service} matches layer = {options.layer!r}. It has: {listed}."
                )
            return LayerSeries([open_layer(f"{service}/{number}", client) for number in chosen])
        if len(layers) != 1:
            raise InputError(f"{service} has {len(layers)} layers. End the address with one of: {listed}.")
        [number] = layers
    return open_layer(f"{service}/{number}", client)


def layers_of(service: str, client: Client) -> dict[int, str]:
    """The names of a service's layers and tables, by number."""
    about = ask(client, service)
    return {layer["id"]: layer["name"] for layer in about.get("layers", []) + about.get("tables", [])}


def open_layer(url: str, client: Client, **filters: str) -> "Layer":
    """The feed of the layer at `url`. `filters` are further parameters for every query."""
    about = ask(client, url)
    paged = about.get("advancedQueryCapabilities", {}).get("supportsPagination")
    return (PagedLayer if paged else Layer)(url, client, about, filters)


def ask(client: Client, url: str, **parameters: Any) -> Any:
    """The JSON reply of an ArcGIS address.

    ArcGIS reports errors inside HTTP 200, and those are raised too.
    """
    return client.json(url, {**parameters, "f": "json"}, check=_raise_error_in_body)


def _raise_error_in_body(reply: requests.Response, body: Any) -> None:
    if isinstance(body, dict) and isinstance(error := body.get("error"), dict):
        words = " ".join(map(str, [error.get("message", ""), *(error.get("details") or [])]))
        wait = re.search(r"(\d+) sec", words)
        code = int(error.get("code") or 500)
        problem = failure(reply, code, words, int(wait[1]) if wait else retry_after(reply))
        raise _MaybeBusyError(str(problem)) if code == 400 and _MAYBE_BUSY.search(words) else problem


class Layer(Feed):
    """A layer that is read by ranges of object ids, which works even on servers that ignore an offset."""

    def __init__(self, url: str, client: Client, about: dict[str, Any], filters: dict[str, str]) -> None:
        self._url, self._client, self._filters = url, client, filters
        # Such a layer's dates are local times as entered, and it answers only clients that accept that.
        self._zone = "" if about.get("datesInUnknownTimezone") else "+00"
        if not self._zone:
            self._filters = filters | {"timeReferenceUnknownClient": "true"}
        self._types = {
            field["name"]: field["type"]
            for field in about["fields"]
            if field["type"] != "esriFieldTypeGeometry"
        }
        self._key = (
            about.get("objectIdField")
            or {kind: name for name, kind in self._types.items()}["esriFieldTypeOID"]
        )
        self._page_rows = min(about.get("maxRecordCount") or 1000, PAGE_ROWS)
        self._has_shapes = bool(about.get("geometryType"))
        self._ids: dict[Window | None, np.ndarray] = {}
        self.columns = list(self._types)

    def can_filter(self, column: str) -> bool:
        return self._types.get(column) in _DATE_LITERALS

    def count(self, window: Window | None) -> int:
        return int(self._query(self._where(window), returnCountOnly="true")["count"])

    def page(self, window: Window | None, cursor: int | None) -> Page:
        """The cursor is the page's first object id. A range that the server cuts with gaps is halved."""
        where = self._where(window)
        if cursor is None or window not in self._ids:
            self._ids[window] = np.sort(self._query(where, returnIdsOnly="true")["objectIds"] or [])
        ids = self._ids[window]
        ids = ids if cursor is None else ids[ids >= cursor]
        size = self._page_rows
        while len(ids):
            between = f"{self._key} >= {int(ids[0])} AND {self._key} <= {int(ids[:size][-1])}"
            reply = self._features(f"{where} AND {between}" if window else between)
            sent = sorted(feature["attributes"][self._key] for feature in reply["features"])
            # The server may send fewer rows than were asked for. They make a page if they have no gaps.
            if sent and sent == ids[: len(sent)].tolist():
                size = len(sent)
            if len(sent) >= len(ids[:size]) or not reply.get("exceededTransferLimit"):
                return self._page(reply["features"], int(ids[size]) if len(ids) > size else None)
            if size == 1:
                raise PortalError("The server promises more rows but sends none.")
            size = self._page_rows = size // 2
        return self._page([], None)

    def _where(self, window: Window | None) -> str:
        if window is None:
            return "1=1"
        return window.condition(window.column, _DATE_LITERALS[self._types[window.column]].format)

    def _query(self, where: str, **parameters: Any) -> Any:
        return ask(self._client, f"{self._url}/query", where=where, **self._filters, **parameters)

    def _features(self, where: str, **parameters: Any) -> Any:
        return self._query(where, outFields="*", outSR=4326, **parameters)

    def _page(self, features: list[dict[str, Any]], next_cursor: int | None) -> Page:
        records = [feature["attributes"] for feature in features]
        for name in (name for name, kind in self._types.items() if kind == "esriFieldTypeDate"):
            for record in records:
                record[name] = _time_text(record.get(name), self._zone)
        found = [_shape(feature.get("geometry") or {}) for feature in features] if self._has_shapes else None
        keys = [record[self._key] for record in records]
        return Page(text_table(records, list(self._types), found), next_cursor, keys)


class PagedLayer(Layer, OffsetFeed):
    """A layer that supports paging. The cursor is the number of rows to skip."""

    def page(self, window: Window | None, cursor: int | None, size: int | None = None) -> Page:
        offset, size = cursor or 0, min(size or self._page_rows, self._page_rows)
        reply = self._features(
            self._where(window), orderByFields=self._key, resultOffset=offset, resultRecordCount=size
        )
        features = reply["features"]
        # A page can be short, or even empty, with more to come. A full one may lack the flag.
        more = reply.get("exceededTransferLimit") or len(features) == size
        if more and not features and offset >= self.count(window):
            more = False
        return self._page(features, offset + (len(features) or size) if more else None)


def _time_text(epoch_ms: Any, zone: str) -> Any:
    """A time in milliseconds since 1970 as text, in the form of ArcGIS Hub's CSV files."""
    if not isinstance(epoch_ms, int | float):
        return epoch_ms
    return f"{np.datetime64(int(epoch_ms // 1000), 's')}{zone}".replace("T", " ")


def _shape(geometry: dict[str, Any]) -> shapely.Geometry | None:
    if "rings" in geometry:
        return shapes.enclosed_area(geometry["rings"])
    if "paths" in geometry:
        return shapes.lines(geometry["paths"])
    if geometry.get("points"):
        return shapes.point(*geometry["points"][0][:2])
    return shapes.point(geometry.get("x"), geometry.get("y"))
