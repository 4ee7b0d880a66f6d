"""Finds a delivery's rows in the log by their digests, so that a row that comes again is stored only once."""

import numpy as np

from crimeforecast.row_states import State, is_in
from crimeforecast.store.log import UNDONE, Log


class KnownRows:
    """Matches one delivery's rows with the log's, a batch at a time. Identical rows pair one to one."""

    def __init__(self, log: Log, states: np.ndarray) -> None:
        # A version that was replaced is seldom sent again. What was just held, or undone, often is.
        chosen, deliveries = states != State.UNUSED, log.deliveries()
        for delivery in [*deliveries[-1:], *(own for own in deliveries if own["outcome"] == UNDONE)]:
            for numbers in log.sent(delivery["delivery_id"]):
                chosen[numbers] = True
        numbers = log.not_erased(chosen)
        digests = log.rows.digests(numbers)
        order = np.argsort(digests)
        self._digests, self._numbers = digests[order], numbers[order]
        # At the first of each run of identical rows, how many are matched.
        self._taken = np.zeros(len(order), np.int32)

        # Among identical rows, those of the history come first.
        tied = np.flatnonzero(self._digests[1:] == self._digests[:-1])
        tied = np.union1d(tied, tied + 1)
        own = self._numbers[tied]
        is_current = is_in(states[own], State.CURRENT, State.KEPT)
        self._numbers[tied] = own[np.lexsort((own, ~is_current, self._digests[tied]))]

    def look_up(self, digests: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row, the position of its digest among the known, and how many like it precede it here.

        This is the slow half of finding rows, and any thread may do it.
        """
        order = np.argsort(digests)
        asked, (first, copy) = digests[order], np.empty((2, len(order)), np.int64)
        first[order] = np.searchsorted(self._digests, asked)
        copy[order] = np.arange(len(asked)) - np.searchsorted(asked, asked)
        return first, copy

    def claim(self, digests: np.ndarray, first: np.ndarray, copy: np.ndarray) -> np.ndarray:
        """Each row's number in the log, or -1 if it is new. The other arguments are from `look_up`."""
        numbers, size = np.full(len(digests), -1), len(self._digests)
        if size:
            at = first + self._taken[np.minimum(first, size - 1)] + copy
            found = (at < size) & (self._digests[np.minimum(at, size - 1)] == digests)
            np.add.at(self._taken, first[found], np.int32(1))
            numbers[found] = self._numbers[at[found]]
        return numbers
