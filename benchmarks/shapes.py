"""How fast hotspots are fitted, and what each ingredient of the method is worth.

Usage: shapes.py speed | ingredients | weekly

No model is run: the prior is a smoothed, decayed count, so the figures are the shapes' own.
"""

import sys
import time
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest.mock import patch

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from scipy import ndimage

from crimeforecast.grid import build_grid
from crimeforecast.hotspots import intensity, packing, polishing
from crimeforecast.hotspots.overlay import containing
from crimeforecast.hotspots.selection import Points, Request, select_hotspots, top_cells
from crimeforecast.hotspots.sites import Sites

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "shared/reference"))
import score_hotspots as yardstick

ASSAULT = r"AGG\.ASSAULT|AS.*LT-AGGR"
NOTHING = Points(*np.empty((4, 0)))
grid_of = cache(lambda boundary, crs: build_grid(boundary, crs, 150.0))


def points_before(incidents, as_of):
    age_days = (as_of - incidents.date.dt.normalize()).dt.days.to_numpy()
    return Points(incidents.x.to_numpy(), incidents.y.to_numpy(), age_days, np.ones(len(age_days)))[
        (age_days > 0) & (age_days <= 3653)
    ]


def per_cell(grid, points, weights):
    return np.bincount(grid.locate(points.x, points.y) + 1, weights, len(grid) + 1)[1:]


def make_request(grid, points, others=NOTHING, horizon_days=365):
    counts = grid.raster(per_cell(grid, points, 0.5 ** (points.age_days / 730)))
    prior = (0.75 * counts + 0.25 * ndimage.gaussian_filter(counts, 1.2))[grid.rows, grid.columns]
    level = (points.age_days <= 365).sum() * horizon_days / 365
    return Request(grid, prior / prior.sum() * level, points, others, horizon_days, 100)


def case_request(case, as_of, others=None, horizon_days=365):
    grid = grid_of(case.boundary[0], str(case.boundary.crs))
    other_points = NOTHING if others is None else points_before(others.incidents, as_of)
    return make_request(grid, points_before(case.incidents, as_of), other_points, horizon_days)


def huge_request():
    """Ten million incidents at a million addresses, on 250,000 cells."""
    random, side = np.random.default_rng(0), 75_000.0
    addresses = random.normal(side / 2, side / 5, (1_000_000, 2)) % side
    rates = random.gamma(0.5, size=len(addresses))
    x, y = addresses[random.choice(len(addresses), 10_000_000, p=rates / rates.sum())].T
    points = Points(x, y, random.integers(1, 3653, len(x)), np.ones(len(x)))
    return make_request(grid_of(shapely.box(0, 0, side, side), "EPSG:32615"), points)


def speed():
    as_of = pd.Timestamp(2019, 1, 1)
    larceny, others = yardstick.st_louis("LARC"), yardstick.st_louis("(?!LARC)")
    requests = {
        "Chicago assault": lambda: case_request(yardstick.chicago(), as_of),
        "St. Louis larceny": lambda: case_request(larceny, as_of),
        "St. Louis larceny, with other offences": lambda: case_request(larceny, as_of, others),
        "10 million incidents, 250,000 cells": huge_request,
    }
    for name, make in requests.items():
        request, started = make(), time.process_time()
        selection = select_hotspots(request)
        print(
            f"{name}: {len(selection.shapes)} {selection.shape} in {time.process_time() - started:.2f} s CPU"
        )


def ingredients():
    """On years that the yardstick does not score."""
    years = (2015, 2016, 2017)
    cases = [
        (replace(yardstick.st_louis(pattern), years=years), yardstick.st_louis(f"(?!{pattern})"))
        for pattern in (ASSAULT, "LARC", "ROBB")
    ] + [(replace(yardstick.chicago(), years=years), None)]
    variants = {
        "The method": nullcontext(),
        "With other offences": nullcontext(),
        "Even weights, not learnt": patch.object(intensity, "EM_STEPS", 0),
        "Every row of a day counted": patch.object(Sites, "own_days", property(lambda sites: sites.own)),
        "Recorded positions trusted": patch.object(intensity, "MISPLACED", 0),
        "Greedy packing only": patch.object(packing, "ROUNDS", 0),
        "No polishing": patch.object(polishing, "STEP_SIZES", np.empty(0)),
    }
    for name, variant in variants.items():
        with variant:
            scores = [
                _score(case, others if name == "With other offences" else None) for case, others in cases
            ]
        print(
            "{}: {:.3f} recorded, {:.3f} jittered".format(name, *np.exp(np.log(scores).mean(axis=0))),
            flush=True,
        )


def _score(case, others):
    def find_hotspots(history, boundary, as_of):
        return gpd.GeoSeries(select_hotspots(case_request(case, as_of, others)).shapes)

    return yardstick.score(case, find_hotspots)


def weekly():
    """Incidents caught over 52 weeks, over those in the top cells by 52-week count."""
    rows = pd.read_parquet(yardstick.DATA / "portland/incidents.parquet").query("CATEGORY != 'BURGLARY'")
    city = gpd.read_file(yardstick.DATA / "portland/boundary.geojson")
    portland = yardstick.make_case(
        pd.to_datetime(rows.occ_date), rows.x_coordina, rows.y_coordina, 2913, city, ()
    )
    ratios = []
    for name, case, first in [
        ("Portland vehicle theft", portland, "2016-05-30"),
        ("St. Louis larceny", yardstick.st_louis("LARC"), "2018-12-31"),
    ]:
        caught = np.zeros(2)
        for start in pd.date_range(first, periods=52, freq="7D"):
            request = case_request(case, start, horizon_days=7)
            counts = per_cell(request.grid, request.points, request.points.age_days <= 364)
            week = case.incidents[case.incidents.date.between(start, start + pd.Timedelta(days=7), "left")]
            lists = select_hotspots(request).shapes, request.grid.polygons[top_cells(request, counts)]
            caught += [(containing(shapes, week.x, week.y) >= 0).sum() for shapes in lists]
        ratios.append(caught[0] / caught[1])
        print(f"{name}: {caught[0]:.0f} against {caught[1]:.0f}, {ratios[-1]:.3f}", flush=True)
    print(f"Geometric mean: {np.exp(np.log(ratios).mean()):.3f}")


if __name__ == "__main__":
    commands = {"speed": speed, "ingredients": ingredients, "weekly": weekly}
    commands.get("".join(sys.argv[1:]), lambda: sys.exit(__doc__))()
