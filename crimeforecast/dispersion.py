"""How much counts vary, compared with Poisson counts of the same mean.

Series of counts go in, and each one's dispersion comes out: its variance over its mean, which is 1 for
Poisson counts. Crime counts vary more than that, because one event can make several records and because
rates wobble. Every test of "is this change more than chance?" divides its counts by the dispersion first.
"""

from typing import NamedTuple

import numpy as np

PRIOR_PAIRS = 8  # a series is taken to vary like the others until it has about this many pairs of its own
LEAST_SHARE = 0.25  # of a pair's exposure; a window with less makes the statistic erratic


class Dispersion(NamedTuple):
    """Each field has one entry for each series."""

    ratio: np.ndarray  # variance over mean, and at least 1
    pairs: np.ndarray  # how many pairs of windows the estimate rests on, the prior's included


def dispersion(counts: np.ndarray, exposure: np.ndarray | float = 1.0, *, window: int = 1) -> Dispersion:
    """Each series' dispersion, from the differences between its neighbouring windows.

    The estimate is the mean of Pearson's chi-squared over pairs of neighbouring windows, where both windows
    of a pair share one rate. It needs no fitted model, and a season, a trend or a few lasting changes hardly
    move it.

    The last axis of `counts` is time. Series along the axis before it are taken to be alike, so one with
    few incidents gets about their common value. `exposure` is proportional to the count to expect at a steady
    rate, and is 0 where the count is unknown. `window` is how many time steps are added up. Choose it near
    the length of what is to be tested, since longer totals are more dispersed.
    """
    exposure = np.broadcast_to(exposure, counts.shape)
    totals = _window_sums(np.where(exposure > 0, counts, 0), window).clip(0)
    exposed = _window_sums(exposure, window)
    both = totals[..., 1:] + totals[..., :-1]
    share = exposed[..., 1:] / np.maximum(exposed[..., 1:] + exposed[..., :-1], 1e-12)
    usable = (both > 0) & (np.minimum(share, 1 - share) >= LEAST_SHARE)
    variance = np.where(usable, both * share * (1 - share), np.inf)
    chi_squared = ((totals[..., 1:] - both * share) ** 2 / variance).sum(axis=-1)
    pairs = usable.sum(axis=-1)

    alike = -1 if counts.ndim > 1 else None
    common = (chi_squared.sum(alike, keepdims=True) + 1) / (pairs.sum(alike, keepdims=True) + 1)
    ratio = (chi_squared + PRIOR_PAIRS * common) / (pairs + PRIOR_PAIRS)
    return Dispersion(np.maximum(ratio, 1), pairs + PRIOR_PAIRS)


def _window_sums(values: np.ndarray, window: int) -> np.ndarray:
    """The totals of whole windows along the last axis, of which the last ends where the series does."""
    windows, spare = divmod(values.shape[-1], window)
    return values[..., spare:].reshape(*values.shape[:-1], windows, window).sum(axis=-1, dtype=float)
