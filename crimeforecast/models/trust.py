"""How far recent counts should move a standing forecast, learnt from the area's own past.

The forecast is multiplied by a factor that starts at 1. Each kind of evidence in turn, such as a place's last
weeks, has `seen` incidents where `due` were expected, and pulls the factor toward their ratio:

    factor += k / (1 + k) * (seen / due - factor)
    k = repeat + drift * mean * (1 + surprise * (sqrt(seen) - sqrt(mean)) ** 2),    mean = due * factor

This is Bühlmann's credibility. `repeat` is what one incident adds wherever it falls, as when a burglar comes
back. `drift` is how much rates wander, which only a busy place has incidents enough to show. Most places
wander little and a few jump, so a count that is far off its mean is trusted more.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

# `repeat` and `drift` of an area with no past, and how far the logarithm of each may stray from that.
PRIOR, PRIOR_SD = np.array([0.01, 0.01]), 1.5
# The least drift lets a busy place show a change even in an area whose past has had none.
LIMITS = [(1e-5, 20), (0.003, 20)]
SURPRISE_OF_FALL, SURPRISE_OF_RISE = 4.0, 1.0  # one offender can make a burst, but not a lull
MOST_STEPS = 30


@dataclass(frozen=True, eq=False)
class Trust:
    weights: np.ndarray  # `repeat` and `drift`, a row for each kind of evidence

    def factors(self, seen: np.ndarray, due: np.ndarray) -> np.ndarray:
        """Each place's factor. Both arrays are kinds of evidence by places, and `due` is above zero."""
        return self._steps(seen, due)[-1]

    @classmethod
    def fit(
        cls, seen: np.ndarray, due: np.ndarray, expected: np.ndarray, actual: np.ndarray, weight: float = 1
    ) -> "Trust":
        """The weights under which `expected`, times the factors, best shares out the `actual` incidents.

        The likelihood is multinomial. `weight` is below 1 where an incident is in `actual` more than once.
        """
        start = np.log(np.tile(PRIOR, len(seen)))

        def loss_and_slope(logs: np.ndarray) -> tuple[float, np.ndarray]:
            trust, stray = cls(np.exp(logs).reshape(-1, 2)), (logs - start) / PRIOR_SD
            loss, slope = trust.loss_and_slope(seen, due, expected, actual)
            return weight * loss + stray @ stray / 2, weight * slope.ravel() + stray / PRIOR_SD

        if actual.sum() > 0:
            limits = {"bounds": np.log(LIMITS * len(seen)), "options": {"maxiter": MOST_STEPS}}
            return cls(np.exp(minimize(loss_and_slope, start, jac=True, **limits).x).reshape(-1, 2))
        return cls(np.tile(PRIOR, (len(seen), 1)))

    def loss_and_slope(
        self, seen: np.ndarray, due: np.ndarray, expected: np.ndarray, actual: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """The negative log likelihood, and its derivative by the logarithm of each weight."""
        *before, factor = self._steps(seen, due)
        total, slopes = expected @ factor, np.empty_like(self.weights)
        by_factor = actual.sum() * expected / total - actual / factor
        for step in reversed(range(len(seen))):
            repeat, drift = self.weights[step]
            mean = due[step] * before[step]
            gap, surprise = _gaps(seen[step], mean)
            drifting = drift * mean * (1 + surprise * gap**2)
            kept = 1 / (1 + repeat + drifting)
            by_k = by_factor * (seen[step] / due[step] - before[step]) * kept**2
            slopes[step] = repeat * by_k.sum(), by_k @ drifting
            k_by_mean = drift * (1 + surprise * gap * (gap - np.sqrt(mean)))
            by_factor = by_factor * kept + by_k * k_by_mean * due[step]
        return actual.sum() * np.log(total) - actual @ np.log(factor), slopes

    def _steps(self, seen: np.ndarray, due: np.ndarray) -> list[np.ndarray]:
        """The factors before each kind of evidence, and after the last."""
        factors = [np.ones(seen.shape[1:])]
        for (repeat, drift), own_seen, own_due in zip(self.weights, seen, due, strict=True):
            mean = own_due * factors[-1]
            gap, surprise = _gaps(own_seen, mean)
            k = repeat + drift * mean * (1 + surprise * gap**2)
            factors.append((factors[-1] + k * own_seen / own_due) / (1 + k))
        return factors


def _gaps(seen: np.ndarray, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In square roots, where chance is the same at any size; and how much each gap's square adds to trust."""
    gap = np.sqrt(seen) - np.sqrt(mean)
    return gap, np.where(gap < 0, SURPRISE_OF_FALL, SURPRISE_OF_RISE)
