"""Counts an event once where a source gives it many rows, such as one for each victim.

Rows are one event if they have the same id, minute and cell, or the same position and a minute that is not a
default for "time unknown". The event's first row gets an `evidence` of 1, and the others 0. Places are ranked
and described by `evidence`, while totals and scores use `count`. Rows with only a day and no id stay
separate, since nothing shows that they belong together.
"""

from itertools import pairwise

import numpy as np
import pandas as pd

from crimeforecast.arrays import BATCH_ROWS
from crimeforecast.config.shifts import DAY_MINUTES

USUAL_DEFAULTS = [0, 1, 12 * 60]  # midnight, 00:01 and noon, which clerks enter for "time unknown"
MINUTES_SAMPLED = 200_000  # rows enough to show every default minute


def default_minutes(incidents_by_minute: np.ndarray) -> np.ndarray:
    """Whether each minute of the day may stand for "time unknown", given a feed's count at each minute.

    Midnight always may. So may a minute with twice the incidents of the same minute in nearby hours: noon,
    00:01, or midnight UTC in local time.
    """
    nearby = np.median([np.roll(incidents_by_minute, 60 * hours) for hours in (-2, -1, 1, 2)], axis=0)
    is_default = incidents_by_minute > 2 * nearby + 4 * np.sqrt(np.maximum(nearby, 1))
    is_default[0] = True
    return is_default


def true_minutes(rows: pd.DataFrame) -> np.ndarray:
    """Whether each minute of the day is a real time, not a default, in a sample of `Incidents.rows`."""
    # Each time and position once, or a large event would make its own minute look like a default.
    times, x, y = (rows[name].to_numpy() for name in ("occurred_at", "x", "y"))
    sample = _minutes(times)[~pd.Index(row_hashes(times, x, y)).duplicated()] % DAY_MINUTES
    is_real = ~default_minutes(np.bincount(sample, minlength=DAY_MINUTES))
    is_real[USUAL_DEFAULTS] = False
    return is_real


def may_share_an_event(rows: pd.DataFrame) -> np.ndarray:
    """Whether each of `Incidents.rows` may be part of an event with several rows or a count over 1.

    Only these need `SharedEvents`. They are few, so finding them once makes each date of a backtest cheap.
    """
    found = rows["count"].to_numpy() > 1
    # Rows are in order of day, and an event lies within one. Some days at a time keep the keys small.
    day = rows["day"].to_numpy()
    edges = [*np.unique(np.searchsorted(day, day[::BATCH_ROWS])), len(rows)]
    for start, end in pairwise(edges):
        minute, cell = _minutes(rows["occurred_at"].to_numpy()[start:end]), rows["cell"].to_numpy()[start:end]
        # Both rules need the same minute and cell, which is quicker to look for.
        alike = start + np.flatnonzero(pd.Index(minute << 32 | cell.clip(0)).duplicated(keep=False))
        for applies, key in _keys(rows.iloc[alike]):
            found[alike[applies]] |= pd.Index(key[applies]).duplicated(keep=False)
    return found


class SharedEvents:
    """Groups rows into events. It is prepared once from some `Incidents.rows`, and asked about any subset."""

    def __init__(self, rows: pd.DataFrame) -> None:
        self._count = rows["count"].to_numpy()
        self._minute = _minutes(rows["occurred_at"].to_numpy()) % DAY_MINUTES
        # Rows with the same number are one event by that rule. It is -1 where the rule does not apply.
        self._by_id, self._by_position = (
            np.where(applies, pd.factorize(key)[0], -1) for applies, key in _keys(rows)
        )
        # Each row's rank by the day of its report. Within a day, retractions come last.
        self._report_rank = np.lexsort((-self._count, rows["reported_day"].to_numpy())).argsort()

    def evidence(self, chosen: np.ndarray, real_minutes: np.ndarray) -> np.ndarray:
        """The evidence of the rows at the `chosen` positions: 1, 0 or -1, or the count of a daily total.

        `real_minutes` is from `true_minutes`. An event's 1 goes to the row that was reported first, so a
        later report never changes an earlier one's. A retraction gets -1 only if it leaves nothing of its
        event.
        """
        from scipy import sparse

        rows, count, by_id = len(self._count), self._count[chosen], self._by_id[chosen]
        timed = (self._by_position[chosen] >= 0) & real_minutes[self._minute[chosen]]
        # Position groups, lone rows and id groups each get a range of numbers, so one graph can join them.
        event = np.where(timed, self._by_position[chosen], rows + chosen)
        if (has_id := by_id >= 0).any():
            pairs = event[has_id], 2 * rows + by_id[has_id]
            graph = sparse.coo_array((np.ones(has_id.sum()), pairs), shape=(3 * rows,) * 2)
            event = sparse.csgraph.connected_components(graph, directed=False)[1][event].astype(np.int64)

        order = np.argsort(event * rows + self._report_rank[chosen])
        total = np.cumsum(count[order])
        starts = np.diff(event[order], prepend=-1) > 0
        so_far = total - (total - count[order])[starts][np.cumsum(starts) - 1]  # within each event
        evidence = np.empty_like(count)
        evidence[order] = np.sign(so_far) - np.sign(so_far - count[order])
        # A lone row that counts several incidents of a day is a total, whatever its id.
        return np.where(timed | (np.bincount(event)[event] > 1), evidence, count)


def evidence_of(rows: pd.DataFrame, real_minutes: np.ndarray) -> np.ndarray:
    """`SharedEvents.evidence` of all the `rows`."""
    return SharedEvents(rows).evidence(np.arange(len(rows)), real_minutes)


def _keys(rows: pd.DataFrame) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each of the two rules, the rows to which it applies and a hash that those of one event share.

    An id joins rows only within a cell, so one that is a mere filler, such as 0, cannot join a whole town.
    """
    minute, cell, ids = _minutes(rows["occurred_at"].to_numpy()), rows["cell"].to_numpy(), rows["id_hash"]
    timed = (rows["precision"] == "time").to_numpy()
    return [
        ((cell >= 0) & (ids.to_numpy() != 0), row_hashes(minute, cell, ids.to_numpy())),
        ((cell >= 0) & timed, row_hashes(minute, rows["x"].to_numpy(), rows["y"].to_numpy())),
    ]


def row_hashes(*columns: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each row's values in the `columns`."""
    hashes = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        hashes = hashes * np.uint64(1_000_003) + pd.util.hash_array(column, categorize=False)
    return hashes


def _minutes(times: np.ndarray) -> np.ndarray:
    return times.astype("datetime64[m]").view(np.int64)
