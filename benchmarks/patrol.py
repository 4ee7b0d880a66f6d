"""The patrol figures in docs/accuracy.md, but for the shift yardstick.

Usage: python benchmarks/patrol.py [plans] [harm] [speed]
"""

import resource
import sys
import tempfile
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from cities import SHARED, configure, crimeforecast, query

sys.path.append(str(Path(__file__).resolve().parents[1]))
from crimeforecast.patrol.plans import plan_stops
from tests.support.plans import duty, exact_worth, month_of_plans, scattered, worth_of

DUTIES = ((1, 60), (1, 100), (2, 45), (2, 70), (3, 40))  # cars and minutes
DENVER = """\
[area]
name = "Denver"
timezone = "America/Denver"
boundary = "{data}/boundary.geojson"

[[incidents]]
name = "police"
path = "{data}/incidents.parquet"
date = "date"
offence = "offence"
x = "lon"
y = "lat"
crs = "EPSG:4326"

[[forecast]]
name = "counts"

[[forecast]]
name = "harm"
harm = {{ {weights} }}
"""
WEIGHTS = {"murder": 8000, "robbery": 1000, "aggravated-assault": 1000, "burglary": 400} | {
    "auto-theft": 70,
    "theft-from-motor-vehicle": 70,
    "larceny": 15,
}
DENVER_CRS, CELL_M, HOTSPOTS, DRAWS = 32613, 150, 100, 20


def plans(folder: Path) -> None:
    """Against the exact optimum on 13 hotspots; and a month of varied plans against the unvaried one."""
    shares, visited = [], []
    for seed in range(100):
        places, (cars, minutes) = scattered(13, seed, districts=1 + seed % 2), DUTIES[seed % len(DUTIES)]
        stops = plan_stops(places, duty(cars, minutes), vary=False)
        shares.append(worth_of(places, stops) / exact_worth(places, cars, minutes))
        visited.append(worth_of(places, stops, 0) / exact_worth(places, cars, minutes, 0))
    print(f"Of the optimum, in {len(shares)} cases: mean {np.mean(shares):.4f}, worst {min(shares):.4f}")
    print(f"With no credit for longer stops: mean {np.mean(visited):.4f}, worst {min(visited):.4f}")
    costs = []
    for seed, (count, (cars, minutes)) in enumerate(
        (n, each) for n in (13, 100) for each in (*DUTIES, (3, 120))
    ):
        places = scattered(count, seed)
        best = worth_of(places, plan_stops(places, duty(cars, minutes), vary=False))
        costs.append(
            1 - np.mean([worth_of(places, day) for day in month_of_plans(places, cars, minutes)]) / best
        )
    print(
        f"A month's variation costs, in {len(costs)} cases: mean {np.mean(costs):.3f}, worst {max(costs):.3f}"
    )


def harm(folder: Path) -> None:
    """The next year's harm inside each list, over that in the cells with most harm in three years."""
    data, config = SHARED / "data/denver", folder / "city.toml"
    weights = ", ".join(f'"{label}" = {weight}' for label, weight in WEIGHTS.items())
    config.write_text(DENVER.format(data=data.as_posix(), weights=weights))
    rows = pd.read_parquet(data / "incidents.parquet").dropna(subset=["date", "lon", "lat"])
    rows = rows[
        shapely.contains_xy(
            gpd.read_file(data / "boundary.geojson").make_valid().union_all(), rows.lon, rows.lat
        )
    ]
    points = gpd.GeoSeries.from_xy(rows.lon, rows.lat, crs=4326).to_crs(DENVER_CRS)
    rows = rows.assign(x=points.x, y=points.y, harm=rows.offence.map(WEIGHTS).fillna(0))
    caught, random = dict.fromkeys(("harm", "counts", "past harm"), 0.0), np.random.default_rng(0)
    for year in (2022, 2023):
        crimeforecast("run", config, "--as-of", f"{year}-01-01")
        future, past = rows[rows.date.dt.year == year], rows[rows.date.dt.year.between(year - 3, year - 1)]
        for name, listed in query(config, "FROM hotspots").groupby("forecast"):
            inside = shapely.contains_xy(
                shapely.union_all(shapely.from_wkt(listed.wkt)), future.lon, future.lat
            )
            caught[name] += future.harm[inside].sum()
        for east, north in random.uniform(0, CELL_M, (DRAWS, 2)):
            then, now = (
                (each.x - east) // CELL_M * 1e6 + (each.y - north) // CELL_M for each in (past, future)
            )
            top = past.harm.groupby(then).sum().nlargest(HOTSPOTS).index
            caught["past harm"] += future.harm[now.isin(top)].sum() / DRAWS
    print({name: round(float(total / caught["past harm"]), 3) for name, total in caught.items()})


def speed(folder: Path) -> None:
    """The whole command in St. Louis, in seconds of processor time and against printing the version."""
    config = configure(folder, "st_louis", 'models = ["gamma_poisson"]\nbacktest_periods = 0\nhotspots = 300')
    crimeforecast("run", config)
    day = query(config, "SELECT period_start::TEXT AS day FROM forecast_summary").day[0]

    def seconds(*arguments: object) -> float:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        crimeforecast(*arguments)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    idle = seconds("--version")
    for cars, minutes in ((3, 120), (20, 240)):
        took = seconds(
            "plan", config, "--date", day, "--shift", "night", "--cars", cars, "--minutes", minutes
        )
        print(f"{cars} cars for {minutes} minutes: {took:.2f} s, {took / idle:.0f} times `--version`")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("plans", "harm", "speed"):
        with tempfile.TemporaryDirectory() as name:
            globals()[part](Path(name))
