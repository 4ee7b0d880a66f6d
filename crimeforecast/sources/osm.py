"""Fetches places, streets and boundaries from OpenStreetMap's Overpass API, as tables with geometry.

A user who has no GIS files can thus still have a boundary, maps and predictors.
"""

import json
import re
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import requests
import shapely

from crimeforecast.errors import InputError, suggest
from crimeforecast.sources import shapes
from crimeforecast.sources.feed import Bounds, text_table
from crimeforecast.sources.http import Client, PortalError, failure, retry_after, service_url
from crimeforecast.sources.street_classes import MAJOR_STREETS, MINOR_STREETS
from crimeforecast.sources.table import RawTable

ORIGIN = "OpenStreetMap"
BUSY_WAIT_SECONDS = 30

_CLASSES_BY_KEY = {
    "amenity": "bank bar cafe car_wash cinema courthouse dentist fast_food hospital nightclub pharmacy "
    "post_office prison pub restaurant school theatre university",
    "leisure": "golf_course park playground sports_centre stadium track",
    "shop": "bakery convenience department_store hairdresser supermarket",
    "tourism": "hotel motel museum theme_park",
}
# The Raleigh study's 37 classes, named as in Geofabrik's extracts.
CLASS_TAGS = {name: [f"{key}={name}"] for key, names in _CLASSES_BY_KEY.items() for name in names.split()} | {
    "beauty_shop": ["shop=beauty"],
    "car_dealership": ["shop=car"],
    "gift_shop": ["shop=gift"],
    "swimming_pool": [
        "leisure=swimming_pool",
        "leisure=water_park",
        "amenity=swimming_pool",
        "sport=swimming",
    ],
}
# These are pulled separately from the configured places, so that they do not become predictors.
INSTITUTION_CLASSES = ("amenity=police", "prison", "courthouse", "hospital")


def places(bounds: Bounds, classes: Sequence[str] | None) -> RawTable:
    """The places in the bounds, with their `class` and `name`. A place has a row for each of its classes.

    Each of `classes` is one of `CLASS_TAGS`, or any tag, as "shop=alcohol". None means all of `CLASS_TAGS`.
    """
    tags = tags_by_class(classes)
    selections = "".join(
        f"nwr[{_literal(key)}={_literal(value)}]{_box(bounds)};"
        for pairs in tags.values()
        for key, value in pairs
    )
    records, found = [], []
    for element in _elements(f"({selections});"):
        for name, pairs in tags.items():
            if any(element["tags"].get(key) == value for key, value in pairs):
                records.append({"class": name, "name": element["tags"].get("name")})
                found.append(_shape(element))
    return text_table(records, ["class", "name"], found)


def tags_by_class(classes: Sequence[str] | None) -> dict[str, list[tuple[str, str]]]:
    """The (key, value) tags of each class, by default of all `CLASS_TAGS`.

    An unknown one is an `InputError`.
    """
    return {name: _tags_of(name) for name in classes or CLASS_TAGS}


def streets(bounds: Bounds) -> RawTable:
    """The streets in the bounds, with their `name` and whether they are `major`."""
    kinds = "|".join(MAJOR_STREETS + MINOR_STREETS)
    ways = _elements(f'way["highway"~"^({kinds})$"]{_box(bounds)};')
    table = text_table([way["tags"] for way in ways], ["name"], [shapes.lines([_path(way)]) for way in ways])
    major = pa.array([way["tags"]["highway"] in MAJOR_STREETS for way in ways], pa.bool_())
    return RawTable(table.rows.append_column("major", major), table.geometry, table.crs)


def boundary(name: str, within: Bounds | None = None, land: bool = False) -> RawTable:
    """An administrative boundary, named as "Raleigh", "Raleigh, North Carolina" or "relation/179052".

    `within` keeps only the part inside a box, and `land` cuts the sea out.
    """
    if number := re.fullmatch(r"relation/(\d+)", name):
        query = f"relation({number[1]});"
    else:
        smallest, *larger = (
            f'["boundary"="administrative"]["name"={_literal(part.strip())}]' for part in name.split(",")
        )
        query = "".join(f"area{tags}->.a{index};" for index, tags in enumerate(larger))
        query += f"relation{smallest}{''.join(f'(area.a{index})' for index in range(len(larger)))};"
    areas = [(element, shape) for element in _elements(query) if (shape := _shape(element)) and shape.area]
    if not areas:
        raise InputError(
            f"OpenStreetMap has no administrative boundary {name!r}. Spell each part as openstreetmap.org "
            'does, as in "Raleigh, North Carolina", or give its number, as in "relation/179052".'
        )
    # A city that is also a county has two boundaries with one outline.
    if any(shape.symmetric_difference(areas[0][1]).area > 0.001 * shape.area for _, shape in areas[1:]):
        listed = "".join(
            f"\n  relation/{element['id']}: level {element['tags'].get('admin_level')}, "
            f"around {shape.centroid.y:.2f}, {shape.centroid.x:.2f}"
            for element, shape in areas[:30]
        )
        raise InputError(
            f"OpenStreetMap has {len(areas)} boundaries named {name!r}. In area.boundary, add the state or "
            f"country after a comma, or give one of these:{listed}"
        )
    element, shape = min(areas, key=lambda area: area[0]["id"])
    if within:
        shape = shape.intersection(shapely.box(*within))
        if not shape.area:
            raise InputError(
                f"No part of {name!r} is `within` {list(within)}: give west, south, east, north."
            )
    if land:
        ways = _elements(f'way["natural"="coastline"]{_box(shape.bounds)};')
        shape = shapes.without_sea(shape, [_path(way) for way in ways])
    return text_table([element["tags"]], ["name"], [shape])


def _tags_of(name: str) -> list[tuple[str, str]]:
    tags = [name] if "=" in name else CLASS_TAGS.get(name.lower())
    if not tags:
        raise InputError(
            f"{name!r} is no known class of place. {suggest(name, CLASS_TAGS)} "
            'Any OpenStreetMap tag will do too, as in "shop=alcohol".'
        )
    return [(key.strip(), value.strip()) for key, _, value in (tag.partition("=") for tag in tags)]


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _box(bounds: Bounds) -> str:
    west, south, east, north = bounds
    return f"({south},{west},{north},{east})"


def _elements(selection: str) -> list[dict[str, Any]]:
    query = f"[out:json][timeout:180];{selection}out geom;"
    return Client().json(service_url("OVERPASS"), form={"data": query}, check=_raise_if_incomplete)[
        "elements"
    ]


def _raise_if_incomplete(reply: requests.Response, body: Any) -> None:
    if reply.status_code in (429, 504):
        raise failure(reply, reply.status_code, "Overpass is busy", retry_after(reply) or BUSY_WAIT_SECONDS)
    if isinstance(body, dict) and "runtime error" in body.get("remark", ""):
        raise PortalError(f"Overpass did not finish: {body['remark']}")


def _path(way: dict[str, Any]) -> list[tuple[float, float]]:
    return [(node["lon"], node["lat"]) for node in way.get("geometry", []) if node]


def _shape(element: dict[str, Any]) -> shapely.Geometry | None:
    if element["type"] == "node":
        return shapes.point(element["lon"], element["lat"])
    members = element.get("members", [element])
    paths = [_path(way) for way in members if way["type"] == "way"]
    shape = shapes.enclosed_area(paths) or shapes.lines(paths)
    return shape or next((_shape(node) for node in members if node["type"] == "node"), None)
