"""NB2 regression: log mean = log exposure + intercept + predictors x coefficients, with one `alpha`.

`fit_nb2` is the plain regression, for any table. `NB2` is the forecasting model built on it.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from crimeforecast.models.base import Model, Training
from crimeforecast.models.count_table import counts_and_weights, numeric_columns
from crimeforecast.models.likelihood import (
    LOG_ALPHA_RANGE,
    minimise,
    nb2_log_likelihood,
    single_threaded,
    tensor,
)

MAX_LOG_MEAN = 700  # exp overflows just past this, and a slope on longitude can put the intercept there
# A normal prior, standard deviation 0.2, on the effect of one standard deviation of a predictor. Without it,
# a class of place whose few cells had no incident gets a rate ratio of zero.
RIDGE = 25.0
TOLERANCE = 1e-5  # enough for a forecast
MIN_RECALIBRATED_SLOPE = 0.05  # above zero, so that cells keep their order


@dataclass(frozen=True)
class NB2Fit:
    """A fitted regression. Its methods take a table that has the columns that it was fitted on."""

    intercept: float
    coefficients: pd.Series  # by column name
    alpha: float
    log_likelihood: float

    def log_mean(self, table: pd.DataFrame) -> np.ndarray:
        matrix = numeric_columns(table, list(self.coefficients.index))
        return self.intercept + np.einsum("ij,j", matrix, self.coefficients.to_numpy())

    def predict(self, table: pd.DataFrame) -> np.ndarray:
        """Expected counts at an exposure of 1."""
        return np.exp(self.log_mean(table))


def fit_nb2(
    table: pd.DataFrame,
    counts: ArrayLike,
    *,
    exposure: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    non_negative: bool = False,
    ridge: float = 0.0,
    tolerance: float = 1e-8,
) -> NB2Fit:
    """Regress counts on every column of `table` and an intercept, by maximum likelihood.

    A constant column gets 0, and collinear columns share their effect. `weights` says how many rows each
    stands for. `ridge` takes ridge / 2 times the squared standardised coefficients off the log-likelihood.
    `non_negative` bounds every coefficient but the intercept at zero.
    """
    counts, exposure, weights = counts_and_weights(len(table), counts, exposure, weights)
    design = numeric_columns(table, list(table.columns))
    varies = np.ptp(design, axis=0) > 0
    with single_threaded():
        centre, spread = _moments(design, weights)
        design -= centre
        design *= np.divide(1, spread, out=np.zeros_like(spread), where=varies)
        standard = np.vstack([np.ones(len(table)), design.T])
        penalty = np.r_[0, np.full(len(varies), ridge)]
        slopes, alpha, log_likelihood = _fit_standardised(
            standard, counts, exposure, weights, penalty, non_negative, tolerance
        )
    coefficients = np.divide(slopes[1:], spread, out=np.zeros_like(spread), where=varies)
    intercept = float(slopes[0] - (coefficients * centre).sum())
    return NB2Fit(intercept, pd.Series(coefficients, table.columns), alpha, log_likelihood)


def _fit_standardised(
    terms: np.ndarray,  # a row a term, the intercept first
    counts: np.ndarray,
    exposure: np.ndarray,
    weights: np.ndarray,
    penalty: np.ndarray,
    non_negative: bool,
    tolerance: float,
) -> tuple[np.ndarray, float, float]:
    import torch

    mean = max(weights @ counts, 0.5) / (weights @ exposure)
    # L-BFGS needs far fewer steps on axes along which the loss curves alike, so guess its curvature.
    guess = (counts + mean * exposure) / 2
    information = weights * guess / (1 + guess)
    scale = information.sum()
    if non_negative:  # bounds hold only along the terms' own axes, which are standardised already
        axes, floors = tensor(np.eye(len(terms))), np.r_[-np.inf, np.zeros(len(terms) - 1)]
    else:
        rooted = terms * np.sqrt(information)
        curvatures, directions = np.linalg.eigh((rooted @ rooted.T + np.diag(penalty)) / scale)
        identified = curvatures > 1e-12 * curvatures.max()
        axes = tensor(directions[:, identified] / np.sqrt(curvatures[identified]))
        floors = np.full(identified.sum(), -np.inf)

    design, observed, row_weights = torch.from_numpy(terms), tensor(counts), tensor(weights)
    offset, half_penalty = tensor(np.log(mean * exposure)), tensor(penalty / 2)

    def log_likelihood(slopes: torch.Tensor, log_alpha: torch.Tensor) -> torch.Tensor:
        return nb2_log_likelihood(observed, offset + slopes @ design, log_alpha.exp()) @ row_weights

    def loss(parameters: torch.Tensor) -> torch.Tensor:
        slopes = axes @ parameters[1:]
        return (half_penalty @ slopes**2 - log_likelihood(slopes, parameters[0])) / scale

    lower, upper = np.array([LOG_ALPHA_RANGE, *((floor, np.inf) for floor in floors)]).T
    best = tensor(minimise(loss, np.zeros(len(lower)), lower, upper, tolerance))
    slopes = axes @ best[1:]
    reached = log_likelihood(slopes, best[0]).item()
    slopes[0] += np.log(mean)
    return slopes.numpy(), best[0].exp().item(), reached


def _moments(matrix: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation."""
    shares = weights / weights.sum()
    centre = np.einsum("i,ij", shares, matrix)
    deviations = matrix - centre
    return centre, np.sqrt(np.einsum("i,ij,ij->j", shares, deviations, deviations))


class SafePredictors:
    """Predictors made safe for a log link, as learnt from the training rows.

    Each is held within its training range. One that is skewed and never negative enters as
    log(value + its mean), so that the forecast grows as a power of it, not exponentially.
    """

    def __init__(self, features: pd.DataFrame, columns: tuple[str, ...], weights: np.ndarray) -> None:
        self.columns = list(columns)
        matrix = numeric_columns(features, columns)
        self.lowest, self.highest = matrix.min(axis=0), matrix.max(axis=0)
        self.mean, spread = _moments(matrix, weights)
        self.logged = (self.lowest >= 0) & (self.highest > self.lowest) & (spread > self.mean / 2)

    def __call__(self, features: pd.DataFrame) -> pd.DataFrame:
        matrix = numeric_columns(features, self.columns)
        matrix.clip(self.lowest, self.highest, out=matrix)
        for position in np.flatnonzero(self.logged):
            matrix[:, position] = np.log(matrix[:, position] + self.mean[position])
        return pd.DataFrame(matrix, columns=self.columns, copy=False)


def capped_mean(log_mean: np.ndarray, highest_seen: float) -> np.ndarray:
    """exp(log_mean), but flattened above `highest_seen`, so that it stays under twice that. Order is kept."""
    log_highest = np.log(max(highest_seen, 1))
    excess = np.maximum(log_mean - log_highest, 0)
    return np.exp(np.minimum(log_mean, log_highest)) * (1 + excess / (1 + excess))


class Recalibration:
    """A correction to a regression's log mean: straight between two knots, and always rising.

    Past counts of several ages add up, but a log link multiplies them, so the regression alone forecasts
    the busiest cells several times too high. A second regression, on the first one's log mean, mends that.
    """

    def __init__(self, log_mean: np.ndarray, training: Training) -> None:
        incidents = training.weights * training.counts + 1e-9
        self.knots = np.quantile(log_mean, [1 / 3, 2 / 3], weights=incidents, method="inverted_cdf")
        fit = _regress(self._stretches(log_mean), training, training.exposure * np.exp(log_mean))
        self.fit = replace(fit, coefficients=(1 + fit.coefficients).clip(lower=MIN_RECALIBRATED_SLOPE))

    def __call__(self, log_mean: np.ndarray) -> np.ndarray:
        return self.fit.log_mean(self._stretches(log_mean))

    def _stretches(self, log_mean: np.ndarray) -> pd.DataFrame:
        """Three columns that add up to `log_mean`."""
        low, high = self.knots
        below, above = np.minimum(log_mean, low), np.maximum(log_mean - high, 0)
        return pd.DataFrame({"low": below, "middle": log_mean.clip(low, high) - low, "high": above})


class NB2(Model):
    libraries = ("torch",)

    def fit(self, training: Training) -> Self:
        self.safe = SafePredictors(training.features, training.predictors, training.weights)
        self.highest_seen = (training.counts / training.exposure).max()
        table = self.safe(training.features)
        self.regression = _regress(table, training, training.exposure)
        self.recalibration = Recalibration(self.regression.log_mean(table), training)
        return self

    def predict(self, features: pd.DataFrame) -> np.ndarray:
        log_mean = self.regression.log_mean(self.safe(features))
        return capped_mean(self.recalibration(log_mean), self.highest_seen)

    def describe(self, features: pd.DataFrame) -> dict[str, pd.DataFrame]:
        fit, safe = self.regression, self.safe
        slopes = fit.coefficients.to_numpy()
        # Raw units differ too much to compare, so each ratio is for a step that the cells really take.
        step = np.where(safe.logged, np.log(2), safe(features).to_numpy().std(axis=0))
        terms = pd.DataFrame(
            {
                "term": ["intercept", *safe.columns],
                "coefficient": [fit.intercept, *slopes],
                "log_shift": [np.nan, *np.where(safe.logged, safe.mean, np.nan)],
                "rate_ratio": np.exp(np.minimum([fit.intercept, *slopes * step], MAX_LOG_MEAN)),
                "per": [None, *np.where(safe.logged, "doubling", "standard deviation")],
                "alpha": self.recalibration.fit.alpha,
            }
        )
        return {"model_coefficients": terms}


def _regress(table: pd.DataFrame, training: Training, exposure: np.ndarray) -> NB2Fit:
    counts, weights = training.counts, training.weights
    return fit_nb2(table, counts, exposure=exposure, weights=weights, ridge=RIDGE, tolerance=TOLERANCE)
