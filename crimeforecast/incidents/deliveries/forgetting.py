"""Which stored rows a user's request to forget means."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd

from crimeforecast.errors import InputError
from crimeforecast.incidents.deliveries.erasure import marks_of
from crimeforecast.incidents.deliveries.pairing import pair
from crimeforecast.incidents.deliveries.particulars import UNDATED, particulars
from crimeforecast.incidents.deliveries.parts import Part, chosen_rows
from crimeforecast.incidents.reading.placing import wanted_rows
from crimeforecast.sources.table import RawTable


@dataclass(frozen=True)
class Forgetting:
    """The rows that meet all that is given; with nothing given, every row."""

    first: date | None = None
    last: date | None = None
    file: RawTable | None = None  # the rows that this table holds too
    ids: Sequence[str] = ()
    where: str | None = None  # on the source's own columns

    @property
    def erases(self) -> bool:
        """Rows that are singled out must stay away when the source sends them again."""
        return bool(self.ids or self.where)

    def chosen(
        self, parts: Sequence[Part], timezone: str, orders: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """A mask of the parts' rows, and the marks to add to the `orders` already kept."""
        by_date = [
            replace(part, source=part.source.model_copy(update={"lookback_column": None})) for part in parts
        ]
        rows = particulars(by_date, timezone)
        chosen = np.ones(len(rows), bool)
        if self.first or self.last:
            span = ((self.first or date.min).toordinal(), (self.last or date.max).toordinal())
            chosen &= (rows["day"].between(*span) & (rows["day"] != UNDATED)).to_numpy()
        if self.file:
            both = particulars([*parts, Part(self.file, parts[0].source)], timezone)
            chosen &= pair(both[: len(rows)], both[len(rows) :]).sure
        if self.ids:
            self._check_ids(rows, orders)
            chosen &= rows["id"].isin(self.ids).to_numpy()
        if self.where:
            met = [
                wanted_rows(each.table, each.source.model_copy(update={"where": self.where}), timezone)
                for each in parts
            ]
            chosen &= np.concatenate(met)
        if not chosen.any() and not self.ids:
            raise InputError("No stored row is like that, so nothing was forgotten.")
        if not (self.erases and chosen.any()):
            return chosen, np.zeros(0, np.uint64)
        by_id, by_look = marks_of(particulars(chosen_rows(parts, chosen), timezone, in_degrees=True))
        # An order covers the whole case, as it will when the case is sent again.
        chosen |= rows["id"].isin(rows["id"][chosen].dropna()).to_numpy()
        return chosen, np.setdiff1d(np.concatenate([by_id[by_id > 0], by_look]), orders)

    def _check_ids(self, rows: pd.DataFrame, orders: np.ndarray) -> None:
        """A mistyped id must not pass for one that was erased."""
        if rows["id"].isna().all():
            raise InputError("This source has no `id`. Give it one, or choose the rows with --where.")
        asked = pd.DataFrame({"id": self.ids, "time": pd.NaT, "offence": "", "x": 0.0, "y": 0.0})
        known = asked["id"].isin(rows["id"].cat.categories) | np.isin(marks_of(asked)[0], orders)
        if not known.all():
            raise InputError(
                f"No stored row has the id {asked['id'][~known].iloc[0]!r}, so nothing was erased."
            )
