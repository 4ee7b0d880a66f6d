"""Selects what was known of some offences on a date. Every forecast, live or in a backtest, starts from this.

`Incidents`, the offences to count and a date go in, and the main result is `Known.history`. Nothing reported
on or after the date affects it. To save memory, `Known` holds masks over the one table of `Incidents`, and
copies only the few columns of its own `Events`.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from crimeforecast.arrays import group_sums, take_in_batches, take_read_only, take_rows, true_indices
from crimeforecast.incidents.cases import as_counted
from crimeforecast.incidents.coverage.known import KnownCoverage
from crimeforecast.incidents.desks.sites import DeskFindings
from crimeforecast.incidents.evidence import MINUTES_SAMPLED, true_minutes
from crimeforecast.incidents.history import Events, History
from crimeforecast.incidents.homes import NO_HOME
from crimeforecast.incidents.offences import Counted, labels_of
from crimeforecast.incidents.table import Incidents
from crimeforecast.periods import Period

NEXT_DOOR_M = 200_000  # a position farther from the area than this is a placeholder, such as 0, 0
# With fewer events than this after `since`, the older ones are kept too: they may decide whether there is
# enough history, and so few take no memory.
FEW_EVENTS = 1000
_EVENT_COLUMNS = ("day", "cell", "x", "y", "count")


@dataclass(frozen=True, eq=False)
class Known:
    """The incidents that were known on `as_of`. Each property is worked out when it is first used."""

    incidents: Incidents
    offences: Counted
    as_of: date
    # The same for a few weeks earlier. Its desks and finished gaps are reused, which speeds up a backtest.
    settled: "Known | None" = None
    # Older incidents are judged, but `history` and `others` may leave them out, to save a backtest's memory.
    since: date = date.min

    @property
    def settings(self) -> object:
        """Everything besides the rows that affects the results, for the keys of caches."""
        return self.offences, self.incidents.overrides, self.incidents.desk_hints.digest

    @cached_property
    def desks(self) -> DeskFindings:
        """The points that are left out as desks, placeholders or institutions."""
        return self.settled.desks if self.settled else self.incidents.desks.on(self.as_of)

    @cached_property
    def desk_points(self) -> np.ndarray:
        """The x and y, as two columns, of every exact position that `desks` leaves out."""
        flagged = take_rows(self._rows, true_indices(self._flagged), "xy").drop_duplicates()
        return np.unique(flagged.to_numpy(), axis=0)

    def events_during(self, period: Period, desk_points: np.ndarray) -> Events:
        """The counted incidents of a period, on which a list is scored.

        `desk_points` are those of the day on which the list was issued. Desks found since are not left out.
        """
        return self._events(self.rows_during(period, desk_points))

    def rows_during(self, period: Period, desk_points: np.ndarray) -> np.ndarray:
        """The positions in `Incidents.rows` of the incidents that `events_during` gives."""
        span = slice(*map(self.incidents.rows_before, (period.start, period.end)))
        rows = span.start + true_indices(self._chosen[span] & (self._column("cell")[span] >= 0))
        if len(desk_points):
            x, y = self._column("x"), self._column("y")
            near = np.flatnonzero(pd.Index(take_in_batches(x, rows)).isin(desk_points[:, 0]))
            rows = np.delete(rows, near[np.isin(x[rows[near]] + 1j * y[rows[near]], desk_points @ [1, 1j])])
        return rows

    @cached_property
    def coverage(self) -> KnownCoverage:
        """The judge of which days the sources had covered, from the rows that were known on `as_of`."""
        return KnownCoverage(
            incidents=self.incidents,
            table=self._rows,
            known=self._known,
            usable=self._usable,
            as_of=self.as_of,
            corrections=self.offences.corrections,
        )

    @cached_property
    def homes(self) -> np.ndarray | None:
        """Which rows before `as_of` are at a likely victim's home, which no report may point to.

        Such a row has its home's number, and any other has `NO_HOME`. None if no row is at one.
        """
        return self.incidents.homes(self.offences.corrections).among(self._usable)

    @property
    def events(self) -> Events:
        """The counted incidents, even on days that are not covered. Each use makes a new copy."""
        rows = self._rows_to_copy(self._counted)
        events = self._events(rows)
        if self.homes is None or (homes := take_in_batches(self.homes, rows)).max(initial=NO_HOME) == NO_HOME:
            return events
        return replace(events, home=homes)

    @cached_property
    def history(self) -> History:
        """The counted incidents on covered days, with what is known of the feed's gaps."""
        sources, before = self._sources(self._counted), self.settled and self.settled.history
        is_closed = before and all(finding.period.end < before.until for finding in before.findings)
        if before and is_closed and not self.incidents.overrides:
            return self.coverage.with_findings(self._chosen, sources, before.findings).history(self.events)
        # In a large city each of the two takes a while, in NumPy, which lets another thread run.
        with ThreadPoolExecutor(1) as thread:
            events = thread.submit(lambda: self.events)
            return self.coverage.of_offences(self._chosen, sources).history(events.result())

    @cached_property
    def others(self) -> History:
        """The history of the other offences that count by default, which are used as predictors."""
        default = Counted(corrections=self.offences.corrections).mask(self._rows["offence"].array)
        mask = self._usable & ~self._counted & default
        # These only hint at where trouble is, so they borrow the districts' gaps and are judged no further.
        districts = tuple(finding for finding in self.history.findings if finding.cells is not None)
        coverage = replace(self.coverage.of_feed(self._sources(mask)), findings=districts)
        others = coverage.history(self._events(self._rows_to_copy(mask)))
        return others if others.events.day.size else replace(self.history, events=others.events)

    def rows_since(self, start: date, *columns: str) -> pd.DataFrame:
        """The rows behind `history` from a day on, with their `home` and `evidence`.

        They have the `columns`, or else all those of `Incidents.rows`. A large city's are a large copy, so
        ask for no more than is needed. Columns that `Events` already has are not copied.
        """
        events = self.history.events.during(Period(start, date.max))
        assert events.row is not None
        held = {name: getattr(events, name) for name in (*_EVENT_COLUMNS, "evidence")} | {
            "home": events.homes
        }
        names = columns or (*self._rows.columns, "home", "evidence")
        taken = take_rows(self._rows, events.row, [name for name in names if name not in held])
        return pd.DataFrame({name: held[name] if name in held else taken[name] for name in names}, copy=False)

    @property
    def rows(self) -> pd.DataFrame:
        """`rows_since` for all days and all columns."""
        return self.rows_since(date.min)

    def usable_rows_since(self, start: date, *columns: str) -> pd.DataFrame:
        """As `rows_since`, but of any offence: all that have a true position in the area."""
        first = self.incidents.rows_before(start)
        return take_rows(
            self._rows, first + true_indices(self._usable[first:]), columns or self._rows.columns
        )

    @cached_property
    def newest_day(self) -> date:
        """The day of the newest row that has a true position in the area, or `as_of` if there is none."""
        days = self._column("day")[::-1]
        return date.fromordinal(days[self._usable[::-1].argmax()]) if self._usable.any() else self.as_of

    def rows_by_label(self, start: date) -> tuple[dict[str | None, int], dict[str | None, int]]:
        """Two counts of each offence label's rows from `start` on.

        The first has all rows except those placed in a neighbouring area, and the second those with a true
        position.
        """
        span, grid = slice(self.incidents.rows_before(start), None), self.incidents.grid
        east, north = (self._column(axis)[span] for axis in "xy")
        metres = (
            np.hypot(east - grid.centroids[:, 0].mean(), north - grid.centroids[:, 1].mean()) * grid.unit_m
        )
        recent = self._known[span] & ~((self._column("cell")[span] < 0) & (metres < NEXT_DOOR_M))
        offences = self._rows["offence"].array
        labels, codes = labels_of(offences), offences.codes[span].astype(np.int32)
        every, placed = (
            group_sums(codes[mask] % len(labels), None, len(labels)).tolist()
            for mask in (recent, recent & self._usable[span])
        )
        return dict(zip(labels, every, strict=True)), dict(zip(labels, placed, strict=True))

    def placed_rows_by_fate(self) -> dict[str, int]:
        """The number of rows with a position in the area that are counted, or left out for each reason."""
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
        """The table up to `as_of`, over which the masks lie. It has rows that were not yet `_known`."""
        dated = self.incidents.rows.iloc[: self.incidents.rows_before(self.as_of)]
        return as_counted(dated, self.offences)

    @cached_property
    def _known(self) -> np.ndarray:
        return self.incidents.known(self.as_of)[: len(self._rows)]

    @property
    def _flagged(self) -> np.ndarray:
        return self.desks.flagged[: len(self._rows)] & self._known

    @cached_property
    def _usable(self) -> np.ndarray:
        return (self._column("cell") >= 0) & self._known & ~self._flagged

    @property
    def _counted(self) -> np.ndarray:
        return self._usable & self._chosen

    @cached_property
    def _chosen(self) -> np.ndarray:
        return self.offences.mask(self._rows["offence"].array) & self._known

    def _column(self, name: str) -> np.ndarray:
        return self._rows[name].to_numpy()

    def _rows_to_copy(self, mask: np.ndarray) -> np.ndarray:
        """The positions that a mask picks from `since` on, or all of them if those are few."""
        first = self.incidents.rows_before(self.since)
        recent = first + true_indices(mask[first:])
        return recent if len(recent) >= FEW_EVENTS else true_indices(mask)

    def _events(self, rows: np.ndarray) -> Events:
        """The `Events` of the rows at some positions, which must be in order.

        Where several rows are one event, such as one for each victim, `once` gives one of them 1 and the rest
        0. Places are ranked by that, as `Events.evidence`, while totals and scores use `count`.
        """
        events = Events(
            **{name: take_read_only(self._column(name), rows) for name in _EVENT_COLUMNS}, row=rows
        )
        sharing = self.incidents.sharing
        near = np.flatnonzero((sharing >= rows[0]) & (sharing <= rows[-1])) if len(rows) else rows
        place = np.searchsorted(rows, sharing[near])
        found = rows[place] == sharing[near]
        if found.any():
            once = events.count.copy()
            once[place[found]] = self.incidents.shared_events.evidence(near[found], self._true_minutes)
            events = replace(events, once=once)
        reported = take_in_batches(self._column("reported_day"), rows)
        return replace(events, reported=reported) if (reported > events.day).any() else events

    @cached_property
    def _true_minutes(self) -> np.ndarray:
        if self.settled:
            return self.settled._true_minutes
        known = true_indices(self._known)
        return true_minutes(
            take_rows(self._rows, known[:: len(known) // MINUTES_SAMPLED + 1], ["occurred_at", "x", "y"])
        )

    def _sources(self, mask: np.ndarray) -> list[str]:
        sources = self._rows["source"].array
        return sorted(
            name for code, name in enumerate(sources.categories) if (mask & (sources.codes == code)).any()
        )
