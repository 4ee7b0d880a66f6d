"""What happened in an area, as one table. The store and the Python interface both give it this form."""

from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from crimeforecast.config.coverage import Ruling
from crimeforecast.grid import Grid
from crimeforecast.incidents.cases import with_every_label
from crimeforecast.incidents.coverage.feeds import Feeds, ordinals
from crimeforecast.incidents.coverage.judgement import check_rulings
from crimeforecast.incidents.desks.sites import DeskHints, Desks

LABELS = ("source", "offence", "address", "district", "precision")
TIMES = ("occurred_at", "ended_at", "reported_at")


@dataclass(frozen=True, eq=False)
class Incidents:
    """Every dated row that is neither filtered out nor a repeat, in order of `day`.

    `rows` has the categorical `LABELS`; the `TIMES`, on the local clock and NaT where unknown; `day`, as
    `date.toordinal` gives it; `cell`, an index in the grid, or -1 without a position in the area; `x` and `y`
    in the grid's CRS; `count`, which is -1 for a retraction; and `reported_day`, from which it was known.
    `other_offences` are the further labels of a merged case, as `cases` joins them.
    """

    rows: pd.DataFrame
    hashes: np.ndarray  # of each row, so that a sum tells whether some rows have changed
    today: date
    grid: Grid
    hints: DeskHints  # of which points are desks
    rulings: tuple[Ruling, ...] = ()  # what the user says of the feeds' coverage

    @classmethod
    def of(cls, table: pd.DataFrame, grid: Grid, today: date, hints: DeskHints | None = None) -> "Incidents":
        """From rows with a `cell_id`. Their order changes nothing."""
        cell_ids = table["cell_id"].to_numpy(np.int64, na_value=0)
        columns = (
            {name: table[name].astype("category").array for name in LABELS}
            | {name: table[name].to_numpy("datetime64[us]") for name in TIMES}
            | {axis: table[axis].to_numpy(float, na_value=np.nan) for axis in "xy"}
            | {"count": table["count"].to_numpy(np.int32, na_value=1)}
            | {"cell": np.where(cell_ids > 0, grid.index_of(cell_ids), -1)}
        )
        rows = pd.DataFrame(columns, copy=False)
        others = pd.Categorical(table.get("other_offences", np.full(len(rows), np.nan)))
        hashes = _hashes(
            [*(columns[name] for name in (*LABELS, *TIMES, "x", "y", "count")), others], len(rows)
        )
        rows["offence"], rows["other_offences"] = with_every_label(rows["offence"].array, others), others
        rows["day"] = _days(rows)
        rows["reported_day"] = _reported_days(rows, today)
        order = np.argsort(rows["day"].to_numpy(np.uint64) << np.uint64(42) | hashes >> np.uint64(22))
        return cls(rows.take(order).reset_index(drop=True), hashes[order], today, grid, hints or DeskHints())

    def ruled(self, rulings: tuple[Ruling, ...]) -> "Incidents":
        """With what the user says of coverage. Raises `InputError` if that names what the rows do not."""
        check_rulings(rulings, *(list(self.rows[name].array.categories) for name in ("district", "offence")))
        return replace(self, rulings=rulings)

    @cached_property
    def desks(self) -> Desks:
        return Desks(self.rows, self.grid, self.hints)

    @cached_property
    def feeds(self) -> Feeds:
        """Rows with no position show that a feed runs; those from outside the area do not."""
        own = (self.rows["cell"] >= 0) | self.rows["x"].isna()
        columns = ["source", "precision", "day", "reported_day", "occurred_at"]
        return Feeds.of(self.rows.loc[own, columns], self.today)

    def known_rows(self, as_of: date) -> pd.DataFrame:
        """Those that had happened, and had been reported, before a date."""
        rows = self.rows.iloc[: self.rows_before(as_of)]
        reported = rows["reported_day"].to_numpy() < as_of.toordinal()
        return rows if reported.all() else rows[reported]

    def rows_before(self, as_of: date) -> int:
        days = self.rows["day"].to_numpy()
        return int(np.searchsorted(days, days.dtype.type(as_of.toordinal())))

    def checksum(self, as_of: date) -> int:
        """Of the rows that were known on a date."""
        dated = slice(self.rows_before(as_of))
        late = self.rows["reported_day"].to_numpy()[dated] >= as_of.toordinal()
        return int(self.hashes[dated].sum(where=~late))


def _hashes(columns: list, rows: int) -> np.ndarray:
    """Of each row. A missing value adds nothing, so an empty column costs no time."""
    hashes = np.zeros(rows, np.uint64)
    for position, values in enumerate(columns):
        if (present := ~pd.isna(values)).any():
            own = pd.util.hash_array(values, categorize=False)
            hashes += own * np.uint64(2 * position + 1) * present
    # Mixed once more, or rows that swap a value would leave the sum of their hashes as it was.
    return pd.util.hash_array(hashes, categorize=False)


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


def _reported_days(rows: pd.DataFrame, today: date) -> np.ndarray:
    """A report date that is blank, before the incident or in the future is taken as the incident's own."""
    times, day = rows["reported_at"].to_numpy(), rows["day"].to_numpy()
    believable = times < np.datetime64(today) + 1
    return np.where(believable, np.maximum(ordinals(times), day), day)
