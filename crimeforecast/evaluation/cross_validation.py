"""Ten-fold cross-validation of a model's settings on its training rows.

As in the Raleigh study, folds are random rows, and a setting's error is the mean of its folds' errors.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from crimeforecast.evaluation.metrics import r2, rmse
from crimeforecast.models.base import Model, Training

# Calls a top-level function on each tuple of arguments, perhaps in other processes, and keeps their order.
MapJobs = Callable[[Callable[..., Any], list[tuple]], list]

FOLDS = 10


def cross_validate(training: Training, models: dict[str, type[Model]], map_jobs: MapJobs) -> pd.DataFrame:
    """Tries each of the models' candidate settings. `map_jobs` runs the folds.

    The result has a row for each model and candidate: `model`, `settings`, `rmse`, `rmse_sd`, `r2` and
    `chosen`. The lowest RMSE is chosen, and a tie goes to the candidate listed first.
    """
    rows = np.random.default_rng(0).permutation(len(training.counts))
    shuffled = _rows(replace(training, features=training.features[list(training.predictors)]), rows)
    folds = range(min(FOLDS, len(rows)))
    jobs = [(name, model, shuffled, fold) for name, model in models.items() for fold in folds]
    errors = pd.concat(map_jobs(fold_errors, jobs))
    search = errors.groupby(["model", "candidate"], sort=False, as_index=False).agg(
        settings=("settings", "first"), rmse=("rmse", "mean"), rmse_sd=("rmse", "std"), r2=("r2", "mean")
    )
    search["chosen"] = search.index.isin(search.groupby("model")["rmse"].idxmin())
    return search.drop(columns="candidate")


def fold_errors(name: str, model: type[Model], shuffled: Training, fold: int) -> pd.DataFrame:
    """Each candidate's error on one fold, fitted on the others."""
    held_out = np.arange(len(shuffled.counts)) % FOLDS == fold
    fitting, testing = _rows(shuffled, ~held_out), _rows(shuffled, held_out)
    rates, weights = testing.counts / testing.exposure, testing.weights * testing.exposure
    errors = []
    for candidate, settings in enumerate(model.candidates(len(shuffled.predictors))):
        expected = model(settings).fit(fitting).predict(testing.features)
        errors.append(
            (name, candidate, settings, rmse(expected, rates, weights), r2(expected, rates, weights))
        )
    return pd.DataFrame(errors, columns=["model", "candidate", "settings", "rmse", "r2"])


def _rows(training: Training, rows: np.ndarray) -> Training:
    return replace(
        training,
        features=training.features.iloc[rows],
        counts=training.counts[rows],
        exposure=training.exposure[rows],
        weights=training.weights[rows],
    )
