"""What a row of the log can be to its source's history. The numbers are stored, so they never change."""

from enum import IntEnum

import numpy as np


class State(IntEnum):
    UNUSED = 0  # replaced by a newer version, or sent only by a delivery that was held or undone
    CURRENT = 1
    KEPT = 2  # current, though the source no longer sends it so, as the user has accepted
    WITHDRAWN = 3  # absent from dates that came whole
    REMOVED = 4  # withdrawn by a reconciled delivery, and so no longer counted as a loss
    REPEAT = 5  # the newest delivery holds it twice, and the other copy counts


def is_in(states: np.ndarray, *wanted: State) -> np.ndarray:
    return np.isin(np.arange(len(State)), wanted)[states]
