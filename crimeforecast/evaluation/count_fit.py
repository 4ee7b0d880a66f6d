"""How well NB2 and Poisson distributions around a forecast describe the counts that followed."""

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import gammaln

from crimeforecast.dispersion import Spread
from crimeforecast.evaluation.metrics import MIN_EXPECTED
from crimeforecast.models.likelihood import LOG_ALPHA_RANGE

LAST_COUNT = 10  # the calibration table's final row holds everything above this
POOL_WIDTH = 0.005  # of the log forecast


class CountFit:
    """Rows with one outcome and all but equal forecasts are pooled, so a large grid costs little more."""

    def __init__(self, expected: np.ndarray, actual: np.ndarray, weights: np.ndarray) -> None:
        mean = np.maximum(expected, MIN_EXPECTED)
        step = np.round(np.log(mean / MIN_EXPECTED) / POOL_WIDTH)
        _, first, pool = np.unique((step.max() + 1) * actual + step, return_index=True, return_inverse=True)
        self.rows = np.bincount(pool, weights)
        self.mean = np.bincount(pool, weights * mean) / self.rows
        self.actual = actual[first]

    def best_alpha(self) -> float:
        def loss(log_alpha: float) -> float:
            return -Spread(0, np.exp(log_alpha)).log_chances(self.actual, self.mean) @ self.rows

        return float(np.exp(minimize_scalar(loss, bounds=LOG_ALPHA_RANGE, options={"xatol": 1e-7}).x))

    def losses(self, alpha: float) -> dict[str, float]:
        """Mean negative log-likelihoods."""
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
