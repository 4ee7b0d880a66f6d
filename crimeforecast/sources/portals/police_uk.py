"""Reads street-level crime from data.police.uk as a `Feed`. Its dates give only the month.

The API takes one month and one polygon a call, and refuses over 10,000 crimes, so a busy box is halved until
each part is accepted.
"""

import re
from typing import Any
from urllib.parse import parse_qs, urlsplit

import requests

from crimeforecast.errors import InputError
from crimeforecast.sources.feed import Bounds, Feed, FeedOptions, Page, Window, text_table
from crimeforecast.sources.http import Client, PortalError, site

ADDRESS = re.compile(r"^https?://data\.police\.uk(?!/data/(?:archive|fetch)/.)|/api/crimes-street/")
FILTER = None  # its parameters only say where the area is
TOKEN = {"header": "Authorization"}  # none is needed
_COLUMNS = ["id", "persistent_id", "month", "category", "latitude", "longitude", "street", "location_type"]
_MARGIN_DEGREES = 0.0005
_MILE_DEGREES = (0.024, 0.0145)  # of longitude and of latitude, in England


class TooManyCrimesError(PortalError):
    """The polygon holds over 10,000 crimes."""


def connect(url: str, client: Client, options: FeedOptions) -> Feed:
    category = re.search(r"/crimes-street/([\w-]+)", url)
    return StreetCrimes(
        site(url), category[1] if category else "all-crime", options.bounds or _bounds_in(url), client
    )


def _bounds_in(url: str) -> Bounds:
    """The box around the address's `poly`, or a mile to each side of its `lat` and `lng`."""
    query = {name: values[0] for name, values in parse_qs(urlsplit(url).query).items()}
    if "poly" in query:
        lats, lons = zip(*(map(float, pair.split(",")) for pair in query["poly"].split(":")), strict=True)
        return min(lons), min(lats), max(lons), max(lats)
    if "lat" in query and "lng" in query:
        lon, lat, (across, up) = float(query["lng"]), float(query["lat"]), _MILE_DEGREES
        return lon - across, lat - up, lon + across, lat + up
    raise InputError(
        "data.police.uk serves the whole country. Say where, as in "
        "https://data.police.uk/api/crimes-street/all-crime?lat=52.63&lng=-1.13, or with poly=."
    )


def _not_too_many(reply: requests.Response, body: Any) -> None:
    if reply.status_code == 503:
        raise TooManyCrimesError(f"{site(reply.url)} answers 503 even for a small area, so it must be down.")


class StreetCrimes(Feed):
    columns = _COLUMNS

    def __init__(self, site: str, category: str, bounds: Bounds, client: Client) -> None:
        self._url, self._bounds, self._client = f"{site}/api/crimes-street/{category}", bounds, client
        self._months = sorted(entry["date"] for entry in client.json(f"{site}/api/crimes-street-dates"))

    def can_filter(self, column: str) -> bool:
        return column == "month"

    def page(self, window: Window | None, cursor: str | None) -> Page:
        """A page is a month, and the cursor names it, as in "2024-05". The newest comes first."""
        first = f"{window.start:%Y-%m}" if window else ""
        months = [month for month in self._months if first <= month <= (cursor or month)]
        records = self._crimes(months.pop(), self._bounds) if months else []
        records.sort(key=lambda record: record["id"])
        keys = [f"{record['month']} {record['id']}" for record in records]
        return Page(text_table(records, _COLUMNS), months[-1] if months else None, keys)

    def _crimes(self, month: str, box: Bounds) -> list[dict[str, Any]]:
        """A month's crimes in a box. They are fetched with a margin and trimmed, so none is in two boxes."""
        west, south, east, north = box
        left, right = west - _MARGIN_DEGREES, east + _MARGIN_DEGREES
        bottom, top = south - _MARGIN_DEGREES, north + _MARGIN_DEGREES
        corners = ((bottom, left), (bottom, right), (top, right), (top, left))
        polygon = ":".join(f"{lat:.6f},{lon:.6f}" for lat, lon in corners)
        try:
            crimes = self._client.json(self._url, {"date": month, "poly": polygon}, check=_not_too_many)
        except TooManyCrimesError:
            if max(east - west, north - south) < 10 * _MARGIN_DEGREES:
                raise
            return [record for half in _halves(box) for record in self._crimes(month, half)]
        records = [
            {**crime, **crime["location"], "street": crime["location"]["street"]["name"]}
            for crime in crimes
            if crime["location"]
        ]
        return [
            record
            for record in records
            if west <= float(record["longitude"]) < east and south <= float(record["latitude"]) < north
        ]


def _halves(box: Bounds) -> tuple[Bounds, Bounds]:
    west, south, east, north = box
    if east - west > north - south:
        return (west, south, (west + east) / 2, north), ((west + east) / 2, south, east, north)
    return (west, south, east, (south + north) / 2), (west, (south + north) / 2, east, north)
