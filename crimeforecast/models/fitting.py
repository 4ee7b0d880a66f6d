"""Fitting and forecasting, as jobs that any process can do."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from crimeforecast.errors import CrimeForecastError
from crimeforecast.models.base import Model, Training
from crimeforecast.models.drivers import shares_left
from crimeforecast.models.level import Level


@dataclass(frozen=True, eq=False)
class FittedModel:
    name: str
    model: Model
    columns: pd.Index  # of its training table
    horizon_years: float

    @classmethod
    def of(cls, name: str, model: Model, training: Training) -> "FittedModel":
        return cls(name, model.fit(training), training.features.columns, training.horizon_years)

    def expected(self, features: pd.DataFrame, level: Level) -> np.ndarray:
        """Each cell's count in the period that `level` is of."""
        if not features.columns.equals(self.columns):
            features = features.reindex(columns=self.columns, fill_value=0.0)
        expected = self.model.predict(features)
        if self.model.scaled_to_city:
            expected = expected / expected.sum() * level.expected
        elif not self.model.baseline and self.horizon_years < 1:
            expected = expected * level.season
        if not np.isfinite(expected).all():
            raise CrimeForecastError(f"The model {self.name!r} gave a forecast that is not a number.")
        return expected


@dataclass(frozen=True, eq=False)
class Fit:
    expected: np.ndarray  # for each cell, in the coming period
    fitted: np.ndarray  # for each training row
    tables: dict[str, pd.DataFrame]
    shares_left: dict[str, float]  # as `drivers.shares_left` gives them


def fit_models(models: Mapping[str, type[Model]], training: Training) -> list[FittedModel]:
    return [FittedModel.of(name, model(), training) for name, model in models.items()]


def fit_and_describe(
    name: str, model: Model, training: Training, features: pd.DataFrame, level: Level
) -> Fit:
    expected = FittedModel.of(name, model, training).expected(features, level)
    fitted = model.predict(training.features) * training.exposure
    as_trained = features.reindex(columns=training.features.columns, fill_value=0.0)
    return Fit(expected, fitted, model.describe(features), shares_left(model, as_trained, training.terrain))
