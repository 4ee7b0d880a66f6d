"""Reads a user's own table, of any kind of file, into a DataFrame for a causal estimate.

Text files have no types, so each column becomes numbers if its values allow.
"""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import pandas as pd
import pyarrow as pa

from crimeforecast.sources.files import read_file
from crimeforecast.sources.table import RawTable
from crimeforecast.sources.values import is_text, labels, numbers

MISSING = ["na", "n/a", "#n/a", "<na>", "nan", "null", ".", "inf", "-inf", "infinity", "-infinity"]
TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


def read_table(path: Path, values: Sequence[str], groupings: Sequence[str]) -> pd.DataFrame:
    """The file's rows. Columns that are not asked for are present but empty.

    `values` are the names or globs of the columns of values. `groupings` name the columns that label groups
    of rows, which stay text where numbers would merge two labels.
    """
    raw = read_file(path)
    columns = {}
    for name in (name for name in raw.rows.column_names if name != raw.geometry):
        is_grouping = name.lower() in map(str.lower, groupings)
        used = is_grouping or any(name == glob or fnmatchcase(name.lower(), glob.lower()) for glob in values)
        # Unused columns are kept, empty, so that a misspelt name can be answered with the right one.
        columns[name] = _column(raw, name, is_grouping) if used else None
    return pd.DataFrame(columns, index=pd.RangeIndex(len(raw.rows)))


def _column(raw: RawTable, name: str, is_grouping: bool) -> pd.Series:
    """The column as numbers if its values allow, with yes and no as 1 and 0, and otherwise as text."""
    column = raw.column(name)
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return column.to_pandas()
    text = labels(column).to_pandas().astype("str")
    text = text.mask(text.str.lower().isin(MISSING))
    if (truth := text.str.lower().map(TRUTH)).count() == text.count():
        return truth.astype(float)
    if not (is_text(column) or pa.types.is_decimal(column.type)):
        return text.astype("category")
    parsed = pd.Series(numbers(raw, name))
    if is_grouping and parsed.nunique() != text.nunique():
        return text
    if parsed.count() == text.count():
        return parsed
    return parsed.astype(object).fillna(text)  # words among the numbers stay, to be named in a message
