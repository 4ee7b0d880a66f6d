"""The small map on a hotspot's card."""

import math
from typing import Any

import numpy as np
import shapely

from crimeforecast.report.drawing import Frame, dots, path
from crimeforecast.report.overview import ForecastMap

WIDTH, HEIGHT, LOCATOR = 340, 190, 72
LETTER = 5.6  # the width of one, for deciding whether a street's name fits
MAX_LABELS, MAX_PLACES = 5, 150


def close_up(source: ForecastMap, index: int) -> dict[str, Any]:
    """The layers around one hotspot, as path data in the picture's own pixels."""
    ground, shape = source.ground, source.shapes[index]
    # With no streets to go by, the reader gets a wider view, and the place of the hotspot in the whole area.
    bare = not ground.streets.tree.query(shape, "dwithin", ground.cell_m).size
    span = shapely.buffer(shape.centroid, (2.2 if bare else 1.25) * ground.cell_m, quad_segs=1)
    frame = Frame.around(span, margin=0, aspects=(WIDTH / HEIGHT, WIDTH / HEIGHT))

    def placed(shapes: Any) -> np.ndarray:
        scaled = shapely.transform(shapes, lambda points: frame.pixels(points, WIDTH))
        return shapely.clip_by_rect(scaled, -4, -4, WIDTH + 4, HEIGHT + 4)

    streets = ground.streets
    near = np.sort(streets.tree.query(frame.box, "intersects"))
    lines = placed(streets.lines[near])
    neighbours = np.flatnonzero(shapely.intersects(source.shapes, frame.box))
    neighbours = neighbours[neighbours != index]
    centres = frame.pixels(shapely.get_coordinates(shapely.centroid(source.shapes[neighbours])), WIDTH)
    places = frame.pixels(ground.place_points, WIDTH)
    places = places[((places > 0) & (places < [WIDTH, HEIGHT])).all(axis=1)]
    metres, scale = frame.scale_bar()
    return {
        "cells": _cells(source, frame),
        "outside": "" if ground.boundary.contains(frame.box) else path(placed(frame.box - ground.boundary)),
        "minor": path(lines[~streets.major[near]]),
        "major": path(lines[streets.major[near]]),
        "neighbours": path(placed(source.shapes[neighbours])),
        "ranks": [
            (source.hotspots[i]["rank"], round(x), round(y))
            for i, (x, y) in zip(neighbours, centres, strict=True)
        ],
        "shape": path(placed(shape)),
        "places": dots(places) if len(places) <= MAX_PLACES else "",
        "labels": _labels(lines, streets.names[near]),
        "locator": _locator(ground.silhouette, shape) if bare else None,
        "scale": (round(metres * WIDTH / frame.width), scale),
    }


def _locator(area: shapely.Geometry, shape: shapely.Geometry) -> tuple[str, str]:
    """The whole area and a dot, in a square of `LOCATOR` pixels."""
    frame = Frame.around(area, margin=0.015 * area.envelope.length, aspects=(1, 1))
    outline = shapely.transform(area, lambda points: frame.pixels(points, LOCATOR))
    return path(outline), dots(frame.pixels(shape.centroid.coords, LOCATOR))


def _cells(source: ForecastMap, frame: Frame) -> dict[str, str]:
    """Path data for each shade."""
    size, shading = source.ground.cell_m, source.shading
    rows, columns = frame.cells(size, source.ground.shape)
    side = math.ceil(size * WIDTH / frame.width)
    left, top = frame.pixels([columns.start * size, rows.start * size], WIDTH)
    step = size * WIDTH / frame.width
    squares: dict[str, str] = {}
    for (row, column), shade in np.ndenumerate(shading.classes[rows, columns]):
        if shade:
            square = f"M{left + column * step:.0f} {top + row * step:.0f}h{side}v{side}h-{side}"
            squares[shading.colours[shade]] = squares.get(shading.colours[shade], "") + square
    return squares


def _labels(lines: np.ndarray, names: np.ndarray) -> list[tuple[str, int, int, int]]:
    """Name, x, y and angle for the streets nearest the middle, each where it covers no other label."""
    labels: list[tuple[str, int, int, int]] = []
    taken = [shapely.box(0, HEIGHT - 22, 75, HEIGHT)]  # the scale bar
    inner = shapely.box(5, 5, WIDTH - 5, HEIGHT - 5)
    for index in np.argsort(shapely.distance(lines, shapely.Point(WIDTH / 2, HEIGHT / 2)), kind="stable"):
        name, line = names[index], lines[index]
        length, half = line.length, LETTER * len(name) / 2
        if not name or length < 2 * half or any(name == label[0] for label in labels):
            continue
        for along in (0.5, 0.22, 0.78):
            ends = shapely.line_interpolate_point(
                line, np.clip(along * length + np.array([-half, half]), 0, length)
            )
            (x1, y1), (x2, y2) = sorted(shapely.get_coordinates(ends).tolist())
            text = shapely.linestrings([(x1, y1), (x2, y2)])
            if (
                abs(text.length - 2 * half) < 8
                and inner.contains(text)
                and shapely.distance(taken, text).min() > 11
            ):
                taken.append(text)
                angle = round(math.degrees(math.atan2(y2 - y1, x2 - x1)))
                labels.append((name, round((x1 + x2) / 2), round((y1 + y2) / 2), angle))
                break
        if len(labels) == MAX_LABELS:
            break
    return labels
