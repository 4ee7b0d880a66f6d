"""Which shift, and which shift's day, a time on the wall clock belongs to."""

import numpy as np
from numpy.typing import ArrayLike

from crimeforecast.config.shifts import Shifts


def shift_day(times: ArrayLike, shifts: Shifts) -> np.ndarray:
    """As datetime64[D]. A day runs from its first shift's start, so Saturday 02:00 is Friday's."""
    return (np.asarray(times, "datetime64[m]") - np.timedelta64(shifts.starts[0], "m")).astype(
        "datetime64[D]"
    )


def shift_index(times: ArrayLike, shifts: Shifts) -> np.ndarray:
    """Each time's position in `shifts.names`."""
    minutes = (np.asarray(times, "datetime64[m]") - shift_day(times, shifts)).astype(int)
    return np.searchsorted(shifts.starts, minutes, side="right") - 1
