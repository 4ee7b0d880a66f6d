"""Draws a briefing's map and legend as a PNG, for mail programs, which show neither scripts nor SVG."""

import io
from typing import Any

import numpy as np
import shapely
from PIL import Image, ImageDraw, ImageFont

from crimeforecast.report.maps.base_map import BaseMap
from crimeforecast.report.maps.drawing import outlines
from crimeforecast.report.maps.overview import ForecastMap, Overview
from crimeforecast.report.pages.charts import plain
from crimeforecast.store.database import Store

WIDTH = 1120  # twice the width of a mail's column, for dense screens
DRAWN_WIDTH = 2 * WIDTH  # Pillow draws jagged lines; shrinking the picture smooths them
LEGEND_HEIGHT = 300
INK, MUTED, ACCENT = "#1c1c1e", "#5e6166", "#d9480f"


def map_png(store: Store, forecast: str, district: str | None = None, numbered: int | None = None) -> bytes:
    """The map of a district, or of the whole area if None.

    Only the first `numbered` hotspots get a number.
    """
    overview = ForecastMap(BaseMap(store), forecast).overview(district)
    height = round(DRAWN_WIDTH * overview.frame.height / overview.frame.width)
    picture = Image.new("RGB", (DRAWN_WIDTH, height + LEGEND_HEIGHT), "white")
    picture.paste(_background(overview, height))
    draw = ImageDraw.Draw(picture)
    for ring in _rings(overview, overview.shapes):
        draw.polygon(ring, ACCENT)
        draw.line(ring, ACCENT, 5, joint="curve")
    for ring in _rings(overview, overview.below_shapes):
        draw.line(ring, INK, 7, joint="curve")
    for letter, *position in overview.district_labels if overview.below else ():
        x, y = overview.frame.pixels(position, DRAWN_WIDTH)
        draw.text((x, y), letter, INK, ImageFont.load_default(60), "mm", stroke_width=1)
    unit, badges = overview.numbers(numbered)
    scale = DRAWN_WIDTH * unit / overview.frame.width
    numbers = [(rank, *np.multiply(places, scale)) for rank, *places in badges]
    for _, _, *line in numbers:
        draw.line(line, INK, 3)
    for rank, width, _, _, x, y in numbers:
        badge = x - width / 2, y - 7 * scale, x + width / 2, y + 7 * scale
        draw.rounded_rectangle(badge, 3 * scale, "white", INK, 3)
        draw.text((x, y), str(rank), INK, ImageFont.load_default(12 * scale), "mm", stroke_width=0.6)
    _legend(draw, overview, height + 30)
    content = io.BytesIO()
    picture.reduce(2).quantize(256, dither=Image.Dither.NONE).save(content, "png")
    return content.getvalue()


def _rings(overview: Overview, shapes: Any) -> list[list[float]]:
    """The pixel coordinates of each outline, as the flat lists that Pillow takes."""
    return [
        overview.frame.pixels(shapely.get_coordinates(line), DRAWN_WIDTH).ravel().tolist()
        for line in outlines(shapes)
    ]


def _background(overview: Overview, height: int) -> Image.Image:
    cells = overview.source.shading.image(*overview.cells).convert("RGB")
    corners = overview.raster_frame.pixels(np.reshape(overview.frame.bounds, (2, 2)), cells.width)
    image = cells.transform(
        (DRAWN_WIDTH, height), Image.Transform.EXTENT, corners.ravel().tolist(), fillcolor="white"
    )
    draw = ImageDraw.Draw(image, "RGBA")
    for lines, opacity, width in (
        (overview.streets["minor"][0], 45, 2),
        (overview.streets["major"][0], 95, 3),
        (overview.borders, 150, 3),
    ):
        for line in _rings(overview, lines):
            draw.line(line, (40, 44, 52, opacity), width)
    # The district is shown in full, the rest of the area faintly, and what lies outside not at all.
    visible = Image.new("L", image.size)
    for shape, opacity in ((overview.land, 90), (overview.focus & overview.land, 255)):
        for polygon in sorted(shapely.get_parts(shape), key=lambda part: -part.envelope.area):
            for position, ring in enumerate(_rings(overview, polygon)):
                ImageDraw.Draw(visible).polygon(ring, 0 if position else opacity)
    image = Image.composite(image, Image.new("RGB", image.size, "white"), visible)
    for ring in _rings(overview, overview.focus):
        ImageDraw.Draw(image).line(ring, MUTED, 5, joint="curve")
    return image


def _legend(draw: ImageDraw.ImageDraw, overview: Overview, top: int) -> None:
    shading, font = overview.source.shading, ImageFont.load_default(48)
    draw.text((40, top), shading.title, INK, font)
    for position, colour in enumerate(shading.colours):
        draw.rectangle((40 + 170 * position, top + 80, 210 + 170 * position, top + 120), colour)
    for position, value in enumerate(shading.breaks):
        draw.text((210 + 170 * position, top + 135), plain(value), MUTED, font, "mt")
    draw.rectangle((1180, top + 80, 1220, top + 120), ACCENT)
    draw.text((1240, top + 100), "Hotspot", INK, font, "lm")
    metres, label = overview.frame.scale_bar()
    right, length = DRAWN_WIDTH - 40, metres * DRAWN_WIDTH / overview.frame.width
    draw.line(
        [right - length, top + 95, right - length, top + 118, right, top + 118, right, top + 95], INK, 4
    )
    draw.text((right - length / 2, top + 135), label, MUTED, font, "mt")
    if credit := overview.base_map.streets_credit:
        draw.text((40, top + 215), credit.replace("©", "(c)"), MUTED, ImageFont.load_default(38))
