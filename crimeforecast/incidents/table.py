"""What happened in an area, as one table. The store and the Python interface both give it this form."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from crimeforecast.grid import Grid
from crimeforecast.incidents.feeds import Feeds, ordinals

LABELS = ("source", "offence", "address", "district", "precision")
TIMES = ("occurred_at", "ended_at", "reported_at")


@dataclass(frozen=True, eq=False)
class Incidents:
    """Every dated row that is neither filtered out nor a repeat, in order of `day`.

    `rows` has the categorical `LABELS`; the `TIMES`, on the local clock and NaT where unknown; `day`, as
    `date.toordinal` gives it; `cell`, an index in the grid, or -1 without a position in the area; `x` and `y`
    in the grid's CRS; and `count`, which is -1 for a retraction.
    """

    rows: pd.DataFrame
    hashes: np.ndarray  # of each row, so that a sum tells whether some rows have changed
    today: date
    unit_m: float = 1.0  # of `x` and `y`

    @classmethod
    def of(cls, table: pd.DataFrame, grid: Grid, today: date) -> "Incidents":
        """From rows with a `cell_id`. Their order changes nothing."""
        cell_ids = table["cell_id"].to_numpy(np.int64, na_value=0)
        columns = (
            {name: table[name].astype("category").array for name in LABELS}
            | {name: table[name].to_numpy("datetime64[us]") for name in TIMES}
            | {axis: table[axis].to_numpy(float, na_value=np.nan) for axis in "xy"}
            | {"count": table["count"].to_numpy(np.int32, na_value=1)}
            | {"cell": np.where(cell_ids > 0, grid.index_of(cell_ids), -1)}
            | {"on_default_point": table["on_default_point"].to_numpy(bool)}
        )
        rows = pd.DataFrame(columns, copy=False)
        hashes = pd.util.hash_pandas_object(rows.drop(columns="on_default_point"), index=False).to_numpy()
        rows["day"] = _days(rows)
        order = np.argsort(rows["day"].to_numpy(np.uint64) << np.uint64(42) | hashes >> np.uint64(22))
        return cls(rows.take(order).reset_index(drop=True), hashes[order], today, unit_m=grid.unit_m)

    @cached_property
    def feeds(self) -> Feeds:
        return Feeds.of(
            self.rows.loc[self.rows["cell"] >= 0, ["source", "precision", "day", "occurred_at"]], self.today
        )

    def rows_before(self, as_of: date) -> int:
        days = self.rows["day"].to_numpy()
        return int(np.searchsorted(days, days.dtype.type(as_of.toordinal())))

    def checksum(self, as_of: date) -> int:
        """Of the rows that were known on a date."""
        dated = slice(self.rows_before(as_of))
        late = self.rows["reported_at"].to_numpy()[dated] >= np.datetime64(as_of)
        return int(self.hashes[dated].sum(where=~late))


def _days(rows: pd.DataFrame) -> np.ndarray:
    """Rows that give only their month are dealt out over its days, so that no day gets a whole month."""
    days = ordinals(rows["occurred_at"].to_numpy())
    monthly = rows[(rows["precision"] == "month").to_numpy()]
    if len(monthly):
        alike = monthly.groupby(["source", "offence", "occurred_at", "x", "y", "count"], dropna=False)
        # 13 shares no factor with any month's length, so the rows of one place land on different days.
        turn = (monthly.x + 7 * monthly.y).abs().round().fillna(0) + 13 * (alike.cumcount() + 1)
        days[monthly.index] += (turn % monthly["occurred_at"].dt.days_in_month).to_numpy(np.int32)
    return days
