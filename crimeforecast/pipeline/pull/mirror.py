"""One pull of one feed: which dates to ask for, and how the answer reaches the stored rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from crimeforecast.config import Config
from crimeforecast.config.sources import IncidentSource, PlaceSource, Source
from crimeforecast.errors import HeldError
from crimeforecast.incidents.deliveries.faults import lost_undated_rows
from crimeforecast.incidents.deliveries.lookback import Lookback, newest_time
from crimeforecast.incidents.deliveries.parts import Part, with_columns_of
from crimeforecast.pipeline.pull.receiving import admit
from crimeforecast.sources.feed import Feed, Window
from crimeforecast.sources.http import PortalError, expected_shape
from crimeforecast.sources.table import RawTable, find_column
from crimeforecast.store.feed_columns import carry_renamed, check_columns
from crimeforecast.store.feeds import Mirror, Rows
from crimeforecast.store.sources import is_used
from crimeforecast.store.staging import stage, stage_window

Dated = IncidentSource | PlaceSource


@dataclass(frozen=True)
class Refresh:
    config: Config
    mirror: Mirror
    feed: Feed
    sources: Sequence[Source]

    def run(self, whole: bool = False, accept: bool = False) -> dict[str, str]:
        """Changes the stored rows all at once or not at all. Returns what users should know, by kind."""
        mirror, feed, state = self.mirror, self.feed, self.mirror.state
        is_first = state["version"] is None
        if feed.columns is not None:
            check_columns(self.sources, feed.columns, state["feed_columns"] or [])
        stamp = feed.stamp()
        if stamp and stamp == state["stamp"] and not whole:
            return {}
        source = next((each for each in self.sources if isinstance(each, Dated) and each.date), None)
        with expected_shape(state["origin"]):
            lately = None if is_first or whole or not source else self._stage_lately(source)
            layout, window, served = lately or (stage(mirror, feed, None, is_first and not whole), None, None)
        try:
            with mirror.store.transaction():
                columns = [name for name in mirror.staged.types() if name != layout.geometry]
                check_columns(self.sources, columns, state["feed_columns"] or [])
                if not mirror.staged.count() and (state["rows"] or isinstance(source, IncidentSource)):
                    empty = "The feed answered with no rows"
                    raise PortalError(f"{empty}.") if is_first else HeldError(empty, can_accept=False)
                mirror.note(served=served or mirror.staged.count(), feed_columns=columns, stamp=stamp)
                notices = self._merge(source, layout, window, accept) if source else self._swap(accept)
                if mirror.stored.types() and layout.crs != state["crs"] and state["crs"]:
                    raise PortalError("The feed's geometry is no longer in the CRS of its stored history.")
                mirror.stored.extend(mirror.staged)
                mirror.note(geometry=layout.geometry, crs=layout.crs)
                if mirror.note_version() and source:
                    rows = Part(mirror.table(lambda name: is_used(source, name)), source)
                    mirror.note(newest_row=newest_time(rows, self.config.area))
        finally:
            mirror.discard_staged()
        return notices

    def _stage_lately(self, source: Dated) -> tuple[RawTable, Window, int | None] | None:
        """The shortest stretch that explains the feed's count of rows. None if all must be read."""
        mirror, feed, state = self.mirror, self.feed, self.mirror.state
        if set(feed.columns or ()) != set(state["feed_columns"]) or not state["clock"]:
            return None
        column = self._clock(source)[0]
        if not (feed.can_filter(column) and mirror.stored.holds_iso_dates(column)):
            return None

        def dates(rows: Rows) -> Part:
            return Part(RawTable(rows.read(self._clock(source)), origin=state["origin"]), source)

        served, before = feed.count(None), state["served"] or state["rows"]
        stored = dates(mirror.stored)
        lookback = Lookback(stored, self.sources, self.config.area, served_before=before, served=served)
        for start in lookback.starts:
            if not (layout := stage_window(mirror, feed, Window(column, start), served)):
                return None
            if lookback.is_enough(start, dates(mirror.staged)):
                return layout, Window(column, start), served
        return None

    def _merge(self, source: Dated, layout: RawTable, window: Window | None, accept: bool) -> dict[str, str]:
        mirror, stored, staged = self.mirror, self.mirror.stored, self.mirror.staged
        carry_renamed(stored, staged)
        if len(self.sources) > 1:  # each may want other rows
            source = source.model_copy(update={"where": None})
        used = [name for name in staged.types() if is_used(source, name) or name == layout.geometry]
        new = Part(replace(layout, rows=staged.read(used), origin=mirror.state["origin"]), source)
        old = []
        if stored.types():
            clock = mirror.state["clock"] or []
            old = [with_columns_of(new, mirror.table(lambda name: name in (*used, *clock)), clock)]
        start = window.start if window else None
        verdict = admit(self.config, mirror, old, [new], accept=accept, start=start)
        staged.delete(~verdict.take)
        if verdict.keep.any():
            stored.delete(~verdict.keep)
        else:
            stored.drop()
        mirror.note(clock=self._clock(source))
        return verdict.notices

    def _swap(self, accept: bool) -> dict[str, str]:
        """Rows without dates have no history."""
        fault = lost_undated_rows(self.mirror.state["rows"] or 0, self.mirror.staged.count())
        if fault and not accept:
            raise HeldError(fault)
        self.mirror.stored.drop()
        return {}

    def _clock(self, source: Dated) -> list[str]:
        """The columns that date a row, in the feed's spelling."""
        state = self.mirror.state
        names = [source.lookback_column] if source.lookback_column else source.date or ()
        return [find_column(name, state["feed_columns"], state["origin"]) for name in names]
