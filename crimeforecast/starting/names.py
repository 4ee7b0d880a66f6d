"""Finds a table's columns by the words in their names."""

import re
import unicodedata
from difflib import SequenceMatcher

import pyarrow as pa

from crimeforecast.sources.table import RawTable

_BYTES = (pa.binary(), pa.large_binary())


def words(name: str) -> str:
    """ "DateOccur" and "DATE_OCCUR" are both "date occur". Accents go, and "Case #" is "case no"."""
    letters = unicodedata.normalize("NFKD", re.sub("#|[Nn][°º]", " no ", name))
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z0-9])|(?<=[A-Z])(?=[A-Z][a-z]|[0-9])", " ", plain)
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def says(name: str, pattern: str) -> bool:
    return bool(re.search(pattern, words(name)))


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
    return SequenceMatcher(None, words(name), words(other)).ratio()


def most_alike(name: str, others: list[str]) -> str:
    return max(others, key=lambda other: likeness(name, other))
