"""Draws a forecast's cells and hotspots as one SVG picture, which needs no script and no network."""

from dataclasses import dataclass
from html import escape
from pathlib import Path

import geopandas as gpd
import numpy as np
import shapely

SIZE, MARGIN, LEGEND_HEIGHT = 720, 16, 28
# The cells above each of these quantiles of the forecast get the next shade.
SHADES = {0.75: "#fdeccb", 0.9: "#fbcf8f", 0.97: "#f4a259"}
INK = "#9b1c1c"
NUMBERED = 20  # how many hotspots get their rank written beside them; more would overlap


@dataclass(frozen=True, repr=False)
class Map:
    """An SVG picture. A notebook shows it, and `save` writes it to a file."""

    svg: str

    def save(self, path: str | Path) -> None:
        Path(path).write_text(self.svg, encoding="utf-8")

    def _repr_svg_(self) -> str:
        return self.svg

    _repr_html_ = _repr_svg_


def draw_map(boundary: gpd.GeoSeries, cells: gpd.GeoDataFrame, hotspots: gpd.GeoDataFrame) -> Map:
    """Draws the fields of a `ForecastResult` that have these names. They share one projected CRS."""
    west, south, east, north = boundary.total_bounds
    scale = SIZE / max(east - west, north - south)
    width, height = max((east - west) * scale + 2 * MARGIN, 480), (north - south) * scale + 2 * MARGIN

    def on_page(xy: np.ndarray) -> np.ndarray:
        return (xy - [west, north]) * [scale, -scale] + MARGIN

    def path(shapes: object, style: str, title: str = "") -> str:
        rings = shapely.get_rings(
            shapely.get_parts(shapely.simplify(shapely.transform(shapes, on_page), 0.2))
        )
        steps = "".join("M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in ring.coords) + "Z" for ring in rings)
        return f'<path d="{steps}" fill-rule="evenodd" {style}><title>{escape(title)}</title></path>'

    parts = [path(boundary.to_numpy(), 'fill="#f7f7f5" stroke="#777"')]
    # A pooled cell has so few past incidents that its own shade could point to one of them, or to a home.
    shown = cells.expected.mask(cells.pooled, 0)
    for position, (quantile, colour) in enumerate(SHADES.items()):
        parts.append(
            path(cells.geometry[shown > cells.expected.quantile(quantile)].to_numpy(), f'fill="{colour}"')
        )
        parts.append(_legend_entry(position, height, f'fill="{colour}"', f"Top {1 - quantile:.0%} of cells"))
    outline = f'fill="{INK}" fill-opacity="0.25" stroke="{INK}"'
    parts.append(_legend_entry(len(SHADES), height, outline, "Hotspot"))
    for row in hotspots.itertuples():
        parts.append(path(row.geometry, outline, f"{row.rank}. {row.label}: {row.expected:,.1f} expected"))
    for row in hotspots.head(NUMBERED).itertuples():
        [[x, y]] = on_page(shapely.get_coordinates(row.geometry.centroid))
        halo = 'stroke="white" stroke-width="3" paint-order="stroke" font-weight="bold"'
        parts.append(f'<text x="{x + 5:.0f}" y="{y - 5:.0f}" {halo}>{row.rank}</text>')
    return Map(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" viewBox="0 0 {width:.0f} '
        f'{height + LEGEND_HEIGHT:.0f}" style="max-width:100%;background:white" font-family="sans-serif" '
        f'font-size="11" role="img" aria-label="Map of the hotspots">{"".join(parts)}</svg>'
    )


def _legend_entry(position: int, top: float, style: str, words: str) -> str:
    left = MARGIN + 120 * position
    return (
        f'<rect x="{left}" y="{top:.0f}" width="12" height="12" {style}/>'
        f'<text x="{left + 17}" y="{top + 10:.0f}">{words}</text>'
    )
