"""Tells from their daily rhythm whether values are times of day, and whether they are on the local clock."""

import numpy as np

# Per cent of a day's incidents in each hour: roughly, for all crime and for violence.
_USUAL_DAYS = np.array(
    [
        [4, 3, 3, 2, 2, 2, 2, 3, 4, 4, 4, 4, 5, 5, 5, 5, 6, 6, 6, 5, 5, 5, 5, 4],
        [6, 5, 4, 3, 2, 2, 2, 2, 2, 2, 3, 3, 4, 4, 4, 4, 5, 5, 5, 6, 7, 7, 7, 6],
    ]
)
_LOG_SHARES = np.log(_USUAL_DAYS / _USUAL_DAYS.sum(axis=1, keepdims=True))
# In log-likelihood: a row, which single offences reach by their own habits; and in all, which chance does.
MIN_GAIN_A_ROW, MIN_GAIN = 0.02, 6


def timed_share(times: np.ndarray) -> float:
    """The share of rows that have a time of day. No hour counts for more than an eighth of them.

    So it is low where most are at midnight, in any zone, and where some other number was taken for a time.
    """
    hours = _seconds(times) // 3600
    return float(np.minimum(np.bincount(hours), max(1, len(hours) / 8)).sum() / max(1, len(hours)))


def has_daily_rhythm(hours: np.ndarray) -> bool:
    """Whether whole numbers from 0 to 23 fit a usual day clearly better than they fit an even spread."""
    gain = (_LOG_SHARES[:, hours] + np.log(24)).sum(axis=1).max()
    return len(np.unique(hours)) == 24 and bool(gain > max(MIN_GAIN, MIN_GAIN_A_ROW * len(hours)))


def is_more_local(one: np.ndarray, other: np.ndarray) -> bool:
    """Whether the first of two readings of the same times is clearly the local clock's.

    People who do not know the time say noon or midnight. Failing clear heaps, the quiet before dawn tells.
    """
    one, other = _seconds(one), _seconds(other)
    heaps = np.array([[(reading == second).sum() for second in (0, 12 * 3600)] for reading in (one, other)])
    lead = (heaps[0] - heaps[1]) / np.sqrt(heaps.sum(axis=0) + 1)
    if (lead > 3).all() or (lead < -3).all():
        return bool(lead[0] > 0)
    timed = (one > 0) & (other > 0)  # a day without a time is stored as midnight, by either clock
    fit, rival = (_LOG_SHARES[:, reading[timed] // 3600].sum(axis=1).max() for reading in (one, other))
    # A heap at midnight alone may be days without a time, stored in UTC, so the other rows must agree.
    return bool(fit - rival > (MIN_GAIN if lead[0] > 3 else max(MIN_GAIN, MIN_GAIN_A_ROW * timed.sum())))


def _seconds(times: np.ndarray) -> np.ndarray:
    return times[~np.isnat(times)].astype("datetime64[s]").astype(np.int64) % 86400
