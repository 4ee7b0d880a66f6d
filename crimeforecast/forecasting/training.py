"""Fits every model on the rolling year, and forecasts the coming period in each cell."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from crimeforecast.dispersion import Spread, fit_spread, pooled_outcomes
from crimeforecast.evaluation.past_forecasts import CellForecasts, cell_spread
from crimeforecast.features.table import Features
from crimeforecast.forecasting.backtest import Backtest
from crimeforecast.forecasting.model_choice import blend_memory, blended, published_model
from crimeforecast.forecasting.question import Question
from crimeforecast.forecasting.tuning import tuned_settings
from crimeforecast.models.base import Training
from crimeforecast.models.fitting import Fit, fit_and_describe
from crimeforecast.models.level import forecast_level
from crimeforecast.models.training import TrainingSets
from crimeforecast.workers import Workers


@dataclass(frozen=True, eq=False, kw_only=True)
class Trained:
    """The fitted models and their forecasts of the coming period."""

    features: Features
    training: Training
    fits: dict[str, Fit]
    cells: CellForecasts
    published: str  # the name of the model whose forecast is published
    spread: Spread  # of a cell's count, without the level's uncertainty

    @property
    def expected(self) -> np.ndarray:
        """The published model's expected count in each cell."""
        return self.cells.expected[self.published]


def start_fits(
    question: Question, searches: pd.DataFrame | None, workers: Workers
) -> Callable[[Backtest], Trained]:
    """Start fitting the models, and return a function that waits for them.

    The caller runs the backtest meanwhile and passes it to that function, which blends the models and chooses
    the one to publish. `searches` holds the results of tuning.
    """
    known, models = question.known, question.lineup.fitted
    features, tuned = question.builder.on(known.as_of, known), tuned_settings(searches, known.as_of)
    training = TrainingSets(question.builder).on(known, features)
    level, jobs = forecast_level(known.history, question.period), {}
    for name, model in models.items():
        start = workers.fit if model.libraries else workers.submit
        arguments = name, model(tuned.get(name)), training, features.table, level
        jobs[name] = start(fit_and_describe, *arguments, elsewhere=workers.remote or model.own_process)

    def finish(backtest: Backtest) -> Trained:
        # Those with a process of their own are slowest, so they are waited for last.
        done = {name: jobs[name]() for name in sorted(jobs, key=lambda name: models[name].own_process)}
        fits, periods = {name: done[name] for name in jobs}, backtest.periods
        weighed = question.spec.horizon.calendar_periods(question.as_of, blend_memory(question))
        recent = [past for past in periods if past.period in weighed]
        expected = {name: fit.expected for name, fit in fits.items()}
        published = published_model(question, backtest.scored)
        return Trained(
            features=features,
            training=training,
            fits=fits,
            cells=blended(question, question.period, level, expected, recent),
            published=published,
            spread=cell_spread(published, periods) if periods else _baseline_spread(training, fits),
        )

    return finish


def _baseline_spread(training: Training, fits: Mapping[str, Fit]) -> Spread:
    """The spread of counts when there is no backtest, taken from the baselines' errors.

    A fitted model's errors on its own training rows would be too small.
    """
    expected = np.mean([fits[name].fitted for name in ("three_years", "kde")], axis=0)
    expected *= (training.weights @ training.counts + 1) / (training.weights @ expected + 1)
    return fit_spread([pooled_outcomes(expected, training.counts, training.weights)], Spread())
