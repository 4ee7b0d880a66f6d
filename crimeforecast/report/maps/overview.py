"""Chooses what is on a briefing's main map, for the whole area or one district.

The same `Overview` is drawn three ways: as a static SVG, by Leaflet in the browser, and as a PNG for mail.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import shapely

from crimeforecast.report.formats import period, sentence_case, words
from crimeforecast.report.maps.base_map import BaseMap
from crimeforecast.report.maps.drawing import Frame, dots, path
from crimeforecast.report.maps.numbering import Numbers, place_numbers
from crimeforecast.report.maps.shading import Shading, forecast_shading
from crimeforecast.report.maps.street_labels import Label, StreetLabels
from crimeforecast.report.names import district_title
from crimeforecast.report.text.district_lists import places_below, shown_hotspots

PINS = 10  # how many hotspots the whole area's interactive map numbers before the reader zooms in
STATIC_SIZE = 620  # the static map's longer side, in pixels at its usual size
ENLARGED = 1.5  # how much larger the numbers are on a map that shows only the first few
SHORT_LIST = 8  # a list of up to this many hotspots prints on one sheet with its map
SHORT_STATIC_SIZE = 550  # that map is printed smaller, so its text must be larger
STREET_NAMES = 22
HALF_LETTER_WIDTH = 3.2  # in a district's name, in pixels
MAX_STREET_POINTS = 40_000  # beyond this, side streets are drawn only around hotspots
MAX_PLACE_DOTS = 3_000  # beyond this, a class gets one dot for each cell that holds any


class ForecastMap:
    """One forecast's shading and hotspots in map coordinates, which all its briefings share."""

    def __init__(self, base_map: BaseMap, forecast: str) -> None:
        self.base_map, self.forecast = base_map, forecast
        [summary] = base_map.store.records("forecast_summary", forecast=forecast)
        self.shading = forecast_shading(
            base_map, forecast, period(summary["period_start"], summary["period_end"])
        )
        self.hotspots = sorted(
            base_map.store.records("hotspots", forecast=forecast), key=lambda row: row["rank"]
        )
        self.shapes = base_map.from_wkt([hotspot["wkt"] for hotspot in self.hotspots])
        self.excluded = base_map.from_wkt(base_map.store.read("exclusions", forecast=forecast)["wkt"])

    def overview(self, district: str | None) -> "Overview":
        """The map of a district, or of the whole area if None."""
        shown = shown_hotspots(self.base_map.store, self.forecast, district)
        below = places_below(self.base_map.store, self.forecast, district)
        return Overview(self, district, shown, self.shapes[[row["rank"] - 1 for row in shown]], below)


@dataclass(frozen=True)
class Overview:
    """The layers of one briefing's map. Shapes are in map coordinates (see `base_map.py`)."""

    source: ForecastMap
    district: str | None
    hotspots: list[dict[str, Any]]
    shapes: np.ndarray
    below: list[dict[str, Any]]  # the best places of a district that has no hotspot

    @property
    def base_map(self) -> BaseMap:
        return self.source.base_map

    @cached_property
    def below_shapes(self) -> np.ndarray:
        return self.base_map.from_wkt([place["wkt"] for place in self.below])

    @cached_property
    def focus(self) -> shapely.Geometry:
        """The shape that the map is about: the district, or the whole area."""
        return self.base_map.districts.get(self.district or "", self.base_map.boundary)

    @cached_property
    def frame(self) -> Frame:
        shown = shapely.GeometryCollection([self.focus, *self.shapes])
        return Frame.around(shown, margin=0.01 * shown.envelope.length, aspects=(0.8, 1.6))

    @cached_property
    def surroundings(self) -> Frame:
        """A larger frame, since a screen of another shape shows more than `frame`."""
        return Frame.around(self.frame.box, margin=self.frame.width / 3, aspects=(1, 1))

    @cached_property
    def cells(self) -> tuple[slice, slice]:
        return self.surroundings.cells(self.base_map.cell_m, self.base_map.shape)

    @property
    def raster_frame(self) -> Frame:
        """The frame that the image of the shaded `cells` covers."""
        (rows, columns), size = self.cells, self.base_map.cell_m
        return Frame(
            columns.start * size,
            rows.start * size,
            (columns.stop - columns.start) * size,
            (rows.stop - rows.start) * size,
        )

    @cached_property
    def land(self) -> shapely.Geometry:
        return shapely.intersection(self.base_map.boundary, self.surroundings.box)

    @cached_property
    def borders(self) -> np.ndarray:
        outlines = shapely.boundary(np.array(list(self.base_map.districts.values()), object))
        return shapely.clip_by_rect(outlines, *self.surroundings.bounds)

    @cached_property
    def streets(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """The lines in view and their names, under "minor" and "major"."""
        return {"minor": self._streets(major=False), "major": self._streets(major=True)}

    def _streets(self, major: bool) -> tuple[np.ndarray, np.ndarray]:
        streets = self.base_map.streets
        inside = np.sort(streets.tree.query(self.frame.box))
        if not major and shapely.get_num_points(streets.lines[inside]).sum() > MAX_STREET_POINTS:
            inside = np.unique(streets.tree.query(self.shapes, "dwithin", 2 * self.base_map.cell_m)[1])
        inside = inside[streets.major[inside] == major]
        clipped = shapely.clip_by_rect(streets.lines[inside], *self.frame.bounds)
        lines, owner = shapely.get_parts(clipped, return_index=True)
        return lines, streets.names[inside[owner]]

    @cached_property
    def pins(self) -> list[dict[str, Any]]:
        """Each hotspot's id, rank and centre."""
        centres = shapely.get_coordinates(shapely.centroid(self.shapes))
        return [
            {
                "id": hotspot["hotspot_id"],
                "rank": hotspot["rank"],
                "x": round(centre[0]),
                "y": round(centre[1]),
            }
            for hotspot, centre in zip(self.hotspots, centres, strict=True)
        ]

    @property
    def short_list(self) -> bool:
        return len(self.hotspots) <= SHORT_LIST

    @property
    def unit(self) -> float:
        """The metres in one pixel of the static map, by which its text is sized."""
        return max(self.frame.width, self.frame.height) / (
            SHORT_STATIC_SIZE if self.short_list else STATIC_SIZE
        )

    def numbers(self, most: int | None = None) -> Numbers:
        """Where the ranks go on the static map. With `most`, only the first ones, drawn larger."""
        unit = self.unit * (1 if most is None else ENLARGED)
        names = [
            shapely.box(
                x - HALF_LETTER_WIDTH * len(name) * self.unit,
                y - 9 * self.unit,
                x + HALF_LETTER_WIDTH * len(name) * self.unit,
                y,
            )
            for name, x, y in self.district_labels
        ]
        return place_numbers(self.frame, self.pins[:most], unit=unit, avoid=[*self.shapes, *names])

    @cached_property
    def all_numbers(self) -> Numbers:
        return self.numbers()

    @cached_property
    def street_labels(self) -> list[Label]:
        """Labels for the printed map: streets at the top hotspots, then main roads, then the longest."""
        width = round(self.frame.width / self.unit)

        def in_units(shapes: Any) -> Any:
            return shapely.transform(shapes, lambda points: self.frame.pixels(points, width))

        taken = [shapely.Point(x, y) for *_, x, y in self.all_numbers.badges]
        for name, x, y in self.district_labels:
            half = HALF_LETTER_WIDTH * len(name) * self.unit
            taken.append(in_units(shapely.LineString([(x - half, y), (x + half, y)])))
        labels = StreetLabels(width, round(self.frame.height / self.unit), [*taken, *in_units(self.shapes)])
        lines, names = (np.concatenate(both) for both in zip(*self.streets.values(), strict=True))
        lines, names = lines[names != ""], names[names != ""]
        major = np.isin(names, self.streets["major"][1])
        beside = shapely.intersects(lines, shapely.union_all(self.shapes[:PINS]))
        order = np.lexsort((-shapely.length(lines), ~major, ~beside))[: 4 * STREET_NAMES]
        return labels.fill(zip(names[order], in_units(lines[order]), strict=True), STREET_NAMES)

    @cached_property
    def district_labels(self) -> list[tuple[str, int, int]]:
        """The text, x and y of each district's name. A district's own map has its places' letters."""
        if self.district is not None:
            return [
                (place["letter"], round(shape.centroid.x), round(shape.bounds[1] - self.frame.height / 50))
                for place, shape in zip(self.below, self.below_shapes, strict=True)
            ]
        if len(self.base_map.districts) > 30:
            return []
        # A name keeps clear of the pins and of its district's edge, where there is room for that.
        clear = max(self.frame.width, self.frame.height) / 14
        pins = (
            shapely.multipoints(shapely.centroid(self.shapes[:PINS])).buffer(clear) if self.hotspots else None
        )
        labels: list[tuple[str, int, int]] = []
        for name, shape in self.base_map.districts.items():
            if shape.area > self.base_map.boundary.area / 100:
                free = shape if pins is None or pins.contains(shape) else shape - pins
                x, y = shapely.maximum_inscribed_circle(free, clear / 10).coords[0]
                text = district_title(name) if len(self.base_map.districts) <= 10 else name
                if not any(
                    abs(y - other_y) < 12 * self.unit
                    and abs(x - other_x) < HALF_LETTER_WIDTH * len(text + other) * self.unit
                    for other, other_x, other_y in labels
                ):
                    labels.append((text, round(x), round(y)))
        return labels

    @cached_property
    def paths(self) -> dict[str, str]:
        """Path data for each layer of lines, from the bottom up."""
        return {
            **{kind: path(lines) for kind, (lines, _) in self.streets.items()},
            "borders": path(self.borders),
            "land": path(self.land),
            "focus": "" if self.district is None else path(self.focus),
            "excluded": path(shapely.clip_by_rect(self.source.excluded, *self.frame.bounds)),
            "below": path(self.below_shapes),
            "hotspots": path(self.shapes),
        }

    def script_data(self, demographics: list[Shading]) -> dict[str, Any]:
        """What map.js needs besides the static map, whose image and lines it reuses."""
        return {
            "frame": self.frame.bounds,
            "raster": self.raster_frame.bounds,
            "cell": self.base_map.cell_m,
            "firstPins": PINS if self.district is None else len(self.hotspots),
            "hotspots": [
                pin | {"path": path(shape)} for pin, shape in zip(self.pins, self.shapes, strict=True)
            ],
            "names": {kind: names.tolist() for kind, (_, names) in self.streets.items()},
            "districts": self.district_labels,
            "shadings": [shading.data_url(*self.cells) for shading in demographics],
            "places": list(self.places.values()),
        }

    @cached_property
    def places(self) -> dict[str, str]:
        """Path data for each class of place, by its name in the menu."""
        left, top, right, bottom = self.frame.bounds
        places, size = self.base_map.places, self.base_map.cell_m
        in_view = places[places["x"].between(left, right) & places["y"].between(top, bottom)]
        layers = {}
        for name, group in in_view.groupby("class"):
            points, label = group[["x", "y"]].to_numpy(), f"{sentence_case(words(name))} ({len(group):,}"
            if len(points) > MAX_PLACE_DOTS:
                points, label = (points // size + 0.5) * size, f"{label}, a dot a square"
            layers[f"{label})"] = dots(points)
        return layers
