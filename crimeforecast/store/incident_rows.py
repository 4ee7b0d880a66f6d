"""Brings `incident_rows` up to date by writing only the weeks that differ."""

from collections import Counter
from collections.abc import Sequence

import duckdb
import pyarrow as pa

from crimeforecast.store.database import Store

_WEEK = "coalesce(epoch_us(occurred_at) // (7 * 86400 * 1000000::BIGINT), 1000000)"
_DIGESTS = f"SELECT {_WEEK}, sum(hash(row)) FROM {{}} AS row GROUP BY 1"
# In all of the table's columns, with their types.
_PART = "((FROM incident_rows LIMIT 0) UNION ALL BY NAME SELECT *, $source AS source FROM part)"


def write_incident_rows(store: Store, parts: Sequence[tuple[str, pa.Table]]) -> None:
    """Each part is a source's name and some of the table's columns."""
    connection, parts = store.connection, [(name, rows) for name, rows in parts if len(rows)]
    chosen, weeks = "true", {}
    if differences := Counter(dict(connection.execute(_DIGESTS.format("incident_rows")).fetchall())):
        for name, rows in parts:
            differences.subtract(dict(_run(connection, _DIGESTS.format(_PART), rows, source=name)))
        chosen = f"{_WEEK} IN (SELECT unnest($weeks::BIGINT[]))"
        weeks = {"weeks": [week for week, difference in differences.items() if difference]}
        connection.execute(f"DELETE FROM incident_rows WHERE {chosen}", weeks)
    for name, rows in parts:
        _run(connection, f"INSERT INTO incident_rows FROM {_PART} WHERE {chosen}", rows, source=name, **weeks)


def _run(connection: duckdb.DuckDBPyConnection, query: str, part: pa.Table, **values: object) -> list[tuple]:
    """DuckDB finds `part` here by name. A registered table would stay in memory until the commit."""
    return connection.execute(query, values).fetchall()
