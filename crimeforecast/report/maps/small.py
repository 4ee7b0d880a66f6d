"""Small street maps of a car's route or of a flare-up. Only what is in view is projected, for speed."""

import math
from dataclasses import dataclass

import numpy as np
import shapely

from crimeforecast.patrol.places import metres_in_a_degree
from crimeforecast.report.maps.base_map import streets_credit
from crimeforecast.report.maps.drawing import Frame, path
from crimeforecast.report.maps.street_labels import Label, StreetLabels
from crimeforecast.store.database import Row, Store

WIDTH = 400
MARGIN_M, MARGIN_SHARE = 120, 0.08
PIN_RADIUS, PIN_OFFSET = 9, 19
MOST_LABELS = 14
MINOR_STREETS_M = 9000  # minor streets are left out of a wider view, where they would merge into grey


@dataclass(frozen=True, kw_only=True)
class SmallMap:
    """A map's layers, in pixels. `small_map.html.j2` draws it as SVG, and `small_image.py` as a PNG."""

    width: int
    height: int
    lines: dict[str, np.ndarray]  # the shapes of each layer, from the bottom up
    labels: list[Label]
    numbers: list[list[int]]  # where each shape's number stands
    scale: tuple[int, str]  # the scale bar's length and label

    @property
    def layers(self) -> dict[str, str]:
        """Each layer as SVG path data."""
        return {name: path(shapes) for name, shapes in self.lines.items()}


class StreetMaps:
    """Draws small maps over one forecast's streets, which are read once."""

    def __init__(self, store: Store, forecast: str) -> None:
        streets = store.execute("patrol/streets", forecast=forecast).fetchall()
        self._names, major, wkt, traced = np.array(streets, object).reshape(-1, 4).T
        self._major, self._lines = major.astype(bool), shapely.from_wkt(wkt)
        self._tree = shapely.STRtree(self._lines)
        self.credit = streets_credit(store, bool(traced.any())) if streets else ""

    def draw(self, places: list[Row], heights: tuple[int, int], route: int = 0) -> SmallMap:
        """A map of `places`, which have a `wkt` and a `label`. `heights` is its least and greatest height.

        If `route` is above 0, the places are numbered, and a line joins the first `route` of them.
        """
        shapes = shapely.from_wkt([place["wkt"] for place in places])
        place_labels = " ".join(place["label"] for place in places)
        metres = metres_in_a_degree(shapes[0].centroid.y) * [1, -1]
        whole = shapely.transform(shapely.geometrycollections(shapes), lambda points: points * metres)
        margin = MARGIN_M + MARGIN_SHARE * math.dist(whole.bounds[:2], whole.bounds[2:])
        frame = Frame.around(whole, margin, aspects=(WIDTH / heights[1], WIDTH / heights[0]))
        height = round(WIDTH * frame.height / frame.width)

        def to_pixels(shapes: np.ndarray) -> np.ndarray:
            scaled = shapely.transform(shapes, lambda points: frame.pixels(points * metres, WIDTH))
            return shapely.simplify(shapely.clip_by_rect(scaled, -4, -4, WIDTH + 4, height + 4), 0.5)

        near = np.sort(self._tree.query(shapely.transform(frame.box, lambda points: points / metres)))
        near = near[self._major[near] | (frame.width < MINOR_STREETS_M)]
        lines, major, shapes = to_pixels(self._lines[near]), self._major[near], to_pixels(shapes)
        layers = {"shapes": shapes, "minor": lines[~major], "major": lines[major], "outlines": shapes}
        pins = np.zeros((0, 2))
        if route:
            points = shapely.get_coordinates(shapely.centroid(shapes))
            pins = _pins(points)
            layers["leaders"] = shapely.linestrings(np.stack([points, pins], axis=1))
            if route > 1:
                layers["route"] = shapely.linestrings([points[:route]])
        scale_m, scale = frame.scale_bar()
        street_labels = StreetLabels(WIDTH, height, shapely.buffer(shapely.points(pins), PIN_RADIUS / 2))
        return SmallMap(
            width=WIDTH,
            height=height,
            lines=layers,
            labels=_labels(street_labels, lines, self._names[near], major, shapes, place_labels),
            numbers=pins.round().astype(int).tolist(),
            scale=(round(scale_m * WIDTH / frame.width), scale),
        )


def _pins(points: np.ndarray) -> np.ndarray:
    """Where each place's number goes: beside it, on the side farthest from other places and numbers."""
    turns = np.exp(2j * np.pi * (np.arange(12) / 12 - 1 / 4))
    offsets = np.concatenate([PIN_OFFSET * turns, 2 * PIN_OFFSET * turns])
    taken = list(points @ [1, 1j])
    for point in taken[:]:
        room = np.abs(point + offsets[:, None] - taken).min(axis=1).clip(max=PIN_OFFSET - 0.1)
        taken.append(point + offsets[room.argmax()])
    pins = np.array(taken[len(points) :])
    return np.column_stack([pins.real, pins.imag])


def _labels(
    street_labels: StreetLabels,
    lines: np.ndarray,
    names: np.ndarray,
    major: np.ndarray,
    shapes: np.ndarray,
    place_labels: str,
) -> list[Label]:
    """Label the streets that `place_labels` mentions, then others through the shapes, then main roads."""
    named = np.flatnonzero((names != "") & ~shapely.is_empty(lines))
    outline = shapely.union_all(shapely.buffer(shapes, 2, quad_segs=1))
    distance = shapely.distance(lines[named], outline)
    inside = np.zeros(len(named))
    inside[distance == 0] = shapely.length(shapely.intersection(lines[named[distance == 0]], outline))
    is_mentioned = np.array([name.casefold() in place_labels.casefold() for name in names[named]], bool)
    wanted = set(names[named[is_mentioned | (distance == 0)]])
    chosen = list(dict.fromkeys(names[named[np.lexsort((distance, ~major[named], -inside, ~is_mentioned))]]))[
        : 2 * MOST_LABELS
    ]
    others = []
    for name in chosen:
        pieces = shapely.get_parts(shapely.line_merge(shapely.union_all(lines[names == name])))
        pieces = pieces[np.argsort(shapely.distance(pieces, outline), kind="stable")]
        if name in wanted:
            street_labels.write(name, list(pieces[:3]))
        else:
            others += [(name, piece) for piece in pieces]
    return street_labels.fill(others, MOST_LABELS)
