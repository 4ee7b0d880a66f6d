"""The incidents that a forecast counts (`Events`), together with how complete the feed was (`History`).

`Known.history` makes these, and features, models and scores all read them. A count means nothing without its
exposure, so `History` also says what share of each day's incidents the data should hold.
"""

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
    """Incidents as arrays, with one entry for each, oldest first."""

    day: np.ndarray  # as `date.toordinal` gives it
    cell: np.ndarray  # index in the grid
    x: np.ndarray
    y: np.ndarray
    count: np.ndarray  # usually 1; negative for a retraction
    reported: np.ndarray | None = None  # the day on which the police learnt of it, if any source says
    # The likely victim's home that it is at, as `Homes` numbers them. No report may point to such a home.
    # A burgled house is not one. None if no incident is at one.
    home: np.ndarray | None = None
    once: np.ndarray | None = None  # each row's `evidence`, or None if that equals `count` throughout
    row: np.ndarray | None = None  # its position in `Incidents.rows`

    def reported_before(self, as_of: date) -> "Events":
        """The events that had been reported before `as_of`."""
        if self.reported is None or (known := self.reported < as_of.toordinal()).all():
            return self
        return self[known]

    @property
    def homes(self) -> np.ndarray:
        """`home`, as an array even where no incident is at one."""
        return np.full(len(self.day), NO_HOME, np.int32) if self.home is None else self.home

    @property
    def evidence(self) -> np.ndarray:
        """As `count`, but an event with many rows counts once. Places are ranked and described by this."""
        return self.count if self.once is None else self.once

    def during(self, period: Period) -> "Events":
        return self[self._rows_before(period.start) : self._rows_before(period.end)]

    def per_cell(self, cells: int) -> np.ndarray:
        """The count in each of `cells` cells, less retractions, and never below zero."""
        return np.maximum(np.bincount(self.cell, self.count, cells), 0.0)

    def _rows_before(self, day: date) -> int:
        return int(np.searchsorted(self.day, self.day.dtype.type(day.toordinal())))


@dataclass(frozen=True, eq=False)
class History:
    """Events, and the days that the feed covered. It holds no event from a day that is not covered.

    A covered day may still lack some incidents. The `recorded` methods give the share that it should hold.
    The `exposure` methods also allow for lasting changes of level, so that old counts compare with today's.
    """

    events: Events
    start: date  # the first covered day
    covered: np.ndarray  # one entry a day from `start`; days past its end are not covered
    findings: tuple[Finding, ...] = ()  # the gaps and changes of level that `coverage` found
    delays: Delays | None = None  # None if no source says when an incident was reported

    @classmethod
    def of(cls, events: Events, start: date, covered: np.ndarray) -> "History":
        """The history of `events` on the days that `covered` marks, counting from `start`."""
        first = int(covered.argmax())
        start, covered = start + timedelta(first), covered[first:]
        events = events.during(Period(start, start + timedelta(len(covered))))
        return cls(
            events if covered.all() else events[covered[events.day - start.toordinal()]], start, covered
        )

    def before(self, as_of: date) -> "History":
        """The history of what had happened and been reported before `as_of`. It keeps all the `findings`."""
        period = Period(self.start, max(as_of, self.start))
        return replace(
            self,
            events=self.events.during(period).reported_before(as_of),
            covered=self.covered[: period.days],
            delays=self.delays and self.delays.before(as_of),
        )

    def covered_days(self, period: Period) -> int:
        return int(self.covered[period.slice_from(self.start)].sum())

    def covered_share(self, period: Period) -> float:
        return self.covered_days(period) / period.days

    def reported_share(self, period: Period) -> float:
        """The share of a period's incidents that should have been reported by now."""
        return self.delays.share(period) if self.delays else 1.0

    def recorded_share(self, period: Period) -> float:
        """The share of the area's incidents in a period that `events` should hold."""
        return float(self.daily_recorded_shares(period).mean())

    def daily_recorded_shares(self, period: Period, cell: int | None = None) -> np.ndarray:
        """The `recorded_share` of each day of a period, in the whole area or in one cell."""
        return self._reported_shares(period) * daily_shares(self._losses, period, cell)

    def recorded_shares(self, period: Period) -> np.ndarray:
        """The `recorded_share` of each cell, or a single entry for all if they do not differ."""
        return cell_shares(self._losses, period, self._reported_shares(period))

    def daily_exposure(self, period: Period) -> np.ndarray:
        """Each day's expected count in `events`, divided by that of a complete day at the newest level."""
        return self._reported_shares(period) * daily_shares(self.findings, period)

    def cell_exposure(self, period: Period) -> np.ndarray:
        """Each cell's mean `daily_exposure`, or a single entry for all. Late reports are not allowed for."""
        return cell_shares(self.findings, period, self._covered(period))

    def days_without_gaps(self, events: Events) -> np.ndarray:
        """Each event's day, moved later by the length of every later gap in its district.

        It is for code that weights incidents by age and has no exposure, so that a gap does not age a
        district.
        """
        days = events.day.copy()
        for finding in self.findings:
            if finding.kind == Kind.SILENT_DISTRICT and finding.cells is not None:
                silent = Period(finding.period.start, min(finding.period.end, self.until))
                before = finding.cells[events.cell] & (events.day < silent.start.toordinal())
                days[before] += max(silent.days, 0)
        return days

    def signature(self, end: date) -> tuple:
        """A summary of the days before `end`, for use in a cache key.

        It holds their coverage and findings, and the number of the events that were reported by then. Sums
        of their evidence, days and cells make it change too when a later report corrects a case.
        """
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
            *(int(own.sum(where=known)) for own in (events.evidence, events.day, events.cell)),
            findings,
        )

    @property
    def _losses(self) -> list[Finding]:
        """The findings that mean that records are missing, as against a lasting change of level."""
        return [finding for finding in self.findings if finding.kind != Kind.NEW_LEVEL]

    def _covered(self, period: Period) -> np.ndarray:
        offsets = np.arange(period.days) + (period.start - self.start).days
        inside = (offsets >= 0) & (offsets < len(self.covered))
        inside[inside] = self.covered[offsets[inside]]
        return inside

    def _reported_shares(self, period: Period) -> np.ndarray:
        """The share of each day's incidents that should have been reported by now; 0 if it is not covered."""
        return self._covered(period) * (self.delays.daily_shares(period) if self.delays else 1.0)

    @property
    def until(self) -> date:
        """The day after the last covered one."""
        return self.start + timedelta(int(np.flatnonzero(self.covered).max(initial=-1)) + 1)

    def daily_totals(self) -> np.ndarray:
        """The whole area's count on each day from `start`, less retractions, and never below zero."""
        days = np.arange(len(self.covered), dtype=self.events.day.dtype) + self.start.toordinal()
        starts, totals = np.searchsorted(self.events.day, days), np.zeros(len(days))
        has_any = np.diff(starts, append=len(self.events.day)) > 0
        totals[has_any] = np.add.reduceat(self.events.count, starts[has_any])
        return np.maximum(totals, 0.0)

    def gaps(self, end: date) -> list[Period]:
        """The runs of uncovered days from `start` to `end`, which must not be before `covered` ends."""
        beyond = np.zeros((end - self.start).days - len(self.covered), dtype=bool)
        edges = np.flatnonzero(np.diff(np.concatenate([[True], self.covered, beyond, [True]])))
        return [Period(*map(date.fromordinal, run)) for run in edges.reshape(-1, 2) + self.start.toordinal()]
