"""Assigns each hotspot to the district that most of its incidents name, and finds others that share it.

Shapes and incident rows go in, with each cell's district. District outlines are not needed.
"""

import numpy as np
import pandas as pd

from crimeforecast.grid import Grid
from crimeforecast.hotspots.overlay import cell_shares, containing

RECENT_DAYS = 3 * 365  # incidents this recent decide; a briefing looks as far back
# A district that none of this many of a shape's newest rows names is taken to have been redrawn.
NEWEST_ROWS = 20
# A neighbouring district is shown a hotspot if it has this share of its incidents, or of its area.
BORDER_INCIDENTS, BORDER_AREA = 0.15, 0.25


def district_shares(
    shapes: np.ndarray, own_rows: pd.DataFrame, all_rows: pd.DataFrame, cell_districts: np.ndarray
) -> pd.DataFrame:
    """The share of each shape's (rows) recent incidents that name each of today's districts (columns).

    `own_rows` are the `Incidents.rows` of the forecast's offences, and `all_rows` those of any offence.
    `cell_districts` has each cell's district, or None. A shape with no such incident has a row of zeros.
    """
    names = pd.Index(sorted(set(cell_districts) - {None}), dtype=object)
    last = all_rows["day"].max()

    def inside(rows: pd.DataFrame) -> pd.DataFrame:
        rows = rows.loc[rows["day"] > last - RECENT_DAYS, ["x", "y", "district", "count"]]
        owner = containing(shapes, rows["x"].to_numpy(), rows["y"].to_numpy())
        rows = rows[owner >= 0].assign(shape=owner[owner >= 0])
        rows["district"] = names.get_indexer(rows["district"].astype(object))
        return rows[rows["district"] >= 0]

    def counts(rows: pd.DataFrame) -> np.ndarray:
        table = np.zeros((len(shapes), len(names)))
        np.add.at(table, (rows["shape"], rows["district"]), rows["count"])
        return table.clip(0)

    votes = counts(inside(own_rows)) * (counts(inside(all_rows).groupby("shape").tail(NEWEST_ROWS)) > 0)
    return pd.DataFrame(votes / np.maximum(votes.sum(axis=1, keepdims=True), 1), columns=names)


def home_districts(shares: pd.DataFrame, by_cell: np.ndarray) -> np.ndarray:
    """The district with the largest of each shape's `district_shares`.

    `by_cell` has the district of each shape's cell, which wins a tie, and serves for a shape with no
    incidents.
    """
    if shares.columns.empty:
        return by_cell
    most = shares.max(axis=1).to_numpy()
    cells_share = (shares.to_numpy() * (shares.columns.to_numpy(object) == by_cell[:, None])).sum(axis=1)
    return np.where(cells_share >= most, by_cell, shares.idxmax(axis=1).to_numpy(object))


def border_districts(
    shapes: np.ndarray, shares: pd.DataFrame, homes: np.ndarray, cell_districts: np.ndarray, grid: Grid
) -> pd.DataFrame:
    """A row for each `shape` (its position) and each other `district` that it reaches into.

    `shares` and `homes` are from `district_shares` and `home_districts`.
    """
    names = shares.columns.to_numpy(object)
    area_m2 = cell_shares(grid, shapes) @ ((cell_districts[:, None] == names) * grid.area_m2[:, None])
    area_share = area_m2 / np.maximum(area_m2.sum(axis=1, keepdims=True), 1)
    shared = (shares.to_numpy() >= BORDER_INCIDENTS) | (area_share >= BORDER_AREA)
    shape, district = np.nonzero(shared & (homes[:, None] != names))
    return pd.DataFrame({"shape": shape, "district": names[district]})
