"""Reads a JSON file of records into a table of text.

The records may be a plain list, one on each line, or a list under a key, as in a saved reply from an API.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeGuard

import pyarrow as pa

from crimeforecast.errors import InputError, suggest

MAX_DEPTH = 4  # of the keys above the list, and of those within a record
_GEOJSON_TYPES = ("Feature", "Polygon", "MultiPolygon", "GeometryCollection", "Topology")


def read_records(path: Path, layer: str | None) -> pa.Table | None:
    """The records as text, or None if the file is GeoJSON or Esri JSON. `layer` names their key."""
    content = path.read_bytes()
    text = content.decode(json.detect_encoding(content))
    first, _, rest = text.strip().partition("\n")
    if path.suffix.lower() != ".json" or (rest and first.rstrip().endswith("}") and rest.lstrip()[0] == "{"):
        found = json.loads(text) if first.startswith("[") else _lines(text)
    elif first.startswith("{") and re.search(r'"features"\s*:\s*\[', text):
        return None
    else:
        found = json.loads(text)
    if isinstance(found, dict):
        if found.get("type") in _GEOJSON_TYPES:
            return None
        found = _under_a_key(found, layer, path.name)
    if not _are_records(found):
        raise ValueError("it is not a list of objects with named fields.")
    records = [dict(_fields(record)) for record in found]
    names = dict.fromkeys(name for record in records for name in record)
    return pa.table({name: pa.array([record.get(name) for record in records], pa.string()) for name in names})


def _lines(text: str) -> list[Any]:
    return [json.loads(line) for line in text.split("\n") if line.strip()]


def _are_records(value: object) -> TypeGuard[list[dict[str, Any]]]:
    return isinstance(value, list) and all(isinstance(record, dict) for record in value)


def _under_a_key(document: dict[str, Any], layer: str | None, origin: str) -> list[dict[str, Any]] | None:
    """The list that `layer` names, or else the one that is by far the largest.

    Short lists beside the records usually describe the columns, or link to other pages.
    """
    lists = dict(_lists(document))
    if layer is None and lists:
        longest = max(lists.values(), key=lambda records: len(records) * len(records[0]))
        size = len(longest) * len(longest[0])
        if sum(len(records) * len(records[0]) > size / 5 for records in lists.values()) == 1:
            return longest
    if lists and layer not in lists:
        raise InputError(
            f"{origin} has several lists of records, or not the one named. Name one with `layer` (to `init`, "
            f"--layer). {suggest(layer or '', lists)}"
        )
    return lists.get(layer or "")


def _lists(document: dict[str, Any], prefix: str = "", depth: int = 1) -> Iterator[tuple[str, list]]:
    for key, value in document.items():
        if value and _are_records(value):
            yield prefix + key, value
        elif isinstance(value, dict) and depth < MAX_DEPTH:
            yield from _lists(value, f"{prefix}{key}.", depth + 1)


def _fields(record: dict[str, Any], prefix: str = "", depth: int = 1) -> Iterator[tuple[str, str | None]]:
    """A nested object is a column of JSON, and each of its fields a column too, such as `location.street`."""
    for key, value in record.items():
        yield prefix + key, value if value is None or isinstance(value, str) else json.dumps(value)
        if isinstance(value, dict) and depth < MAX_DEPTH:
            yield from _fields(value, f"{prefix}{key}.", depth + 1)
