"""The set-up of the National Institute of Justice's 2017 contest in Portland, for docs/accuracy.md.

Usage: python benchmarks/nij.py
"""

import tempfile
from pathlib import Path

import pandas as pd
import shapely
from cities import SHARED, crimeforecast, query
from pyproj import Transformer

CALLS = SHARED / "data/portland/calls.parquet"
CRS = "EPSG:2913"  # in feet
START, END = "2017-03-01", "2017-06-01"
SQUARE_MILE = 5280**2
CITY_SQUARE_MILES = 147.71  # as the contest counted it
CELL_FT, HOTSPOTS = 250, 112  # its smallest cell, and the fewest that make its quarter of a square mile
CASES = {"street crime": "STREET CRIMES", "all calls": "*"}
CONFIGURATION = f"""\
[area]
name = "Portland"
timezone = "America/Los_Angeles"
boundary = "{CALLS.with_name("boundary.geojson").as_posix()}"
crs = "{CRS}"
cell_size = "{CELL_FT} ft"

[[incidents]]
name = "calls"
path = "past.parquet"
date = "date"
offence = "category"
x = "x"
y = "y"
crs = "{CRS}"

[[forecast]]
name = "contest"
horizon = "3 months"
hotspots = {HOTSPOTS}
"""


def pai(shapes: list[shapely.Geometry], calls: pd.DataFrame) -> float:
    """The shapes' share of the calls over their share of the city."""
    ground = shapely.union_all(shapes)
    inside = shapely.intersects_xy(ground, calls.x, calls.y)
    return inside.mean() / (ground.area / SQUARE_MILE / CITY_SQUARE_MILES)


def our_shapes(folder: Path, past: pd.DataFrame, keys: str) -> list[shapely.Geometry]:
    past.to_parquet(folder / "past.parquet")
    config = folder / "city.toml"
    config.write_text(CONFIGURATION + keys)
    crimeforecast("run", config)
    shapes = shapely.from_wkt(query(config, "SELECT wkt FROM hotspots").wkt)
    to_feet = Transformer.from_crs("EPSG:4326", CRS, always_xy=True).transform
    return list(shapely.transform(shapes, to_feet, interleaved=False))


def busiest_cells(past: pd.DataFrame) -> list[shapely.Geometry]:
    corners = (past[["x", "y"]] // CELL_FT * CELL_FT).value_counts().index[:HOTSPOTS]
    return [shapely.box(x, y, x + CELL_FT, y + CELL_FT) for x, y in corners]


if __name__ == "__main__":
    calls = pd.read_parquet(CALLS)
    days = pd.to_datetime(calls.date)
    is_past, is_scored = days < START, days.between(START, END, inclusive="left")
    for name, pattern in CASES.items():
        counted = (calls.category == pattern) | (pattern == "*")
        lists = {"plain counts": busiest_cells(calls[counted & is_past])}
        for shape in ("cells", "fitted"):
            with tempfile.TemporaryDirectory() as scratch:
                keys = f'offences = ["{pattern}"]\nhotspot_shape = "{shape}"\n'
                lists[shape] = our_shapes(Path(scratch), calls[is_past], keys)
        for kind, shapes in lists.items():
            square_miles = shapely.area(shapes).sum() / SQUARE_MILE
            score = pai(shapes, calls[counted & is_scored])
            print(f"{name}, {kind}: PAI {score:.1f} on {square_miles:.3f} square miles")
