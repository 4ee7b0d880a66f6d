"""Checks the tables that users pass to the NB2 models from Python, and turns them into arrays.

Anything that cannot be fitted raises an InputError that names the column or argument.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from crimeforecast.errors import InputError, suggest


def numeric_columns(table: pd.DataFrame, columns: Sequence[str]) -> np.ndarray:
    """The named columns as a matrix of finite floats."""
    matrix = np.empty((len(table), len(columns)), order="F")
    for position, column in enumerate(columns):
        if column not in table:
            raise InputError(f"The table has no column {column!r}. {suggest(column, map(str, table))}")
        matrix[:, position] = _numbers(table[column], f"Column {column!r}", len(table))
    return matrix


def counts_and_weights(
    rows: int, counts: ArrayLike, exposure: ArrayLike | None, weights: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Counts, exposure and weights as float arrays. The last two are 1 unless given."""
    if not rows:
        raise InputError("The table has no rows to fit.")
    observed = _numbers(counts, "counts", rows)
    if (observed < 0).any() or (observed % 1).any():
        raise InputError("counts must be whole numbers, none below zero. For rates, give an exposure.")
    return observed, _positive(exposure, "exposure", rows), _positive(weights, "weights", rows)


def _positive(values: ArrayLike | None, name: str, rows: int) -> np.ndarray:
    numbers = np.ones(rows) if values is None else _numbers(values, name, rows)
    if (numbers <= 0).any():
        raise InputError(f"{name} must be above zero in every row. Drop the rows where it is not.")
    return numbers


def _numbers(values: ArrayLike, name: str, rows: int) -> np.ndarray:
    try:
        numbers = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must hold numbers only. Convert it, or leave it out.") from None
    if numbers.shape != (rows,):
        raise InputError(f"{name} must have one value for each of the table's {rows:,} rows.")
    if not np.isfinite(numbers).all():
        raise InputError(f"{name} has missing or infinite values. Fill them, or drop those rows.")
    return numbers
