"""Small planted cities for the hotspot tests: 3 km a side, with 150 m cells."""

import numpy as np
import shapely

from crimeforecast.grid import build_grid
from crimeforecast.hotspots.selection import Points, Request

WEST, SOUTH, SIDE, YEARS = 500_000.0, 4_200_000.0, 3000.0, 5
GRID = build_grid(shapely.box(WEST, SOUTH, WEST + SIDE, SOUTH + SIDE), "EPSG:32615", 150.0)


def points(*positions, seed=0, ages=(1, 365 * YEARS)):
    """Incidents at positions given in metres from the south-west corner, on random days."""
    x, y = np.vstack([np.empty((0, 2)), *positions]).T
    age_days = np.random.default_rng(seed).integers(*ages, len(x))
    return Points(x + WEST, y + SOUTH, age_days, np.ones(len(x), dtype=int))


def joined(*parts):
    names = ("x", "y", "age_days", "count")
    return Points(*(np.concatenate([vars(part)[name] for part in parts]) for name in names))


def scatter(count, low=0.0, high=SIDE, seed=1):
    return np.random.default_rng(seed).uniform(low, high, (count, 2))


def address(x, y, count):
    return np.tile([float(x), float(y)], (count, 1))


def strip(start, end, count, seed=2):
    random = np.random.default_rng(seed)
    return np.linspace(start, end, count) + random.normal(0, 5, (count, 2))


def at(x, y):
    return shapely.Point(WEST + x, SOUTH + y)


def request(incidents, hotspots=10, grid=GRID, **changes):
    """With each cell's mean yearly count as the forecast."""
    counts = np.bincount(grid.locate(incidents.x, incidents.y) + 1, incidents.count, len(grid) + 1)[1:]
    given = {"prior": counts.clip(0) / YEARS + 0.01, "other_points": points(), "horizon_days": 365}
    return Request(grid=grid, points=incidents, hotspots=hotspots, **given | changes)
