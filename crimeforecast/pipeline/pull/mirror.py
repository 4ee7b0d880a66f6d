"""Pulls one feed: works out which dates to ask for, fetches them, and stores what came.

The rows are first staged beside the stored copy, the "mirror". Rows with dates then go to the log as a
delivery. A table without dates, such as places, simply replaces the stored one.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from crimeforecast.config import Config
from crimeforecast.config.sources import IncidentSource, Source
from crimeforecast.errors import HeldError, held_message
from crimeforecast.incidents.deliveries.facts import DatedSource, read_facts
from crimeforecast.incidents.deliveries.faults import lost_undated_rows
from crimeforecast.incidents.deliveries.lookback import Lookback
from crimeforecast.pipeline.history.reading import SourceHistory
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
    """One pull of `feed` into `mirror`, for the `sources` that share that feed."""

    config: Config
    mirror: Mirror
    feed: Feed
    sources: Sequence[Source]

    def run(self, whole: bool = False, accept: bool = False) -> dict[str, str]:
        """Pull the feed, and return any warnings for users, by kind.

        With `whole`, all of it is read, not just recent dates. A delivery that looks wrong raises
        `HeldError`, unless `accept` is set. The stored rows change all at once or not at all.
        """
        mirror, feed, state = self.mirror, self.feed, self.mirror.state
        is_first = state["version"] is None
        if feed.columns is not None:
            check_columns(self.sources, feed.columns, state["feed_columns"] or [])
        stamp = feed.stamp()
        if stamp and stamp == state["stamp"] and not whole:
            return {}
        history = self._history()
        with expected_shape(state["origin"]):
            recent = None if is_first or whole or not history else self._stage_recent(history)
            layout, window, served = recent or (stage(mirror, feed, None, is_first and not whole), None, None)
        try:
            with mirror.store.transaction():
                columns = [name for name in mirror.staged.types() if name != layout.geometry]
                check_columns(self.sources, columns, state["feed_columns"] or [])
                has_rows = state["rows"] or mirror.staged.count()
                if not has_rows and any(isinstance(source, IncidentSource) for source in self.sources):
                    raise PortalError("The feed answered with no rows.")
                delivery = (
                    self._add_to_log(history, layout, window, accept)
                    if history and has_rows
                    else self._replace_undated(accept)
                )
                if delivery["outcome"] != HELD:
                    mirror.note(served=served or mirror.staged.count(), feed_columns=columns, stamp=stamp)
                    mirror.note(
                        geometry=layout.geometry,
                        crs=layout.crs,
                        clock=history and self._date_columns(history.source),
                    )
        finally:
            mirror.discard_staged()
        if delivery["outcome"] == HELD:
            raise HeldError(held_message(delivery["reason"], can_accept=delivery["rows"] > 0))
        return json.loads(delivery["notices"] or "{}")

    def _history(self) -> SourceHistory | None:
        """The feed's log of dated rows. None if its sources have no `date`."""
        source = next((each for each in self.sources if isinstance(each, DatedSource) and each.date), None)
        if source and len(self.sources) > 1:  # each may want other rows
            source = source.model_copy(update={"where": None})
        return SourceHistory(self.mirror, source, self.config.area) if source else None

    def _stage_recent(self, history: SourceHistory) -> tuple[RawTable, Window, int | None] | None:
        """Stage the shortest run of recent dates that accounts for the feed's total count of rows.

        Returns a table that has the rows' geometry column and CRS, those dates and that count; or None if
        the whole feed must be read.
        """
        mirror, feed, state = self.mirror, self.feed, self.mirror.state
        if set(feed.columns or ()) != set(state["feed_columns"]) or not state["clock"]:
            return None
        column, current = self._date_columns(history.source)[0], history.log.current()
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

    def _add_to_log(
        self, history: SourceHistory, layout: RawTable, window: Window | None, accept: bool
    ) -> dict:
        origin = self.mirror.state["origin"]
        tables = (replace(layout, rows=rows, origin=origin) for rows in self.mirror.staged.batches())
        self.mirror.undated.drop()  # the source has only now been given a `date`
        return receive(history, [tables], origin, since=window.start if window else None, reconciled=accept)

    def _replace_undated(self, accept: bool) -> dict:
        mirror, before = self.mirror, self.mirror.state["rows"] or 0
        if before and not mirror.staged.count():
            raise HeldError("The feed answered with no rows.")
        if (fault := lost_undated_rows(before, mirror.staged.count())) and not accept:
            raise HeldError(held_message(fault, can_accept=True))
        mirror.undated.replace(mirror.staged)
        mirror.note_version((mirror.key, mirror.undated.digest()), mirror.undated.count())
        return {"outcome": ACCEPTED, "notices": None}

    def _date_columns(self, source: DatedSource) -> list[str]:
        """The columns that hold a row's date, as the feed spells them."""
        state = self.mirror.state
        names = [source.lookback_column] if source.lookback_column else source.date or ()
        return [find_column(name, state["feed_columns"], state["origin"]) for name in names]


def _sorts_by_date(history: SourceHistory, numbers: np.ndarray, column: str) -> bool:
    """Whether a column of the newest stored rows holds ISO dates, which a portal can filter as text."""
    sample = history.sample(next(iter(history.log.rows.by_layout(numbers))))
    is_iso = pc.match_substring_regex(as_text(sample.optional_column(column)), r"^\d{4}-\d\d")
    return (pc.mean(is_iso).as_py() or 0) > 0.99
