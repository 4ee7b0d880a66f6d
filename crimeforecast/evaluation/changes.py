"""Whether two counts differ by more than their usual ups and downs.

Given their sum, the first of two Poisson counts is binomial, with a chance set by their exposures. Real
counts vary more, so both are first divided by a dispersion that is measured on the series' own past.
"""

import numpy as np
from scipy.special import betainc, ndtri, stdtr

from crimeforecast.dispersion import Dispersion, dispersion

FALSE_MARK_RATE = 0.05  # the false discovery rate among the changes marked in one district's figures
FALSE_WATCH_RATE = 0.05  # the p-value below which a change, taken alone, is worth watching


def dispersions(counts: np.ndarray, exposure: np.ndarray, days: int) -> Dispersion:
    """Each daily series' dispersion over windows of so many `days`, for `p_values`.

    The latest window is left out: it is the one under test, and a real change in it must not pass for noise.
    """
    return dispersion(counts[..., :-days], exposure[..., :-days], window=days)


def p_values(counts: np.ndarray, earlier: np.ndarray, chance: np.ndarray, usual: Dispersion) -> np.ndarray:
    """Two-sided p-values for a change from the `earlier` counts to the later `counts`.

    `chance` is the later period's share of both periods' exposure, and `usual` is from `dispersions`.
    """
    counts, earlier = counts / usual.ratio, earlier / usual.ratio
    at_least = np.where(counts > 0, betainc(np.maximum(counts, 1e-9), earlier + 1, chance), 1)
    at_most = np.where(earlier > 0, betainc(np.maximum(earlier, 1e-9), counts + 1, 1 - chance), 1)
    # The dispersion is only an estimate, so the tail's z-score is read from Student's t.
    return np.minimum(2 * stdtr(usual.pairs, ndtri(np.minimum(at_least, at_most))), 1)


def significant_changes(p: np.ndarray) -> np.ndarray:
    """Which p-values to mark, at a false discovery rate of 5% (Benjamini and Hochberg, 1995)."""
    ordered = np.sort(p[~np.isnan(p)])
    passing = ordered <= FALSE_MARK_RATE * np.arange(1, len(ordered) + 1) / max(len(ordered), 1)
    return p <= ordered[passing].max(initial=-1)
