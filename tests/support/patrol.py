"""Made-up incidents with a known week and a known mix of offences."""

from datetime import date

import numpy as np
import pandas as pd
import shapely

from crimeforecast.grid import Grid
from crimeforecast.hotspots.request import Selection
from crimeforecast.incidents.coverage.feeds import ordinals
from crimeforecast.incidents.homes import NO_HOME

AS_OF = date(2024, 1, 1)  # a Monday
GRID = Grid(shapely.box(0, 0, 6000, 6000), "EPSG:32615", 150.0, np.arange(1, 1601), np.full(1600, None))
CELLS = np.arange(0, 1600, 27)  # far enough apart to be no neighbours
LISTED = Selection(GRID.polygons[CELLS], np.linspace(30, 20, len(CELLS)), CELLS, "cells", None)


def rows_at(cells, times, offence="Theft", **columns):
    """As `Known.rows` has them, each in the middle of its cell."""
    times = np.asarray(times, "datetime64[us]")
    x, y = GRID.centroids[cells].T
    rows = pd.DataFrame({"occurred_at": times, "day": ordinals(times), "cell": cells, "x": x, "y": y})
    never = np.datetime64("NaT", "us")
    defaults = {"ended_at": never, "reported_at": never, "precision": "time", "count": 1, "home": NO_HOME}
    defaults["evidence"] = 1
    rows = rows.assign(offence=offence, **defaults | columns).astype({"offence": "category"})
    rows["reported_day"] = ordinals(rows["reported_at"].fillna(rows["occurred_at"]).to_numpy())
    return rows.sort_values("day", kind="stable", ignore_index=True)


def weekly(shares, each=120, seed=0, **columns):
    """`each` incidents in four years at each of `CELLS`, whose `shares` are of 21 slots."""
    random = np.random.default_rng(seed)
    slot = np.concatenate([random.choice(21, each, p=week / week.sum()) for week in shares])
    minutes = (7 + 8 * slot) * 60 + random.integers(480, size=len(slot))
    minutes -= 7 * 1440 * random.integers(2, 209, len(slot))
    return rows_at(CELLS.repeat(each), np.datetime64(AS_OF, "m") + minutes, **columns)
