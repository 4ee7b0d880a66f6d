"""What was known of some offences on a date. Every forecast, live or in a backtest, starts from this."""

from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from crimeforecast.incidents.cases import as_counted
from crimeforecast.incidents.coverage.known import KnownCoverage
from crimeforecast.incidents.desks.sites import Findings
from crimeforecast.incidents.evidence import evidence_of, true_minutes
from crimeforecast.incidents.history import Events, History
from crimeforecast.incidents.homes import NO_HOME
from crimeforecast.incidents.offences import Counted, labels_of
from crimeforecast.incidents.table import Incidents
from crimeforecast.periods import Period

NEXT_DOOR_M = 200_000  # a position farther from the area than this is a mask, such as 0, 0


@dataclass(frozen=True, eq=False)
class Known:
    """Judged by the rows that were known on `as_of` alone. Each part is worked out when first asked for."""

    incidents: Incidents
    offences: Counted
    as_of: date
    # A few weeks earlier. Its desks and closed findings stand, which spares a backtest most judging.
    settled: "Known | None" = None

    @property
    def settings(self) -> object:
        """All that decides the judgement besides the rows, for the keys of caches."""
        return self.offences, self.incidents.rulings, self.incidents.hints.digest

    @cached_property
    def desks(self) -> Findings:
        return self.settled.desks if self.settled else self.incidents.desks.on(self.as_of)

    @cached_property
    def desk_points(self) -> np.ndarray:
        """x and y of every position that is left out as a desk."""
        flagged = [self._rows[axis].to_numpy()[self._flagged] for axis in "xy"]
        return np.unique(np.column_stack(flagged), axis=0)

    def events_during(self, period: Period, desk_points: np.ndarray) -> Events:
        """What a list is scored on. It leaves out the desks of its own day, not those found since."""
        first, end = np.searchsorted(self._rows["day"], [period.start.toordinal(), period.end.toordinal()])
        rows, counted = self._rows.iloc[first:end], np.zeros(len(self._rows), dtype=bool)
        on_desk = np.isin(rows["x"].to_numpy() + 1j * rows["y"].to_numpy(), desk_points @ [1, 1j])
        counted[first:end] = self._chosen[first:end] & (rows["cell"].to_numpy() >= 0) & ~on_desk
        return self._events(counted)

    @cached_property
    def coverage(self) -> KnownCoverage:
        return KnownCoverage(
            incidents=self.incidents,
            rows=self._rows,
            usable=self._usable,
            as_of=self.as_of,
            corrections=self.offences.corrections,
        )

    @cached_property
    def events(self) -> Events:
        """Of the offences, also on days that are not covered."""
        events, known = self._events(self._counted), np.zeros(len(self.incidents.rows), bool)
        known[self._rows.index[self._usable]] = True
        homes = self.incidents.homes(self.offences.corrections).among(known)
        if homes is None or (homes := homes[self._rows.index[self._counted]]).max(initial=NO_HOME) == NO_HOME:
            return events
        return replace(events, home=homes)

    @cached_property
    def history(self) -> History:
        sources, before = self._sources(self._counted), self.settled and self.settled.history
        is_closed = before and all(finding.period.end < before.until for finding in before.findings)
        if before and is_closed and not self.incidents.rulings:
            return self.coverage.with_findings(self._chosen, sources, before.findings).history(self.events)
        return self.coverage.of_offences(self._chosen, sources).history(self.events)

    @cached_property
    def others(self) -> History:
        """Of the other offences that count by default."""
        default = Counted(corrections=self.offences.corrections).mask(self._rows["offence"].array)
        mask = self._usable & ~self._counted & default
        # These only hint at where trouble is, so they borrow the districts' gaps and are judged no further.
        districts = tuple(finding for finding in self.history.findings if finding.cells is not None)
        coverage = replace(self.coverage.of_feed(self._sources(mask)), findings=districts)
        others = coverage.history(self._events(mask))
        return others if others.events.day.size else replace(self.history, events=others.events)

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The rows of `incidents` that are behind `history`, each with its `home` and `evidence`."""
        rows, history = self._rows[self._counted], self.history
        offset = rows["day"].to_numpy() - history.start.toordinal()
        inside = (offset >= 0) & (offset < len(history.covered))
        rows = rows.assign(home=self.events.homes, evidence=self.events.evidence)
        return rows[inside & history.covered[offset * inside]]

    @cached_property
    def usable_rows(self) -> pd.DataFrame:
        """The rows of any offence that have a true position in the area."""
        return self._rows[self._usable]

    def rows_by_label(self, start: date) -> tuple[dict[str | None, int], dict[str | None, int]]:
        """Each label's rows, but for a neighbouring area's; and those with a true position."""
        rows, offences = self._rows, self._rows["offence"].array
        east, north = (rows[axis] - rows[axis][self._usable].mean() for axis in "xy")
        next_door = (rows["cell"] < 0) & (np.hypot(east, north) * self.incidents.grid.unit_m < NEXT_DOOR_M)
        recent = (rows["day"] >= start.toordinal()) & ~next_door
        labels = labels_of(offences)
        every, placed = (
            np.bincount(offences.codes[mask].astype(int) % len(labels), minlength=len(labels)).tolist()
            for mask in (recent, recent & self._usable)
        )
        return dict(zip(labels, every, strict=True)), dict(zip(labels, placed, strict=True))

    def placed_rows_by_fate(self) -> dict[str, int]:
        """The rows with a position in the area: those behind `history`, and the others by their reason."""
        incidents = self.incidents
        placed = incidents.rows["cell"].to_numpy() >= 0
        later = incidents.known(date.max) & (incidents.rows["reported_day"] >= self.as_of.toordinal())
        counted = len(self.history.events.day)
        return {
            "counted": counted,
            "other_offence": int((self._usable & ~self._chosen).sum()),
            "default_point": int(self._flagged.sum()),
            "not_covered": int(self._counted.sum()) - counted,
            "after_as_of": int((placed & later).sum()),
        }

    @property
    def monthly(self) -> bool:
        """Whether the rows give only their month."""
        return self.incidents.feeds.monthly(self._sources(self._counted))

    @cached_property
    def _rows(self) -> pd.DataFrame:
        return as_counted(self.incidents.known_rows(self.as_of), self.offences)

    @cached_property
    def _flagged(self) -> np.ndarray:
        flagged, index = self.desks.flagged, self._rows.index
        is_unbroken = index.equals(pd.RangeIndex(len(index)))  # as it is without late reports
        return flagged[: len(index)] if is_unbroken else flagged[index]

    @cached_property
    def _usable(self) -> np.ndarray:
        return (self._rows["cell"].to_numpy() >= 0) & ~self._flagged

    @cached_property
    def _counted(self) -> np.ndarray:
        return self._usable & self._chosen

    @cached_property
    def _chosen(self) -> np.ndarray:
        return self.offences.mask(self._rows["offence"].array)

    def _events(self, mask: np.ndarray) -> Events:
        rows = np.flatnonzero(mask)
        events = Events(*(self._rows[name].to_numpy()[rows] for name in ("day", "cell", "x", "y", "count")))
        sharing = np.flatnonzero(np.isin(self._rows.index[rows], self.incidents.sharing, kind="table"))
        if len(sharing):
            once = events.count.copy()
            once[sharing] = evidence_of(self._rows.iloc[rows[sharing]], self._true_minutes)
            events = replace(events, once=once)
        reported = self._rows["reported_day"].to_numpy()[rows]
        return replace(events, reported=reported) if (reported > events.day).any() else events

    @cached_property
    def _true_minutes(self) -> np.ndarray:
        return true_minutes(self._rows)

    def _sources(self, mask: np.ndarray) -> list[str]:
        sources = self._rows["source"].array
        return sorted(
            name for code, name in enumerate(sources.categories) if (mask & (sources.codes == code)).any()
        )
