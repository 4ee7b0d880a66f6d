"""`RawTable`, in which every reader returns a source's rows before any column is given a meaning.

Columns are found by name whatever their letter case and punctuation, since those vary between exports.
"""

import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from crimeforecast.errors import InputError, suggest

RUN_ROWS = 32  # consecutive rows in each run of a sample


class MissingColumnError(InputError):
    """The configuration names a column that the source does not have."""


@dataclass(frozen=True)
class RawTable:
    rows: pa.Table  # the source's own columns; those of a text file are all text
    geometry: str | None = None  # the name of a column of WKB
    crs: str | None = None  # that of the geometry, if the source states it
    origin: str = ""  # what messages call the source
    encoding: str | None = None  # that of a text file
    share: float = 1  # the share of the source's rows that it holds; under 1 for a sample

    def column(self, name: str) -> pa.ChunkedArray:
        """The column with that name, as `find_column` matches it."""
        return self.rows[find_column(name, self.rows.column_names, self.origin)]

    def optional_column(self, *names: str) -> pa.ChunkedArray:
        """The first of these columns that the table has, or else nulls."""
        by_plain_name = {plain_name(name): name for name in self.rows.column_names}
        found = [by_plain_name[plain_name(name)] for name in names if plain_name(name) in by_plain_name]
        return self.rows[found[0]] if found else pa.chunked_array([pa.nulls(len(self.rows), pa.string())])


def joined(tables: list[RawTable], origin: str) -> RawTable:
    """Several files' rows as one table. It has an encoding only if they all have the same."""
    rows = pa.concat_tables([table.rows for table in tables], promote_options="permissive")
    encodings = {table.encoding for table in tables}
    share = len(rows) / sum(len(table.rows) / table.share for table in tables) if len(rows) else 1
    encoding = encodings.pop() if len(encodings) == 1 else None
    return replace(tables[0], rows=rows, origin=origin, encoding=encoding, share=share)


def runs_of(rows: int, share: float) -> np.ndarray:
    """The indices of a sample of about `share` of so many `rows`, in evenly spaced runs.

    A run keeps together the rows of a case, which mostly lie side by side.
    """
    starts = np.linspace(0, max(0, rows - RUN_ROWS), max(2, round(rows * share / RUN_ROWS))).astype(int)
    return np.unique(np.minimum(starts[:, None] + np.arange(RUN_ROWS), rows - 1))


def plain_name(name: str) -> str:
    """A column name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def find_column(name: str, names: list[str], origin: str) -> str:
    """The source's own spelling of a column: "Primary Type" finds PRIMARY_TYPE."""
    if name in names:
        return name
    alike = [other for other in names if plain_name(other) == plain_name(name)]
    if len(alike) > 1:
        raise InputError(f"{origin} has several columns like {name!r}: {alike}. Name one exactly.")
    if not alike:
        raise MissingColumnError(
            f"{origin} has no column {name!r}. If the publisher renamed it, put the new name in the "
            f"configuration. {suggest(name, names)}"
        )
    return alike[0]
