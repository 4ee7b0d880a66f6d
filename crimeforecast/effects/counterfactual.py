"""What some places would have had without an intervention, judging by controls with a past like theirs.

Places picked for being high fall back by themselves, and so do controls that were as high in the same months.
The hottest places have no equal, so a regression among the controls bridges the difference: a place's count
is a sum of its past counts with weights that are not negative. Whether very hot places fall back by the same
share as their controls, or by the same number, the controls cannot tell. Both are fitted: their mean is the
answer, and their disagreement widens the interval.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import nnls
from scipy.spatial import KDTree

MIN_CONTROLS = 300  # asked for, where the city has as many
MIN_CONTROL_INCIDENTS = 1000  # rare offences and short periods need more controls
MAX_NEIGHBOURS = 1024
RESAMPLES = 200


@dataclass(frozen=True)
class Places:
    """Arrays hold one row a place."""

    past: np.ndarray  # counts in windows of the baseline, on which places are matched; the last is all of it
    predictors: np.ndarray
    counts: np.ndarray  # in the period of the intervention
    blocks: np.ndarray

    @property
    def baseline(self) -> np.ndarray:
        return self.past[:, -1]

    @cached_property
    def predictors_with_fall(self) -> np.ndarray:
        """With a term that takes a fixed number from every place that has incidents to lose."""
        return np.column_stack([self.predictors, -self.baseline / (self.baseline + 1)])

    def __getitem__(self, rows: np.ndarray) -> "Places":
        return Places(self.past[rows], self.predictors[rows], self.counts[rows], self.blocks[rows])


@dataclass(frozen=True)
class Counterfactual:
    expected: float
    variance: float  # of observed less expected, if nothing was done
    controls: np.ndarray  # rows of the pool


def counterfactual(places: Places, pool: Places) -> Counterfactual:
    chosen = _match(places, pool)
    controls = pool[chosen]
    fitted = np.maximum(controls.baseline, 1) * (controls.counts.sum() + 1) / (controls.baseline.sum() + 1)
    for _ in range(4):
        dispersion, drift = _noise(controls.counts, fitted)
        precision = 1 / (dispersion * fitted + drift * fitted**2)
        fitted = np.maximum(_predict(controls, controls, precision).mean(axis=0), 0.05 * fitted.mean())
    both = _predict(places, controls, precision)
    expected = both.mean(axis=0)
    chance = max(_modelled_variance(places, expected, controls, fitted), _scatter(places, expected))
    variance = chance + _fitting_variance(places, controls, precision) + both.sum(axis=1).var()
    return Counterfactual(float(expected.sum()), float(variance), chosen)


def nearest_twins(places: Places, pool: Places) -> np.ndarray:
    """One control for each place, none used twice while others are left. The busiest place chooses first."""
    candidates, free = np.sqrt(pool.past), np.ones(len(pool.past), dtype=bool)
    twins = []
    for past in np.sqrt(places.past[np.argsort(-places.baseline, kind="stable")]):
        free |= not free.any()
        twins.append(np.where(free, ((candidates - past) ** 2).sum(axis=1), np.inf).argmin())
        free[twins[-1]] = False
    return np.array(twins)


def _match(places: Places, pool: Places) -> np.ndarray:
    """Each place's nearest neighbours by the roots of past counts, as many as give enough to learn from."""
    tree, targets = KDTree(np.sqrt(pool.past)), np.sqrt(np.unique(places.past, axis=0))
    most, neighbours = min(MAX_NEIGHBOURS, len(pool.past)), 4
    # Judged by the past alone, so that the choice cannot lean on the controls' own outcomes.
    to_period = pool.counts.sum() / max(pool.baseline.sum(), 1)
    while True:
        chosen = np.unique(tree.query(targets, k=min(neighbours, most))[1])
        incidents = pool.baseline[chosen].sum() * to_period
        if neighbours >= most or (len(chosen) >= MIN_CONTROLS and incidents >= MIN_CONTROL_INCIDENTS):
            return chosen
        neighbours += neighbours // 2


def _predict(places: Places, controls: Places, precision: np.ndarray) -> np.ndarray:
    """A row for each regression: without and with a fall by a fixed number."""
    root = np.sqrt(precision)
    predictions = []
    for known, wanted in (
        (controls.predictors, places.predictors),
        (controls.predictors_with_fall, places.predictors_with_fall),
    ):
        weights, _ = nnls(known * root[:, None], controls.counts * root, maxiter=1000)
        predictions.append(wanted @ weights)
    return np.maximum(predictions, 0)


def _modelled_variance(places: Places, expected: np.ndarray, controls: Places, fitted: np.ndarray) -> float:
    """The variance of the places' total, if they stray as the controls do: alone, and with neighbours."""
    dispersion, drift = _noise(controls.counts, fitted)
    pairs = _neighbour_products(fitted, controls.blocks)
    shared = _neighbour_products(controls.counts - fitted, controls.blocks) / max(pairs, 1e-9)
    together = np.clip(shared, 0, drift) * _neighbour_products(expected, places.blocks)
    return dispersion * expected.sum() + drift * expected @ expected + together


def _noise(counts: np.ndarray, means: np.ndarray) -> tuple[float, float]:
    """`variance = dispersion * mean + drift * mean**2`, and never less than Poisson's."""
    excess, drift = nnls(np.column_stack([np.ones(len(means)), means]), (counts - means) ** 2 / means - 1)[0]
    return 1 + excess, drift


def _neighbour_products(values: np.ndarray, blocks: np.ndarray) -> float:
    """The sum of products over pairs of different places in one block."""
    return (np.bincount(blocks, values) ** 2).sum() - values @ values


def _scatter(places: Places, expected: np.ndarray) -> float:
    """The variance that the places themselves show, block by block, around their common change."""
    counts, means = np.bincount(places.blocks, places.counts), np.bincount(places.blocks, expected)
    if np.count_nonzero(means) < 2:
        return 0
    residuals = counts - means * counts.sum() / means.sum()
    return (residuals**2 / np.maximum(1 - means / means.sum(), 0.1)).sum()


def _fitting_variance(places: Places, controls: Places, precision: np.ndarray) -> float:
    """How far the expected total moves when blocks of controls are given random weights."""
    draws = np.random.default_rng(0).exponential(size=(RESAMPLES, controls.blocks.max() + 1))
    totals = [
        _predict(places, controls, precision * draw[controls.blocks]).mean(axis=0).sum() for draw in draws
    ]
    return float(np.var(totals, ddof=1))
