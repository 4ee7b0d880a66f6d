"""Takes the address that a person copies from the browser, and opens its open-data portal as a `Feed`.

A portal is a module with `ADDRESS`, a pattern that its addresses match; `FILTER`, a pattern for the part of
an address that picks only some rows; `TOKEN`, how it takes a token; and `connect(url, client, options)`,
which gives a `Feed`.
"""

import re
from dataclasses import replace
from types import ModuleType
from urllib.parse import unquote, unquote_plus, urlsplit

import pyarrow as pa

from crimeforecast.config.sources import public_url
from crimeforecast.errors import InputError
from crimeforecast.sources.feed import Bounds, Feed, FeedOptions
from crimeforecast.sources.http import Client, Token, expected_shape
from crimeforecast.sources.portals import arcgis, carto, ckan, download, hub, opendatasoft, police_uk, socrata
from crimeforecast.sources.table import RawTable

# The first that matches is taken, and any address may be a plain file.
PORTALS: tuple[ModuleType, ...] = (arcgis, hub, carto, opendatasoft, ckan, socrata, police_uk, download)
SAMPLE_ROWS = 20_000


def portal_of(url: str) -> ModuleType:
    """The module of the portal that an address belongs to; `download` if it is no known portal's."""
    address = unquote(urlsplit(url)._replace(fragment="").geturl())
    return next(portal for portal in PORTALS if portal.ADDRESS.search(address))


def open_feed(url: str, token_env: str | None, options: FeedOptions) -> Feed:
    """Connects to the dataset at `url`. `token_env` names the environment variable with its token, if any."""
    portal = portal_of(url)
    # A feed reads the whole dataset, so rows that the user meant to leave out would be counted.
    if portal.FILTER and re.search(portal.FILTER, unquote_plus(url), re.IGNORECASE | re.DOTALL):
        raise InputError(
            f"{url} has a filter, which cannot be applied. Give the address of the whole dataset, "
            "and choose its rows with the source's `where` in the configuration."
        )
    token = Token.from_environment(token_env, url, **portal.TOKEN) if token_env else None
    return portal.connect(url, Client(token), options)


def sample_url(
    url: str,
    token_env: str | None = None,
    bounds: Bounds | None = None,
    layer: str | None = None,
    encoding: str | None = None,
) -> RawTable:
    """Enough of a dataset's rows to work out its columns and outline its area. A file is read whole.

    The other arguments are as for `open_feed` and `FeedOptions`.
    """
    try:
        url = public_url(url)
    except ValueError as error:
        raise InputError(f"Cannot use this source: {error}") from None
    with expected_shape(url):
        tables = [
            page.table
            for page in open_feed(url, token_env, FeedOptions(bounds, layer, encoding)).sample(SAMPLE_ROWS)
        ]
    rows = pa.concat_tables(table.rows for table in tables)
    if not len(rows):
        raise InputError(f"{url} has no rows. Check the address.")
    return replace(tables[0], rows=rows, origin=url)
