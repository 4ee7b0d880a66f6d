"""Maps local times to patrol days, which run from the start of one day's first shift to the next day's."""

import numpy as np
from numpy.typing import ArrayLike

from crimeforecast.config.shifts import Shifts


def shift_day(times: ArrayLike, shifts: Shifts) -> np.ndarray:
    """The patrol day of each local time, as datetime64[D]. By default Saturday 02:00 is Friday's."""
    since_first_shift = np.asarray(times, "datetime64[m]") - np.timedelta64(shifts.starts[0], "m")
    return since_first_shift.astype("datetime64[D]")
