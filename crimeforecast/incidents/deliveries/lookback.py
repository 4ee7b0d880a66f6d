"""Decides how far back a nightly pull of a portal or database must read.

It first reads the source's `lookback`, such as 60 days. If the server's count of all its rows shows that
older ones have changed too, it reads a year more, and then everything.
"""

from collections.abc import Sequence
from datetime import date, timedelta

import numpy as np
import pandas as pd

from crimeforecast.config.sources import Source
from crimeforecast.incidents.deliveries.facts import UNDATED, among, day_numbers

# The lookback counts back from the date of the tenth newest row, so that a few typos cannot move it.
ANCHOR_RANK = 10
# A feed up to this size is read whole if its count says that older rows have changed. The old rows of a
# larger one change every night, and wait for the annual job, which reads everything.
MAX_WHOLE_ROWS = 250_000


class Lookback:
    """The dates from which a pull may read. The caller tries `starts` in turn, until one `is_enough`.

    If none is, or the history has no dated row, it reads everything.

    `stored` are the history's facts. `served` is the server's count of all its rows, if it gives one, and
    `served_before` its count at the last pull.
    """

    def __init__(
        self,
        stored: pd.DataFrame,
        sources: Sequence[Source],
        today: date,
        served_before: int,
        served: int | None,
    ) -> None:
        self._stored, self._served, self._served_before = stored, served, served_before
        days = stored["day"].to_numpy()
        past = np.sort(days[(days != UNDATED) & (days <= day_numbers(np.datetime64(today)))])
        self.starts: list[date] = []
        if len(past):
            anchor = past[-ANCHOR_RANK:].astype("datetime64[D]")[0].item()
            start = min(source.lookback.shift(anchor, -1) for source in sources)
            self.starts = [start, start - timedelta(days=365)]

    def is_enough(self, start: date, delivered: pd.DataFrame) -> bool:
        """Whether the `delivered` facts, read from `start` on, account for every change in the source."""
        if self._served is None:
            return True
        first = day_numbers(np.datetime64(start))
        old, new = (
            rows["time"].to_numpy()[rows["day"] >= first].view(np.int64) for rows in (self._stored, delivered)
        )
        adds_up = self._served - self._served_before == len(new) - len(old)
        if start == self.starts[0]:
            # The count also adds up if one row's date was corrected to before the start, and another's to
            # after it. So every stored time must have come again too.
            return adds_up and bool(among(old, new).all())
        return adds_up or self._served > MAX_WHOLE_ROWS
