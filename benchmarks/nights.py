"""Figures on replayed nights that `score_nights.py` and `score_flare_ups.py` do not give.

Usage: python benchmarks/nights.py [airport] [all_offences] [speed]
"""

import sys
import time

import geopandas as gpd
import pandas as pd
from cities import SHARED

import crimeforecast

ST_LOUIS_COLUMNS = {
    "date": "DateOccur",
    "offence": "Description",
    "count": "Count",
    "address": "ILEADSStreet",
}
AIRPORT_WEST, AIRPORT_SOUTH = -104.78, 39.8  # with its car parks and hotels


def city(name: str, x: str, y: str, crs: str) -> tuple[gpd.GeoDataFrame, gpd.GeoDataFrame]:
    rows = pd.read_parquet(SHARED / f"data/{name}/incidents.parquet").dropna(subset=[x, y])
    incidents = gpd.GeoDataFrame(rows, geometry=gpd.points_from_xy(rows[x], rows[y]), crs=crs)
    return incidents, gpd.read_file(SHARED / f"data/{name}/boundary.geojson")


def airport() -> None:
    """Vehicle thefts at Denver's airport fell to a third in November 2023."""
    incidents, boundary = city("denver", "lon", "lat", "EPSG:4326")
    thefts = incidents[incidents.offence == "auto-theft"]
    days = {"start": "2024-01-01", "end": "2024-07-01"}
    places = crimeforecast.nights(
        thefts, boundary, **days, top=200, columns={"reported": "report_date"}
    ).places
    places = places[(places.lon > AIRPORT_WEST) & (places.lat > AIRPORT_SOUTH)]
    inside = places.sjoin(thefts[["date", "geometry"]].to_crs(places.crs))
    actual = inside[inside.date.dt.normalize() == inside.day]
    for name, west in (("With its hotels", AIRPORT_WEST), ("The terminal and car parks", -104.74)):
        expected, seen = places.expected[places.lon > west].sum(), (actual.lon > west).sum()
        print(f"{name}: {expected:.0f} expected, {seen} happened, ratio {expected / seen:.2f}")


def all_offences() -> None:
    st_louis = city("st_louis", "XCoord", "YCoord", "ESRI:102696")
    found = crimeforecast.nights(
        *st_louis, start="2019-01-01", end="2020-01-01", columns=ST_LOUIS_COLUMNS
    ).flare_ups
    print(f"St. Louis, 2019: {len(found) / 365:.1f} a morning, {(found.status == 'new').sum() / 365:.1f} new")


def speed() -> None:
    """With one list for the year, nearly all the time beyond the first morning is the mornings' own."""
    st_louis, seconds = city("st_louis", "XCoord", "YCoord", "ESRI:102696"), []
    settings = {"offences": "BURG*", "reissue": "1 year", "columns": ST_LOUIS_COLUMNS}
    for end in ("2019-01-02", "2020-01-01"):
        started = time.perf_counter()
        crimeforecast.nights(*st_louis, start="2019-01-01", end=end, **settings)
        seconds.append(time.perf_counter() - started)
    print(f"A year of St. Louis burglary, scanning all offences: {seconds[1] - seconds[0]:.0f} s")


if __name__ == "__main__":
    for name in sys.argv[1:] or ["airport", "all_offences", "speed"]:
        {"airport": airport, "all_offences": all_offences, "speed": speed}[name]()
