"""Wall-clock times as seconds since 1970, so that a stop keeps its length when the clocks change."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

HOUR_S = 3600
DAY_S = 24 * HOUR_S


def seconds_of(wall_clock: ArrayLike, timezone: str) -> np.ndarray:
    """NaN for no time. In the hour that comes twice, the first is taken."""
    times = pd.DatetimeIndex(np.asarray(wall_clock, "datetime64[us]"))
    zoned = times.tz_localize(timezone, ambiguous=np.ones(len(times), bool), nonexistent="shift_forward")
    return np.where(zoned.isna(), np.nan, zoned.asi8 / 1e6)


def wall_clock_of(seconds: ArrayLike, timezone: str) -> np.ndarray:
    """As datetime64[s]."""
    times = pd.DatetimeIndex(np.round(np.asarray(seconds, float)).astype("datetime64[s]"), tz="UTC")
    return times.tz_convert(timezone).tz_localize(None).to_numpy()
