"""Finds a table's columns by the words in their names."""

import re
from difflib import SequenceMatcher

import pyarrow as pa

from crimeforecast.config.sources import column_words
from crimeforecast.sources.table import RawTable

_BYTES = (pa.binary(), pa.large_binary())


def says(name: str, pattern: str) -> bool:
    return bool(re.search(pattern, column_words(name)))


def named(table: RawTable, pattern: str = "", but_not: str = "^$") -> list[str]:
    """Geometry and other bytes are left out."""
    return [
        column.name
        for column in table.rows.schema
        if says(column.name, pattern)
        and not says(column.name, but_not)
        and column.type not in _BYTES
        and column.name != table.geometry
    ]


def first_fit(name: str, patterns: tuple[str, ...]) -> int:
    """The position of the first pattern that the name fits, or one past the last."""
    return next((at for at, pattern in enumerate(patterns) if says(name, pattern)), len(patterns))


def likeness(name: str, other: str) -> float:
    return SequenceMatcher(None, column_words(name), column_words(other)).ratio()


def most_alike(name: str, others: list[str]) -> str:
    return max(others, key=lambda other: likeness(name, other))
