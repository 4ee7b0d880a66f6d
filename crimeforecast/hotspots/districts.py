"""Whose a hotspot is: the district of its incidents, and the neighbours who should see it too."""

import numpy as np
import pandas as pd

from crimeforecast.grid import Grid
from crimeforecast.hotspots.overlay import cell_shares, containing

VOTING_DAYS = 3 * 365  # as far back as a briefing looks
# A district that none of a shape's newest rows names has been redrawn away from it.
NEWEST_ROWS = 20
# A neighbour is shown a hotspot if it has this share of its incidents, or of its ground.
BORDER_INCIDENTS, BORDER_GROUND = 0.15, 0.25


def district_shares(
    shapes: np.ndarray, own_rows: pd.DataFrame, all_rows: pd.DataFrame, cell_districts: np.ndarray
) -> pd.DataFrame:
    """Shapes by today's districts: the share of each shape's recent incidents. A row may be all zeros.

    The rows are those of `Incidents`: the forecast's own, and those of any offence.
    """
    names = pd.Index(sorted(set(cell_districts) - {None}), dtype=object)
    last = all_rows["day"].max()

    def inside(rows: pd.DataFrame) -> pd.DataFrame:
        rows = rows.loc[rows["day"] > last - VOTING_DAYS, ["x", "y", "district", "count"]]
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
    """The district with most of each shape's incidents. Ties, and shapes with none, go by the cell."""
    if shares.columns.empty:
        return by_cell
    most = shares.max(axis=1).to_numpy()
    cells_share = (shares.to_numpy() * (shares.columns.to_numpy(object) == by_cell[:, None])).sum(axis=1)
    return np.where(cells_share >= most, by_cell, shares.idxmax(axis=1).to_numpy(object))


def border_districts(
    shapes: np.ndarray, shares: pd.DataFrame, homes: np.ndarray, cell_districts: np.ndarray, grid: Grid
) -> pd.DataFrame:
    """A row for each `shape` (its position) and each `district` that it reaches into, its own aside."""
    names = shares.columns.to_numpy(object)
    ground_m2 = cell_shares(grid, shapes) @ ((cell_districts[:, None] == names) * grid.area_m2[:, None])
    ground = ground_m2 / np.maximum(ground_m2.sum(axis=1, keepdims=True), 1)
    shared = (shares.to_numpy() >= BORDER_INCIDENTS) | (ground >= BORDER_GROUND)
    shape, district = np.nonzero(shared & (homes[:, None] != names))
    return pd.DataFrame({"shape": shape, "district": names[district]})
