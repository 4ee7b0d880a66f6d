"""One pull of one feed: which dates to ask for, and how the answer replaces the stored rows."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from crimeforecast.config.sources import IncidentSource, PlaceSource, Source
from crimeforecast.errors import InputError
from crimeforecast.pipeline.pull.columns import carry_renamed, check_columns, check_filled
from crimeforecast.pipeline.pull.pages import stage
from crimeforecast.sources.dates import read_times
from crimeforecast.sources.feed import Feed, Window
from crimeforecast.sources.http import PortalError, RefusedError, expected_shape
from crimeforecast.sources.retention import plan_replacement
from crimeforecast.sources.table import RawTable, find_column
from crimeforecast.store.feeds import Mirror, Rows

# A server may read a date in another zone than the one it answers in.
ZONE_MARGIN = timedelta(days=2)
YEAR = timedelta(days=365)
# The window reaches back from this row, counting from the newest, so that a few typos cannot move it.
ANCHOR_RANK = 10
# A nightly pull that would lose more than both of these is taken for a feed caught in mid-reload.
MAX_LOST_SHARE, MAX_LOST_ROWS = 0.2, 10


class Refresh:
    def __init__(
        self, mirror: Mirror, feed: Feed, sources: Sequence[Source], timezone: str, reconcile: bool
    ) -> None:
        self._mirror, self._feed, self._sources = mirror, feed, sources
        self._timezone, self._reconcile = timezone, reconcile
        self._state = mirror.state
        self._now = np.datetime64(datetime.now(ZoneInfo(timezone)).replace(tzinfo=None))
        dated = (each for each in sources if isinstance(each, IncidentSource | PlaceSource) and each.date)
        self._dated = next(dated, None)

    def run(self) -> list[str]:
        """Changes the stored rows all at once or not at all. Returns what users should know."""
        mirror, state = self._mirror, self._state
        is_first = state["version"] is None
        if self._feed.columns is not None:
            check_columns(self._sources, self._feed.columns, state["feed_columns"] or [])
        stamp = self._feed.stamp()
        if stamp and stamp == state["stamp"] and not self._reconcile:
            return []
        with expected_shape(state["origin"]):
            plan = None if is_first or self._reconcile else self._window()
            window, may_roll = plan or (None, True)
            asked = window and Window(window.column, window.start - ZONE_MARGIN)
            layout = stage(mirror, self._feed, asked, resumable=is_first and not self._reconcile)
        try:
            with mirror.store.transaction():
                columns = [name for name in mirror.staged.types() if name != layout.geometry]
                check_columns(self._sources, columns, state["feed_columns"] or [])
                self._check_answer(is_first)
                notices = [] if is_first else self._clear_stored(window, may_roll)
                if mirror.stored.types() and layout.crs != state["crs"] and state["crs"]:
                    raise PortalError("The feed's geometry is no longer in the CRS of its stored history.")
                mirror.stored.extend(mirror.staged)
                mirror.note(geometry=layout.geometry, crs=layout.crs, feed_columns=columns, stamp=stamp)
                mirror.note(clock=self._clock(mirror.staged) if self._dated else None)
                self._note_contents()
        finally:
            mirror.discard_staged()
        return notices

    def _window(self) -> tuple[Window, bool] | None:
        """The dates to re-read, and whether the feed's first rows may be among them. None for all."""
        stored, source = self._mirror.stored, self._dated
        if not source or set(self._feed.columns or ()) != set(self._state["feed_columns"]):
            return None
        column = self._clock(stored)[0]
        if not (self._feed.can_filter(column) and stored.holds_iso_dates(column)):
            return None
        times = self._times(stored, [column])
        past = np.sort(times[times <= self._now])
        if not len(past):
            return None
        anchor = past[-ANCHOR_RANK:][0].item().date()
        start = min(each.lookback.shift(anchor, -1) for each in self._sources)

        # One count shows whether the year before the window was backfilled or thinned.
        try:
            served = self._feed.count(Window(column, start - YEAR, start))
        except RefusedError:  # the server cannot filter on this column after all
            return None
        day = timedelta(days=1)
        fewest = _count_between(past, start - YEAR + day, start - day)
        most = _count_between(past, start - YEAR - day, start + day)
        if served == 0:
            return None
        if served is None or fewest <= served <= most:
            return Window(column, start), served is None
        return Window(column, start - YEAR), True

    def _check_answer(self, is_first: bool) -> None:
        stored, staged = self._mirror.stored, self._mirror.staged
        has_incidents = any(isinstance(source, IncidentSource) for source in self._sources)
        if not staged.count() and (has_incidents or self._state["rows"]):
            raise PortalError("The feed answered with no rows.")
        if not is_first:
            check_filled(self._sources, stored, staged)

    def _clear_stored(self, window: Window | None, may_roll: bool) -> list[str]:
        """Delete the stored rows that are replaced, and the staged rows that are not wanted."""
        stored, staged = self._mirror.stored, self._mirror.staged
        if not self._dated:
            self._check_loss(stored.count(), staged.count())
            stored.drop()
            return []
        carry_renamed(stored, staged)
        clock = [window.column] if window else self._clock(staged)
        new = self._times(staged, clock)
        # The configuration may have moved to a date column that the feed has only just gained.
        old_clock = clock if set(clock) <= set(stored.types()) else self._state["clock"]
        old = self._times(stored, old_clock or clock)
        if np.isnat(new).all():
            raise PortalError(f"No row has a readable date in {clock[0]!r}.")
        since = np.datetime64(window.start) if window else None
        plan = plan_replacement(old, new, since, may_roll, self._now)
        self._check_loss(int(plan.delete.sum()), int(plan.insert.sum()))
        staged.delete(~plan.insert)
        if plan.delete.all():
            stored.drop()
        else:
            stored.delete(plan.delete)
        months = ", ".join(plan.missing_months[:12]) + (", ..." if plan.missing_months[12:] else "")
        return [f"the feed no longer serves {months}. The stored rows are kept."] if months else []

    def _check_loss(self, before: int, after: int) -> None:
        if before - after > max(MAX_LOST_ROWS, MAX_LOST_SHARE * before) and not self._reconcile:
            raise PortalError(
                f"The feed has {after:,} rows where it had {before:,}. "
                "If they were withdrawn on purpose, use `crimeforecast ingest --reconcile`."
            )

    def _note_contents(self) -> None:
        stored = self._mirror.stored
        version = hashlib.sha256(f"{self._mirror.key} {stored.digest()}".encode()).hexdigest()[:32]
        if version == self._state["version"]:
            return
        newest = None
        if self._dated and self._dated.date:
            with suppress(
                InputError
            ):  # the ingest stage explains unreadable dates; the rows are worth keeping
                times = self._times(stored, self._dated.date, ignore_zone=False)
                past = times[times <= self._now]
                newest = past.max().item() if len(past) else None
        self._mirror.note(version=version, rows=stored.count(), newest_row=newest)

    def _clock(self, rows: Rows) -> list[str]:
        """The columns that date a row, in the feed's spelling."""
        assert self._dated and self._dated.date
        names = [self._dated.lookback_column] if self._dated.lookback_column else self._dated.date
        return [find_column(name, list(rows.types()), self._state["origin"]) for name in names]

    def _times(self, rows: Rows, names: Sequence[str], ignore_zone: bool = True) -> np.ndarray:
        assert self._dated
        origin = self._state["origin"]
        columns = [find_column(name, list(rows.types()), origin) for name in names]
        date_format = None if self._dated.lookback_column else self._dated.date_format
        table = RawTable(rows.read(columns), origin=origin)
        return read_times(table, columns, date_format, self._timezone, ignore_zone).values


def _count_between(ordered: np.ndarray, start: date, end: date) -> int:
    return int(np.diff(np.searchsorted(ordered, np.array([start, end], "datetime64[us]")))[0])
