"""A square town of four districts as the engine takes it, with no file or store."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import shapely

from crimeforecast.config.coverage import Override
from crimeforecast.grid import build_grid
from crimeforecast.incidents.known import Known
from crimeforecast.incidents.offences import Counted
from crimeforecast.incidents.table import Incidents

END = date(2024, 10, 1)
GRID = build_grid(shapely.box(0, 0, 2000, 2000), "EPSG:32615", 250)
DISTRICTS = np.array(["1", "2", "3", "4"])[(GRID.centroids[:, 0] // 500).astype(int)]
OFFENCES = {"THEFT": 0.4, "ASSAULT": 0.3, "BURGLARY": 0.2, "ROBBERY": 0.1}


def town_rows(a_day=8, days=1200, seed=0, season=0.2):
    """A row an incident. `age` is 1 on the last day, and `luck` is a uniform draw to thin them by."""
    rng = np.random.default_rng(seed)
    ages = np.arange(days, 0, -1)
    age = ages.repeat(rng.poisson(a_day * (1 + season * np.sin(ages * 2 * np.pi / 365.25))))
    cell = rng.integers(len(GRID), size=len(age))
    return pd.DataFrame(
        {
            "age": age,
            "luck": rng.random(len(age)),
            "occurred_at": pd.Timestamp(END) - pd.to_timedelta(age, "D"),
            "offence": rng.choice(list(OFFENCES), len(age), p=list(OFFENCES.values())),
            "district": DISTRICTS[cell],
            "cell_id": GRID.cell_ids[cell],
            "x": GRID.centroids[cell, 0],
            "y": GRID.centroids[cell, 1],
        }
    )


def without_positions(rows, which):
    return rows.assign(cell_id=rows.cell_id.mask(which), x=rows.x.mask(which), y=rows.y.mask(which))


def days_ago(days):
    return END - timedelta(days)


def known_of(rows, *patterns, as_of=END, overrides=()):
    usual = {"source": "police", "address": None, "precision": "day", "count": 1, "on_default_point": False}
    usual |= {"ended_at": pd.NaT, "reported_at": pd.NaT}
    table = rows.assign(**{name: value for name, value in usual.items() if name not in rows})
    incidents = Incidents.of(table.reset_index(drop=True), GRID, END + timedelta(1000))
    return Known(
        incidents.with_overrides(tuple(Override(**keys) for keys in overrides)), Counted(patterns), as_of
    )
