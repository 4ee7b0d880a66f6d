"""Each cell's district, where no polygons say."""

import numpy as np
import pandas as pd
from scipy.ndimage import distance_transform_edt

from crimeforecast.arrays import positions, take_rows
from crimeforecast.incidents.districts import out_of_use, real_districts
from crimeforecast.incidents.known import Known
from crimeforecast.periods import YEAR

HALF_LIFE_DAYS = 30  # of a row's say: districts get redrawn
TYPO_SHARE = 0.03  # a code with less of a usual district's say is a stray one


def districts_from_rows(known: Known) -> np.ndarray:
    """By the last year's rows in each cell, or in the nearest with any. Ties go to the first name.

    A name that has gone out of use has no say, unless its ground has fallen silent with it.
    """
    grid, coverage = known.incidents.grid, known.coverage
    names, first = (
        np.full(len(grid), None, dtype=object),
        known.incidents.rows_before(YEAR.shift(known.as_of, -1)),
    )
    last_year = first + positions(coverage.known[first:])
    rows = take_rows(coverage.table, last_year, ["cell", "district", "day"])
    district = rows["district"].array
    if (district.codes < 0).all():
        return names
    rows["cell"] = rows["cell"].where(coverage.usable[last_year], -1)
    silent = [finding.name for finding in known.history.findings if finding.period.end >= known.history.until]
    abolished = out_of_use(district, rows["day"].to_numpy()) & ~district.categories.isin(silent)
    current = district.categories[real_districts(district, rows["cell"].to_numpy()) & ~abolished]
    rows = rows[rows["district"].isin(current) & (rows["cell"] >= 0)].astype({"district": "str"})
    if rows.empty:
        return names
    rows["say"] = (1e6 * 0.5 ** ((rows["day"].max() - rows["day"]) / HALF_LIFE_DAYS)).round()
    sizes = rows.groupby("district")["say"].sum()
    usual = (sizes**2).sum() / sizes.sum()
    rows = rows[rows["district"].isin([*sizes.index[sizes >= TYPO_SHARE * usual], *silent])]
    votes = rows.groupby(["cell", "district"], as_index=False)["say"].sum()
    winners = votes.sort_values(["say", "district"], ascending=[False, True]).drop_duplicates("cell")
    names[winners["cell"]] = winners["district"]
    nearest = distance_transform_edt(
        grid.raster(pd.notna(names)) == 0, return_distances=False, return_indices=True
    )
    return names[grid.index_raster[tuple(nearest)][grid.rows, grid.columns]]
