"""Each cell's district, where no polygons say."""

from datetime import date

import numpy as np
import pandas as pd
from scipy.ndimage import distance_transform_edt

from crimeforecast.grid import Grid

HALF_LIFE_DAYS = 30  # of a row's say: districts get redrawn
PLACEHOLDER_SHARE = 0.03  # a code with less of a usual district's rows is a placeholder or a typo


def districts_from_rows(rows: pd.DataFrame, grid: Grid, as_of: date) -> np.ndarray:
    """By the recent rows in each cell, or in the nearest with any. Ties go to the first name."""
    names = np.full(len(grid), None, dtype=object)
    rows = rows.dropna()
    if rows.empty:
        return names
    sizes = rows["district"].value_counts()
    real = sizes.index[sizes >= PLACEHOLDER_SHARE * (sizes**2).sum() / sizes.sum()]
    rows = rows[rows["district"].isin(real)].astype({"district": "str"})
    rows["say"] = (1e6 * 0.5 ** ((as_of.toordinal() - rows["day"]) / HALF_LIFE_DAYS)).round()
    votes = rows.groupby(["cell", "district"], as_index=False)["say"].sum()
    winners = votes.sort_values(["say", "district"], ascending=[False, True]).drop_duplicates("cell")
    names[winners["cell"]] = winners["district"]
    nearest = distance_transform_edt(
        grid.raster(pd.notna(names)) == 0, return_distances=False, return_indices=True
    )
    return names[grid.index_raster[tuple(nearest)][grid.rows, grid.columns]]
