"""How far each feed goes, and which days it has covered."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from functools import cached_property

import numpy as np
import pandas as pd

from crimeforecast.arrays import batches
from crimeforecast.errors import InputError
from crimeforecast.incidents.coverage.days import data_end, follows, jointly_covered, span
from crimeforecast.incidents.coverage.delays import Delays
from crimeforecast.periods import MONTH, Duration, Period

STALE_DAYS = 14
MONTHLY_STALE_DAYS = 76
_EPOCH = date(1970, 1, 1).toordinal()


def ordinals(times: np.ndarray) -> np.ndarray:
    """Times as `date.toordinal` numbers their days."""
    days = np.empty(len(times), np.int32)
    for batch in batches(len(times)):
        days[batch] = times[batch].astype("datetime64[D]").view(np.int64) + _EPOCH
    return days


def _rows_a_day(rows: pd.DataFrame) -> pd.Series:
    """By source, day, the day of a late report or else 0, and whether only the month is given."""
    monthly = (rows["precision"] == "month").rename("monthly")
    first = (
        rows["day"].mask(monthly, ordinals(rows["occurred_at"].to_numpy())) if monthly.any() else rows["day"]
    )
    late = rows["reported_day"].where(rows["reported_day"] > rows["day"], 0)
    return rows.groupby(["source", first, late, monthly]).size()


class Feeds:
    """Rows a day, for each source and day of reporting."""

    def __init__(self, days: pd.DataFrame, today: date) -> None:
        self.today, self._days = today, days[days.day <= today.toordinal()]
        if self._days.empty:
            raise InputError(f"No usable incident is dated before {today}. Check each source's `date` key.")
        self.start = date.fromordinal(self._days.day.min())

    @classmethod
    def of(cls, rows: pd.DataFrame, today: date, own: np.ndarray | None = None) -> "Feeds":
        """From the rows that `own` picks. A row that gives only its month stands for every day of it."""
        own = np.ones(len(rows), bool) if own is None else own
        parts = [_rows_a_day(rows.iloc[batch][own[batch]]) for batch in batches(max(len(rows), 1))]
        counted = pd.concat(parts).groupby(level=[0, 1, 2, 3]).sum().rename("rows").reset_index()
        length = np.ones(len(counted), int)
        length[counted.monthly] = [
            MONTH.starting(date.fromordinal(day)).days for day in counted.day[counted.monthly]
        ]
        spread = counted.assign(rows=counted.rows / length).loc[counted.index.repeat(length)]
        spread["day"] += spread.groupby(level=0).cumcount()
        return cls(spread.reset_index(drop=True), today)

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
        return any(source in self._monthly_sources for source in sources)

    def covered(self, sources: list[str], as_of: date, delays: Delays | None = None) -> np.ndarray:
        """One entry a day from `start`, judged only by rows that were known before `as_of`."""
        as_of = as_of.replace(day=1) if self.monthly(sources) else as_of
        if as_of <= self.start or not sources:
            return np.zeros(1, dtype=bool)
        rows = [self._rows(source, as_of) for source in self._with_their_series(sources, as_of)]
        reported = delays.daily_shares(Period(self.start, as_of)) if delays else None
        covered = jointly_covered(rows, reported)
        if self.monthly(sources) and covered.any():
            self._drop_partial_month(np.sum(rows, axis=0), covered)
        return covered

    def stale(
        self, limits: Mapping[str, Duration | None], horizons: Sequence[Duration] = ()
    ) -> dict[str, str]:
        """A warning for each source that has been quiet beyond its limit, with no other taking over.

        So is the newest source, if a list of one of the `horizons` that began where it ends would be over.
        """
        spans, warnings = self._spans(self.today), {}
        for source in spans.keys() & limits.keys():
            end, silent = self.ends[source], (self.today - self.ends[source]).days
            usual = Duration(days=MONTHLY_STALE_DAYS if self.monthly([source]) else STALE_DAYS)
            quiet = (limits[source] or usual).shift(end, 1) < self.today
            expired = end == self.end and any(horizon.shift(end, 1) <= self.today for horizon in horizons)
            if (quiet or expired) and not any(follows(other, spans[source]) for other in spans.values()):
                warnings[source] = (
                    f"{source} has nothing newer than {end - timedelta(1)}, {silent + 1} days ago."
                )
                if expired:
                    warnings[source] += " A list that begins there is already over, so it goes to nobody."
        return dict(sorted(warnings.items()))

    @cached_property
    def _monthly_sources(self) -> set[str]:
        days = self._days
        shares = (days.rows * days.monthly).groupby(days.source).sum() / days.rows.groupby(days.source).sum()
        return set(shares.index[shares > 0.5])

    def _spans(self, as_of: date) -> dict[str, tuple[int, int]]:
        spans = {source: span(self._rows(source, as_of)) for source in self.ends}
        return {source: days for source, days in spans.items() if days}

    def _with_their_series(self, sources: list[str], as_of: date) -> list[str]:
        """A year's layer with no incident of a rare offence still shows that there was none."""
        if len(sources) == len(self.ends):
            return sources
        spans = self._spans(as_of)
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

    def _rows(self, source: str, as_of: date) -> np.ndarray:
        day, reported, rows = self._by_source.get(source, np.zeros((3, 0), int))
        known = (day < as_of.toordinal()) & (reported < as_of.toordinal())
        return np.bincount(day[known] - self.start.toordinal(), rows[known], (as_of - self.start).days)

    @cached_property
    def _by_source(self) -> dict[str, tuple[np.ndarray, ...]]:
        return {
            source: tuple(days[name].to_numpy() for name in ("day", "reported_day", "rows"))
            for source, days in self._days.groupby("source")
        }
