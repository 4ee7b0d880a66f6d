"""The NB2 likelihood that every count model here shares, and the routine that fits them. All in float64.

An NB2 count with mean `mu` has variance `mu + alpha * mu**2`. Poisson is the limit as `alpha` goes to 0.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
import scipy.optimize
from threadpoolctl import ThreadpoolController

from crimeforecast.errors import CrimeForecastError

if TYPE_CHECKING:  # it takes over a second to load, so only a fit does that
    import torch

# Under-dispersed counts drive alpha to 0 and all-zero counts to infinity. The lower end is Poisson in effect.
ALPHA_RANGE = (1e-6, 1e6)
LOG_ALPHA_RANGE = (math.log(ALPHA_RANGE[0]), math.log(ALPHA_RANGE[1]))
MAX_STEPS = 2000  # only ends a search that has gone astray
# Rounding can stop the search short of its tolerance. On losses of about one, this slope is harmless.
FLAT_ENOUGH = 0.01


def tensor(values: object) -> torch.Tensor:
    import torch

    return torch.from_numpy(np.array(values, dtype=np.float64))


def nb2_log_likelihood(counts: torch.Tensor, log_mean: torch.Tensor, alpha: torch.Tensor) -> torch.Tensor:
    """The log probability of each row's count. `alpha` is one number, or one a row.

    The mean is never exponentiated, so the result is finite for any finite `log_mean`.
    """
    alpha = alpha.clamp(*ALPHA_RANGE)
    shape, log_odds = 1 / alpha, log_mean + alpha.log()
    of_zero = -shape * _log1p_exp(log_odds)
    # The other terms vanish at a count of zero, which most rows have, and lgamma is slow.
    seen = counts.nonzero()[:, 0]
    count, shape = counts[seen], shape[seen] if shape.numel() > 1 else shape
    ways = (count + shape).lgamma() - shape.lgamma() - (count + 1).lgamma()
    return of_zero.index_add(0, seen, ways - count * _log1p_exp(-log_odds[seen]))


def minimise(
    loss: Callable[[torch.Tensor], torch.Tensor],
    start: np.ndarray,
    lower: np.ndarray | float = -np.inf,
    upper: np.ndarray | float = np.inf,
    tolerance: float = 1e-7,
) -> np.ndarray:
    """The parameters, within their bounds, at which L-BFGS finds `loss` lowest.

    It stops when no partial derivative exceeds `tolerance`, or the loss has stopped falling, and raises
    if that is no minimum. Torch gives the gradient and SciPy the steps: torch's own optimiser has no
    bounds, and takes a second to import.
    """

    def loss_and_gradient(values: np.ndarray) -> tuple[float, np.ndarray]:
        parameters = tensor(values).requires_grad_()
        value = loss(parameters)
        value.backward()
        return value.item(), parameters.grad.numpy()

    options = {"gtol": tolerance, "ftol": tolerance**2, "maxcor": 30, "maxiter": MAX_STEPS, "maxls": 50}
    search = {"jac": True, "method": "L-BFGS-B", "bounds": scipy.optimize.Bounds(lower, upper)}
    with single_threaded():
        # A second try forgets the curvature that misled the first.
        for _ in range(2):
            found = scipy.optimize.minimize(loss_and_gradient, start, **search, options=options)
            start = found.x
            slope = np.abs(np.clip(start - found.jac, lower, upper) - start).max()
            if np.isfinite(found.fun) and slope <= max(tolerance, FLAT_ENOUGH):
                return start
    raise CrimeForecastError(
        f"A model's fit did not converge, so its numbers cannot be trusted: its slope is still {slope:.2g}. "
        "Look for extreme values among the predictors and counts, or leave the model out of `models`."
    )


@contextmanager
def single_threaded() -> Iterator[None]:
    """Runs torch and BLAS on one thread, so that rounding does not depend on the machine's cores."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with _thread_pools().limit(limits=1, user_api="blas"):
            yield
    finally:
        torch.set_num_threads(threads)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _log1p_exp(values: torch.Tensor) -> torch.Tensor:
    import torch

    return torch.nn.functional.softplus(values, threshold=40)
