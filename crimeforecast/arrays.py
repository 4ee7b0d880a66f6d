"""Counts and selects among millions of rows without large temporary arrays.

NumPy widens indices to 64 bits before it uses them, which would take several times the memory of a large
city's narrow columns. These functions give NumPy's results, but work in batches.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import pandas as pd

BATCH_ROWS = 2**17


@dataclass(frozen=True, eq=False)
class Columns:
    """A base class for tables of arrays.

    Each field of a subclass is None or an array with one entry for each row. Indexing the table selects those
    rows from every field.
    """

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        columns = {field.name: getattr(self, field.name) for field in fields(self)}
        return type(self)(**{name: None if own is None else own[rows] for name, own in columns.items()})


def batches(rows: int) -> Iterator[slice]:
    """Consecutive slices of `BATCH_ROWS` rows that together cover the given number of rows."""
    return (slice(start, start + BATCH_ROWS) for start in range(0, rows, BATCH_ROWS))


def group_sums(group: np.ndarray, weights: np.ndarray | None, groups: int) -> np.ndarray:
    """The sum of `weights` in each group or, if `weights` is None, the number of rows in each group.

    `group` holds each row's group, from 0; rows of group -1 are ignored. The result has at least `groups`
    entries.
    """
    sums = np.zeros(max(groups, int(group.max(initial=-1)) + 1) + 1, int if weights is None else float)
    for batch in batches(len(group)):
        np.add.at(sums, group[batch].astype(np.intp), 1 if weights is None else weights[batch].astype(float))
    return sums[:-1]


def take_in_batches(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """`values[codes]`, without first widening all the codes to 64 bits."""
    found = np.empty(len(codes), values.dtype)
    for batch in batches(len(codes)):
        found[batch] = values[codes[batch].astype(np.intp)]
    return found


def true_indices(mask: np.ndarray) -> np.ndarray:
    """The indices at which `mask` is true, like `np.flatnonzero`, but as 32-bit integers."""
    found = [(np.flatnonzero(mask[batch]) + batch.start).astype(np.int32) for batch in batches(len(mask))]
    return np.concatenate([np.zeros(0, np.int32), *found])


def take_read_only(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`values[rows]`, which must not be written to: if all values are equal, it is a view of a single one."""
    bits = values.view(f"u{values.itemsize}")
    if len(bits) and (
        not bits.strides[0] or all((bits[batch] == bits[0]).all() for batch in batches(len(bits)))
    ):
        return np.broadcast_to(values[:1].copy(), len(rows))
    return take_in_batches(values, rows)


def take_rows(table: pd.DataFrame, rows: np.ndarray, columns: Iterable[str]) -> pd.DataFrame:
    """A new table of the given `columns` and the `rows` at those positions. Text must be categorical."""

    def column(values: pd.Series) -> np.ndarray | pd.Categorical:
        if values.dtype != "category":
            return take_read_only(values.to_numpy(), rows)
        return pd.Categorical.from_codes(
            take_in_batches(values.array.codes, rows), dtype=values.dtype, validate=False
        )

    return pd.DataFrame({name: column(table[name]) for name in columns}, copy=False)
