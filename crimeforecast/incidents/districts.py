"""Decides which names in a source's column of districts are real districts, and which are still in use.

Exports also have codes that mean "none", such as 0, and keep the old names of districts that were abolished.
"""

import numpy as np
import pandas as pd

from crimeforecast.arrays import group_sums
from crimeforecast.incidents.coverage.silent_parts import unused_days
from crimeforecast.sources.values import BLANK_WORDS

PLACED_SHARE = 0.5  # a real district's share of rows with a position is over this times the whole feed's
# A name is scattered if the next row in the same cell repeats it under this times as often as is usual, among
# at least FEWEST_PAIRS such pairs of rows.
AGREEING_SHARE, FEWEST_PAIRS = 1 / 3, 10


def real_districts(district: pd.Categorical, cell: np.ndarray) -> np.ndarray:
    """Whether each of the column's categories is a district with an area of its own.

    `district` and `cell` have an entry for each row, oldest first, and `cell` is -1 without a position. The
    rows of a code for "none" mostly have no position, or lie scattered among those of other districts. In a
    real district, the next row in the same cell nearly always has the same name.
    """
    codes, names = district.codes.astype(np.intp), len(district.categories)
    placed = np.flatnonzero((cell >= 0) & (codes >= 0))
    rows, with_position = (group_sums(own, None, names) for own in (codes, codes[placed]))
    is_placed = with_position > PLACED_SHARE * rows * len(placed) / max(rows.sum(), 1)

    placed = placed[np.argsort(cell[placed], kind="stable")]
    in_one_cell = np.diff(cell[placed]) == 0
    first, second = codes[placed[:-1][in_one_cell]], codes[placed[1:][in_one_cell]]
    pairs, agreeing = (group_sums(own, None, names) for own in (first, first[first == second]))
    # Where districts are as small as cells, none agrees often.
    usual = agreeing.sum() / max(pairs.sum(), 1)
    is_scattered = (pairs >= FEWEST_PAIRS) & (agreeing < AGREEING_SHARE * usual * pairs)
    return is_placed & ~is_scattered & ~district.categories.astype(str).str.lower().isin(BLANK_WORDS)


def out_of_use(district: pd.Categorical, day: np.ndarray) -> np.ndarray:
    """Whether each of the column's categories has stopped appearing while the others go on.

    `district` and `day` (an ordinal) have an entry for each row, oldest first. A district that has only
    stopped reporting looks the same, and the caller must tell it apart.
    """
    offset = day - day[0]
    everything, unused = np.bincount(offset).astype(float), np.zeros(len(district.categories), bool)
    for code in np.unique(district.codes[district.codes >= 0]):
        own = np.bincount(offset[district.codes == code], minlength=len(everything)).astype(float)
        unused[code] = unused_days(own, everything)[-1]
    return unused
