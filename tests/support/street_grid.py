"""A town of five streets and five avenues, 200 m apart, with a hundred house numbers to a block."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from crimeforecast.grid import build_grid
from crimeforecast.sources.table import RawTable

CRS, WEST, SOUTH, BLOCK_M = "EPSG:32615", 736_000, 4_276_500, 200  # inside the town of `inputs`
STREETS = ("Main St", "Van Ness St", "St Charles St", "N Market St", "Dalton St")  # running east
AVENUES = ("1st Ave", "2nd Ave", "3rd Ave", "Martin Luther King Jr Blvd", "Broadway")  # running north
GRID = build_grid(shapely.box(WEST - 300, SOUTH - 300, WEST + 1100, SOUTH + 1100), CRS, 100)


def position(number, street):
    """In metres. The 100 block is the first."""
    along, across = (number - 100) * BLOCK_M / 100, BLOCK_M * (STREETS + AVENUES).index(street)
    return (WEST + along, SOUTH + across) if street in STREETS else (WEST + across - 1000, SOUTH + along)


def centrelines():
    blocks = [(name, low) for name in STREETS + AVENUES for low in range(100, 500, 100)]
    lines = [shapely.LineString([position(low, name), position(low + 100, name)]) for name, low in blocks]
    names, low = map(np.array, zip(*blocks, strict=True))
    columns = {"FULLNAME": names, "LFROMHN": low, "LTOHN": low + 98, "RFROMHN": low + 1, "RTOHN": low + 99}
    return gpd.GeoDataFrame(pd.DataFrame(columns).astype(str), geometry=lines, crs=CRS)


def address_points():
    rows = pd.DataFrame(
        [(n, name, *position(n, name)) for name in STREETS + AVENUES for n in range(105, 500, 7)],
        columns=["number", "street", "x", "y"],
    )
    return gpd.GeoDataFrame(rows[["number", "street"]], geometry=gpd.points_from_xy(rows.x, rows.y), crs=CRS)


def reports(rows=600, days=700, seed=0):
    """From 2020 on, with their true positions."""
    random = np.random.default_rng(seed)
    at = address_points().to_crs(4326).sample(rows, replace=True, random_state=seed).reset_index()
    minutes = np.sort(random.integers(0, days * 1440, rows))
    return pd.DataFrame(
        {
            "id": [f"C{number}" for number in range(rows)],
            "date": pd.Timestamp("2020-01-01") + pd.to_timedelta(minutes, "min"),
            "offence": random.choice(["THEFT", "ASSAULT", "BURGLARY"], rows),
            "address": at.number.astype(str) + " " + at.street.str.upper(),
            "lon": at.geometry.x,
            "lat": at.geometry.y,
        }
    )


def as_table(frame):
    if not isinstance(frame, gpd.GeoDataFrame):
        return RawTable(pa.Table.from_pandas(frame, preserve_index=False), origin="file")
    rows = pa.Table.from_pandas(frame.to_wkb(), preserve_index=False)
    return RawTable(rows, "geometry", frame.crs.to_string(), "file")
