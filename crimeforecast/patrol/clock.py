"""Which shift's day a time on the wall clock belongs to."""

import numpy as np
from numpy.typing import ArrayLike

from crimeforecast.config.shifts import Shifts


def shift_day(times: ArrayLike, shifts: Shifts) -> np.ndarray:
    """As datetime64[D]. A day runs from its first shift's start, so Saturday 02:00 is Friday's."""
    since_first_shift = np.asarray(times, "datetime64[m]") - np.timedelta64(shifts.starts[0], "m")
    return since_first_shift.astype("datetime64[D]")
