"""Bühlmann credibility: how far recent counts should move a forecast, fitted to the area's own past.

The forecast is multiplied by a factor that starts at 1. Each kind of count in turn, such as a place's last
weeks, has `observed` incidents where `predicted` were expected, and pulls the factor toward their ratio:

    factor += k / (1 + k) * (observed / predicted - factor)
    k = repeat + drift * mean * (1 + surprise * (sqrt(observed) - sqrt(mean)) ** 2)
    mean = predicted * factor

`repeat` is what one incident adds wherever it falls, as when a burglar comes back. `drift` is how much rates
change over time, which only a busy place has enough incidents to show. Most places change little and a few
jump, so a count that is far from its mean gets more weight.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize

# The prior of `repeat` and `drift`, and the prior standard deviation of each one's logarithm.
PRIOR, PRIOR_SD = np.array([0.01, 0.01]), 1.5
# The bounds of `repeat` and `drift`. The least drift lets a busy place show a change even in an area whose
# past has had none.
LIMITS = [(1e-5, 20), (0.003, 20)]
SURPRISE_OF_FALL, SURPRISE_OF_RISE = 4.0, 1.0  # one offender can make a burst, but not a lull


@dataclass(frozen=True, eq=False)
class Credibility:
    """The fitted weights of the formula above."""

    weights: np.ndarray  # `repeat` and `drift`, a row for each kind of evidence

    def factors(self, observed: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """Each place's factor.

        The arrays have a row for each kind of count and a column for each place, as in `recent.Evidence`.
        `predicted` must be above zero.
        """
        return self._steps(observed, predicted)[-1]

    @classmethod
    def fit(
        cls,
        observed: np.ndarray,
        predicted: np.ndarray,
        expected: np.ndarray,
        actual: np.ndarray,
        weight: float = 1,
    ) -> Self:
        """Fits the weights so that `expected`, times the factors, best predicts the `actual` counts.

        The likelihood is multinomial. `weight` scales it, and is below 1 where the periods of `actual`
        overlap.
        """
        start = np.log(np.tile(PRIOR, len(observed)))

        def loss_and_slope(logs: np.ndarray) -> tuple[float, np.ndarray]:
            credibility, from_prior = cls(np.exp(logs).reshape(-1, 2)), (logs - start) / PRIOR_SD
            loss, slope = credibility.loss_and_slope(observed, predicted, expected, actual)
            return weight * loss + from_prior @ from_prior / 2, weight * slope.ravel() + from_prior / PRIOR_SD

        if actual.sum() > 0:
            bounds = np.log(LIMITS * len(observed))
            return cls(np.exp(minimize(loss_and_slope, start, jac=True, bounds=bounds).x).reshape(-1, 2))
        return cls(np.tile(PRIOR, (len(observed), 1)))

    def loss_and_slope(
        self, observed: np.ndarray, predicted: np.ndarray, expected: np.ndarray, actual: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """The negative log likelihood, and its derivative by the logarithm of each weight."""
        *before, factor = self._steps(observed, predicted)
        total, slopes = expected @ factor, np.empty_like(self.weights)
        by_factor = actual.sum() * expected / total - actual / factor
        for step in reversed(range(len(observed))):
            repeat, drift = self.weights[step]
            mean = predicted[step] * before[step]
            gap, surprise = _gaps(observed[step], mean)
            drifting = drift * mean * (1 + surprise * gap**2)
            kept = 1 / (1 + repeat + drifting)
            by_k = by_factor * (observed[step] / predicted[step] - before[step]) * kept**2
            slopes[step] = repeat * by_k.sum(), by_k @ drifting
            k_by_mean = drift * (1 + surprise * gap * (gap - np.sqrt(mean)))
            by_factor = by_factor * kept + by_k * k_by_mean * predicted[step]
        return actual.sum() * np.log(total) - actual @ np.log(factor), slopes

    def _steps(self, observed: np.ndarray, predicted: np.ndarray) -> list[np.ndarray]:
        """The factors before each kind of evidence, and after the last."""
        factors = [np.ones(observed.shape[1:])]
        for (repeat, drift), own_observed, own_predicted in zip(
            self.weights, observed, predicted, strict=True
        ):
            mean = own_predicted * factors[-1]
            gap, surprise = _gaps(own_observed, mean)
            k = repeat + drift * mean * (1 + surprise * gap**2)
            factors.append((factors[-1] + k * own_observed / own_predicted) / (1 + k))
        return factors


def _gaps(observed: np.ndarray, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gap between the square roots of counts and means, and the `surprise` that applies to each."""
    gap = np.sqrt(observed) - np.sqrt(mean)
    return gap, np.where(gap < 0, SURPRISE_OF_FALL, SURPRISE_OF_RISE)
