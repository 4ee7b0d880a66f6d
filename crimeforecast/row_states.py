"""The states that a row of the log can have.

The log keeps every row that a source has ever sent. A row's state says whether it is part of the source's
history now. The numbers are stored, so they must never change.
"""

from enum import IntEnum

import numpy as np


class State(IntEnum):
    UNUSED = 0  # replaced by a newer version, or sent only by a delivery that was held or undone
    CURRENT = 1
    KEPT = 2  # current, though the source dropped or blanked it; --reconcile accepted the difference
    WITHDRAWN = 3  # missing from a later delivery that covered its date in full
    REMOVED = 4  # withdrawn, and accepted with --reconcile, so its absence holds no later delivery
    REPEAT = 5  # a duplicate within the newest delivery; the other copy counts


def is_in(states: np.ndarray, *wanted: State) -> np.ndarray:
    """A mask of the `states` that are among those `wanted`. It is a faster `np.isin`."""
    return np.isin(np.arange(len(State)), wanted)[states]
