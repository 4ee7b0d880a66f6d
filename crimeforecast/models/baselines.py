"""The baselines: what analysts do without a model, which is to repeat past counts. Nothing is fitted."""

from typing import ClassVar, Self

import numpy as np
import pandas as pd

from crimeforecast.models.base import Model, Training


class PastRate(Model):
    """Forecasts the yearly rate in one `column` of the features, scaled to the horizon."""

    baseline = True
    column: ClassVar[str]

    def fit(self, training: Training) -> Self:
        self.horizon_years = training.horizon_years
        return self

    def predict(self, features: pd.DataFrame) -> np.ndarray:
        return features[self.column].to_numpy() * self.horizon_years


class LastYear(PastRate):
    column = "last_year_rate"


class ThreeYears(PastRate):
    column = "three_year_rate"


class KernelDensity(PastRate):
    """Three years of incidents, blurred with a Gaussian kernel a little narrower than a cell."""

    column = "kernel_rate"
