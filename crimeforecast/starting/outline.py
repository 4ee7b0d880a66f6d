"""A first boundary, drawn around the incidents."""

import numpy as np
import shapely
from scipy import ndimage

from crimeforecast.sources.positions import LON_LAT, project, utm_zone

MARGIN_M = 300


def outline(lon: np.ndarray, lat: np.ndarray) -> tuple[shapely.Polygon, float]:
    """The hull of the points less strays, with a margin; and its area in square metres."""
    zone = utm_zone(float(np.median(lon)), float(np.median(lat)))
    # Each position counts once, so that a pile on a far default point is a stray like any other.
    distinct = np.unique(lon.round(5) + 1j * lat.round(5))
    points = np.column_stack(project(distinct.real, distinct.imag, LON_LAT, zone))
    corners = shapely.multipoints(np.unique(_without_strays(points).round(-2), axis=0))
    # Only many points can show that a bay in the outline is really empty.
    hull = shapely.concave_hull(corners, ratio=0.25 if len(points) >= 10_000 else 1).buffer(
        MARGIN_M, quad_segs=4
    )
    degrees = shapely.transform(hull, lambda x, y: project(x, y, zone, LON_LAT), interleaved=False)
    return shapely.set_precision(degrees, 1e-6), hull.area


def _without_strays(points: np.ndarray) -> np.ndarray:
    """Drop far points, then the smallest patches that stand apart, up to 0.5% of all points."""
    points = points[np.isfinite(points).all(axis=1)]
    distance = np.hypot(*(points - np.median(points, axis=0)).T)
    radius = max(np.quantile(distance, 0.9, method="lower"), 1000)
    points = points[distance <= 5 * radius]
    column, row = ((points - points.min(axis=0)) // max(radius / 10, 500)).astype(int).T
    occupied = np.zeros((row.max() + 1, column.max() + 1), bool)
    occupied[row, column] = True
    patch = ndimage.label(occupied, np.ones((3, 3)))[0][row, column]
    sizes = np.bincount(patch)
    smallest_first = np.argsort(sizes, kind="stable")
    strays = smallest_first[np.cumsum(sizes[smallest_first]) <= len(points) / 200]
    return points[~np.isin(patch, strays)]
