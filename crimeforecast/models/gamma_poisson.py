"""A cell's own history, shrunk toward what its surroundings and places predict.

A cell's rate is gamma distributed around a prior mean `m`, log-linear in the predictors. Its shape `k`
may grow with `m`. After `h` incidents in `t` years, both weighted by age, its expected rate is
`(k + h) / (k / m + t)`. The prior, the shape and the weights of age are learnt together, from the NB2
likelihood of the counts that followed.
"""

from types import ModuleType
from typing import Any, Self

import numpy as np
import pandas as pd

from crimeforecast.features.rates import BAND_AGES, BAND_COUNTS, BAND_YEARS, OWN_RATES
from crimeforecast.models.base import Model, Training
from crimeforecast.models.likelihood import minimise, nb2_log_likelihood, tensor

HALF_LIVES_YEARS = np.array([0.04, 0.5, 3.0])  # for near-repeats, the last year, and the long term
DECAY = 0.5 ** (BAND_AGES[:, None] / HALF_LIVES_YEARS)
# The normal prior of these parameters: the log weight of each half-life, the log shape and its slope in `log
# m`, the log growth from history to forecast, log alpha, and the intercept.
PRIOR_MEAN = np.array([-1.5, -1.0, -0.7, 0.0, 0.3, 0.0, -2.0, 0.0])
PRIOR_SD = np.array([1.5, 1.0, 1.0, 1.0, 0.2, 0.3, 1.5, 3.0])
RATE_PRIOR_SD, PLACE_PRIOR_SD = 0.3, 0.03  # of a standardised predictor's coefficient
# The share of a typical rate above which arcsinh acts as a logarithm; low, to cover quiet cells.
RATE_KNEE = 0.05
TOLERANCE = 3e-4  # the likelihood is flat near its top, and a closer fit would only take longer


class GammaPoisson(Model):
    scaled_to_city = True
    libraries = ("torch",)

    def fit(self, training: Training) -> Self:
        import torch

        self.horizon_years = training.horizon_years
        self.predictors = [name for name in training.predictors if name not in OWN_RATES]
        self.is_rate = np.array([name.startswith("rate_") for name in self.predictors], dtype=bool)
        values = training.features[self.predictors].to_numpy()
        self.low, self.high = values.min(0), values.max(0)
        self.typical = np.maximum(training.weights @ np.abs(values) / training.weights.sum(), 1e-9)
        self.centre, self.scale = np.zeros(1), np.ones(1)
        design = self._design(training.features)
        self.centre = np.average(design, axis=0, weights=training.weights)
        self.scale = np.maximum(
            np.sqrt(np.average((design - self.centre) ** 2, axis=0, weights=training.weights)), 1e-6
        )
        incidents = training.weights @ training.counts + 1
        self.mean_rate = incidents / (training.weights @ training.exposure * self.horizon_years)

        inputs = [tensor(values) for values in self._inputs(training.features)]
        counts, weights, log_exposure = map(
            tensor, (training.counts, training.weights, np.log(training.exposure))
        )
        self.start = np.concatenate([PRIOR_MEAN, np.zeros(len(self.predictors))])
        prior_sd = np.concatenate([PRIOR_SD, np.where(self.is_rate, RATE_PRIOR_SD, PLACE_PRIOR_SD)])
        start, spread = tensor(self.start), tensor(prior_sd)

        def loss(parameters: torch.Tensor) -> torch.Tensor:
            log_mean, alpha = self._forecast(torch, parameters, *inputs)
            fit = nb2_log_likelihood(counts, log_mean + log_exposure, alpha) @ weights
            return (((parameters - start) / spread).square().sum() / 2 - fit) / incidents

        reach = 8 * prior_sd  # far beyond the prior, and short of overflow
        lower, upper = self.start - reach - 1, self.start + reach + 1
        self.parameters = minimise(loss, self.start, lower, upper, TOLERANCE)
        return self

    def predict(self, features: pd.DataFrame) -> np.ndarray:
        return np.exp(self._forecast(np, self.parameters, *self._inputs(features))[0])

    def _design(self, features: pd.DataFrame) -> np.ndarray:
        """The standardised predictors, on a nearly logarithmic scale and clipped to their training range."""
        values = np.clip(features[self.predictors].to_numpy(), self.low, self.high)
        knee = np.where(self.is_rate, RATE_KNEE, 1.0) * self.typical
        return (np.arcsinh(values / knee) - self.centre) / self.scale

    def _inputs(self, features: pd.DataFrame) -> tuple[np.ndarray, ...]:
        history, years = (features[bands].to_numpy() @ DECAY for bands in (BAND_COUNTS, BAND_YEARS))
        return self._design(features), history, years

    def _forecast(self, maths: ModuleType, parameters: Any, design: Any, history: Any, years: Any) -> tuple:
        """The log of each row's expected count, and its NB2 alpha. `maths` is torch to fit, else NumPy."""
        age_weights = maths.exp(parameters[: len(HALF_LIVES_YEARS)])
        log_shape, slope, log_growth, log_alpha, intercept = parameters[
            len(HALF_LIVES_YEARS) : len(PRIOR_MEAN)
        ]
        log_relative = (intercept + design @ parameters[len(PRIOR_MEAN) :]).clip(-20, 20)
        shape = maths.exp((log_shape + slope * log_relative).clip(-20, 20))
        evidence = shape + history @ age_weights
        exposure = shape * maths.exp(-log_relative) / self.mean_rate + years @ age_weights
        log_mean = maths.log(evidence / exposure * self.horizon_years) + log_growth
        return log_mean, 1 / evidence + maths.exp(log_alpha)
