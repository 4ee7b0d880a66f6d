"""The way in to this package: from the rows known on a date to what they lack.

In go the incidents and an as-of date. Out comes a `Coverage` for any choice of offences: its covered days,
its findings and its reporting delays. Only rows that were known on that date are used. `Known.coverage`, in
`incidents/known.py`, builds the `KnownCoverage` that does the work.
"""

from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import cached_property

import numpy as np
import pandas as pd

from crimeforecast.config.offences import Corrections
from crimeforecast.incidents.coverage.daily import DailyRows
from crimeforecast.incidents.coverage.delays import Delays
from crimeforecast.incidents.coverage.findings import Finding
from crimeforecast.incidents.coverage.judgement import judge_coverage, known_days
from crimeforecast.incidents.coverage.overrides import rows_declared_missing
from crimeforecast.incidents.history import Events, History
from crimeforecast.incidents.offences import categories_of
from crimeforecast.incidents.table import Incidents
from crimeforecast.periods import Period

# With more of the positions outside the area, the feed is of a wider region; with fewer, those are errors.
MISPLACED_SHARE = 0.25


@dataclass(frozen=True, eq=False, kw_only=True)
class Coverage:
    """What is known of some offences, and what is missing."""

    days: Period
    covered: np.ndarray  # whether anything is known of them on each of those days
    findings: tuple[Finding, ...] = ()
    delays: Delays | None = None
    # For each of their usable rows in `days`, oldest first: False if an override declares its district or
    # offence missing on that day. None keeps every row.
    kept: np.ndarray | None = None

    def history(self, events: Events) -> History:
        """The offences' `events` on the covered days, together with this coverage.

        `kept` is matched by position. If it is set, `events` must be the offences' usable rows in order, of
        which only the oldest may be left out.
        """
        if self.kept is not None:
            events = events.during(self.days)
            left_out = len(self.kept) - len(events.day)
            events = events[self.kept[left_out:]]
        history = History.of(events, self.days.start, self.covered)
        return replace(history, findings=self.findings, delays=self.delays)


@dataclass(frozen=True, eq=False, kw_only=True)
class KnownCoverage:
    """Judges coverage as of one date, and keeps the work that several choices of offences can share."""

    incidents: Incidents
    table: pd.DataFrame  # the rows of `incidents` that are dated before `as_of`, oldest first
    known: np.ndarray  # whether each had been reported by then, and was its case's current version
    usable: np.ndarray  # whether each is known and has a true position in the area
    as_of: date
    corrections: Corrections
    _by_sources: dict[tuple[str, ...], np.ndarray] = field(default_factory=dict, init=False)
    _memo: dict = field(default_factory=dict, init=False)

    def of_feed(self, sources: list[str]) -> Coverage:
        """The days that some sources have covered, whatever the offence. It has no findings."""
        feeds, key = self.incidents.feeds, tuple(sources)
        if key not in self._by_sources:
            self._by_sources[key] = feeds.covered(sources, self.as_of, self._all_delays)
        covered = self._by_sources[key]
        return Coverage(days=Period(feeds.start, feeds.start + timedelta(len(covered))), covered=covered)

    def of_offences(self, chosen: np.ndarray, sources: list[str], start: date = date.min) -> Coverage:
        """The coverage of some offences from `start` on.

        `chosen` picks their known rows, with a position or not, and `sources` names where those come from.
        """
        feed, overrides = self.of_feed(sources), self.incidents.overrides
        if not feed.covered.any():
            return feed
        first_covered = feed.days.start + timedelta(int(feed.covered.argmax()))
        declared_complete = [override.first_day for override in overrides if override.treat_as == "complete"]
        earliest = min([first_covered, *declared_complete])
        start = max(earliest, feed.days.start, min(start, feed.days.end - timedelta(1)))
        days, delays = Period(start, feed.days.end), self.delays(chosen)
        rows = self.daily_rows(chosen, days, self.incidents.feeds.monthly(sources))
        covered, findings = judge_coverage(
            rows,
            feed.covered[-days.days :],
            reported=delays.daily_shares(days) if delays else np.ones(days.days),
            categories=self.categories,
            overrides=overrides,
        )
        kept = ~rows_declared_missing(rows, overrides)[rows.chosen & rows.located] if overrides else None
        return Coverage(days=days, covered=covered, findings=tuple(findings), delays=delays, kept=kept)

    def with_findings(
        self, chosen: np.ndarray, sources: list[str], findings: tuple[Finding, ...]
    ) -> Coverage:
        """As `of_offences`, but with findings from an earlier date in place of a new search.

        It applies no overrides, so it is only for incidents that have none.
        """
        feed = self.of_feed(sources)
        covered = known_days(feed.covered, findings, feed.days)
        return replace(feed, covered=covered, findings=findings, delays=self.delays(chosen))

    def daily_rows(self, chosen: np.ndarray, days: Period, monthly: bool) -> DailyRows:
        """The area's known rows of some days. `monthly` says that they give only their month."""
        day, first = self.table["day"].to_numpy(), days.start.toordinal()
        span = slice(*np.searchsorted(day, np.array([first, days.end.toordinal()], day.dtype)))
        # A slice copies nothing.
        own = slice(None) if self._own[span].all() else self._own[span]
        return DailyRows(
            days=days,
            day=day[span][own] - first,
            offence=self.table["offence"].array[span][own],
            district=self.table["district"].array[span][own],
            cell=np.where(self.usable[span], self.table["cell"].to_numpy()[span], -1)[own],
            chosen=chosen[span][own],
            grid=self.incidents.grid,
            monthly=monthly,
            memo=self._memo,
        )

    def delays(self, chosen: np.ndarray) -> Delays | None:
        """How long the `chosen` rows took to be reported. None if no source gives report dates."""
        if self._reports_end is None:
            return None
        day, reported = (self.table[name].to_numpy()[chosen] for name in ("day", "reported_day"))
        return Delays.learn(day, reported, self._reports_end)

    @cached_property
    def categories(self) -> dict[str, np.ndarray]:
        """For each category, a mask of the offence labels that are in it."""
        categories = categories_of(self.table["offence"].array, self.corrections)[:-1]  # the last is None's
        return {category: categories == category for category in sorted(set(categories))}

    @cached_property
    def _reports_end(self) -> date | None:
        """The day after the newest report, which is before the as-of date where a feed runs behind."""
        reported = self.table["reported_day"].to_numpy()
        if not (reported > self.table["day"].to_numpy()).any(where=self.known):
            return None
        return date.fromordinal(int(reported.max(where=self.known, initial=0)) + 1)

    @cached_property
    def _all_delays(self) -> Delays | None:
        return self.delays(self.known)

    @cached_property
    def _own(self) -> np.ndarray:
        """Which rows are known, less those outside the area if the feed is of a wider region."""
        placed = self.known & ~np.isnan(self.table["x"].to_numpy())
        outside = placed & (self.table["cell"].to_numpy() < 0)
        is_regional = np.count_nonzero(outside) > MISPLACED_SHARE * np.count_nonzero(placed)
        return self.known & ~outside if is_regional else self.known
