"""Small street maps of a car's route or a flare-up. Only what is in view is drawn, for speed."""

import math
from dataclasses import dataclass

import numpy as np
import shapely

from crimeforecast.patrol.places import metres_in_a_degree
from crimeforecast.report.maps.drawing import Frame, path
from crimeforecast.report.maps.street_labels import Label, StreetLabels
from crimeforecast.store.database import Row, Store

WIDTH = 400
MARGIN_M, MARGIN_SHARE = 120, 0.08
PIN_RADIUS, PIN_OFFSET = 9, 19
MOST_LABELS = 14
MINOR_STREETS_M = 9000  # in a wider view they would only make it grey


@dataclass(frozen=True, kw_only=True)
class SmallMap:
    """In the picture's pixels."""

    width: int
    height: int
    lines: dict[str, np.ndarray]  # the shapes of each layer, from the bottom up
    labels: list[Label]
    numbers: list[list[int]]  # where each shape's number stands
    scale: tuple[int, str]

    @property
    def layers(self) -> dict[str, str]:
        """As SVG path data."""
        return {name: path(shapes) for name, shapes in self.lines.items()}


class StreetMaps:
    def __init__(self, store: Store, forecast: str) -> None:
        streets = store.execute("patrol/streets", forecast=forecast).fetchall()
        self._names, major, wkt, traced = np.array(streets, object).reshape(-1, 4).T
        self._major, self._lines = major.astype(bool), shapely.from_wkt(wkt)
        self._tree = shapely.STRtree(self._lines)
        [(from_file,)] = store.execute("report/streets_from_file").fetchall()
        self.credit = (
            "Streets are traced from incident addresses: rough, and with gaps."
            if traced.any()
            else "Streets © OpenStreetMap contributors." * (bool(streets) and not from_file)
        )

    def draw(self, places: list[Row], heights: tuple[int, int], route: int = 0) -> SmallMap:
        """Of places with a `wkt` and a `label`, within the least and most `heights`.

        With `route`, the places are numbered, and the first so many are joined.
        """
        shapes, told = (
            shapely.from_wkt([place["wkt"] for place in places]),
            " ".join(place["label"] for place in places),
        )
        metres = metres_in_a_degree(shapes[0].centroid.y) * [1, -1]
        whole = shapely.transform(shapely.geometrycollections(shapes), lambda points: points * metres)
        margin = MARGIN_M + MARGIN_SHARE * math.dist(whole.bounds[:2], whole.bounds[2:])
        frame = Frame.around(whole, margin, aspects=(WIDTH / heights[1], WIDTH / heights[0]))
        height = round(WIDTH * frame.height / frame.width)

        def placed(shapes: np.ndarray) -> np.ndarray:
            scaled = shapely.transform(shapes, lambda points: frame.pixels(points * metres, WIDTH))
            return shapely.simplify(shapely.clip_by_rect(scaled, -4, -4, WIDTH + 4, height + 4), 0.5)

        near = np.sort(self._tree.query(shapely.transform(frame.box, lambda points: points / metres)))
        near = near[self._major[near] | (frame.width < MINOR_STREETS_M)]
        lines, major, shapes = placed(self._lines[near]), self._major[near], placed(shapes)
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
            labels=_labels(street_labels, lines, self._names[near], major, shapes, told),
            numbers=pins.round().astype(int).tolist(),
            scale=(round(scale_m * WIDTH / frame.width), scale),
        )


def _pins(points: np.ndarray) -> np.ndarray:
    """Each beside its place, on the side where it is farthest from the others and their pins."""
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
    told: str,
) -> list[Label]:
    """First the streets that are `told` of, then others through the shapes, main roads, and the nearest."""
    named = np.flatnonzero((names != "") & ~shapely.is_empty(lines))
    outline = shapely.union_all(shapely.buffer(shapes, 2, quad_segs=1))
    away = shapely.distance(lines[named], outline)
    inside = np.zeros(len(named))
    inside[away == 0] = shapely.length(shapely.intersection(lines[named[away == 0]], outline))
    is_told = np.array([name.casefold() in told.casefold() for name in names[named]], bool)
    served = set(names[named[is_told | (away == 0)]])
    chosen = list(dict.fromkeys(names[named[np.lexsort((away, ~major[named], -inside, ~is_told))]]))[
        : 2 * MOST_LABELS
    ]
    others = []
    for name in chosen:
        pieces = shapely.get_parts(shapely.line_merge(shapely.union_all(lines[names == name])))
        pieces = pieces[np.argsort(shapely.distance(pieces, outline), kind="stable")]
        if name in served:
            street_labels.write(name, list(pieces[:3]))
        else:
            others += [(name, piece) for piece in pieces]
    return street_labels.fill(others, MOST_LABELS)
