"""Cross-fitting: predicts each row's outcome and treatment from a fit that has not seen that row.

The controls, the two targets and a split into folds go in, and each learner's residuals come out. The linear
learners share sums of cross-products (see `moments`). Any other is fitted by scikit-learn, fold by fold.
"""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import RandomForestRegressor
from threadpoolctl import threadpool_limits

from crimeforecast.effects.linear import LINEAR_LEARNERS
from crimeforecast.effects.moments import INNER_FOLDS, TARGETS, TrainingSet, cross_products

log = logging.getLogger(__name__)

TREES = 100
MAX_ROWS_A_TREE = 5000


@dataclass(frozen=True)
class Split:
    """Each row's fold, and the inner fold with which it helps to choose a penalty."""

    folds: np.ndarray
    inner_folds: np.ndarray


def assign_folds(units: np.ndarray, folds: int | np.ndarray, random: np.random.Generator) -> Split:
    """Splits the rows at random, keeping each unit (a code from 0 in `units`) together.

    `folds` is their number, or else each row's fold, which is then kept.
    """
    order = random.permutation(units.max() + 1)[units]
    if isinstance(folds, np.ndarray):
        return Split(folds, order % INNER_FOLDS)
    # Folds are runs of `order` and inner folds take turns, so each training set has every inner fold.
    return Split(order * folds // (units.max() + 1), order % INNER_FOLDS)


def forest(rows: int, seed: int) -> RandomForestRegressor:
    """A random forest for `rows` rows, with the usual settings for regression, as in R's randomForest."""
    return RandomForestRegressor(
        TREES,
        max_features=1 / 3,
        min_samples_leaf=5,
        max_samples=MAX_ROWS_A_TREE if rows > MAX_ROWS_A_TREE else None,
        random_state=seed,
        n_jobs=-1,
    )


def out_of_fold_residuals(
    controls: np.ndarray,
    targets: np.ndarray,
    split: Split,
    names: Sequence[str],
    own_learners: Mapping[str, BaseEstimator],
    seed: int,
) -> dict[str, np.ndarray]:
    """For each learner, the residuals of the outcome and the treatment as two columns."""
    if not controls.shape[1]:
        controls = np.zeros((len(targets), 1))  # every learner then predicts the mean
    linear = [name for name in names if name in LINEAR_LEARNERS and name not in own_learners]
    residuals = _linear_residuals(controls, targets, split, linear) if linear else {}
    for name in (name for name in names if name not in linear):
        residuals[name] = np.empty_like(targets)
        for number, fold in enumerate(folds := np.unique(split.folds), 1):
            log.info("Fitting %s, fold %d of %d", name, number, len(folds))
            held = split.folds == fold
            for target, values in enumerate(targets.T):
                learner = clone(own_learners[name]) if name in own_learners else forest((~held).sum(), seed)
                learner.fit(controls[~held], values[~held])
                # Threads would add up the trees in any order, and so move the last digit.
                if "n_jobs" in learner.get_params():
                    learner.set_params(n_jobs=1)
                residuals[name][held, target] = values[held] - learner.predict(controls[held])
    return residuals


def _linear_residuals(
    controls: np.ndarray, targets: np.ndarray, split: Split, names: list[str]
) -> dict[str, np.ndarray]:
    spread = targets.std(axis=0)  # the elastic net's mix of penalties would otherwise depend on the units
    table = np.column_stack([np.ones(len(targets)), controls, targets / spread])
    products = cross_products(table, split.inner_folds)
    residuals = {name: np.empty_like(targets) for name in names}
    # The fits are many and small: threads and argument checks would cost more than the arithmetic.
    with threadpool_limits(1, "blas"), config_context(skip_parameter_validation=True):
        for fold in np.unique(split.folds):
            held = split.folds == fold
            rows = table[held]
            training = TrainingSet(table, ~held, products - cross_products(rows, split.inner_folds[held]))
            for name in names:
                for target in range(TARGETS):
                    coefficients = LINEAR_LEARNERS[name](training, target)
                    weights = training.moments.residual_weights(coefficients[:, None], target)
                    residuals[name][held, target] = rows @ weights[:, 0] * spread[target]
    return residuals
