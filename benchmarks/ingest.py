"""First ingest of a large CSV, against pandas and geopandas. Both are timed as whole processes.

python benchmarks/ingest.py [--rows 5000000] [--dates us|iso] [--addresses 300000] [--repeats 3]
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

DATE_FORMATS = {"us": "%m/%d/%Y %I:%M:%S %p", "iso": "%Y-%m-%d %H:%M:%S"}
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
x = "longitude"
y = "latitude"
"""


def write_city(folder: Path, rows: int, addresses: int, date_format: str) -> None:
    """A city 25 km across. With no addresses, every incident has a position of its own."""
    import duckdb
    import numpy as np
    import pyarrow as pa
    import shapely

    random = np.random.default_rng(0)
    angle = np.linspace(0, 2 * np.pi, 2000, endpoint=False)
    radius = 1 + 0.1 * np.sin(7 * angle) + 0.02 * np.sin(61 * angle)
    boundary = shapely.Polygon(
        zip(-90 + 0.15 * radius * np.cos(angle), 40 + 0.11 * radius * np.sin(angle), strict=True)
    )
    feature = {"type": "Feature", "properties": {}, "geometry": shapely.geometry.mapping(boundary)}
    (folder / "boundary.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": [feature]}))
    (folder / "city.toml").write_text(CONFIG)
    points = random.normal([-90, 40], [0.05, 0.04], (addresses or rows, 2)).round(7)
    at = (addresses * random.random(rows) ** 1.3).astype(int) if addresses else np.arange(rows)
    minutes = np.sort(random.integers(0, 10 * 365 * 1440, rows))
    incidents = {
        "id": np.arange(rows) + 10_000_000,
        "date": (np.datetime64("2012-01-01T00:00") + minutes).astype("datetime64[us]"),
        "offence": pa.array([f"OFFENCE TYPE {kind}" for kind in range(30)]).take(
            random.integers(0, 30, rows)
        ),
        "longitude": points[at, 0],
        "latitude": points[at, 1],
    }
    written = duckdb.from_arrow(pa.table(incidents))
    written.write_csv(str(folder / "incidents.csv"), timestamp_format=date_format)


def baseline(folder: Path, date_format: str) -> None:
    """Read, parse the dates with their format given, and join to the same cells. Nothing is stored."""
    import geopandas as gpd
    import numpy as np
    import pandas as pd
    import shapely

    rows = pd.read_csv(folder / "incidents.csv")
    rows["date"] = pd.to_datetime(rows["date"], format=date_format)
    boundary = gpd.read_file(folder / "boundary.geojson")
    boundary = boundary.to_crs(boundary.estimate_utm_crs())
    west, south, east, north = boundary.total_bounds
    x, y = (axis.ravel() for axis in np.meshgrid(np.arange(west, east, 150), np.arange(south, north, 150)))
    cells = gpd.GeoDataFrame(geometry=shapely.box(x, y, x + 150, y + 150), crs=boundary.crs).clip(boundary)
    points = gpd.GeoDataFrame(
        rows, geometry=gpd.points_from_xy(rows["longitude"], rows["latitude"]), crs=4326
    )
    print(len(gpd.sjoin(points.to_crs(cells.crs), cells)), "rows in the area")


def measure(command: list[str]) -> tuple[float, float, float]:
    """Seconds on the clock, seconds of CPU, and peak gigabytes."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--dates", choices=DATE_FORMATS, default="us")
    parser.add_argument("--addresses", type=int, default=300_000, help="0 gives every row its own position")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--write", type=Path, help="only write the city into this folder")
    parser.add_argument("--baseline", type=Path, help="only run the baseline on this folder")
    options = parser.parse_args()
    if options.write:
        return write_city(options.write, options.rows, options.addresses, DATE_FORMATS[options.dates])
    if options.baseline:
        return baseline(options.baseline, DATE_FORMATS[options.dates])
    with tempfile.TemporaryDirectory() as folder:
        this = [sys.executable, __file__, *sys.argv[1:]]
        subprocess.run([*this, "--write", folder], check=True)
        commands = {
            "pandas and geopandas": [*this, "--baseline", folder],
            "crimeforecast ingest": [sys.executable, "-m", "crimeforecast", "ingest", f"{folder}/city.toml"],
        }
        runs: dict[str, list] = {name: [] for name in commands}
        for _ in range(options.repeats):
            for name, command in commands.items():
                shutil.rmtree(f"{folder}/city-output", ignore_errors=True)
                runs[name].append(measure(command))
    theirs, ours = (min(times) for times in runs.values())
    for name, (clock, cpu, memory) in zip(runs, (theirs, ours), strict=True):
        print(f"{name}: {clock:.1f} s, {cpu:.1f} s of CPU, {memory:.1f} GB")
    return print(f"{theirs[0] / ours[0]:.1f} times faster; {theirs[1] / ours[1]:.1f} times less CPU")


if __name__ == "__main__":
    main()
