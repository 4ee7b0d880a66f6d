"""How far each feed goes, and which days it has covered."""

from datetime import date, timedelta
from functools import cached_property

import numpy as np
import pandas as pd

from crimeforecast.errors import InputError
from crimeforecast.incidents.coverage import data_end, follows, jointly_covered, span
from crimeforecast.periods import MONTH

STALE_DAYS = 14
MONTHLY_STALE_DAYS = 76
_EPOCH = date(1970, 1, 1).toordinal()


def ordinals(times: np.ndarray) -> np.ndarray:
    """Times as `date.toordinal` numbers their days."""
    return (times.astype("datetime64[D]").astype(np.int64) + _EPOCH).astype(np.int32)


class Feeds:
    """Usable rows a day, for each source."""

    def __init__(self, days: pd.DataFrame, today: date) -> None:
        self.today, self._days = today, days[days.day <= today.toordinal()]
        if self._days.empty:
            raise InputError(f"No usable incident is dated before {today}. Check each source's `date` key.")
        self.start = date.fromordinal(self._days.day.min())

    @classmethod
    def of(cls, rows: pd.DataFrame, today: date) -> "Feeds":
        """A row that gives only its month stands for every day of it."""
        monthly = (rows["precision"] == "month").rename("monthly")
        first = rows["day"].where(~monthly, ordinals(rows["occurred_at"].to_numpy()))
        counted = rows.groupby(["source", first, monthly]).size().rename("rows").reset_index()
        length = np.where(
            counted.monthly, [MONTH.starting(date.fromordinal(day)).days for day in counted.day], 1
        )
        spread = counted.assign(rows=counted.rows / length).loc[counted.index.repeat(length)]
        spread["day"] += spread.groupby(level=0).cumcount()
        days = spread.groupby(["source", "day"], as_index=False).agg({"rows": "sum", "monthly": "all"})
        return cls(days.astype({"source": object}), today)

    @cached_property
    def ends(self) -> dict[str, date]:
        """The day after each source's last real row."""
        return {
            source: self.start + timedelta(data_end(self._rows(source, self.today + timedelta(1))))
            for source in self._days.source.unique()
        }

    @property
    def end(self) -> date:
        """Today is not over, so the data never ends later than that."""
        return min(max(self.ends.values()), self.today)

    def monthly(self, sources: list[str]) -> bool:
        """Whether most rows of any of these sources give only their month."""
        days = self._days[self._days.source.isin(sources)]
        return bool((days.groupby("source").monthly.mean() > 0.5).any())

    def covered(self, sources: list[str], before: date) -> np.ndarray:
        """One entry a day from `start`, judged only by rows dated before `before`."""
        before = before.replace(day=1) if self.monthly(sources) else before
        if before <= self.start or not sources:
            return np.zeros(1, dtype=bool)
        rows = [self._rows(source, before) for source in self._with_their_series(sources, before)]
        covered = jointly_covered(rows)
        if self.monthly(sources) and covered.any():
            self._drop_partial_month(np.sum(rows, axis=0), covered)
        return covered

    def stale(self, sources: list[str]) -> dict[str, str]:
        """A warning for each of these sources that has gone quiet, with no other taking over."""
        spans, warnings = self._spans(self.today), {}
        for source in spans.keys() & sources:
            silent = (self.today - self.ends[source]).days
            limit = MONTHLY_STALE_DAYS if self.monthly([source]) else STALE_DAYS
            if silent > limit and not any(follows(other, spans[source]) for other in spans.values()):
                warnings[source] = (
                    f"{source} has nothing newer than {self.ends[source] - timedelta(1)}, {silent + 1} days "
                    "ago."
                )
        return dict(sorted(warnings.items()))

    def _spans(self, before: date) -> dict[str, tuple[int, int]]:
        spans = {source: span(self._rows(source, before)) for source in self.ends}
        return {source: days for source, days in spans.items() if days}

    def _with_their_series(self, sources: list[str], before: date) -> list[str]:
        """A year's layer with no incident of a rare offence still shows that there was none."""
        if len(sources) == len(self.ends):
            return sources
        spans = self._spans(before)
        own = [spans[source] for source in sources if source in spans]
        apart = [
            name
            for name, days in spans.items()
            if all(follows(days, other) or follows(other, days) for other in own)
        ]
        return sorted({*sources, *apart})

    def _drop_partial_month(self, rows: np.ndarray, covered: np.ndarray) -> None:
        """A file saved in mid-month does not say so, but its last month falls well short."""
        last = self.start + timedelta(int(np.flatnonzero(covered)[-1]))
        first = (last.replace(day=1) - self.start).days
        earlier = slice(max(first - 92, 0), first)
        if covered[earlier].any():
            month = slice(first, first + MONTH.starting(last.replace(day=1)).days)
            seen, due = rows[month].sum(), rows[earlier][covered[earlier]].mean() * len(rows[month])
            if seen < min(0.8 * due, due - 4 * np.sqrt(due)):
                covered[first:] = False

    def _rows(self, source: str, before: date) -> np.ndarray:
        days = self._days[(self._days.source == source) & (self._days.day < before.toordinal())]
        return np.bincount(days.day - self.start.toordinal(), days.rows, (before - self.start).days)
