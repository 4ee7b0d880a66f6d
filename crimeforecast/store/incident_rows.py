"""Brings `incident_rows` up to date by writing only the weeks that differ.

The table can have millions of rows, and a night changes few of them. Two weeks are the same if the
hashes of their rows add up to the same sum.
"""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import duckdb

from crimeforecast.store.database import Store

if TYPE_CHECKING:
    import pyarrow as pa

_WEEK = "coalesce(epoch_us(occurred_at) // (7 * 86400 * 1000000::BIGINT), 1000000)"
_DIGESTS = f"SELECT {_WEEK}, sum(hash(row)) FROM {{}} AS row GROUP BY 1"
_IN_WEEKS = f"{_WEEK} IN (SELECT unnest($weeks::BIGINT[]))"
# In all of the table's columns, with their types.
_PART = "((FROM incident_rows LIMIT 0) UNION ALL BY NAME SELECT *, $source AS source FROM part)"


def write_incident_rows(store: Store, parts: Sequence[tuple[str, "pa.Table"]]) -> None:
    """Make the table hold just these rows. Each part is a source's name and some of the table's columns."""
    connection, parts = store.connection, [(name, rows) for name, rows in parts if len(rows)]
    chosen, weeks = "true", {}
    if differences := _digests(connection, "incident_rows"):
        for name, rows in parts:
            differences.subtract(dict(_run(connection, _DIGESTS.format(_PART), rows, source=name)))
        chosen, weeks = _IN_WEEKS, {"weeks": [week for week, difference in differences.items() if difference]}
        connection.execute(f"DELETE FROM incident_rows WHERE {chosen}", weeks)
    with store.in_any_order():
        for name, rows in parts:
            insert = f"INSERT INTO incident_rows FROM {_PART} WHERE {chosen}"
            _run(connection, insert, rows, source=name, **weeks)


def extend_copy(store: Store, copy: str) -> bool:
    """Add the new rows to an earlier copy of the table, in another database.

    Returns False, and changes nothing, if the copy has a row that has since been changed or taken away.
    DuckDB would only mark that row as deleted, and leave its bytes in the file.
    """
    connection, differences = store.connection, _digests(store.connection, copy)
    differences.subtract(_digests(connection, "incident_rows"))
    weeks = {"weeks": [week for week, difference in differences.items() if difference]}
    if not weeks["weeks"]:
        return True
    hashes = f"SELECT hash(row) FROM {{}} AS row WHERE {_IN_WEEKS}"
    gone = f"{hashes.format(copy)} EXCEPT {hashes.format('incident_rows')} LIMIT 1"
    if connection.execute(gone, weeks).fetchall():
        return False
    with store.transaction():
        connection.execute(f"DELETE FROM {copy} WHERE {_IN_WEEKS}", weeks)
        connection.execute(f"INSERT INTO {copy} FROM incident_rows WHERE {_IN_WEEKS}", weeks)
    return True


def _digests(connection: duckdb.DuckDBPyConnection, table: str) -> Counter[int]:
    return Counter(dict(connection.execute(_DIGESTS.format(table)).fetchall()))


def _run(
    connection: duckdb.DuckDBPyConnection, query: str, part: "pa.Table", **values: object
) -> list[tuple]:
    """Runs a query that reads the table `part`, which DuckDB finds here by its name.

    A registered table would stay in memory until the commit.
    """
    return connection.execute(query, values).fetchall()
