"""Makes a store's views from `sql/views`, where `NAME.sql` holds the query of the view NAME.

A view records its columns when it is made, and DuckDB before 1.5 refuses one whose tables have gained a
column since. So views are never carried over: all are made anew after migrating, and when publishing.
"""

import re
from graphlib import TopologicalSorter

import duckdb

from crimeforecast.store.tables import SQL


def make_views(connection: duckdb.DuckDBPyConnection, private: bool = True) -> None:
    """Replace all views of the database in use. Those of the `private` schema are made only if asked for."""
    present = "SELECT schema_name, view_name FROM duckdb_views WHERE database_name = current_database()"
    for schema, name in connection.execute(present).fetchall():
        connection.execute(f'DROP VIEW "{schema}"."{name}"')
    for name, query in _queries().items():
        if private or not name.startswith("private."):
            connection.execute(f"CREATE VIEW {name} AS {query}")


def _queries() -> dict[str, str]:
    """Each view's query, after those of the views that it reads."""
    files = sorted((SQL / "views").iterdir(), key=str)
    queries = {file.name.removesuffix(".sql"): file.read_text(encoding="utf-8") for file in files}
    reads = {name: re.findall(r"(?:FROM|JOIN)\s+([\w.]+)", query) for name, query in queries.items()}
    return {name: queries[name] for name in TopologicalSorter(reads).static_order() if name in queries}
