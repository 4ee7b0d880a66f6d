"""A random forest that predicts each cell's count in one forecast period that the data fully covers.

It has two settings. `split_predictors` is the number of predictors that each split may choose from, and
`node_size` is the size up to which a node is not split. A size of 1 is a year's worth of one cell's rows,
such as 52 weekly ones, since a week's row says far less than a year's.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import Self

import numpy as np
import pandas as pd

from crimeforecast.models.base import Model, Settings, Training

TREES = 100  # more would only take longer
SPLIT_SHARE, NODE_SIZE = 0.3, 5  # untuned: about a third of the predictors and five rows, as is usual
BOOTSTRAP_SHARE = 0.6  # each tree's bootstrap sample, as a share of the rows
# Splits that explain less of the variance than this only pick single incidents out of quiet cells.
MIN_GAIN = 2e-5


class Forest(Model):
    """Bags scikit-learn's decision trees, without using its `RandomForestRegressor`.

    That class draws rows in proportion to their weights. Here the rows with no incident are a sample with
    large weights, so each of its trees would see few of the incidents.
    """

    slow = True
    libraries = ("sklearn.tree",)

    @classmethod
    def candidates(cls, predictors: int) -> list[Settings]:
        choices = sorted({_rounded_share(predictors, share) for share in (0.15, 0.3, 0.5)})
        return [{"split_predictors": count, "node_size": size} for count in choices for size in (5, 20)]

    def fit(self, training: Training) -> Self:
        from sklearn.tree import DecisionTreeRegressor

        self.predictors = list(training.predictors)
        table = np.asfortranarray(training.features[self.predictors].to_numpy(np.float32))
        rates, weights = training.counts / training.exposure, training.weights * training.exposure
        variance = np.average((rates - np.average(rates, weights=weights)) ** 2, weights=weights)
        split_predictors = self.settings.get(
            "split_predictors", _rounded_share(len(self.predictors), SPLIT_SHARE)
        )
        rows_a_year = max(1, round(1 / training.horizon_years))

        def grow(seed: int) -> DecisionTreeRegressor:
            rows = np.random.default_rng(seed).integers(
                len(rates), size=_rounded_share(len(rates), BOOTSTRAP_SHARE)
            )
            return DecisionTreeRegressor(
                max_features=min(int(split_predictors), len(self.predictors)),
                min_samples_split=int(self.settings.get("node_size", NODE_SIZE)) * rows_a_year + 1,
                min_samples_leaf=rows_a_year,
                min_impurity_decrease=MIN_GAIN * variance,
                random_state=seed,
            ).fit(table, rates, weights * np.bincount(rows, minlength=len(rates)), check_input=False)

        # One core is left to Cubist, which takes longer and runs beside it.
        with ThreadPoolExecutor(max((os.cpu_count() or 1) - 1, 1)) as threads:
            self.trees = list(threads.map(grow, range(TREES)))
        return self

    def predict(self, features: pd.DataFrame) -> np.ndarray:
        table = np.ascontiguousarray(features[self.predictors].to_numpy(np.float32))
        forecasts = (tree.predict(table, check_input=False) for tree in self.trees)
        return sum(forecasts, np.zeros(len(table))) / TREES

    def describe(self, features: pd.DataFrame) -> dict[str, pd.DataFrame]:
        gains = sum(tree.feature_importances_ for tree in self.trees)
        importance = {"feature": self.predictors, "importance": gains / (np.sum(gains) or 1)}
        return {"variable_importance": pd.DataFrame(importance)}


def _rounded_share(count: int, share: float) -> int:
    return max(1, round(count * share))
