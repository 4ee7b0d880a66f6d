"""Sorts one value for each cell into a few shades of one colour, for a map and its legend."""

import base64
import io
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageColor

from crimeforecast.report.formats import words
from crimeforecast.report.maps.base_map import BaseMap

PAPER = "#f6f5f1"
SHADES = (PAPER, "#dfe6ea", "#bfd0dd", "#96b3cb", "#6690b3", "#3a668f")
# Incidents crowd into few cells, so most shades go to the top tenth.
FORECAST_QUANTILES = (0.55, 0.75, 0.88, 0.95, 0.985)
EVEN_QUANTILES = (0.2, 0.4, 0.6, 0.8)


@dataclass(frozen=True)
class Shading:
    """A shaded layer: its `name` in the menu, the `title` of its legend, and each cell's shade."""

    name: str
    title: str
    classes: np.ndarray  # an index into `colours` for each cell, north row first
    colours: list[str]
    breaks: list[float]  # where each colour after the first begins

    def image(self, rows: slice, columns: slice) -> Image.Image:
        image = Image.fromarray(self.classes[rows, columns])
        image.putpalette([part for colour in self.colours for part in ImageColor.getrgb(colour)])
        return image

    def data_url(self, rows: slice, columns: slice) -> str:
        content = io.BytesIO()
        self.image(rows, columns).save(content, "png")
        return "data:image/png;base64," + base64.b64encode(content.getvalue()).decode()


def forecast_shading(base_map: BaseMap, forecast: str, period: str) -> Shading:
    """The shading of a forecast's expected counts. `period` is its period in words, for the title."""
    # The export's query is used because it pools sparse cells.
    cells = base_map.store.query("export/cells", forecast=forecast, cell_id=None)
    raster = base_map.raster(cells["cell_id"], cells["expected"])
    breaks = _round_breaks(raster, FORECAST_QUANTILES, digits=1)
    title = f"Expected incidents in each {base_map.cell_m:.0f} m square, {period}"
    return Shading("Forecast", title, _classes(raster, breaks), _spread(SHADES, breaks), breaks)


def demographic_shadings(base_map: BaseMap) -> list[Shading]:
    """A shading for each demographic figure that is mapped."""
    shadings = []
    for (role, name), cells in base_map.store.query("report/shaded_demographics").groupby(["role", "name"]):
        raster = base_map.raster(cells["cell_id"], cells["value"])
        breaks = _round_breaks(raster, EVEN_QUANTILES, digits=2)
        label = "Residents" if role == "population" else words(name).capitalize()
        title = "Residents in each square" if role == "population" else label
        # The lightest shade is not the paper's, so that a cell with no value looks different.
        classes = np.where(np.isnan(raster), len(breaks) + 1, _classes(raster, breaks)).astype(np.uint8)
        shadings.append(Shading(label, title, classes, [*_spread(SHADES[1:], breaks), PAPER], breaks))
    return shadings


def _round_breaks(raster: np.ndarray, quantiles: tuple[float, ...], digits: int) -> list[float]:
    """The values at which the shade changes: quantiles, rounded to `digits` significant digits."""
    values = raster[np.isfinite(raster)]
    if not len(values):
        return []
    # Where most cells share the lowest value, such as zero, the shades go to the others.
    if np.quantile(values, quantiles[0]) == values.min() < values.max():
        return sorted(
            {float(f"{value:.{digits}g}") for value in np.quantile(values[values > values.min()], quantiles)}
        )
    rounded = {float(f"{value:.{digits}g}") for value in np.quantile(values, quantiles)}
    return sorted(value for value in rounded if value > values.min())


def _classes(raster: np.ndarray, breaks: list[float]) -> np.ndarray:
    return np.digitize(np.nan_to_num(raster, nan=-np.inf), breaks).astype(np.uint8)


def _spread(shades: tuple[str, ...], breaks: list[float]) -> list[str]:
    """One of `shades` for each class, evenly spaced from the lightest to the darkest."""
    return [shades[round(index)] for index in np.linspace(0, len(shades) - 1, len(breaks) + 1)]
