"""One pull of one feed: which dates to ask for, and how the answer reaches the stored rows."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from crimeforecast.config import Config
from crimeforecast.config.sources import IncidentSource, Source
from crimeforecast.errors import HeldError, held_because
from crimeforecast.incidents.deliveries.facts import Dated, read_facts
from crimeforecast.incidents.deliveries.faults import lost_undated_rows
from crimeforecast.incidents.deliveries.lookback import Lookback
from crimeforecast.pipeline.history.reading import History
from crimeforecast.pipeline.history.receiving import receive
from crimeforecast.sources.feed import Feed, Window
from crimeforecast.sources.http import PortalError, expected_shape
from crimeforecast.sources.table import RawTable, find_column
from crimeforecast.sources.values import as_text
from crimeforecast.store.feed_columns import check_columns
from crimeforecast.store.feeds import Mirror
from crimeforecast.store.log import ACCEPTED, HELD
from crimeforecast.store.staging import stage, stage_window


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
        history = self._history()
        with expected_shape(state["origin"]):
            lately = None if is_first or whole or not history else self._stage_lately(history)
            layout, window, served = lately or (stage(mirror, feed, None, is_first and not whole), None, None)
        try:
            with mirror.store.transaction():
                columns = [name for name in mirror.staged.types() if name != layout.geometry]
                check_columns(self.sources, columns, state["feed_columns"] or [])
                has_rows = state["rows"] or mirror.staged.count()
                if not has_rows and any(isinstance(source, IncidentSource) for source in self.sources):
                    raise PortalError("The feed answered with no rows.")
                delivery = (
                    self._log(history, layout, window, accept) if history and has_rows else self._swap(accept)
                )
                if delivery["outcome"] != HELD:
                    mirror.note(served=served or mirror.staged.count(), feed_columns=columns, stamp=stamp)
                    mirror.note(
                        geometry=layout.geometry,
                        crs=layout.crs,
                        clock=history and self._clock(history.source),
                    )
        finally:
            mirror.discard_staged()
        if delivery["outcome"] == HELD:
            raise HeldError(held_because(delivery["reason"], can_accept=delivery["rows"] > 0))
        return json.loads(delivery["notices"] or "{}")

    def _history(self) -> History | None:
        """Rows without dates have none."""
        source = next((each for each in self.sources if isinstance(each, Dated) and each.date), None)
        if source and len(self.sources) > 1:  # each may want other rows
            source = source.model_copy(update={"where": None})
        return History(self.mirror, source, self.config.area) if source else None

    def _stage_lately(self, history: History) -> tuple[RawTable, Window, int | None] | None:
        """The shortest stretch that explains the feed's count of rows. None if all must be read."""
        mirror, feed, state = self.mirror, self.feed, self.mirror.state
        if set(feed.columns or ()) != set(state["feed_columns"]) or not state["clock"]:
            return None
        column, current = self._clock(history.source)[0], history.log.current()
        if not (feed.can_filter(column) and len(current) and _sorts_by_date(history, current, column)):
            return None
        served, before = feed.count(None), state["served"] or state["rows"]
        lookback = Lookback(history.facts(current), self.sources, self.config.area.today, before, served)
        for start in lookback.starts:
            if not (layout := stage_window(mirror, feed, Window(column, start), served)):
                return None
            staged = replace(layout, rows=mirror.staged.read(), origin=state["origin"])
            facts = read_facts(staged, history.source, self.config.area.timezone).to_pandas()
            if lookback.is_enough(start, facts):
                return layout, Window(column, start), served
        return None

    def _log(self, history: History, layout: RawTable, window: Window | None, accept: bool) -> dict:
        origin = self.mirror.state["origin"]
        tables = (replace(layout, rows=rows, origin=origin) for rows in self.mirror.staged.batches())
        self.mirror.undated.drop()  # the source has only now been given a `date`
        return receive(history, [tables], origin, since=window.start if window else None, reconciled=accept)

    def _swap(self, accept: bool) -> dict:
        mirror, before = self.mirror, self.mirror.state["rows"] or 0
        if before and not mirror.staged.count():
            raise HeldError("The feed answered with no rows.")
        if (fault := lost_undated_rows(before, mirror.staged.count())) and not accept:
            raise HeldError(held_because(fault, can_accept=True))
        mirror.undated.replace(mirror.staged)
        mirror.note_version((mirror.key, mirror.undated.digest()), mirror.undated.count())
        return {"outcome": ACCEPTED, "notices": None}

    def _clock(self, source: Dated) -> list[str]:
        """The columns that date a row, in the feed's spelling."""
        state = self.mirror.state
        names = [source.lookback_column] if source.lookback_column else source.date or ()
        return [find_column(name, state["feed_columns"], state["origin"]) for name in names]


def _sorts_by_date(history: History, numbers: np.ndarray, column: str) -> bool:
    """Whether the newest stored rows have ISO dates in a column. A little junk is allowed."""
    sample = history.sample(next(iter(history.log.rows.by_layout(numbers))))
    is_iso = pc.match_substring_regex(as_text(sample.optional_column(column)), r"^\d{4}-\d\d")
    return (pc.mean(is_iso).as_py() or 0) > 0.99
