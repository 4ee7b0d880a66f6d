"""Brings `incident_rows` up to date by writing only the weeks that differ."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from crimeforecast.store.database import Store

_WEEK = "coalesce(epoch_us(occurred_at) // (7 * 86400 * 1000000::BIGINT), 1000000)"


def write_incident_rows(store: Store, parts: Sequence[tuple[str, pa.Table]]) -> int:
    """Each part is a source's name and some of the table's columns. Returns how many rows were written."""
    connection, selects = store.connection, ["(FROM incident_rows LIMIT 0)"]
    for number, (name, rows) in enumerate(part for part in parts if len(part[1])):
        source = pa.DictionaryArray.from_arrays(np.zeros(len(rows), np.int8), [name])
        connection.register(f"part_{number}", rows.append_column("source", source))
        selects.append(f"FROM part_{number}")
    incoming = f"({' UNION ALL BY NAME '.join(selects)})"

    def digests(table: str) -> set[tuple]:
        return set(
            connection.execute(f"SELECT {_WEEK}, sum(hash(row)) FROM {table} AS row GROUP BY 1").fetchall()
        )

    chosen, values = "true", []
    if stored := digests("incident_rows"):
        chosen = f"list_contains(?, {_WEEK})"
        values = [sorted({week for week, _ in stored ^ digests(incoming)})]
        connection.execute(f"DELETE FROM incident_rows WHERE {chosen}", values)
    [(written,)] = connection.execute(
        f"INSERT INTO incident_rows FROM {incoming} WHERE {chosen}", values
    ).fetchall()
    for number in range(len(selects) - 1):
        connection.unregister(f"part_{number}")
    return written
