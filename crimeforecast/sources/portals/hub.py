"""Takes the address of a page on ArcGIS Hub or ArcGIS Online, and opens the ArcGIS layer behind it."""

import re
from urllib.parse import quote, unquote, urlsplit

from crimeforecast.errors import InputError
from crimeforecast.sources.feed import Feed, FeedOptions
from crimeforecast.sources.http import Client, service_url
from crimeforecast.sources.portals import arcgis

ADDRESS = re.compile(
    r"/item\.html\?(?:.*&)?id=(?P<item>[0-9a-f]{32})"
    r"|^https?://[^/]+/(?:datasets|maps)/"
    r"(?:(?P<id>[0-9a-f]{32})(?:_(?P<layer>\d+))?|(?P<slug>(?:[\w-]+::)?[\w-]+))"
    r"(?:/(?:about|explore|data|api|geoservice))?/?(?:\?|#|$)"
)
# Matches an address that picks only some rows, which `portals` refuses. `where=1=1` picks them all.
FILTER = r"[?&](filters=[^&]|where=(?!1\W*=\W*1(&|$)|&|$))"
# A token goes only to the site of the address that the user gave. The layer is on another site than its page,
# so for a private layer the user must give the layer's own address.
TOKEN = arcgis.TOKEN


def connect(url: str, client: Client, options: FeedOptions) -> Feed:
    """Asks ArcGIS which layer the page at `url` shows, by the page's id or slug, and opens that layer."""
    found = next(ADDRESS.finditer(unquote(url)))
    if found["slug"]:
        address = _address_of_slug(found["slug"], urlsplit(url).hostname or "", client)
    else:
        item = f"{service_url('ARCGIS')}/sharing/rest/content/items/{found['item'] or found['id']}"
        address = arcgis.ask(client, item).get("url")
    if not address:
        raise InputError(
            f"No data service stands behind {url}. Give the address of its layer or its download."
        )
    chosen = re.search(r"[?&](?:sub)?layer=(\d+)", url)
    if (layer := chosen[1] if chosen else found["layer"]) and (match := arcgis.ADDRESS.search(address)):
        address = f"{match[1]}/{layer}"
    return arcgis.connect(address, client, options)


def _address_of_slug(slug: str, host: str, client: Client) -> str | None:
    api = f"{service_url('HUB')}/api/v3"
    if "::" not in slug:
        slug = f"{client.json(f'{api}/domains/{quote(host)}')['orgKey']}::{slug}"
    datasets = client.json(f"{api}/datasets", {"filter[slug]": slug})["data"]
    return datasets[0]["attributes"].get("url") if datasets else None
