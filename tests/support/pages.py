"""Reads report pages as a browser would, and makes a city whose feed is full of markup."""

import json
import os
import zipfile
from html.parser import HTMLParser
from pathlib import Path

MARKUP = "</script><img src=x onerror=alert(1)>\"'&"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.path, self.tags, self.words, self._hidden = path, [], [], False
        self.html = path.read_text(encoding="utf-8")
        self.feed(self.html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        self._hidden = tag in ("script", "style")

    def handle_endtag(self, tag):
        self._hidden = False

    def handle_data(self, data):
        if not self._hidden:
            self.words += data.split()

    @property
    def text(self):
        return " ".join(self.words)


def assert_whole(reports):
    """Every page that can be reached from the index is complete, and so is each link's target."""
    waiting, pages = [reports / "index.html"], {}
    while waiting:
        if (path := waiting.pop()) not in pages:
            pages[path] = page = Page(path)
            assert page.html.endswith("</html>"), path
            ids = {attributes.get("id") for _, attributes in page.tags}
            for link in (attributes["href"] for tag, attributes in page.tags if tag == "a"):
                file, _, fragment = link.partition("#")
                assert file or fragment in ids, (path, link)
                if file.endswith(".xlsx"):
                    assert zipfile.is_zipfile(path.parent / file), (path, link)
                elif file and not file.startswith("geo:"):
                    waiting.append(Path(os.path.normpath(path.parent / file)))
    return pages


def add_markup(city):
    """Put markup in every kind of text that reaches a page."""
    rows = city.incidents
    city.incidents = rows.assign(offence=MARKUP + rows.offence, address=rows.address + MARKUP)
    for file, key in (
        ("districts", "district"),
        ("streets", "name"),
        ("places", "class"),
        ("places", "name"),
    ):
        path = city.path.with_name(f"{file}.geojson")
        layer = json.loads(path.read_text())
        for feature in layer["features"]:
            feature["properties"][key] = f"../{feature['properties'][key]}{MARKUP}"
        path.write_text(json.dumps(layer))
    return city
