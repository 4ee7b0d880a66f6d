"""Takes the incidents' longitudes and latitudes, and draws a boundary around them.

This lets a user start without an official boundary. Outliers, which are mostly a geocoder's mistakes, are
left outside, since they would stretch the grid over empty land.
"""

import numpy as np
import shapely
from scipy import ndimage

from crimeforecast.sources.positions import LON_LAT, project, unwrap_longitudes, utm_zone

MARGIN_M = 300
# Points with an empty square of this size between them are in different regions.
REGION_DEGREES = 0.5
# If under this share of the positions lie outside the main region, they are a geocoder's mistakes.
MIN_REGION_SHARE = 0.1
OUTLIER_SHARE = 0.005  # of the positions may be dropped for lying in small groups apart from the rest
# A busy group with this many positions is a real outlying site, such as an airport, and is kept.
MIN_SITE_POSITIONS = 5


def regions(lon: np.ndarray, lat: np.ndarray) -> list[tuple[float, float]]:
    """A latitude and longitude in each of the largest far-apart groups of points, for at most five.

    The list is empty if one group has nearly all of the distinct points.
    """
    lon, lat, _ = _distinct(lon, lat)
    patch = _patches(np.column_stack([lon, lat]), REGION_DEGREES)
    sizes = np.bincount(patch)
    if sizes.max() >= (1 - MIN_REGION_SHARE) * len(lon):
        return []
    largest = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)][:5]
    return [(np.median(lat[patch == number]), np.median(lon[patch == number])) for number in largest]


def _distinct(lon: np.ndarray, lat: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct positions and the rows at each. A default point with many rows is thus one outlier."""
    distinct, rows = np.unique(lon.round(5) + 1j * lat.round(5), return_counts=True)
    return distinct.real, distinct.imag, rows


def _patches(points: np.ndarray, side: float) -> np.ndarray:
    """Numbers each point by the group of touching squares that it lies in."""
    column, row = ((points - points.min(axis=0)) // side).astype(int).T
    occupied = np.zeros((row.max() + 1, column.max() + 1), bool)
    occupied[row, column] = True
    return ndimage.label(occupied, np.ones((3, 3)))[0][row, column]


def outline(lon: np.ndarray, lat: np.ndarray) -> tuple[shapely.Polygon, float]:
    """A polygon in degrees around the points, without outliers and with a margin; and its area in m²."""
    zone = utm_zone(float(np.median(lon)), float(np.median(lat)))
    lon, lat, rows = _distinct(lon, lat)
    points = np.column_stack(project(lon, lat, LON_LAT, zone))
    corners = shapely.multipoints(np.unique(_without_outliers(points, rows).round(-2), axis=0))
    # Only many points can show that a bay in the outline is really empty.
    hull = shapely.concave_hull(corners, ratio=0.25 if len(points) >= 10_000 else 1).buffer(
        MARGIN_M, quad_segs=4
    )
    degrees = shapely.transform(hull, lambda x, y: project(x, y, zone, LON_LAT), interleaved=False)
    degrees = shapely.transform(degrees, lambda lon, lat: (unwrap_longitudes(lon), lat), interleaved=False)
    return shapely.set_precision(degrees, 1e-6), hull.area


def _without_outliers(points: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Drop far points, then the smallest patches that stand apart."""
    distance = np.hypot(*(points - np.median(points, axis=0)).T)
    radius = max(np.quantile(distance, 0.9, method="lower"), 1000)
    near = distance <= 5 * radius
    points, rows = points[near], rows[near]
    patch = _patches(points, max(radius / 10, 500))
    sizes = np.bincount(patch)
    smallest_first = np.argsort(sizes, kind="stable")
    outliers = smallest_first[np.cumsum(sizes[smallest_first]) <= OUTLIER_SHARE * len(points)]
    is_site = (sizes >= MIN_SITE_POSITIONS) & (np.bincount(patch, rows) > OUTLIER_SHARE * rows.sum())
    return points[is_site[patch] | ~np.isin(patch, outliers)]
