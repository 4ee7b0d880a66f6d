"""Cross-products of the controls and both targets, which are all that a linear learner needs of the rows.

They add and subtract, so a training set's are the whole table's less the fold's, and no row is read twice.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

INNER_FOLDS = 5
TARGETS = 2  # the outcome and the treatment, which are the table's last two columns


def cross_products(rows: np.ndarray, inner_folds: np.ndarray) -> np.ndarray:
    """`part.T @ part` for each inner fold's part of `rows`: a column of ones, the controls, the targets."""
    parts = (rows[inner_folds == fold] for fold in range(INNER_FOLDS))
    return np.array([part.T @ part for part in parts])


class Moments:
    """Centred cross-products, with each control divided by `scale`: by default, its standard deviation."""

    def __init__(self, products: np.ndarray, scale: np.ndarray | None = None) -> None:
        self.count = round(products[0, 0])
        self.means = products[0, 1:] / self.count
        centred = products[1:, 1:] - self.count * np.outer(self.means, self.means)
        variance = centred.diagonal()[:-TARGETS] / self.count
        if scale is None:
            scale = np.sqrt(np.maximum(variance, 0))
        # An infinite scale silences a control that is constant in these rows.
        self.scale = np.where(variance > 1e-10, scale, np.inf)
        self.xx = centred[:-TARGETS, :-TARGETS] / np.outer(self.scale, self.scale)
        self.xy = centred[-TARGETS:, :-TARGETS] / self.scale  # a row a target
        self.yy = np.maximum(centred.diagonal()[-TARGETS:], 0)

    @cached_property
    def eigen(self) -> tuple[np.ndarray, np.ndarray]:
        return independent_directions(self.xx)

    def residual_weights(self, coefficients: np.ndarray, target: int) -> np.ndarray:
        """For each column of coefficients, the weights that turn a row of the table into its residual."""
        slopes = coefficients / self.scale[:, None]
        weights = np.zeros((len(self.means) + 1, slopes.shape[1]))
        weights[0] = self.means[:-TARGETS] @ slopes - self.means[target - TARGETS]
        weights[1:-TARGETS] = -slopes
        weights[target - TARGETS] = 1
        return weights


def independent_directions(xx: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvalues and eigenvectors, without those that only rounding keeps from zero."""
    values, vectors = np.linalg.eigh(xx)
    real = values > 1e-12 * values.max(initial=0)
    return values[real], vectors[:, real]


@dataclass
class TrainingSet:
    """The rows outside one fold. What is worked out from them serves every learner and both targets."""

    table: np.ndarray  # all rows: a column of ones, the controls, the targets
    included: np.ndarray  # a mask of the rows that are in the training set
    products: np.ndarray  # the `cross_products` of those rows, by inner fold

    @cached_property
    def moments(self) -> Moments:
        return Moments(self.products.sum(axis=0))

    @cached_property
    def inner_splits(self) -> list[tuple[Moments, np.ndarray]]:
        """For each inner fold, the moments of the other rows and the cross-products of its own."""
        total = self.products.sum(axis=0)
        return [(Moments(total - held, self.moments.scale), held) for held in self.products if held[0, 0]]

    @cached_property
    def centred(self) -> tuple[np.ndarray, np.ndarray]:
        """The scaled controls, and the targets."""
        rows = self.table[self.included, 1:] - self.moments.means
        return rows[:, :-TARGETS] / self.moments.scale, rows[:, -TARGETS:]

    @cached_property
    def squared_controls(self) -> np.ndarray:
        return self.centred[0] ** 2
