"""Measures how well NB2 and Poisson distributions around a forecast describe the counts that followed.

Forecasts and outcomes go in. Out come the best NB2 `alpha`, both losses, and a table of observed against
expected frequencies, for the models page.
"""

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import gammaln

from crimeforecast.dispersion import Spread
from crimeforecast.evaluation.metrics import MIN_EXPECTED
from crimeforecast.models.likelihood import LOG_ALPHA_RANGE

LAST_COUNT = 10  # the calibration table's final row holds everything above this
POOL_WIDTH = 0.005  # rows are pooled if their log forecasts are about this close


class CountFit:
    """Forecasts and their outcomes. `weights` says how many rows each stands for.

    Rows with the same outcome and nearly the same forecast are pooled, so that a large grid is quick.
    """

    def __init__(self, expected: np.ndarray, actual: np.ndarray, weights: np.ndarray) -> None:
        mean = np.maximum(expected, MIN_EXPECTED)
        step = np.round(np.log(mean / MIN_EXPECTED) / POOL_WIDTH)
        _, first, pool = np.unique((step.max() + 1) * actual + step, return_index=True, return_inverse=True)
        self.rows = np.bincount(pool, weights)
        self.mean = np.bincount(pool, weights * mean) / self.rows
        self.actual = actual[first]

    def best_alpha(self) -> float:
        """The NB2 `alpha` of greatest likelihood, with the forecasts held fixed."""

        def loss(log_alpha: float) -> float:
            return -Spread(0, np.exp(log_alpha)).log_chances(self.actual, self.mean) @ self.rows

        return float(np.exp(minimize_scalar(loss, bounds=LOG_ALPHA_RANGE, options={"xatol": 1e-7}).x))

    def losses(self, alpha: float) -> dict[str, float]:
        """The mean negative log-likelihood under each distribution: `nb2_loss` and `poisson_loss`."""
        return {
            f"{family}_loss": -float(np.average(logs, weights=self.rows))
            for family, logs in self._log_chances(self.actual, alpha).items()
        }

    def calibration(self, alpha: float) -> pd.DataFrame:
        """The number and share of rows with each count: observed, and expected under each distribution."""
        counts, total = np.arange(LAST_COUNT + 2), self.rows.sum()
        cells = {
            "observed": np.bincount(np.minimum(self.actual, counts[-1]).astype(int), self.rows, len(counts))
        }
        for family, logs in self._log_chances(counts[:-1, None], alpha).items():
            expected = (np.exp(logs) * self.rows).sum(axis=1)
            cells[family] = np.append(expected, max(total - expected.sum(), 0))
        return pd.DataFrame(
            {"count": counts, "or_more": counts > LAST_COUNT}
            | {f"{name}_cells": number for name, number in cells.items()}
            | {f"{name}_share": number / total for name, number in cells.items()}
        )

    def _log_chances(self, counts: np.ndarray, alpha: float) -> dict[str, np.ndarray]:
        poisson = counts * np.log(self.mean) - self.mean - gammaln(counts + 1)
        return {"nb2": Spread(0, alpha).log_chances(counts, self.mean), "poisson": poisson}
