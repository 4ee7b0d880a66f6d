"""Placebo interventions on real incidents: hotspots are picked as an analyst would, and nothing is done."""

from datetime import date

import geopandas as gpd
import numpy as np
import pandas as pd
import pyproj
import shapely

from crimeforecast.effects.impact import estimate_impact
from crimeforecast.effects.zones import TREATED, divide
from crimeforecast.grid import build_grid
from crimeforecast.incidents.history import Events, History
from crimeforecast.periods import MONTH, Period


def _city(folder, crs, source_crs, x, y, day, offence):
    boundary = gpd.read_file(folder / "boundary.geojson").to_crs(crs).union_all()
    grid = build_grid(boundary, crs, 150)
    x, y = pyproj.Transformer.from_crs(source_crs, crs, always_xy=True).transform(x, y)
    rows = pd.DataFrame({"x": x, "y": y, "day": day.dt.floor("D"), "count": 1, "offence": offence})
    rows["cell"] = grid.locate(rows.x.to_numpy(), rows.y.to_numpy())
    return grid, rows[(rows.cell >= 0) & (rows.day >= "2008-01-01")]


def st_louis(shared):
    folder = shared / "data" / "st_louis"
    rows = pd.read_parquet(folder / "incidents.parquet", filters=[("Count", "==", 1)])
    day = pd.to_datetime(rows.DateOccur.str.split(" ").str[0], format="%m/%d/%Y")
    classes = {"03": "robbery", "04": "assault", "05": "burglary", "06": "larceny", "07": "vehicle theft"}
    offence = rows.Crime.str.zfill(6).str[:2].map(classes)
    return _city(folder, "EPSG:32615", "ESRI:102696", rows.XCoord, rows.YCoord, day, offence)


def chicago(shared):
    folder = shared / "data" / "chicago"
    rows = pd.read_parquet(folder / "incidents.parquet")
    return _city(
        folder, "EPSG:32616", 4326, rows.longitude, rows.latitude, pd.to_datetime(rows.date), "assault"
    )


def portland(shared):
    folder = shared / "data" / "portland"
    rows = pd.read_parquet(folder / "incidents.parquet")
    day = pd.to_datetime(rows.occ_date)
    return _city(folder, "EPSG:32610", 2913, rows.x_coordina, rows.y_coordina, day, rows.CATEGORY)


def placebo(grid, rows, random, *, hotspots, months, picked_on, among=1, radius=None, drop=0.0):
    """Treat `hotspots` of the `among * hotspots` cells that were highest in the last `picked_on` months.

    With a `radius`, the areas are circles around those cells. A `drop` removes that share of their incidents.
    """
    first, last = rows.day.min().date(), rows.day.max().date()
    earliest, latest = MONTH.shift(first, max(picked_on, 12)), MONTH.shift(last, -months)
    start = date.fromordinal(random.integers(earliest.toordinal(), latest.toordinal()))
    period = Period(start, MONTH.shift(start, months))
    rows = rows[rows.day.between(pd.Timestamp(MONTH.shift(start, -120)), pd.Timestamp(period.end), "left")]
    recent = rows[rows.day.between(pd.Timestamp(MONTH.shift(start, -picked_on)), pd.Timestamp(start), "left")]
    counts = np.bincount(recent.cell, minlength=len(grid)) + random.random(len(grid))
    cells = random.choice(np.argsort(-counts)[: among * hotspots], hotspots, replace=False)
    areas = (
        shapely.buffer(shapely.points(grid.centroids[cells]), radius, quad_segs=4)
        if radius
        else grid.polygons[cells]
    )
    zones = divide(grid, areas, 150)
    if drop:
        place, _ = zones.locate(rows.x.to_numpy(), rows.y.to_numpy())
        treated = (place >= 0) & (zones.role[place] == TREATED) & (rows.day >= pd.Timestamp(start))
        rows = rows[~(treated & (random.random(len(rows)) < drop))]
    rows = rows.sort_values("day")
    days = (rows.day - pd.Timestamp(first)).dt.days + first.toordinal()
    events = Events(days.to_numpy(), *(rows[name].to_numpy() for name in ("cell", "x", "y", "count")))
    history = History(events, first, np.ones((last - first).days + 1, dtype=bool))
    return estimate_impact(zones, history, period, textbook=True)
