"""Compares times with the usual daily pattern of crime, which is quiet before dawn and busy in the evening.

This shows whether a column holds times of day at all, and whether times that are marked as UTC are really
local, as they are on many portals.
"""

import numpy as np

# Per cent of a day's incidents in each hour: roughly, for all crime and for violence.
_USUAL_DAYS = np.array(
    [
        [4, 3, 3, 2, 2, 2, 2, 3, 4, 4, 4, 4, 5, 5, 5, 5, 6, 6, 6, 5, 5, 5, 5, 4],
        [6, 5, 4, 3, 2, 2, 2, 2, 2, 2, 3, 3, 4, 4, 4, 4, 5, 5, 5, 6, 7, 7, 7, 6],
    ]
)
_LOG_SHARES = np.log(_USUAL_DAYS / _USUAL_DAYS.sum(axis=1, keepdims=True))
# The gain in log-likelihood that counts as clear. It must exceed, for each row, what an offence with unusual
# hours could give, and in total what chance could give.
MIN_GAIN_PER_ROW, MIN_GAIN = 0.02, 6


def timed_share(times: np.ndarray) -> float:
    """The share of rows that have a time of day. No hour counts for more than an eighth of them.

    So it is low where most are at midnight, in any zone, and where some other number was taken for a time.
    """
    hours = _seconds(times) // 3600
    return float(np.minimum(np.bincount(hours), max(1, len(hours) / 8)).sum() / max(1, len(hours)))


def has_daily_rhythm(hours: np.ndarray) -> bool:
    """Whether whole numbers from 0 to 23 fit a usual day clearly better than they fit an even spread."""
    gain = (_LOG_SHARES[:, hours] + np.log(24)).sum(axis=1).max()
    return len(np.unique(hours)) == 24 and bool(gain > max(MIN_GAIN, MIN_GAIN_PER_ROW * len(hours)))


def is_more_local(one: np.ndarray, other: np.ndarray) -> bool:
    """Whether `one` is clearly on the local clock, and `other`, the same times in another zone, is not.

    People who do not know the time write noon or midnight, so local times have spikes there. If the spikes do
    not settle it, the fit to the usual daily pattern does.
    """
    one, other = _seconds(one), _seconds(other)
    spikes = np.array([[(reading == second).sum() for second in (0, 12 * 3600)] for reading in (one, other)])
    z_scores = (spikes[0] - spikes[1]) / np.sqrt(spikes.sum(axis=0) + 1)
    if (z_scores > 3).all() or (z_scores < -3).all():
        return bool(z_scores[0] > 0)
    timed = (one > 0) & (other > 0)  # a day without a time is stored as midnight, by either clock
    fit, rival = (_LOG_SHARES[:, reading[timed] // 3600].sum(axis=1).max() for reading in (one, other))
    # A spike at midnight alone may be days without a time, stored in UTC, so the other rows must agree.
    return bool(
        fit - rival > (MIN_GAIN if z_scores[0] > 3 else max(MIN_GAIN, MIN_GAIN_PER_ROW * timed.sum()))
    )


def _seconds(times: np.ndarray) -> np.ndarray:
    return times[~np.isnat(times)].astype("datetime64[s]").astype(np.int64) % 86400
