"""A flare-up's small map as a PNG, for mail programs, which show no SVG."""

import io

import shapely
from PIL import Image, ImageDraw, ImageFont

from crimeforecast.report.maps.drawing import outlines
from crimeforecast.report.maps.small import SmallMap

SCALE = 4  # drawn this much larger and then halved, which smooths the lines and suits dense screens
INK, FILL = "#33363b", "#ffd2b0"
STROKES = {"minor": ("#8b8d9080", 0.8), "major": ("#8b8d9099", 2), "outlines": ("#b8400f", 1.2)}


def small_png(drawn: SmallMap) -> bytes:
    picture = Image.new("RGB", (SCALE * drawn.width, SCALE * drawn.height), "white")
    draw, font = ImageDraw.Draw(picture, "RGBA"), ImageFont.load_default(10.5 * SCALE)

    def lines(layer: str) -> list[list[float]]:
        return [
            (SCALE * shapely.get_coordinates(line)).ravel().tolist() for line in outlines(drawn.lines[layer])
        ]

    def write(text: str, x: float, y: float, angle: int = 0) -> None:
        side = int(font.getlength(text)) + 12 * SCALE
        label = Image.new("RGBA", (side, side), "#ffffff00")
        halo = {"stroke_width": SCALE, "stroke_fill": "white"}
        ImageDraw.Draw(label).text((side / 2, side / 2), text, INK, font, "mm", **halo)  # type: ignore[arg-type]
        label = label.rotate(-angle, Image.Resampling.BILINEAR)
        picture.paste(label, (round(SCALE * x - side / 2), round(SCALE * y - side / 2)), label)

    for ring in lines("shapes"):
        draw.polygon(ring, FILL)
    for layer, (colour, width) in STROKES.items():
        for line in lines(layer):
            draw.line(line, colour, round(SCALE * width))
    for label in drawn.labels:
        write(*label)
    (length, words), bottom = drawn.scale, drawn.height - 7
    bar = [8, bottom - 4, 8, bottom, 8 + length, bottom, 8 + length, bottom - 4]
    draw.line([SCALE * each for each in bar], INK, SCALE)
    write(words, 8 + length / 2, bottom - 8)
    content = io.BytesIO()
    picture.reduce(2).quantize(64, dither=Image.Dither.NONE).save(content, "png")
    return content.getvalue()
