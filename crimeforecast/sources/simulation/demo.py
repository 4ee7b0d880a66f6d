"""Writes the simulated city of the demo and the tutorial, and the CSV files that the tutorial practises on.

It adds to the plain simulated city what they need to show: hotspots that are busy on different shifts, and
runs of burglaries that make flare-ups.
"""

import json
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from crimeforecast.sources.simulation import write_simulated_city

FIRST_FRIDAY = date(2025, 1, 3)  # of the demo's list
SECOND_EXPORT = "2024-07-01"  # the tutorial's trial starts here
# The hours by which incidents near each class of place are moved, so that shifts have different hotspots.
HOURS_LATER = {"bar": 3, "convenience_store": -3, "transit_stop": -5, "school": -7}
NEAR_DEGREES = 0.001  # about 100 m
PLACE = ["address", "lon", "lat"]
SPREE = 6  # burglaries
SHIFTS = """
[shifts]                         # each runs until the next starts
day = "07:00"
evening = "15:00"
night = "23:00"
"""


def write_demo(out: Path) -> Path:
    """Writes the folders `simulated-city` and `practice` in `out`, and returns the configuration's path."""
    config = write_simulated_city(out / "simulated-city")
    config.write_text(config.read_text(encoding="utf-8") + SHIFTS, encoding="utf-8")
    rows = pd.read_parquet(config.with_name("incidents.parquet"))
    for end in (pd.Timestamp(SECOND_EXPORT), rows.occurred.max().ceil("D")):
        _plant_spree(rows, end)
    points = shapely.points(rows[["lon", "lat"]].to_numpy())

    nearest_place = _nearest(points, config.with_name("places.geojson"), "class")
    hour = rows.occurred.dt.hour
    later = pd.to_timedelta((hour + nearest_place.map(HOURS_LATER).fillna(0)) % 24 - hour, unit="h")
    rows = rows.assign(occurred=rows.occurred + later, ended=rows.ended + later)
    rows.to_parquet(config.with_name("incidents.parquet"))

    rows["district"] = _nearest(points, config.with_name("districts.geojson"), "district")
    (out / "practice").mkdir(exist_ok=True)
    is_first = rows.occurred < SECOND_EXPORT
    rows[is_first].to_csv(out / "practice/until-june.csv", index=False, float_format="%.6f")
    rows[~is_first].to_csv(out / "practice/july-to-december.csv", index=False, float_format="%.6f")
    rows[is_first].drop(columns=["lon", "lat"]).to_csv(out / "practice/addresses-only.csv", index=False)
    reference = rows[PLACE].dropna().drop_duplicates("address")
    reference.to_csv(out / "practice/address-points.csv", index=False, float_format="%.6f")
    return config


def _plant_spree(rows: pd.DataFrame, end: pd.Timestamp) -> None:
    """Move the last few burglaries before `end` to neighbouring houses, to make a flare-up."""
    last = rows.index[(rows.offence == "Burglary") & (rows.occurred < end)][-2 * SPREE :: 2]
    houses = rows[PLACE].dropna().drop_duplicates("address", keep="last")
    first = houses.iloc[end.month]  # any house will do, if it is another for each spree
    nearest = np.hypot(houses.lon - first.lon, houses.lat - first.lat).nsmallest(SPREE).index
    rows.loc[last, PLACE] = houses.loc[nearest].set_axis(last)


def _nearest(points: np.ndarray, layer: Path, column: str) -> pd.Series:
    """For each point, that column of the nearest shape, if one is near."""
    text = layer.read_text(encoding="utf-8")
    values = np.array([feature["properties"][column] for feature in json.loads(text)["features"]])
    tree = shapely.STRtree(shapely.get_parts(shapely.from_geojson(text)))
    placed = np.flatnonzero(np.isfinite(shapely.get_x(points)))
    point, shape = tree.query_nearest(points[placed], max_distance=NEAR_DEGREES, all_matches=False)
    return pd.Series(values[shape], placed[point]).reindex(range(len(points)))
