"""Removes fixed effects from columns by sparse least squares, which is exact on unbalanced panels too."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import lsmr

from crimeforecast.errors import InputError

MAX_ITERATIONS = 20_000


def absorb(columns: np.ndarray, groupings: Sequence[np.ndarray]) -> np.ndarray:
    """What is left of each column after a regression on every grouping, given as codes from 0."""
    left = np.asfortranarray(columns - columns.mean(axis=0))
    if not groupings:
        return left
    # Levels scaled to length one make a single grouping, or a balanced panel, converge in a step or two.
    levels = sparse.hstack([membership(codes) / np.sqrt(np.bincount(codes)) for codes in groupings]).tocsr()
    for column in left.T:
        effects, _, iterations, *_ = lsmr(
            levels, column, atol=1e-13, btol=1e-13, conlim=0, maxiter=MAX_ITERATIONS
        )
        if iterations == MAX_ITERATIONS:
            raise InputError("The fixed effects overlap too little to be told apart. Leave one of them out.")
        column -= levels @ effects
    return left


def absorbed_parameters(groupings: Sequence[np.ndarray]) -> int:
    """The degrees of freedom that the groupings and intercept use. Beyond two groupings, an upper bound."""
    used = 1
    for position, codes in enumerate(groupings):
        redundant = max((_connected_sets(codes, earlier) for earlier in groupings[:position]), default=1)
        used += int(codes.max()) + 1 - redundant
    return used


def is_nested(codes: np.ndarray, clusters: np.ndarray) -> bool:
    """Whether each level lies within one cluster."""
    return _connected_sets(codes, clusters) == clusters.max() + 1


def membership(codes: np.ndarray) -> sparse.csr_array:
    """The indicator matrix of `codes`: a row for each entry, with a 1 in the column of its level."""
    return sparse.csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes)))


def _connected_sets(first: np.ndarray, second: np.ndarray) -> int:
    """The number of sets of levels that no row links to one another."""
    links = membership(first).T @ membership(second)
    return connected_components(sparse.block_array([[None, links], [links.T, None]]), directed=False)[0]
