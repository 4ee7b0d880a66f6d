"""90% intervals for counts, with their width learnt from earlier forecasts' errors.

A count is negative binomial with variance `mean + clumping * mean + relative * mean**2`. Clumping is one
event making several records; the relative part is being wrong about a place, or about the whole area.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import betainc, digamma, gammaln

TAIL = 0.05  # on each side of a 90% interval
PRIOR_SD = 1.0  # of each parameter's logarithm


@dataclass(frozen=True)
class Spread:
    clumping: float = 0.3
    relative: float = 0.1

    def with_level(self, variance: float) -> "Spread":
        """Widened by the uncertainty of the area's level, which moves every place together."""
        return Spread(self.clumping, (1 + self.relative) * (1 + variance) - 1)

    def variance(self, mean: np.ndarray) -> np.ndarray:
        return mean * (1 + self.clumping + self.relative * mean)

    def parameters(self, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The negative binomial's number of successes and chance of success."""
        mean = np.maximum(mean, 1e-9)
        excess = self.clumping + self.relative * mean
        return mean / excess, 1 / (1 + excess)

    def log_chances(self, counts: np.ndarray, mean: np.ndarray) -> np.ndarray:
        mean = np.maximum(mean, 1e-9)
        excess = self.clumping + self.relative * mean
        size = mean / excess
        ways = gammaln(counts + size) - gammaln(size) - gammaln(counts + 1)
        return ways + counts * np.log(excess) - (size + counts) * np.log1p(excess)

    def intervals(self, mean: np.ndarray) -> pd.DataFrame:
        """`lower`, `upper` and `p_any`. Whole-number bounds hold more than 90%: `promised` says how much."""
        size, chance = self.parameters(np.asarray(mean, dtype=float))
        lower, upper = (_quantile(size, chance, level) for level in (TAIL, 1 - TAIL))
        below = np.where(lower > 0, betainc(size, np.maximum(lower, 1), chance), 0)
        promised = betainc(size, upper + 1, chance) - below
        return pd.DataFrame({"lower": lower, "upper": upper, "p_any": 1 - chance**size, "promised": promised})


def tally(expected: np.ndarray, actual: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Rows of forecast, outcome and how often, with like forecasts pooled so that fitting takes no time."""
    telling = expected > 1e-3  # a surprise where nothing was forecast says nothing about the width
    weights = np.ones(telling.sum()) if weights is None else weights[telling]
    expected, actual = expected[telling], actual[telling]
    _, first, pool = np.unique(
        np.round(20 * np.log(expected)) + 1000 * actual, return_index=True, return_inverse=True
    )
    often = np.bincount(pool, weights)
    return np.column_stack([np.bincount(pool, weights * expected) / often, actual[first], often])


def fit_spread(tallies: Sequence[np.ndarray], prior: Spread) -> Spread:
    """Maximum likelihood, held near `prior` where there is little to go on."""
    if not tallies:
        return prior
    expected, actual, often = np.vstack(tallies).T
    start = np.log([prior.clumping, prior.relative])

    seen = actual > 0

    def loss_and_slope(logs: np.ndarray) -> tuple[float, np.ndarray]:
        spread = Spread(*np.exp(logs))
        excess = spread.clumping + spread.relative * expected
        size = expected / excess
        # The log chance of no incident is short, and most rows have none.
        fit, by_size = -size * np.log1p(excess), -np.log1p(excess)
        fit[seen] = spread.log_chances(actual[seen], expected[seen])
        by_size[seen] += digamma(actual[seen] + size[seen]) - digamma(size[seen])
        by_excess = often * ((actual - by_size * size) / excess - (size + actual) / (1 + excess))
        slope = np.exp(logs) * [by_excess.sum(), by_excess @ expected]
        stray = (logs - start) / PRIOR_SD
        return stray @ stray / 2 - often @ fit, stray / PRIOR_SD - slope

    found = minimize(loss_and_slope, start, jac=True, method="L-BFGS-B", bounds=[(-7, 4)] * 2)
    return Spread(*np.exp(found.x).tolist())


def _quantile(size: np.ndarray, chance: np.ndarray, level: float) -> np.ndarray:
    """The least count whose cumulative chance reaches `level`, by bisection on all rows at once."""
    mean = size * (1 - chance) / chance
    low = np.zeros(len(size), dtype=np.int64)
    # By Cantelli's inequality no quantile lies further above the mean than this.
    high = np.ceil(mean + np.sqrt(mean / chance * level / (1 - level))).astype(np.int64)
    open_rows = np.flatnonzero(chance**size < level)
    while len(open_rows):
        middle = (low[open_rows] + high[open_rows]) // 2
        reached = betainc(size[open_rows], middle + 1, chance[open_rows]) >= level
        high[open_rows[reached]] = middle[reached]
        low[open_rows[~reached]] = middle[~reached] + 1
        open_rows = open_rows[low[open_rows] < high[open_rows]]
    return low
