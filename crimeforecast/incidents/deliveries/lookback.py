"""How far back a nightly pull must read."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta

import numpy as np

from crimeforecast.config.area import Area
from crimeforecast.config.sources import Source
from crimeforecast.errors import InputError
from crimeforecast.incidents.deliveries.parts import Part

# The lookback counts from this row before the newest, so that a few typos cannot move it.
ANCHOR_RANK = 10
# A feed up to this size is read whole if its count says that older rows have changed. The old rows of a
# larger one change every night, and wait for the annual pull.
MAX_WHOLE_ROWS = 250_000


class Lookback:
    """`served` is the server's count of all its rows, if it gives one."""

    def __init__(
        self, stored: Part, sources: Sequence[Source], area: Area, served_before: int, served: int | None
    ) -> None:
        self._timezone, self._served, self._served_before = area.timezone, served, served_before
        self._times = stored.clock(area.timezone)
        past = np.sort(_until_today(self._times, area))
        self.starts: list[date] = []
        if len(past):
            start = min(source.lookback.shift(past[-ANCHOR_RANK:][0].item().date(), -1) for source in sources)
            self.starts = [start, start - timedelta(days=365)]

    def is_enough(self, start: date, delivered: Part) -> bool:
        """Whether no row can have been re-dated across `start`, or added or deleted before it."""
        if self._served is None:
            return True
        old, new = (
            times[times >= np.datetime64(start)] for times in (self._times, delivered.clock(self._timezone))
        )
        adds_up = self._served - self._served_before == len(new) - len(old)
        if start == self.starts[0]:
            # A row that has left may have changed places with one from before the start.
            return adds_up and bool(np.isin(old, new).all())
        return adds_up or self._served > MAX_WHOLE_ROWS


def newest_time(rows: Part, area: Area) -> datetime | None:
    """Of those that are not in the future. None if no date can be read, which ingest explains."""
    with suppress(InputError):
        dated = replace(rows, source=rows.source.model_copy(update={"lookback_column": None}))
        if len(past := _until_today(dated.clock(area.timezone), area)):
            return past.max().item()
    return None


def _until_today(times: np.ndarray, area: Area) -> np.ndarray:
    return times[times < np.datetime64(area.today + timedelta(days=1))]
