"""Adapts a user's own model, a scikit-learn regressor or a subclass of `Model`, to run like a built-in one.

Each gets a `version` from its code and settings, so that cached backtests are dropped when it changes.
"""

import re
import sys
from functools import cache
from importlib.metadata import packages_distributions, version
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from crimeforecast.digests import digest
from crimeforecast.errors import InputError
from crimeforecast.models.base import Model, Training

# Forecasts are raised to this share of the mean cell's count. A regressor may forecast zero or less, and one
# incident there would give it an infinite loss.
FLOOR_SHARE = 0.01


class Regressor(Model):
    """Fits a copy of `estimator` to each cell's count in an ordinary period.

    Only its cells' shares are used, since the engine scales them to the forecast of the area's total.
    """

    estimator: ClassVar[Any]
    scaled_to_city = True

    def fit(self, training: Training) -> Self:
        self.predictors, self.fitted = list(training.predictors), clone(self.estimator)
        unseeded = [key for key, value in self.fitted.get_params().items() if value is None]
        self.fitted.set_params(**{key: 0 for key in unseeded if key.endswith("random_state")})
        table, rates = training.features[self.predictors], training.counts / training.exposure
        weights = training.weights * training.exposure / np.mean(training.weights * training.exposure)
        self.floor = FLOOR_SHARE * np.average(rates, weights=weights) + 1e-9
        step, last = self.fitted.steps[-1] if isinstance(self.fitted, Pipeline) else (None, self.fitted)
        if has_fit_parameter(last, "sample_weight"):
            self.fitted.fit(table, rates, **{f"{step}__sample_weight" if step else "sample_weight": weights})
        else:
            # The estimator takes no weights, so each row is repeated in proportion to its weight.
            rows = np.searchsorted(np.cumsum(weights), np.arange(len(weights)) + 0.5).clip(
                max=len(weights) - 1
            )
            self.fitted.fit(table.iloc[rows], rates[rows])
        return self

    def predict(self, features: pd.DataFrame) -> np.ndarray:
        return np.maximum(np.ravel(self.fitted.predict(features[self.predictors])), self.floor)


def as_model(name: str, given: Any) -> type[Model]:
    """A `Model` class from `given`: a subclass of `Model`, a regressor, or something that makes a regressor.

    `name` is used in the InputError that is raised if it is none of these.
    """
    if isinstance(given, type) and issubclass(given, Model):
        return type(given.__name__, (given,), {"version": _code_version(given)})
    estimator = (
        given() if isinstance(given, type) or (not hasattr(given, "fit") and callable(given)) else given
    )
    if not all(hasattr(estimator, method) for method in ("fit", "predict", "get_params")):
        raise InputError(
            f"The model {name!r} is no scikit-learn regressor: it needs fit, predict and get_params."
        )
    if isinstance(estimator[-1] if isinstance(estimator, Pipeline) else estimator, ClassifierMixin):
        raise InputError(
            f"The model {name!r} is a classifier. Give a regressor: it learns each cell's count."
        )
    settings = estimator.get_params()
    # The repr of a function holds its address, which differs from run to run.
    plain = re.sub(r" at 0x[0-9A-Fa-f]+", "", repr(settings))
    versions = [
        _code_version(part) for part in (given, estimator, *settings.values()) if hasattr(part, "__module__")
    ]
    return type(
        "Regressor", (Regressor,), {"estimator": estimator, "version": digest(plain, sorted(set(versions)))}
    )


def _code_version(part: object) -> str:
    """A hash of the release and the source of the package that defines `part`."""
    module = part.__module__
    file = getattr(sys.modules.get(module), "__file__", None)
    releases = [version(name) for name in _distributions().get(module.partition(".")[0], ())]
    siblings = sorted(Path(file).parent.glob("*.py")) if file and sys.modules[module].__package__ else [file]
    return digest(
        module, releases, [Path(each).read_bytes() for each in siblings if each and Path(each).is_file()]
    )


_distributions = cache(packages_distributions)
