"""The small street map on a hotspot's card, as layers for `card.html.j2` to draw."""

import math
import re
from typing import Any

import numpy as np
import shapely

from crimeforecast.report.maps.drawing import Frame, dots, path
from crimeforecast.report.maps.overview import ForecastMap
from crimeforecast.report.maps.street_labels import Label, StreetLabels

WIDTH, HEIGHT, LOCATOR = 340, 190, 72  # pixels; the locator is the square inset
MAX_LABELS, MAX_PLACES = 5, 150  # street names; and dots for places such as bars and shops
# Splits a hotspot's `bounds`, such as "Along Main St from 1st to 3rd", into street names.
BOUNDS_WORDS = re.compile(r"^Between |^Along | (?:from|to|at|and) ")


def close_up(source: ForecastMap, index: int) -> dict[str, Any]:
    """The layers around the hotspot at `index` of `source.hotspots`, as SVG path data in pixels."""
    base_map, shape = source.base_map, source.shapes[index]
    # Without nearby streets, show a wider view and an inset that locates the hotspot in the whole area.
    no_streets = not base_map.streets.tree.query(shape, "dwithin", base_map.cell_m).size
    span = shapely.buffer(shape.centroid, (2.2 if no_streets else 1.25) * base_map.cell_m, quad_segs=1)
    frame = Frame.around(span, margin=0, aspects=(WIDTH / HEIGHT, WIDTH / HEIGHT))

    def to_pixels(shapes: Any) -> np.ndarray:
        scaled = shapely.transform(shapes, lambda points: frame.pixels(points, WIDTH))
        return shapely.clip_by_rect(scaled, -4, -4, WIDTH + 4, HEIGHT + 4)

    streets = base_map.streets
    near = np.sort(streets.tree.query(frame.box, "intersects"))
    lines = to_pixels(streets.lines[near])
    neighbours = np.flatnonzero(shapely.intersects(source.shapes, frame.box))
    neighbours = neighbours[neighbours != index]
    centres = frame.pixels(shapely.get_coordinates(shapely.centroid(source.shapes[neighbours])), WIDTH)
    places = frame.pixels(base_map.place_points, WIDTH)
    places = places[((places > 0) & (places < [WIDTH, HEIGHT])).all(axis=1)]
    metres, scale = frame.scale_bar()
    return {
        "cells": _cells(source, frame),
        "outside": ""
        if base_map.boundary.contains(frame.box)
        else path(to_pixels(frame.box - base_map.boundary)),
        "minor": path(lines[~streets.major[near]]),
        "major": path(lines[streets.major[near]]),
        "neighbours": path(to_pixels(source.shapes[neighbours])),
        "ranks": [
            (source.hotspots[i]["rank"], round(x), round(y))
            for i, (x, y) in zip(neighbours, centres, strict=True)
        ],
        "shape": path(to_pixels(shape)),
        "places": dots(places) if len(places) <= MAX_PLACES else "",
        "labels": _labels(lines, streets.names[near], source.hotspots[index]["bounds"]),
        "locator": _locator(base_map.silhouette, shape) if no_streets else None,
        "scale": (round(metres * WIDTH / frame.width), scale),
    }


def _locator(area: shapely.Geometry, shape: shapely.Geometry) -> tuple[str, str]:
    """Path data for the inset: the outline of the whole area, and a dot for the hotspot."""
    frame = Frame.around(area, margin=0.015 * area.envelope.length, aspects=(1, 1))
    outline = shapely.transform(area, lambda points: frame.pixels(points, LOCATOR))
    return path(outline), dots(frame.pixels(shape.centroid.coords, LOCATOR))


def _cells(source: ForecastMap, frame: Frame) -> dict[str, str]:
    """Path data for the shaded cells in view, by colour."""
    size, shading = source.base_map.cell_m, source.shading
    rows, columns = frame.cells(size, source.base_map.shape)
    side = math.ceil(size * WIDTH / frame.width)
    left, top = frame.pixels([columns.start * size, rows.start * size], WIDTH)
    step = size * WIDTH / frame.width
    squares: dict[str, str] = {}
    for (row, column), shade in np.ndenumerate(shading.classes[rows, columns]):
        if shade:
            square = f"M{left + column * step:.0f} {top + row * step:.0f}h{side}v{side}h-{side}"
            squares[shading.colours[shade]] = squares.get(shading.colours[shade], "") + square
    return squares


def _labels(lines: np.ndarray, names: np.ndarray, bounds: str | None) -> list[Label]:
    """Label the streets that the hotspot's `bounds` name, in that spelling; then those nearest the middle."""
    street_labels = StreetLabels(WIDTH, HEIGHT)
    pieces, owner = shapely.get_parts(lines, return_index=True)
    order = np.argsort(shapely.distance(pieces, shapely.Point(WIDTH / 2, HEIGHT / 2)), kind="stable")
    streets = [(str(names[owner[at]]), pieces[at]) for at in order if names[owner[at]] and pieces[at].length]

    for named in filter(None, BOUNDS_WORDS.split(bounds or "")):
        pattern = re.compile(rf"\b{re.escape(named).replace('-', '- ?')}\b", re.IGNORECASE)
        street_labels.write(named, [line for name, line in streets if pattern.search(name)])
        streets = [(name, line) for name, line in streets if not pattern.search(name)]
    return street_labels.fill(streets, MAX_LABELS)
