"""The linear learners of double machine learning: least squares, lassos, ridge and the elastic net.

Each takes a `TrainingSet` and a target (0 for the outcome, 1 for the treatment), and returns the coefficients
of the standardised controls. They work on cross-products instead of rows, which makes many fits cheap.
"""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import ndtri
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import enet_path

from crimeforecast.effects.moments import Moments, TrainingSet, independent_directions

SMALL_PENALTY = 0.005  # in standard deviations of the target
PATH = np.geomspace(1, 1e-3, 100)  # scikit-learn's grid, as shares of the penalty that keeps no control
PATIENCE = 10  # steps along the path without a lower error, after which the search stops
RIDGE_PENALTIES = np.geomspace(1e3, 1e-6, 46)  # per row


def ols(training: TrainingSet, target: int) -> np.ndarray:
    return _ridge_path(training.moments, target, np.zeros(1))[:, 0]


def lasso(training: TrainingSet, target: int) -> np.ndarray:
    moments = training.moments
    penalty = SMALL_PENALTY * np.sqrt(moments.yy[target] / moments.count)
    return _net_path(moments, target, np.array([penalty]))[:, 0]


def post_lasso(training: TrainingSet, target: int) -> np.ndarray:
    """Least squares on the controls that `lasso` keeps."""
    return _refit(training.moments, target, np.flatnonzero(lasso(training, target)))


def rigorous_lasso(training: TrainingSet, target: int, post: bool) -> np.ndarray:
    """The plug-in penalty of Belloni, Chen, Chernozhukov and Hansen (2012), with the settings of R's hdm.

    It minimises RSS + level * sum(loading * |coefficient|). Loadings come from the last round's residuals.
    """
    moments, (controls, targets) = training.moments, training.centred
    count, width = controls.shape
    level = 2 * (1.1 if post else 0.5) * np.sqrt(count) * -ndtri(0.1 / np.log(count) / (2 * width))
    coefficients = _refit(moments, target, np.argsort(abs(moments.xy[target]), kind="stable")[-5:])
    residuals = targets[:, target] - controls @ coefficients
    spread = target_spread = targets[:, target].std(ddof=1)
    for attempt in range(15):
        loadings = np.sqrt(residuals**2 @ training.squared_controls / count)
        penalty = level / (2 * count) / (2 if post and not attempt else 1)
        weights = 1 / np.maximum(loadings, 1e-8 * target_spread or 1)
        coefficients = _net_path(moments, target, np.array([penalty]), weights=weights, tolerance=1e-8)[:, 0]
        if post:
            coefficients = _refit(moments, target, np.flatnonzero(coefficients))
        residuals = targets[:, target] - controls @ coefficients
        previous, spread = spread, residuals.std(ddof=1)
        if not coefficients.any() or abs(spread - previous) < 1e-5 * target_spread:
            break
    return coefficients


def cv_net(training: TrainingSet, target: int, l1_ratio: float) -> np.ndarray:
    """The elastic net, with its penalty chosen by the inner folds.

    The search stops once their error turns upward, since the smallest penalties take most of the time.
    """
    moments = training.moments
    penalties = PATH * abs(moments.xy[target]).max() / (moments.count * l1_ratio)
    paths = [np.zeros((len(moments.xx), 1)) for _ in training.inner_splits]
    errors = np.empty(0)
    for stretch in np.split(penalties, len(PATH) // 5):
        paths = [
            _net_path(inner, target, stretch, l1_ratio, start=path[:, -1])
            for (inner, _), path in zip(training.inner_splits, paths, strict=True)
        ]
        errors = np.append(errors, _validation_errors(training, target, paths))
        if len(errors) - errors.argmin() > PATIENCE:
            break
    return _net_path(moments, target, penalties[[errors.argmin()]], l1_ratio)[:, 0]


def cv_ridge(training: TrainingSet, target: int) -> np.ndarray:
    penalties = RIDGE_PENALTIES * training.moments.count
    paths = [_ridge_path(inner, target, penalties) for inner, _ in training.inner_splits]
    best = _validation_errors(training, target, paths).argmin()
    return _ridge_path(training.moments, target, penalties[[best]])[:, 0]


def _validation_errors(training: TrainingSet, target: int, paths: list[np.ndarray]) -> np.ndarray:
    """The mean over inner folds of the mean squared error, for each penalty."""
    errors = []
    for (inner, held_out), path in zip(training.inner_splits, paths, strict=True):
        weights = inner.residual_weights(path, target)
        errors.append((weights * (held_out @ weights)).sum(axis=0) / held_out[0, 0])
    return np.mean(errors, axis=0)


def _ridge_path(moments: Moments, target: int, penalties: np.ndarray) -> np.ndarray:
    values, vectors = moments.eigen
    return vectors @ ((moments.xy[target] @ vectors)[:, None] / (values[:, None] + penalties))


def _refit(moments: Moments, target: int, chosen: np.ndarray) -> np.ndarray:
    """Least squares on the `chosen` controls. The others get zero."""
    values, vectors = independent_directions(moments.xx[np.ix_(chosen, chosen)])
    coefficients = np.zeros(len(moments.xx))
    coefficients[chosen] = vectors @ (moments.xy[target, chosen] @ vectors / values)
    return coefficients


def _net_path(
    moments: Moments,
    target: int,
    penalties: np.ndarray,
    l1_ratio: float = 1.0,
    *,
    start: np.ndarray | None = None,
    weights: np.ndarray | None = None,
    tolerance: float = 1e-4,
) -> np.ndarray:
    """Elastic-net coefficients, a column a penalty. A control's penalty is divided by its weight."""
    xx, xy = moments.xx, moments.xy[target]
    if weights is not None:
        xx, xy = xx * np.outer(weights, weights), xy * weights
    with warnings.catch_warnings():
        # A fit that stops early is judged like any other, by its error on rows that it has not seen.
        warnings.simplefilter("ignore", ConvergenceWarning)
        # Given cross-products, the solver reads only the shape of X and the length of y as a vector.
        _, path, _ = enet_path(
            np.broadcast_to(0.0, (moments.count, len(xx))),
            np.sqrt(moments.yy[[target]]),
            l1_ratio=l1_ratio,
            alphas=penalties,
            precompute=xx,
            Xy=np.ascontiguousarray(xy),
            coef_init=None if start is None else start.copy(),
            check_input=False,
            tol=tolerance,
        )
    return path if weights is None else path * weights[:, None]


LINEAR_LEARNERS: dict[str, Callable[[TrainingSet, int], np.ndarray]] = {
    "ols": ols,
    "lasso": lasso,
    "post_lasso": post_lasso,
    "rlasso": partial(rigorous_lasso, post=False),
    "post_rlasso": partial(rigorous_lasso, post=True),
    "cv_lasso": partial(cv_net, l1_ratio=1.0),
    "cv_elastic_net": partial(cv_net, l1_ratio=0.5),
    "cv_ridge": cv_ridge,
}
