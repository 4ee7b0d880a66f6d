"""Finds the one block, if any, that accounts for a surge, as when a row of cars is broken into."""

import numpy as np
import pandas as pd

from crimeforecast.addresses.parsing import parse_address
from crimeforecast.evaluation.profiles import FEWEST
from crimeforecast.forecasting.briefing.context import BriefingContext
from crimeforecast.hotspots.labels import label_hotspots
from crimeforecast.incidents.homes import NO_HOME
from crimeforecast.periods import YEAR, Period

MIN_SHARE_OF_EXCESS = 0.5


def block_behind(
    context: BriefingContext, cells: np.ndarray, period: Period, excess: float
) -> dict[str, object]:
    """The `block`, and its `block_incidents`, that explains most of a surge. Empty if there is none.

    The surge is `excess` incidents above the forecast, in the masked `cells` during `period`. A block is
    compared with its own last year. Incidents at homes are left out, so that none is pointed to.
    """
    year, rows = Period(YEAR.shift(period.start, -1), period.start), context.rows
    rows = rows[cells[rows["cell"]] & (rows["home"] == NO_HOME) & (rows["day"] >= year.start.toordinal())]
    recent = (rows["day"] >= period.start.toordinal()).to_numpy()
    if not recent.any():
        return {}
    now, before = (context.history.daily_exposure(days).sum() for days in (period, year))
    names = block_names(rows["address"].array)
    # A row that names no block or crossing is known only by its cell.
    place = pd.Series(np.where(names != "", names, rows["cell"].to_numpy(object)), rows.index)
    seen = (rows["evidence"] * recent).groupby(place, sort=False).sum()
    beyond = seen - (rows["evidence"] * ~recent).groupby(place, sort=False).sum() * (now / max(before, 1))
    top = beyond.idxmax()
    if beyond[top] <= MIN_SHARE_OF_EXCESS * excess or seen[top] < FEWEST:
        return {}
    name = top if isinstance(top, str) else _cell_name(context, top, rows[(place == top) & recent])
    return {"block": name, "block_incidents": int(seen[top])}


def block_names(addresses: pd.Categorical) -> np.ndarray:
    """Each row's block or crossing, or "" if it gives neither."""
    names = np.full(len(addresses.categories) + 1, "", dtype=object)
    codes = pd.unique(addresses.codes[addresses.codes >= 0])
    for code, text in zip(codes.tolist(), addresses.categories[codes].tolist(), strict=True):
        address = parse_address(text)
        if address.block is not None or len(address.streets) == 2:
            names[code] = str(address)
    return names[addresses.codes]


def _cell_name(context: BriefingContext, cell: int, rows: pd.DataFrame) -> str:
    grid, no_places = context.question.grid, pd.DataFrame({"name": [], "geometry": []})
    [label] = label_hotspots(grid.polygons[[cell]], rows.drop(columns="day"), no_places, grid)
    return label
