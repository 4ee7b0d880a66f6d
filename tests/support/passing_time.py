"""A town whose list for November has been issued, and the months that it could then have."""

from datetime import date

import numpy as np
import pandas as pd
import shapely

from crimeforecast.sources.simulation import write_simulated_city
from tests.support.outputs import City

NOVEMBER, DECEMBER = pd.Timestamp("2024-11-01"), pd.Timestamp("2024-12-01")
FORECAST = """\
[[forecast]]
name = "tfv"
title = "Street crime"
horizon = "1 month"
hotspots = 12
models = "kde"
publish = "kde"
backtest_periods = 1
[email]
host = "localhost"
sender = "forecast@example.org"
to = "chief@example.org"
"""


def first_list(folder):
    """The town, and all of its rows. A fifth of them are reported a week late."""
    write_simulated_city(folder, years=2, incidents_a_year=4000, width_km=2.5, end=date(2025, 1, 1))
    city = City(folder)
    city.path.write_text(city.path.read_text().split("[[forecast]]")[0] + FORECAST)
    city.configure('date = "occurred"\nreported = "told"', instead_of='date = "occurred"')
    rows = city.incidents.assign(occurred=lambda rows: pd.to_datetime(rows.occurred), ended=None)
    rows["told"] = rows.occurred + pd.to_timedelta(7 * (rows.index % 5 == 0), "D")
    return deliver(city, rows, NOVEMBER), rows


def deliver(city, rows, until):
    city.incidents = rows[rows.told < until]
    return city.run(mail=False)


def planted(rows, area, count, start=NOVEMBER, days=30):
    """So many more robberies, spread over an area and the days from `start`."""
    random = np.random.default_rng(count)
    points = random.uniform(area.bounds[:2], area.bounds[2:], (50_000, 2))
    lon, lat = points[shapely.contains_xy(area, *points.T)][:count].T
    when = start + pd.to_timedelta(random.integers(days * 1440, size=count), "min")
    more = {"lon": lon, "lat": lat, "occurred": when, "told": when, "offence": "Robbery"}
    more["address"] = [f"{100 + number % 90} Quarry Rd" for number in range(count)]
    return pd.concat([rows, pd.DataFrame(more | {"id": rows.id.max() + 1 + np.arange(count)})])


def with_november(city, rows, *, ours, theirs):
    """So many incidents fall in the hotspots alone, and so many in the list from past counts alone."""
    listed, rival = (
        shapely.union_all(shapely.from_wkt(city.sql(f"FROM {table}").wkt))
        for table in ("hotspots", "baseline_history")
    )
    disputed = shapely.contains_xy(listed ^ rival, rows.lon, rows.lat)
    rows = rows[~(disputed & rows.occurred.between(NOVEMBER, DECEMBER))]
    return planted(planted(rows, listed - rival, ours), rival - listed, theirs)
