"""How much counts vary, which is more than Poisson counts of the same mean would.

One event can make several records, and rates wobble. Every interval, and every test of "is this change more
than chance?", has to allow for that, and takes the amount from here.

- `dispersion` needs only series of counts, and gives each one's variance over its mean.
- `fit_spread` needs past forecasts and their outcomes, and gives a `Spread`: the whole distribution of a
  count around any forecast, with its intervals and tail chances.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betainc, digamma, gammaln, nbdtrik

PRIOR_PAIRS = 8  # a series is taken to vary like the others until it has about this many pairs of its own
OFFSETS = 4  # about this many overlapping pairs of windows start within the length of one window
LEAST_SHARE = 0.25  # each window needs this share of its pair's exposure, or the statistic is erratic
TAIL = 0.05  # the chance that is left on each side of a 90% interval
PRIOR_SD = 1.0  # the prior's standard deviation, for the logarithms of `clumping` and `relative`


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
    # Pairs overlap, or the estimate would jump about as the windows move on by a day.
    step = -(-window // OFFSETS)
    earlier, later = _neighbouring_totals(np.where(exposure > 0, counts, 0), window, step)
    exposed_earlier, exposed_later = _neighbouring_totals(exposure, window, step)
    both, share = earlier + later, exposed_later / np.maximum(exposed_earlier + exposed_later, 1e-12)
    usable = (both > 0) & (np.minimum(share, 1 - share) >= LEAST_SHARE)
    variance = np.where(usable, both * share * (1 - share), np.inf)
    chi_squared = ((later - both * share) ** 2 / variance).sum(axis=-1) * step / window
    pairs = usable.sum(axis=-1) * step / window

    alike = -1 if counts.ndim > 1 else None
    common = (chi_squared.sum(alike, keepdims=True) + 1) / (pairs.sum(alike, keepdims=True) + 1)
    ratio = (chi_squared + PRIOR_PAIRS * common) / (pairs + PRIOR_PAIRS)
    return Dispersion(np.maximum(ratio, 1), pairs + PRIOR_PAIRS)


@dataclass(frozen=True)
class Spread:
    """A negative binomial count, whose variance is `mean + clumping * mean + relative * mean**2`.

    The defaults are typical of a cell, and are the prior of a fit.
    """

    clumping: float = 0.3  # from one event making several records
    relative: float = 0.1  # the relative variance of the true rate around its forecast

    def with_level(self, variance: float) -> "Spread":
        """Widened by the relative variance of the area's level, which moves every place together."""
        return Spread(self.clumping, (1 + self.relative) * (1 + variance) - 1)

    def times(self, factor: float) -> "Spread":
        """With every variance multiplied by `factor`."""
        return Spread((1 + self.clumping) * factor - 1, self.relative * factor)

    def variance(self, mean: np.ndarray) -> np.ndarray:
        return mean * (1 + self.clumping + self.relative * mean)

    def parameters(self, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The negative binomial's number of successes and chance of success, as SciPy takes them."""
        mean = np.maximum(mean, 1e-9)
        excess = self.clumping + self.relative * mean
        return mean / excess, 1 / (1 + excess)

    def log_chances(self, counts: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """The logarithm of the chance of exactly each count."""
        mean = np.maximum(mean, 1e-9)
        excess = self.clumping + self.relative * mean
        size = mean / excess
        ways = gammaln(counts + size) - gammaln(size) - gammaln(counts + 1)
        return ways + counts * np.log(excess) - (size + counts) * np.log1p(excess)

    def p_values(self, counts: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """Two-sided: twice the chance of a count as far out as this one, on its side."""
        size, chance = self.parameters(mean)
        at_most = betainc(size, counts + 1, chance)
        at_least = np.where(counts > 0, betainc(np.maximum(counts, 1), size, 1 - chance), 1)
        return np.minimum(2 * np.minimum(at_most, at_least), 1)

    def intervals(self, mean: np.ndarray) -> pd.DataFrame:
        """For each mean, the `lower` and `upper` ends of a 90% interval, and `p_any`, the chance of any.

        The ends are whole numbers, so the interval holds more than 90%. `promised` is the chance it holds.
        """
        size, chance = self.parameters(np.asarray(mean, dtype=float))
        lower, upper = (_quantile(size, chance, level) for level in (TAIL, 1 - TAIL))
        below = np.where(lower > 0, betainc(size, np.maximum(lower, 1), chance), 0)
        promised = betainc(size, upper + 1, chance) - below
        return pd.DataFrame({"lower": lower, "upper": upper, "p_any": 1 - chance**size, "promised": promised})


def pooled_outcomes(
    expected: np.ndarray, actual: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """Rows of forecast, outcome and frequency for `fit_spread`.

    `expected` and `actual` have an entry for each place, and `weights` says how much each counts (1 by
    default). Forecasts within about 5% of each other that had the same outcome share a row, so a large grid
    is quick to fit.
    """
    usable = expected > 1e-3  # a surprise where nothing was forecast says nothing about the width
    weights = np.ones(usable.sum()) if weights is None else weights[usable]
    expected, actual = expected[usable], actual[usable]
    _, first, pool = np.unique(
        np.round(20 * np.log(expected)) + 1000 * actual, return_index=True, return_inverse=True
    )
    frequency = np.bincount(pool, weights)
    return np.column_stack([np.bincount(pool, weights * expected) / frequency, actual[first], frequency])


def fit_spread(outcomes: Sequence[np.ndarray], prior: Spread) -> Spread:
    """The spread of greatest likelihood, held near `prior` where there is little to go on.

    `outcomes` are results of `pooled_outcomes`, such as one for each past period.
    """
    from scipy.optimize import minimize  # slow to import, and the feed checks do without it

    if not outcomes:
        return prior
    expected, actual, frequency = np.vstack(outcomes).T
    start = np.log([prior.clumping, prior.relative])
    seen = actual > 0

    def loss_and_slope(logs: np.ndarray) -> tuple[float, np.ndarray]:
        spread = Spread(*np.exp(logs))
        excess = spread.clumping + spread.relative * expected
        size = expected / excess
        # The log chance of no incident has a short formula, and most rows have none.
        fit, by_size = -size * np.log1p(excess), -np.log1p(excess)
        fit[seen] = spread.log_chances(actual[seen], expected[seen])
        by_size[seen] += digamma(actual[seen] + size[seen]) - digamma(size[seen])
        by_excess = frequency * ((actual - by_size * size) / excess - (size + actual) / (1 + excess))
        slope = np.exp(logs) * [by_excess.sum(), by_excess @ expected]
        from_prior = (logs - start) / PRIOR_SD
        return from_prior @ from_prior / 2 - frequency @ fit, from_prior / PRIOR_SD - slope

    found = minimize(loss_and_slope, start, jac=True, method="L-BFGS-B", bounds=[(-7, 4)] * 2)
    return Spread(*np.exp(found.x).tolist())


def _quantile(size: np.ndarray, chance: np.ndarray, level: float) -> np.ndarray:
    """The least count whose cumulative chance reaches `level`."""
    counts, above_zero = np.zeros(len(size), dtype=np.int64), chance**size < level
    counts[above_zero] = np.ceil(nbdtrik(level, size[above_zero], chance[above_zero]))
    return counts


def _neighbouring_totals(values: np.ndarray, window: int, step: int) -> tuple[np.ndarray, np.ndarray]:
    """The totals of an earlier window and of the next, for pairs that end every `step` back from the end."""
    running = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    np.cumsum(values, axis=-1, out=running[..., 1:])
    ends = np.arange(values.shape[-1], 2 * window - 1, -step)
    start, middle, end = (running[..., ends - back * window] for back in (2, 1, 0))
    return (middle - start).clip(0), (end - middle).clip(0)
