"""A store that remembers what it has read, for writing many pages from the same tables."""

from typing import Any

from crimeforecast.store.database import Row, Store


class CachedStore(Store):
    """Reads each table and runs each query only once, and filters rows in memory.

    A query for each district would take longer than the district's page. It does not see later writes.
    """

    def __init__(self, store: Store) -> None:
        super().__init__(store.connection)
        self._tables: dict[str, list[Row]] = {}
        self._answers: dict[tuple, list[Row]] = {}

    def records(self, table: str, /, **equal: Any) -> list[Row]:
        if table not in self._tables:
            self._tables[table] = super().records(table)
        rows = self._tables[table]
        for name, value in equal.items():
            rows = [row for row in rows if row[name] == value]
        return list(rows)

    def query_records(self, name: str, /, **parameters: Any) -> list[Row]:
        if (key := (name, *parameters.items())) not in self._answers:
            self._answers[key] = super().query_records(name, **parameters)
        return list(self._answers[key])
