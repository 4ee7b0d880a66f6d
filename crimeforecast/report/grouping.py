"""Gathers rows into the groups that a page shows."""

from collections.abc import Iterable
from operator import itemgetter
from typing import Any

from crimeforecast.store.database import Row


def grouped(rows: Iterable[Row], *columns: str) -> dict[Any, list[Row]]:
    """Rows by their value in one column, or their values in several, in the order given."""
    key = itemgetter(*columns)
    groups: dict[Any, list[Row]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups
