"""Placing incidents from their addresses: what it costs, and what hotspots lose by it.

python benchmarks/addresses.py speed [--rows 1000000]
python benchmarks/addresses.py hotspots
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from cities import SHARED, crimeforecast, query

CRS, WEST, SOUTH, BLOCK_M, BLOCKS, STREETS = "EPSG:32615", 700_000, 4_260_000, 150, 100, 100
CONFIG = """
[area]
name = "Benchmark"
timezone = "America/Chicago"
boundary = "boundary.geojson"

[[incidents]]
name = "police"
path = "incidents.csv"
id = "id"
date = "date"
offence = "offence"
address = "address"
"""
POSITIONS, REFERENCE = 'x = "lon"\ny = "lat"\n', '[[addresses]]\npath = "streets.gpkg"\n'
# The neighbourhoods of Vancouver that the address points cover.
COVERED = [
    "Central Business District",
    "Fairview",
    "Kensington-Cedar Cottage",
    "Mount Pleasant",
    "Strathcona",
]
COVERED += ["West End"]
JITTER_M = 25  # as in accuracy.py, so that a shape gains nothing by balancing on repeat addresses


def simulated_city(folder: Path, rows: int) -> pd.DataFrame:
    """Writes a grid of streets, and returns five years of rows at a tenth as many addresses."""
    random = np.random.default_rng(0)
    letters = random.choice(list("ABCDEFGHIKLMNOPRSTUVW"), (2 * STREETS, 8))
    names = np.array(["".join(name) + " ST" for name in letters])

    def position(street: np.ndarray, number: np.ndarray) -> np.ndarray:
        along, across = (number / 100 - 1) * BLOCK_M, street % STREETS * BLOCK_M
        return np.where(street < STREETS, [along, across], [across, along]).T + np.array([WEST, SOUTH])

    street, block = np.divmod(np.arange(2 * STREETS * BLOCKS), BLOCKS)
    low = 100 * block + 100
    lines = shapely.linestrings(np.stack([position(street, low), position(street, low + 100)], axis=1))
    ranges = {
        "FULLNAME": names[street],
        "LFROMHN": low,
        "LTOHN": low + 98,
        "RFROMHN": low + 1,
        "RTOHN": low + 99,
    }
    streets = gpd.GeoDataFrame(ranges, geometry=lines, crs=CRS)
    streets.to_file(folder / "streets.gpkg")
    outline = gpd.GeoSeries([shapely.box(*streets.total_bounds).buffer(50)], crs=CRS)
    outline.to_crs(4326).to_file(folder / "boundary.geojson")

    street, number = np.divmod(random.choice(200 * STREETS * BLOCKS, rows // 10, replace=False), 100 * BLOCKS)
    points = gpd.GeoSeries.from_xy(*position(street, number + 100).T, crs=CRS).to_crs(4326)
    text = pd.Series(number + 100).astype(str) + " " + names[street]
    slipped = random.random(len(text)) < 0.05
    text[slipped] = text[slipped].str.replace(r"\w ST$", " STREET", regex=True)
    doors = pd.DataFrame({"address": text, "lon": points.x.round(6), "lat": points.y.round(6)})
    minutes = np.sort(random.integers(0, 5 * 365 * 1440, rows))
    return doors.take(random.integers(0, len(doors), rows)).assign(
        id=np.arange(rows), date=pd.Timestamp("2020-01-01") + pd.to_timedelta(minutes, "min"), offence="THEFT"
    )


def timed_ingest(config: Path) -> str:
    def cpu() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start, used = time.perf_counter(), cpu()
    crimeforecast("ingest", config)
    return f"{time.perf_counter() - start:.1f} s ({cpu() - used:.1f} s of CPU)"


def speed(rows: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        table = simulated_city(folder, rows)
        half = table.copy()
        half.loc[half["id"].to_numpy() % 2 == 0, ["lon", "lat"]] = np.nan
        cases = {
            "all have positions": (table, POSITIONS),
            "none has, with centrelines": (table.drop(columns=["lon", "lat"]), REFERENCE),
            "half have, with no reference": (half, POSITIONS),
        }
        for number, (case, (export, keys)) in enumerate(cases.items()):
            config = folder / f"city{number}.toml"
            config.write_text(CONFIG + keys)
            times = []
            for delivered in (export[export["date"] < export["date"].max().normalize()], export):
                delivered.to_csv(folder / "incidents.csv", index=False)
                times.append(timed_ingest(config))
            placed = query(config, "SELECT count(*) AS n FROM incidents")["n"][0] / rows
            print(f"{case}: first {times[0]}, next night {times[1]}; {placed:.1%} placed", flush=True)


def vancouver() -> tuple[gpd.GeoDataFrame, list[pd.DataFrame]]:
    folder = SHARED / "data/vancouver"
    rows = pd.read_parquet(folder / "incidents.parquet").query("X > 0 and NEIGHBOURHOOD in @COVERED")
    rows = rows[~rows["HUNDRED_BLOCK"].str.contains("NK_LOC") & ~rows["TYPE"].str.contains("Collision")]
    dates = pd.to_datetime(rows[["YEAR", "MONTH", "DAY", "HOUR"]])
    columns = {"date": dates, "offence": rows["TYPE"], "address": rows["HUNDRED_BLOCK"]}
    true = gpd.GeoDataFrame(columns, geometry=gpd.points_from_xy(rows["X"], rows["Y"]), crs=26910)
    return true, [pd.read_parquet(folder / f"{name}.parquet") for name in ("address_points", "intersections")]


def san_francisco() -> tuple[gpd.GeoDataFrame, list[pd.DataFrame]]:
    folder = SHARED / "data/san_francisco"
    rows = pd.read_parquet(folder / "incidents.parquet")
    points = gpd.points_from_xy(rows.pop("lon"), rows.pop("lat"))
    true = gpd.GeoDataFrame(rows.astype({"date": "datetime64[us]"}), geometry=points, crs=4326).to_crs(32610)
    return true, [gpd.read_parquet(folder / "centrelines.parquet")]


def hotspots() -> None:
    """What lists catch of the next period's incidents, at the police's own positions."""
    from crimeforecast import forecast

    # Each city's lists, their months, and the day until which rows keep their positions in the third case.
    cities = {
        vancouver: (["2024-01-01", "2025-01-01"], 12, "2021-01-01"),
        san_francisco: (["2012-10-01"], 3, "2012-07-01"),
    }
    random, caught = np.random.default_rng(0), []
    for city, (starts, months, positions_until) in cities.items():
        true, references = city()
        boundary = gpd.GeoSeries([shapely.concave_hull(true.union_all(), 0.1).buffer(100)], crs=true.crs)
        cases = {
            "true positions": (true, None),
            "a reference": (pd.DataFrame(true.drop(columns="geometry")), references),
            "own rows": (true.set_geometry(true.geometry.where(true["date"] < positions_until)), None),
        }
        for start in pd.to_datetime(starts):
            during = true["date"].between(start, start + pd.DateOffset(months=months), inclusive="left")
            later = true[during].get_coordinates().to_numpy()
            x, y = (later + random.normal(0, JITTER_M, later.shape)).T
            keys = {"as_of": start.date(), "horizon": f"{months} months", "backtest_periods": 0}
            for case, (table, addresses) in cases.items():
                listed = forecast(table, boundary, addresses=addresses, **keys).hotspots.to_crs(true.crs)
                for top in (20, 100):
                    inside = shapely.contains_xy(listed.head(top).union_all(), x, y).sum()
                    caught.append({"city": city.__name__, "hotspots": top, "case": case, "caught": inside})
    table = pd.DataFrame(caught).pivot_table("caught", ["city", "hotspots"], "case", "sum", sort=False)
    print(table, table.div(table["true positions"], axis=0).round(3), sep="\n\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["speed", "hotspots"])
    parser.add_argument("--rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    speed(arguments.rows) if arguments.what == "speed" else hotspots()
