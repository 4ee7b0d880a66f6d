"""Gathers rows into the groups that a page shows."""

from collections.abc import Iterable
from operator import itemgetter
from typing import Any

from crimeforecast.store.database import Row


def grouped(rows: Iterable[Row], *columns: str) -> dict[Any, list[Row]]:
    """The rows by their value in one column, or by a tuple of their values in several. Order is kept."""
    key = itemgetter(*columns)
    groups: dict[Any, list[Row]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups
