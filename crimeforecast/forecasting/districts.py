"""Infers each cell's district from the incidents' `district` column, when there are no district polygons."""

import numpy as np
import pandas as pd
from scipy.ndimage import distance_transform_edt

from crimeforecast.arrays import take_rows, true_indices
from crimeforecast.incidents.districts import out_of_use, real_districts
from crimeforecast.incidents.known import Known
from crimeforecast.periods import YEAR

HALF_LIFE_DAYS = 30  # of a row's vote; it is short because districts get redrawn
TYPO_SHARE = 0.03  # a name with less than this share of a typical district's votes is a typing error


def districts_from_rows(known: Known) -> np.ndarray:
    """Each cell's district name, or None for all if the rows name no districts.

    The last year's rows in a cell vote, and a tie goes to the first name. A cell with no rows follows the
    nearest that has some. A name that has gone out of use gets no vote, unless its district has stopped
    reporting altogether.
    """
    grid, coverage = known.incidents.grid, known.coverage
    names, first = (
        np.full(len(grid), None, dtype=object),
        known.incidents.rows_before(YEAR.shift(known.as_of, -1)),
    )
    last_year = first + true_indices(coverage.known[first:])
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
    rows["vote"] = (1e6 * 0.5 ** ((rows["day"].max() - rows["day"]) / HALF_LIFE_DAYS)).round()
    sizes = rows.groupby("district")["vote"].sum()
    usual = (sizes**2).sum() / sizes.sum()
    rows = rows[rows["district"].isin([*sizes.index[sizes >= TYPO_SHARE * usual], *silent])]
    votes = rows.groupby(["cell", "district"], as_index=False)["vote"].sum()
    winners = votes.sort_values(["vote", "district"], ascending=[False, True]).drop_duplicates("cell")
    names[winners["cell"]] = winners["district"]
    nearest = distance_transform_edt(
        grid.raster(pd.notna(names)) == 0, return_distances=False, return_indices=True
    )
    return names[grid.index_raster[tuple(nearest)][grid.rows, grid.columns]]
