"""What timing each stop by its own place's hours gains, on Vancouver's night shifts.

Plans are made on what was known on 1 January 2025. Each stop is scored by the incidents that its place then
had in that hour of the day, over the whole year. `python -m benchmarks.plan_hours`
"""

import tempfile
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from benchmarks.cities import SHARED, crimeforecast
from crimeforecast.config import load_config
from crimeforecast.patrol.places import Orders
from crimeforecast.patrol.shift_plan import DayPlanner
from crimeforecast.pipeline.plan_inputs import list_in_force
from crimeforecast.store import open_published

DATA, FIRST, NIGHTS, NIGHT = SHARED / "data/vancouver", date(2025, 1, 1), 7, 2
DISTRICTS = ("Renfrew-Collingwood", "Sunset", "Mount Pleasant", "Strathcona", "West End")
CONFIG = f"""\
[area]
name = "Vancouver"
timezone = "America/Vancouver"
boundary = "{DATA.as_posix()}/boundary.geojson"
[[incidents]]
name = "police"
path = "incidents.parquet"
date = ["YEAR", "MONTH", "DAY", "HOUR", "MINUTE"]
x = "X"
y = "Y"
crs = "EPSG:26910"
offence = "TYPE"
district = "NEIGHBOURHOOD"
[[forecast]]
name = "crime"
horizon = "1 month"
models = "gamma_poisson"
backtest_periods = 0
"""


class HourBlind(DayPlanner):
    """Every place has the same hours within a shift."""

    @property
    def places(self):
        return [replace(place, hours=np.ones(24)) for place in super().places]


def main(folder: Path) -> None:
    rows = pd.read_parquet(DATA / "incidents.parquet")
    rows[rows.YEAR.between(2022, 2024)].to_parquet(folder / "incidents.parquet")
    (folder / "city.toml").write_text(CONFIG)
    crimeforecast("run", folder / "city.toml")
    config = load_config(folder / "city.toml")
    with open_published(config.out) as store:
        listed = list_in_force(config, store, None)
    # A time of 00:00 is mostly one that is not known.
    later = rows[(rows.YEAR == 2025) & (rows.X > 0) & (rows.HOUR + rows.MINUTE > 0)]
    later = later[~later.TYPE.str.contains("Collision")]
    points = gpd.GeoSeries.from_xy(later.X, later.Y, crs=26910).to_crs(4326)
    lon, lat, hour = points.x.to_numpy(), points.y.to_numpy(), later.HOUR.to_numpy()
    for kind in (HourBlind, DayPlanner):
        stops = [
            stop
            for night in range(NIGHTS)
            for district in DISTRICTS
            for stop in kind(listed, Orders(day=FIRST + timedelta(night)))
            .plan(NIGHT, district, cars=1, minutes=120)
            .stops
        ]
        caught = [
            (
                shapely.contains_xy(shapely.from_wkt(stop["wkt"]), lon, lat) & (hour == stop["arrive"].hour)
            ).sum()
            for stop in stops
        ]
        print(f"{kind.__name__}: {len(stops)} stops, {np.mean(caught):.2f} incidents a year in their hour.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
