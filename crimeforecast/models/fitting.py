"""Fits models and makes their forecasts, in top-level functions that a worker process can run.

A `Training` table and the current features go in, and each cell's expected count comes out, scaled to the
area's level or season as the model requires.
"""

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
    """A model that has been fitted, and can forecast from the features of any later date."""

    name: str
    model: Model
    columns: pd.Index  # of its training table
    horizon_years: float

    @classmethod
    def of(cls, name: str, model: Model, training: Training) -> "FittedModel":
        return cls(name, model.fit(training), training.features.columns, training.horizon_years)

    def expected(self, features: pd.DataFrame, level: Level) -> np.ndarray:
        """Each cell's expected count in a period, given the features at its start and its `level`."""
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
    """One model's forecast, with what the models page shows about its fit."""

    expected: np.ndarray  # for each cell, in the coming period
    fitted: np.ndarray  # for each training row
    tables: dict[str, pd.DataFrame]  # from `Model.describe`
    shares_left: dict[str, float]  # as `drivers.shares_left` gives them


def fit_models(models: Mapping[str, type[Model]], training: Training) -> list[FittedModel]:
    """Fits each of the named model classes with its default settings."""
    return [FittedModel.of(name, model(), training) for name, model in models.items()]


def fit_and_describe(
    name: str, model: Model, training: Training, features: pd.DataFrame, level: Level
) -> Fit:
    """Fits `model`, forecasts the period of `level` from `features`, and describes the fit."""
    expected = FittedModel.of(name, model, training).expected(features, level)
    fitted = model.predict(training.features) * training.exposure
    as_trained = features.reindex(columns=training.features.columns, fill_value=0.0)
    return Fit(expected, fitted, model.describe(features), shares_left(model, as_trained, training.terrain))
