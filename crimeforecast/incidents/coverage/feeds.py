"""How far each source goes, and which days it has covered.

In go all the rows, which are boiled down to a count for each source, day and day of reporting. From those
counts the covered days can be judged as of any date, without going through the rows again.
"""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from functools import cached_property

import numpy as np
import pandas as pd

from crimeforecast.arrays import batches
from crimeforecast.errors import InputError
from crimeforecast.incidents.coverage.days import (
    data_end,
    follows,
    jointly_covered,
    span,
    without_partial_month,
)
from crimeforecast.incidents.coverage.delays import Delays
from crimeforecast.periods import MONTH, Duration, Period

STALE_DAYS = 14  # a source with nothing newer than this gets a warning
MONTHLY_STALE_DAYS = 76  # the same for one that is published by the month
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
    """Rows a day, for each source and day of reporting. Make one with `of`.

    `days` has the columns source, day, reported_day (0 unless later than the day), monthly and rows.
    """

    def __init__(self, days: pd.DataFrame, today: date) -> None:
        self.today, self._days = today, days[days.day <= today.toordinal()]
        if self._days.empty:
            raise InputError(f"No usable incident is dated before {today}. Check each source's `date` key.")
        self.start = date.fromordinal(self._days.day.min())

    @classmethod
    def of(cls, rows: pd.DataFrame, today: date, own: np.ndarray | None = None) -> "Feeds":
        """Counts the `Incidents.rows` that `own` picks. One that gives only its month is spread over it.

        `own` is a mask of the rows that show that a source was delivering, placed or not.
        """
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
        """The day after the last real row of any source, but no later than today, which is not over."""
        return min(max(self.ends.values()), self.today)

    def monthly(self, sources: list[str]) -> bool:
        """Whether most rows of any of these sources give only their month."""
        return any(source in self._monthly_sources for source in sources)

    def covered(self, sources: list[str], as_of: date, delays: Delays | None = None) -> np.ndarray:
        """Whether the sources cover each day from `start`, by the rows that were known before `as_of`."""
        as_of = as_of.replace(day=1) if self.monthly(sources) else as_of
        if as_of <= self.start or not sources:
            return np.zeros(1, dtype=bool)
        rows = [self._rows(source, as_of) for source in self._with_consecutive(sources, as_of)]
        reported = delays.daily_shares(Period(self.start, as_of)) if delays else None
        covered = jointly_covered(rows, reported)
        return without_partial_month(np.sum(rows, axis=0), covered) if self.monthly(sources) else covered

    def stale(
        self, limits: Mapping[str, Duration | None], horizons: Sequence[Duration] = ()
    ) -> dict[str, str]:
        """A warning for each source that has been quiet beyond its limit, with no other taking over.

        `limits` gives each source's limit, or None for the default. The newest source also gets a warning if
        a list that began where it ends, and ran for one of the `horizons`, would already be over.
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

    def _with_consecutive(self, sources: list[str], as_of: date) -> list[str]:
        """These sources, and those that come before or after them in time.

        A portal's layer for one year may have no row of a rare offence, and still covers that year.
        """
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

    def _rows(self, source: str, as_of: date) -> np.ndarray:
        """A source's rows a day from `start`, as they were known before `as_of`."""
        day, reported, rows = self._by_source.get(source, np.zeros((3, 0), int))
        known = (day < as_of.toordinal()) & (reported < as_of.toordinal())
        return np.bincount(day[known] - self.start.toordinal(), rows[known], (as_of - self.start).days)

    @cached_property
    def _by_source(self) -> dict[str, tuple[np.ndarray, ...]]:
        return {
            source: tuple(days[name].to_numpy() for name in ("day", "reported_day", "rows"))
            for source, days in self._days.groupby("source")
        }
