"""How far each feed goes, and which days it has covered."""

from datetime import date, datetime, timedelta
from functools import cached_property
from zoneinfo import ZoneInfo

import numpy as np

from crimeforecast.config import Config
from crimeforecast.errors import InputError
from crimeforecast.features.coverage import data_end, jointly_covered
from crimeforecast.store.database import Store

MAX_DAYS_AHEAD = 31


def today(config: Config) -> date:
    return datetime.now(ZoneInfo(config.area.timezone)).date()


class Feeds:
    """Usable rows a day, for each source."""

    def __init__(self, config: Config, store: Store) -> None:
        self.today = today(config)
        self.live = any(source.url for source in config.incidents)
        self._days = store.query("forecast/daily_rows", until=self.today)
        if self._days.empty:
            raise InputError(
                f"No usable incident is dated before {self.today}. Check each source's `date` key."
            )
        self.start = date.fromordinal(self._days.day.min())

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

    @property
    def default_as_of(self) -> date:
        return self.today if self.live else self.end

    def monthly(self, sources: list[str]) -> bool:
        """Whether most rows of any of these sources give only their month."""
        days = self._days[self._days.source.isin(sources)]
        return bool((days.groupby("source").monthly.mean() > 0.5).any())

    def covered(self, sources: list[str], before: date) -> np.ndarray:
        """One entry a day from `start`, judged only by rows dated before `before`."""
        before = before.replace(day=1) if self.monthly(sources) else before
        if before <= self.start or not sources:
            return np.zeros(1, dtype=bool)
        return jointly_covered([self._rows(source, before) for source in sources])

    def _rows(self, source: str, before: date) -> np.ndarray:
        days = self._days[(self._days.source == source) & (self._days.day < before.toordinal())]
        return np.bincount(days.day - self.start.toordinal(), days.rows, (before - self.start).days)


def choose_as_of(store: Store, feeds: Feeds, asked: date | None) -> date:
    """Time never runs backwards in an output folder, or its lists would contradict each other."""
    [(latest, latest_real)] = store.execute("forecast/latest_list").fetchall()
    if asked is None:
        return max(feeds.default_as_of, latest_real or date.min)
    if (asked - feeds.today).days > MAX_DAYS_AHEAD:
        raise InputError(
            f"--as-of {asked} is more than {MAX_DAYS_AHEAD} days from now. Give an earlier date, or none."
        )
    later = latest if asked < feeds.end else latest_real
    if later and later > asked:
        raise InputError(
            f"This folder holds a later list, issued on {later}. To replay {asked}, choose another folder "
            "with --out."
        )
    return asked
