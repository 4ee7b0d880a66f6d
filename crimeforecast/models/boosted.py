"""Boosted Poisson trees that correct a smoothed past rate.

With that rate as an offset the trees learn only its errors, which sparse counts can afford.
"""

from functools import cache
from typing import Self

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from crimeforecast.models.base import Model, Training

BINS = 63
_thread_pools = cache(ThreadpoolController)  # found once scikit-learn has loaded its own


class Boosted(Model):
    scaled_to_city = True
    libraries = ("sklearn.ensemble",)

    def fit(self, training: Training) -> Self:
        from sklearn.ensemble import HistGradientBoostingRegressor

        self.predictors = list(training.predictors)
        self.floor = 0.02 * np.average(training.features.decayed_rate, weights=training.weights) + 1e-9
        offset = self._offset(training.features)
        exposure = offset * training.exposure
        self.scale = (training.weights @ training.counts + 1e-3) / (training.weights @ exposure)
        exposure = exposure * self.scale
        self.trees = HistGradientBoostingRegressor(
            loss="poisson",
            learning_rate=0.08,
            max_iter=50,
            max_leaf_nodes=8,
            min_samples_leaf=50,
            l2_regularization=100,  # in incidents: a leaf with fewer barely moves
            max_features=0.4,
            max_bins=BINS,
            early_stopping=False,
            random_state=0,
        )
        weights = training.weights * exposure
        self.cuts = [_cuts(column, weights) for column in self._design(training.features).T]
        # One thread, so that the result does not depend on the machine.
        with _thread_pools().limit(limits=1):
            self.trees.fit(self._binned(training.features), (training.counts + 1e-12) / exposure, weights)
        return self

    def predict(self, features: pd.DataFrame) -> np.ndarray:
        with _thread_pools().limit(limits=1):
            return self.trees.predict(self._binned(features)) * self._offset(features) * self.scale

    def _offset(self, features: pd.DataFrame) -> np.ndarray:
        return (0.85 * features.decayed_rate + 0.15 * features.kernel_rate).to_numpy() + self.floor

    def _design(self, features: pd.DataFrame) -> np.ndarray:
        return np.column_stack([features[self.predictors].to_numpy(), self._offset(features)])

    def _binned(self, features: pd.DataFrame) -> np.ndarray:
        columns = zip(self.cuts, self._design(features).T, strict=True)
        return np.column_stack([np.searchsorted(cuts, column) for cuts, column in columns]).astype(float)


def _cuts(column: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Bins of equal weight. scikit-learn finds the same, but sorts the column anew for each of them."""
    values = np.unique(column)
    if len(values) <= BINS:
        return (values[1:] + values[:-1]) / 2
    return np.unique(np.quantile(column, np.arange(1, BINS) / BINS, weights=weights, method="inverted_cdf"))
