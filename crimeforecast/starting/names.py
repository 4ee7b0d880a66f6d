"""Finds a table's columns by the words in their names.

Patterns are regular expressions. They are matched against a name as `column_words` gives it, so that
"DateOccur" and "DATE_OCCUR" are both "date occur".
"""

import re
from difflib import SequenceMatcher

import pyarrow as pa

from crimeforecast.config.sources import column_words
from crimeforecast.sources.table import RawTable

_BYTES = (pa.binary(), pa.large_binary())


def name_matches(name: str, pattern: str) -> bool:
    return bool(re.search(pattern, column_words(name)))


def columns_named(table: RawTable, pattern: str = "", but_not: str = "^$") -> list[str]:
    """The columns whose names match `pattern` and not `but_not`. Geometry and other bytes are left out."""
    return [
        column.name
        for column in table.rows.schema
        if name_matches(column.name, pattern)
        and not name_matches(column.name, but_not)
        and column.type not in _BYTES
        and column.name != table.geometry
    ]


def first_match(name: str, patterns: tuple[str, ...]) -> int:
    """The index of the first pattern that the name matches, or the number of patterns if it matches none."""
    return next(
        (index for index, pattern in enumerate(patterns) if name_matches(name, pattern)), len(patterns)
    )


def similarity(name: str, other: str) -> float:
    """How alike two column names are, from 0 to 1."""
    return SequenceMatcher(None, column_words(name), column_words(other)).ratio()


def most_similar(name: str, others: list[str]) -> str:
    return max(others, key=lambda other: similarity(name, other))
