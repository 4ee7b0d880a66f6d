"""Whether two counts differ by more than their usual ups and downs.

Given their sum, the first of two Poisson counts is binomial, with a chance set by their exposures. Real
counts vary more, so both are first divided by a dispersion that is measured on the series' own past.
"""

import numpy as np
from scipy.special import betainc

FALSE_MARK_RATE = 0.05  # of the marks on one district's figures
FALSE_WATCH_RATE = 0.05  # of all comparisons, each taken alone
PRIOR_PAIRS = 8  # a series is taken to vary like its table's others until this many of its own pairs say
FULL_EXPOSURE = 0.9  # windows with less are not learnt from


def dispersions(counts: np.ndarray, exposure: np.ndarray, days: int) -> np.ndarray:
    """Variance over mean of each series, from the steps between its windows of so many days.

    Both arrays end in an axis of days, and the axis before that holds series that are alike.
    """
    step = min(days, 7)
    totals, exposed = (_window_sums(values, days)[..., ::step] for values in (counts, exposure))
    apart = days // step
    earlier, later = totals[..., :-apart], totals[..., apart:]
    whole = np.minimum(exposed[..., :-apart], exposed[..., apart:]) >= FULL_EXPOSURE * days
    usable = whole & (earlier + later > 0)
    steps = np.where(usable, (later - earlier) ** 2 / np.maximum(earlier + later, 1), 0).sum(-1) / apart
    pairs = usable.sum(-1) / apart
    pooled = (steps.sum(-1, keepdims=True) + 1) / (pairs.sum(-1, keepdims=True) + 1)
    measured = np.maximum((steps + PRIOR_PAIRS * pooled) / (pairs + PRIOR_PAIRS), 1)
    # The dispersion is only estimated, which widens the far tails by about this much.
    return measured * (1 + 8 / (pairs + PRIOR_PAIRS))


def p_values(
    counts: np.ndarray, earlier: np.ndarray, chance: np.ndarray, dispersion: np.ndarray
) -> np.ndarray:
    """Two-sided. `chance` is the share of both periods' exposure that is the later one's."""
    counts, earlier = counts / dispersion, earlier / dispersion
    at_least = np.where(counts > 0, betainc(np.maximum(counts, 1e-9), earlier + 1, chance), 1)
    at_most = np.where(earlier > 0, betainc(np.maximum(earlier, 1e-9), counts + 1, 1 - chance), 1)
    return np.minimum(2 * np.minimum(at_least, at_most), 1)


def beyond_noise(p: np.ndarray) -> np.ndarray:
    """Which to mark, so that about one mark in twenty is false at most (Benjamini and Hochberg, 1995)."""
    ordered = np.sort(p[~np.isnan(p)])
    passing = ordered <= FALSE_MARK_RATE * np.arange(1, len(ordered) + 1) / max(len(ordered), 1)
    return p <= ordered[passing].max(initial=-1)


def _window_sums(values: np.ndarray, days: int) -> np.ndarray:
    running = np.cumsum(values, axis=-1)
    return running[..., days:] - running[..., :-days]
