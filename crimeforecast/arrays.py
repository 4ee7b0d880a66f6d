"""Tables that are kept as plain arrays, where a DataFrame would be too slow."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

BATCH_ROWS = 2**17


@dataclass(frozen=True, eq=False)
class Columns:
    """Each field of a subclass is an array with one entry a row, or None."""

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        columns = {field.name: getattr(self, field.name) for field in fields(self)}
        return type(self)(**{name: None if own is None else own[rows] for name, own in columns.items()})


def batches(rows: int) -> Iterator[slice]:
    """Slices that cover so many rows. Working on one at a time keeps NumPy's temporary arrays small."""
    return (slice(start, start + BATCH_ROWS) for start in range(0, rows, BATCH_ROWS))


def group_sums(group: np.ndarray, weights: np.ndarray | None, groups: int) -> np.ndarray:
    """Each group's sum of weights, or without them its number of rows. A row of group -1 is in none."""
    sums = np.zeros(groups + 1, int if weights is None else float)
    for batch in batches(len(group)):
        own = None if weights is None else weights[batch]
        sums += np.bincount(group[batch].astype(np.intp) + 1, own, groups + 1)
    return sums[1:]


def looked_up(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """`values[codes]`, without first widening all the codes to 64 bits."""
    found = np.empty(len(codes), values.dtype)
    for batch in batches(len(codes)):
        found[batch] = values.take(codes[batch])
    return found
