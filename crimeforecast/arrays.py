"""Tables that are kept as plain arrays, where a DataFrame would be too slow."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Columns:
    """Each field of a subclass is an array with one entry a row, or None."""

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        columns = {field.name: getattr(self, field.name) for field in fields(self)}
        return type(self)(**{name: None if own is None else own[rows] for name, own in columns.items()})


def group_sums(group: np.ndarray, weights: np.ndarray | None, groups: int) -> np.ndarray:
    """Each group's sum of weights, or without them its number of rows. A row of group -1 is in none."""
    return np.bincount(group + 1, weights, groups + 1)[1:]
