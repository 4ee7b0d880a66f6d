"""The days on which a rate changed: the one fit behind every question of whether a count has dropped.

In go a count and an exposure for each day. The count is taken to be Poisson, with a mean of the exposure
times a rate that is constant between changes. Out come the changes that give the greatest log-likelihood,
less a penalty for each change (optimal partitioning: Jackson and others, 2005). Trying every day would take
quadratic time, so a quick scan first picks the days that are worth trying.
"""

import numpy as np

from crimeforecast.dispersion import dispersion

PENALTY = 10.0  # the log-likelihood that a change must gain; chance alone rarely gives as much
WIDEST_WINDOW = 512  # days; a change that takes longer to show is of no use


def penalty_for(counts: np.ndarray, exposure: np.ndarray) -> float:
    """`PENALTY`, raised where the counts vary more than Poisson counts do."""
    if counts.mean() > PENALTY:
        # With so many rows a day, an empty day is a gap to be found, and no part of the usual variation.
        exposure = exposure * (counts > 0)
    # Clumping divides the log chance of an empty stretch by about the square root of the dispersion.
    return PENALTY * float(np.sqrt(dispersion(counts, exposure).ratio))


def change_points(
    counts: np.ndarray, exposure: np.ndarray, penalty: float, least_change: float = 0
) -> list[int]:
    """The first day of each stretch with one rate, and then the day after the last stretch.

    Days are positions in the arrays. Those with no exposure are ignored, and no stretch begins on one.
    A change of the rate by less than the share `least_change` is not looked for, which saves time.
    """
    days = np.flatnonzero(exposure)
    if not len(days):
        return []
    totals = np.zeros((2, len(days) + 1))
    np.cumsum([counts[days], exposure[days]], axis=1, out=totals[:, 1:])
    tried = _worth_trying(totals, penalty / 2, least_change)
    starts = tried[_best_starts(totals[:, tried], penalty)]
    return [*days[starts].tolist(), int(days[-1]) + 1]


def log_likelihood(count: np.ndarray, exposure: np.ndarray) -> np.ndarray:
    """The Poisson log-likelihood of stretches at their own rates, less the terms that all fits share."""
    return count * np.log((count + 1e-9) / (exposure + 1e-9))


def _worth_trying(totals: np.ndarray, least_gain: float, least_change: float) -> np.ndarray:
    """Both ends, and the days that best separate the window before them from the window after.

    `totals` has the running totals of count and exposure. Windows are 1, 2, 4, ... days wide.
    """
    days = totals.shape[1] - 1
    widest = min(2 ** (days.bit_length() - 1), WIDEST_WINDOW)
    # The totals stay level beyond both ends, so windows there are simply shorter.
    padded = totals.take(np.arange(-widest, days + widest + 1), axis=1, mode="clip")
    found, width, narrow = [], 1, log_likelihood(*np.diff(padded))
    while width <= widest:
        wide = log_likelihood(*(padded[:, 2 * width :] - padded[:, : -2 * width]))
        # The gain from giving the two halves of each wide window their own rates.
        gain = (narrow[:-width] + narrow[width:] - wide)[widest - width :][:days]
        found.append(_peaks(gain, width, least_gain))
        width, narrow = 2 * width, wide
    day = np.concatenate(found) + widest
    widths = 2 ** np.arange(len(found)).repeat([len(each) for each in found])
    rates = [np.divide(*(padded[:, day + side * widths] - padded[:, day])) for side in (-1, 1)]
    is_large = np.minimum(*rates) <= (1 - least_change) * np.maximum(*rates)
    return np.unique([0, days, *(day[is_large] - widest).tolist()])


def _peaks(gain: np.ndarray, width: int, least_gain: float) -> np.ndarray:
    """The best day in each block of `width` days, where its gain is enough."""
    if width == 1 or gain.max() <= least_gain:
        return np.flatnonzero(gain > least_gain)
    blocks = np.append(gain, np.full(-len(gain) % width, -np.inf)).reshape(-1, width)
    days = blocks.argmax(axis=1) + np.arange(0, len(gain), width)
    return days[gain[days] > least_gain]


def _best_starts(totals: np.ndarray, penalty: float) -> list[int]:
    """The columns of `totals` at which the stretches of the best fit begin, by dynamic programming."""
    count, exposure = totals
    best, last_start = np.zeros(len(count)), [0]  # of the best fit that ends at each column
    for end in range(1, len(count)):
        fits = best[:end] + log_likelihood(count[end] - count[:end], exposure[end] - exposure[:end])
        last_start.append(int(fits.argmax()))
        best[end] = fits[last_start[end]] - penalty
    starts = [last_start[-1]]
    while starts[-1]:
        starts.append(last_start[starts[-1]])
    return starts[::-1]
