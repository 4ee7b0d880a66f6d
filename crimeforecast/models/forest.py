"""A random forest on the count in an ordinary period.

Settings: `split_predictors`, how many predictors each split may choose from, and `node_size`, the most rows
that a node may hold and not be split.
"""

from typing import Self

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor

from crimeforecast.models.base import Model, Settings, Training

TREES = 100
ROWS_A_TREE = 0.6  # of the table, drawn with replacement
# Splits that explain less of the variance than this only pick single incidents out of quiet cells.
MIN_GAIN = 2e-5


class Forest(Model):
    @classmethod
    def candidates(cls, training: Training) -> list[Settings]:
        """The settings that tuning tries."""
        choices = sorted({_some_of(len(training.predictors), share) for share in (0.15, 0.3, 0.5)})
        return [{"split_predictors": count, "node_size": size} for count in choices for size in (5, 20)]

    def fit(self, training: Training) -> Self:
        self.predictors = list(training.predictors)
        rates, weights = training.counts / training.exposure, training.weights * training.exposure
        variance = np.average((rates - np.average(rates, weights=weights)) ** 2, weights=weights)
        split_predictors = self.settings.get("split_predictors", _some_of(len(self.predictors), 0.3))
        self.forest = RandomForestRegressor(
            TREES,
            max_features=min(int(split_predictors), len(self.predictors)),
            min_samples_split=int(self.settings.get("node_size", 5)) + 1,
            min_impurity_decrease=MIN_GAIN * variance,
            max_samples=_some_of(len(rates), ROWS_A_TREE),
            n_jobs=-1,
            random_state=0,
        ).fit(np.asfortranarray(self._matrix(training.features)), rates, sample_weight=weights)
        # Threads would add the trees' forecasts up in the order they finish, which moves the last digits.
        self.forest.set_params(n_jobs=1)
        return self

    def predict(self, features: pd.DataFrame) -> np.ndarray:
        return self.forest.predict(np.ascontiguousarray(self._matrix(features)))

    def describe(self, features: pd.DataFrame) -> dict[str, pd.DataFrame]:
        importance = {"feature": self.predictors, "importance": self.forest.feature_importances_}
        return {"variable_importance": pd.DataFrame(importance)}

    def _matrix(self, features: pd.DataFrame) -> np.ndarray:
        return features[self.predictors].to_numpy(np.float32)


def _some_of(count: int, share: float) -> int:
    return max(1, round(count * share))
