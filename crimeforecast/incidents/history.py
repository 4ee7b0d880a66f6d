"""Incidents in order of date, with the days on which the feed could have reported them."""

from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np

from crimeforecast.arrays import Columns
from crimeforecast.digests import digest
from crimeforecast.incidents.coverage.delays import Delays
from crimeforecast.incidents.coverage.findings import Finding, Kind, cell_shares, daily_shares
from crimeforecast.incidents.homes import NO_HOME
from crimeforecast.periods import Period


@dataclass(frozen=True, eq=False)
class Events(Columns):
    """One entry an incident, oldest first."""

    day: np.ndarray  # as `date.toordinal` gives it
    cell: np.ndarray  # index in the grid
    x: np.ndarray
    y: np.ndarray
    count: np.ndarray  # -1 retracts
    reported: np.ndarray | None = None  # the day on which the police learnt of it, if any source says
    home: np.ndarray | None = None  # as `Homes` numbers them; None if no incident is at one
    once: np.ndarray | None = None  # as `evidence_of` gives it; None if that is `count` throughout
    row: np.ndarray | None = None  # its position in `Incidents.rows`

    def reported_before(self, as_of: date) -> "Events":
        if self.reported is None or (known := self.reported < as_of.toordinal()).all():
            return self
        return self[known]

    @property
    def homes(self) -> np.ndarray:
        return np.full(len(self.day), NO_HOME, np.int32) if self.home is None else self.home

    @property
    def evidence(self) -> np.ndarray:
        """As `count`, but an event with many rows counts once. Places are ranked and described by this."""
        return self.count if self.once is None else self.once

    def during(self, period: Period) -> "Events":
        return self[self._rows_before(period.start) : self._rows_before(period.end)]

    def per_cell(self, cells: int) -> np.ndarray:
        """Net counts. A retraction whose report is elsewhere cannot take a cell below zero."""
        return np.maximum(np.bincount(self.cell, self.count, cells), 0.0)

    def _rows_before(self, day: date) -> int:
        return int(np.searchsorted(self.day, self.day.dtype.type(day.toordinal())))


@dataclass(frozen=True, eq=False)
class History:
    """Holds no event from a day that is not covered. A covered day may still lack some of its incidents."""

    events: Events
    start: date  # the first covered day
    covered: np.ndarray  # one entry a day from `start`; days past its end are not covered
    findings: tuple[Finding, ...] = ()
    delays: Delays | None = None  # None if no source says when an incident was reported

    @classmethod
    def of(cls, events: Events, start: date, covered: np.ndarray) -> "History":
        """From any events, and the days from `start` that are covered."""
        first = int(covered.argmax())
        start, covered = start + timedelta(first), covered[first:]
        events = events.during(Period(start, start + timedelta(len(covered))))
        return cls(
            events if covered.all() else events[covered[events.day - start.toordinal()]], start, covered
        )

    def before(self, as_of: date) -> "History":
        """What had happened, and had been reported, before a day."""
        period = Period(self.start, max(as_of, self.start))
        return replace(
            self,
            events=self.events.during(period).reported_before(as_of),
            covered=self.covered[: period.days],
            delays=self.delays and self.delays.before(as_of),
        )

    def covered_days(self, period: Period) -> int:
        return int(self.covered[period.among_days_from(self.start)].sum())

    def covered_share(self, period: Period) -> float:
        return self.covered_days(period) / period.days

    def reported_share(self, period: Period) -> float:
        """The share of a period's incidents that should have been reported by now."""
        return self.delays.share(period) if self.delays else 1.0

    def recorded_share(self, period: Period) -> float:
        """The share of the area's incidents in a period that `events` should hold."""
        return float(self.daily_recorded_shares(period).mean())

    def daily_recorded_shares(self, period: Period, cell: int | None = None) -> np.ndarray:
        """The same for each day, in the whole area or in one cell."""
        return self._known(period) * daily_shares(self._losses, period, cell)

    def recorded_shares(self, period: Period) -> np.ndarray:
        """The same for each cell; one entry stands for all where they do not differ."""
        return cell_shares(self._losses, period, self._known(period))

    def daily_exposure(self, period: Period) -> np.ndarray:
        """For each day, the incidents in `events` for each one that a whole day has at the newest level."""
        return self._known(period) * daily_shares(self.findings, period)

    def cell_exposure(self, period: Period) -> np.ndarray:
        """Its mean for each cell, or one entry for all, without the late reports, which change daily."""
        return cell_shares(self.findings, period, self._covered(period))

    def days_closed_up(self, events: Events) -> np.ndarray:
        """Each event's day, moved later by its district's silences since, as if those days had not been.

        For what weighs incidents by age and knows no exposure: a silent district's past must not fade faster.
        """
        days = events.day.copy()
        for finding in self.findings:
            if finding.kind == Kind.SILENT_DISTRICT and finding.cells is not None:
                silent = Period(finding.period.start, min(finding.period.end, self.until))
                before = finding.cells[events.cell] & (events.day < silent.start.toordinal())
                days[before] += max(silent.days, 0)
        return days

    def signature(self, end: date) -> tuple:
        """Differs where the judgement of the days before `end`, or the events known by then, do."""
        days = Period(self.start, max(end, self.start))
        events = self.events.during(days)
        known = True if events.reported is None else events.reported < end.toordinal()
        rows = len(events.day) if events.reported is None else np.count_nonzero(known)
        findings = tuple(
            (f.kind, f.name, f.share, f.part, f.period.start, min(f.period.end, end), digest(f.cells))
            for f in self.findings
            if f.bears_on(days)
        )
        return (
            self.start,
            self.covered[: days.days].tobytes(),
            rows,
            int(events.evidence.sum(where=known)),
            findings,
        )

    @property
    def _losses(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.kind != Kind.NEW_LEVEL]

    def _covered(self, period: Period) -> np.ndarray:
        offsets = np.arange(period.days) + (period.start - self.start).days
        inside = (offsets >= 0) & (offsets < len(self.covered))
        inside[inside] = self.covered[offsets[inside]]
        return inside

    def _known(self, period: Period) -> np.ndarray:
        return self._covered(period) * (self.delays.daily_shares(period) if self.delays else 1.0)

    @property
    def until(self) -> date:
        """The day after the last covered one."""
        return self.start + timedelta(int(np.flatnonzero(self.covered).max(initial=-1)) + 1)

    def daily_totals(self) -> np.ndarray:
        days = np.arange(len(self.covered), dtype=self.events.day.dtype) + self.start.toordinal()
        starts, totals = np.searchsorted(self.events.day, days), np.zeros(len(days))
        has_any = np.diff(starts, append=len(self.events.day)) > 0
        totals[has_any] = np.add.reduceat(self.events.count, starts[has_any])
        return np.maximum(totals, 0.0)

    def gaps(self, end: date) -> list[Period]:
        """The runs of days from `start` to `end` that are not covered."""
        beyond = np.zeros((end - self.start).days - len(self.covered), dtype=bool)
        edges = np.flatnonzero(np.diff(np.concatenate([[True], self.covered, beyond, [True]])))
        return [Period(*map(date.fromordinal, run)) for run in edges.reshape(-1, 2) + self.start.toordinal()]
