"""The small map on a car's page. It draws only what is in view, since a plan must be quick."""

import math
from typing import Any

import numpy as np
import shapely

from crimeforecast.report.maps.drawing import Frame, path
from crimeforecast.report.maps.lettering import Label, Lettering
from crimeforecast.store.database import Row, Store

WIDTH, HEIGHT = 400, 300
DEGREE_M = 111_195  # of latitude
MARGIN_M, MARGIN_SHARE = 200, 0.12
PIN_RADIUS, PIN_OFFSET = 9, 19
MOST_LABELS = 8
MINOR_STREETS_M = 9000  # in a wider view they would only make it grey


class PlanMap:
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

    def draw(self, route: list[Row]) -> dict[str, Any]:
        """Layers in the picture's pixels, for one round of stops."""
        metres = DEGREE_M * np.array([math.cos(math.radians(route[0]["lat"])), -1])
        centres = np.array([[stop["lon"], stop["lat"]] for stop in route]) * metres
        margin = MARGIN_M + MARGIN_SHARE * np.ptp(centres, axis=0).max()
        frame = Frame.around(shapely.multipoints(centres), margin, aspects=(WIDTH / HEIGHT, WIDTH / HEIGHT))

        def placed(shapes: np.ndarray) -> np.ndarray:
            scaled = shapely.transform(shapes, lambda points: frame.pixels(points * metres, WIDTH))
            return shapely.simplify(shapely.clip_by_rect(scaled, -4, -4, WIDTH + 4, HEIGHT + 4), 0.5)

        near = np.sort(self._tree.query(shapely.transform(frame.box, lambda points: points / metres)))
        near = near[self._major[near] | (frame.width < MINOR_STREETS_M)]
        lines, major = placed(self._lines[near]), self._major[near]
        shapes, points = (
            placed(shapely.from_wkt([stop["wkt"] for stop in route])),
            frame.pixels(centres, WIDTH),
        )
        pins = _pins(points)
        scale_m, scale = frame.scale_bar()
        return {
            "minor": path(lines[~major]),
            "major": path(lines[major]),
            "route": path(shapely.linestrings(points)) if len(route) > 1 else "",
            "shapes": path(shapes),
            "leaders": path(shapely.linestrings(np.stack([points, pins], axis=1))),
            "pins": pins.round().astype(int).tolist(),
            "labels": _labels(lines, self._names[near], major, shapes, pins),
            "scale": (round(scale_m * WIDTH / frame.width), scale),
        }


def _pins(points: np.ndarray) -> np.ndarray:
    """Each beside its hotspot, on the side where it is farthest from the others and their pins."""
    turns = np.exp(2j * np.pi * (np.arange(12) / 12 - 1 / 4))
    offsets = np.concatenate([PIN_OFFSET * turns, 2 * PIN_OFFSET * turns])
    taken = list(points @ [1, 1j])
    for point in taken[:]:
        room = np.abs(point + offsets[:, None] - taken).min(axis=1).clip(max=PIN_OFFSET - 0.1)
        taken.append(point + offsets[room.argmax()])
    pins = np.array(taken[len(points) :])
    return np.column_stack([pins.real, pins.imag])


def _labels(
    lines: np.ndarray, names: np.ndarray, major: np.ndarray, shapes: np.ndarray, pins: np.ndarray
) -> list[Label]:
    """Main roads first, then the streets nearest a stop."""
    named = np.flatnonzero((names != "") & ~shapely.is_empty(lines))
    away = shapely.distance(lines[named], shapely.multipoints(pins))
    chosen = list(dict.fromkeys(names[named[np.lexsort((away, ~major[named]))]]))[: 4 * MOST_LABELS]
    streets = [
        (name, piece)
        for name in chosen
        for piece in shapely.get_parts(shapely.line_merge(shapely.union_all(lines[names == name])))
    ]
    taken = [*shapely.buffer(shapely.points(pins), PIN_RADIUS / 2), *shapes]
    return Lettering(WIDTH, HEIGHT, taken).fill(streets, MOST_LABELS)
