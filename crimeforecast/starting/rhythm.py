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
SMALL_SHIFT_HOURS = 3  # the daily pattern cannot show a shift of up to this much
# What people write when they do not know the time, in seconds: midnight, noon, and 00:01 or 23:59. The last
# pair weighs double, since nothing else piles up there.
_GUESSED_TIMES = {(0,): 1, (12 * 3600,): 1, (60, 86400 - 60): 2}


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


def is_more_local(one: np.ndarray, other: np.ndarray, other_signs: int = 0) -> bool | None:
    """Whether `one` is on the local clock, and `other`, the same times in another zone, is not.

    It is False if nothing shows that, and None if there is a sign of it but no proof. Guessed times settle it
    best, since they pile up at the same local times everywhere. The daily pattern can show only a large
    shift, since it differs by a few hours from one offence to another. `other_signs` counts any further signs
    in favour of `one`; two signs are a proof.
    """
    differ = (one != other) & ~np.isnat(one) & ~np.isnat(other)  # in London, only the summer's rows do
    one, other = _seconds(one[differ]), _seconds(other[differ])
    signs = other_signs + _spikes(one) - _spikes(other)
    if abs(signs) > 1 or not len(one):
        return signs > 1
    timed = (one > 0) & (other > 0)  # a day without a time is stored as midnight, by either clock
    fit, rival = (_LOG_SHARES[:, reading[timed] // 3600].sum(axis=1).max() for reading in (one, other))
    clear_gain = max(MIN_GAIN, MIN_GAIN_PER_ROW * timed.sum())
    if np.abs((one - other + 43200) % 86400 - 43200).max() <= SMALL_SHIFT_HOURS * 3600:
        signs += bool(fit - rival > clear_gain)
        return None if signs == 1 else signs > 1
    # A spike at midnight alone may be days without a time, stored in UTC, so the other rows must agree.
    if fit - rival > (MIN_GAIN if signs > 0 else clear_gain):
        return True
    return None if signs > 0 and rival - fit < clear_gain else False


def _spikes(seconds: np.ndarray) -> int:
    """The total weight of the `_GUESSED_TIMES` that are clearly commoner than an hour before and after."""
    rows = np.bincount(seconds, minlength=86400)
    total = 0
    for times, weight in _GUESSED_TIMES.items():
        before, at, after = (rows[np.add(times, shift) % 86400].sum() for shift in (-3600, 0, 3600))
        beside = max(before, after)
        total += weight * bool(at > 1.25 * beside and at - beside > 3 * np.sqrt(at + beside + 1))
    return total


def _seconds(times: np.ndarray) -> np.ndarray:
    return times[~np.isnat(times)].astype("datetime64[s]").astype(np.int64) % 86400
