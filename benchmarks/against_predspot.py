"""Predspot's pipeline and ours, on the same incidents, months and area: incidents caught, and CPU time.

Usage: pip install predspot==1.0.0 && python benchmarks/against_predspot.py

Predspot (Adelson Araujo, BSD-3-Clause) is the nearest open peer, and is no dependency of crimeforecast. Each
method is fitted afresh for each month, on the four years before it, and may flag 9 square kilometres.
"""

import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from predspot import Dataset, PredictionPipeline
from predspot.crime_mapping import KDE, QuadratCount, create_gridpoints, create_gridsquares
from predspot.feature_engineering import Diff, Seasonality, Trend
from predspot.utilities import PandasFeatureUnion
from sklearn.ensemble import RandomForestRegressor

import crimeforecast

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "shared/reference"))
import score_hotspots as yardstick

MONTHS = pd.to_datetime(["2019-03-01", "2019-06-01", "2019-09-01", "2019-12-01"])
HISTORY, AREA_M2 = pd.DateOffset(years=4), 9e6
# From past incidents, the boundary and a month's first day to places, best first.
Method = Callable[[gpd.GeoDataFrame, gpd.GeoSeries, pd.Timestamp], gpd.GeoSeries]


def predspot(past, boundary, month, *, km: float, counts: bool) -> gpd.GeoSeries:
    """The README's pipeline: on a kernel density or, as it also suggests, on counts."""
    area, points = gpd.GeoDataFrame(geometry=boundary.to_crs(4326)), past.to_crs(4326).geometry
    crimes = pd.DataFrame({"tag": "larceny", "t": past.date, "lon": points.x, "lat": points.y})
    grid = create_gridsquares(area, km) if counts else create_gridpoints(area, km)
    pipeline = PredictionPipeline(
        mapping=(QuadratCount if counts else KDE)(tfreq="M", grid=grid),
        fextraction=PandasFeatureUnion(
            [("seasonal", Seasonality(lags=12)), ("trend", Trend(lags=12)), ("diff", Diff(lags=12))]
        ),
        estimator=RandomForestRegressor(random_state=0),
        random_state=0,
    )
    forecast = pipeline.fit(Dataset(crimes, area)).predict()["crime_density"]
    assert forecast.index[0][0].to_period("M") == month.to_period("M")
    places = grid.geometry if counts else _cells_around(grid)
    return places.loc[forecast.droplevel("t").sort_values(ascending=False).index]


def _cells_around(points: gpd.GeoDataFrame) -> gpd.GeoSeries:
    """Each point of the lattice stands for the ground that is nearest to it."""
    across, up = (np.diff(np.unique(points[axis])).min() / 2 for axis in ("lon", "lat"))
    cells = shapely.box(points.lon - across, points.lat - up, points.lon + across, points.lat + up)
    return gpd.GeoSeries(cells, points.index, crs=4326)


def ours(past, boundary, month, *, metres: int) -> gpd.GeoSeries:
    settings = {"horizon": "1 month", "cell_size": f"{metres} m", "hotspots": round(AREA_M2 / metres**2)}
    return crimeforecast.forecast(past, boundary, as_of=month.date(), **settings).hotspots.geometry


def caught(places: gpd.GeoSeries, future: gpd.GeoDataFrame, boundary: gpd.GeoSeries) -> float:
    """Incidents in the best places, up to the area, the last pro rata. Only ground in the city counts."""
    places = places.to_crs(boundary.crs).intersection(boundary[0])
    inside = [future.intersects(place).sum() for place in places[places.area.cumsum() < 2 * AREA_M2]]
    return np.interp(AREA_M2, places.area.cumsum()[: len(inside)], np.cumsum(inside))


def main() -> None:
    case = yardstick.st_louis("LARC")
    rows, boundary = case.incidents, case.boundary
    incidents = gpd.GeoDataFrame(
        rows[["date"]], geometry=gpd.points_from_xy(rows.x, rows.y), crs=boundary.crs
    )
    methods: dict[str, Method] = {
        "Predspot, its README's density, 1 km": partial(predspot, km=1, counts=False),
        "Predspot, counts, 1 km": partial(predspot, km=1, counts=True),
        "Ours, 1 km": partial(ours, metres=1000),
        "Predspot, counts, 500 m": partial(predspot, km=0.5, counts=True),
        "Ours, 500 m": partial(ours, metres=500),
        "Ours, 150 m": partial(ours, metres=150),
    }
    futures = [incidents[incidents.date.dt.to_period("M") == month.to_period("M")] for month in MONTHS]
    print(f"{sum(map(len, futures))} incidents in {len(MONTHS)} months")
    for name, method in methods.items():
        catches, seconds = [], []
        for month, future in zip(MONTHS, futures, strict=True):
            past = incidents[incidents.date.between(month - HISTORY, month, inclusive="left")]
            started = sum(os.times()[:4])
            places = method(past, boundary, month)
            seconds.append(sum(os.times()[:4]) - started)
            catches.append(caught(places, future, boundary))
        by_month = ", ".join(f"{each:.0f}" for each in catches)
        print(f"{name}: caught {sum(catches):.0f} ({by_month}), {np.median(seconds):.1f} s CPU", flush=True)


if __name__ == "__main__":
    main()
