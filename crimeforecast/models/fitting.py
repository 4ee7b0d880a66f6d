"""One model's fit and forecast, as a job that any process can do."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from crimeforecast.models import BASELINES, model_class
from crimeforecast.models.base import Settings, Training
from crimeforecast.models.level import Level


@dataclass(frozen=True, eq=False)
class Fit:
    expected: np.ndarray  # for each cell, in the coming period
    fitted: np.ndarray  # for each training row; empty unless details were asked for
    tables: dict[str, pd.DataFrame]


def fit_model(
    name: str,
    settings: Settings | None,
    training: Training,
    features: pd.DataFrame,
    level: Level,
    detailed: bool,
) -> Fit:
    model = model_class(name)(settings).fit(training)
    expected = model.predict(features)
    if model.scaled_to_city:
        expected = expected / expected.sum() * level.expected
    elif name not in BASELINES and training.horizon_years < 1:
        expected = expected * level.season
    if not np.isfinite(expected).all():
        raise ArithmeticError(f"the {name} model gave a forecast that is not a number")
    if not detailed:
        return Fit(expected, np.zeros(0), {})
    return Fit(expected, model.predict(training.features) * training.exposure, model.describe(features))
