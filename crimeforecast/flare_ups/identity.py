"""Matches this morning's flare-ups with earlier mornings', so that each keeps its id and is new only once.

Today's flare-ups and those already shown go in. An id, a first morning and a status for each come out.
"""

from dataclasses import dataclass, field
from datetime import date

import numpy as np
import pandas as pd
import shapely

from crimeforecast.config.offences import CATEGORIES
from crimeforecast.grid import Grid


@dataclass(frozen=True, eq=False)
class Shown:
    """The flare-ups that earlier mornings showed. The defaults are right for the first morning."""

    rows: pd.DataFrame = field(default_factory=pd.DataFrame)  # each recent flare-up, as it was last shown
    next_id: int = 1


def identities(rows: pd.DataFrame, shapes: np.ndarray, shown: Shown, grid: Grid, day: date) -> pd.DataFrame:
    """The `flare_up_id`, `since` and `status` of each of the `rows`, whose outlines are `shapes`.

    `rows` need `category`, `offence` and `first_day`, and come best first. A flare-up continues an earlier
    one of its kind if their outlines and days overlap, even after a quiet morning or two. If it has joined
    several, it takes the oldest id. If it has split, the better part keeps the id.
    """
    free = [] if shown.rows.empty else list(shown.rows.sort_values("flare_up_id").itertuples())
    outlines = dict(
        zip(
            [old.flare_up_id for old in free], grid.from_wkt(np.array([old.wkt for old in free])), strict=True
        )
    )
    found, next_id = [], shown.next_id
    for row, shape in zip(rows.itertuples(), shapes, strict=True):
        mixed = CATEGORIES[row.category]
        continued = (
            old
            for old in free
            if old.category == row.category
            and (old.offence == row.offence or mixed in (old.offence, row.offence))
            and pd.Timestamp(old.last_day).date() >= row.first_day
            and shapely.intersection(shape, outlines[old.flare_up_id]).area > 0.01 * grid.size**2
        )
        if old := next(continued, None):
            free = [other for other in free if other is not old]
            found.append((old.flare_up_id, pd.Timestamp(old.since).date()))
        else:
            found.append((next_id, day))
            next_id += 1
    table = pd.DataFrame(found, rows.index, ["flare_up_id", "since"]).astype({"flare_up_id": int})
    return table.assign(status=np.where(table["since"] == day, "new", "continuing"))
