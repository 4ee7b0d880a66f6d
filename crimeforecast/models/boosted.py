"""Gradient-boosted Poisson trees that correct a smoothed past rate.

That rate is the offset, so the trees learn only its errors, which takes far fewer incidents.
"""

from functools import cache
from typing import Self

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from crimeforecast.models.base import Model, Training

BINS = 63  # a correction needs no finer steps, and fewer bins fit faster
# The offset's weights on a cell's own rate and on the kernel's, which gives an empty cell some rate.
OWN_SHARE, KERNEL_SHARE = 0.85, 0.15
FLOOR_SHARE = 0.02  # the offset's floor, as a share of the mean rate, since no correction can lift a zero
# Few small trees, learnt slowly: deeper ones would fit single incidents.
TREES = {"learning_rate": 0.08, "max_iter": 50, "max_leaf_nodes": 8, "min_samples_leaf": 50}
LEAF_PRIOR = 100  # the L2 penalty; a leaf with fewer incidents than this barely moves
SPLIT_SHARE = 0.4  # the share of predictors tried at each split, since many are near copies of each other
_thread_pools = cache(ThreadpoolController)  # found once scikit-learn has loaded its own


class Boosted(Model):
    """Forecasts a cell's count as its offset, times one overall `scale`, times the trees' correction."""

    scaled_to_city = True
    libraries = ("sklearn.ensemble",)

    def fit(self, training: Training) -> Self:
        from sklearn.ensemble import HistGradientBoostingRegressor

        self.predictors = list(training.predictors)
        mean_rate = np.average(training.features.decayed_rate, weights=training.weights)
        self.floor = FLOOR_SHARE * mean_rate + 1e-9
        offset = self._offset(training.features)
        exposure = offset * training.exposure
        self.scale = (training.weights @ training.counts + 1e-3) / (training.weights @ exposure)
        exposure = exposure * self.scale
        self.trees = HistGradientBoostingRegressor(
            loss="poisson",
            **TREES,
            l2_regularization=LEAF_PRIOR,
            max_features=SPLIT_SHARE,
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
        return (
            OWN_SHARE * features.decayed_rate + KERNEL_SHARE * features.kernel_rate
        ).to_numpy() + self.floor

    def _design(self, features: pd.DataFrame) -> np.ndarray:
        return np.column_stack([features[self.predictors].to_numpy(), self._offset(features)])

    def _binned(self, features: pd.DataFrame) -> np.ndarray:
        columns = zip(self.cuts, self._design(features).T, strict=True)
        return np.column_stack([np.searchsorted(cuts, column) for cuts, column in columns]).astype(float)


def _cuts(column: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The edges of bins of equal weight. scikit-learn finds the same, but sorts the column for each edge."""
    values = np.unique(column)
    if len(values) <= BINS:
        return (values[1:] + values[:-1]) / 2
    return np.unique(np.quantile(column, np.arange(1, BINS) / BINS, weights=weights, method="inverted_cdf"))
