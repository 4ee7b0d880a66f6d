"""Reads a source's raw tables, from its files or from its mirror, and records the source in `sources`."""

from collections.abc import Callable, Iterator

from crimeforecast.config.sources import IncidentSource, Source
from crimeforecast.sources.conditions import mentions
from crimeforecast.sources.files import read_file
from crimeforecast.sources.paths import matching_files
from crimeforecast.sources.table import MissingColumnError, RawTable, find_column, plain_name
from crimeforecast.store.database import Store
from crimeforecast.store.feeds import Mirror


def is_used(source: Source, column: str) -> bool:
    """Whether a source's settings may need a column. The others need not be read."""
    named = {plain_name(name) for name in (*source.named_columns(), "name")}
    may_flag_offences = isinstance(source, IncidentSource) and source.may_flag_offences(column)
    return may_flag_offences or plain_name(column) in named or mentions(source.where, column)


def pulled_table(store: Store, name: str, wanted: Callable[[str], bool] = lambda column: True) -> RawTable:
    """A remote source's rows, or those of `BOUNDARY` or `STREETS`. Columns not `wanted` may be left out."""
    return Mirror.of(store, name).table(wanted)


def tables_of(source: Source, store: Store) -> Iterator[RawTable]:
    """A source's raw tables: one for each file, or one for a remote source.

    The file with the last name comes first, since where exports overlap the newer one holds the corrections.
    """

    def wanted(column: str) -> bool:
        return is_used(source, column)

    if source.path is None:
        # OpenStreetMap and census tables are narrow, and have columns that no key names.
        yield pulled_table(store, source.name, wanted) if source.feed else pulled_table(store, source.name)
        return
    for path in reversed(matching_files(source.path)):
        table = read_file(path, source.layer, wanted, encoding=source.encoding)
        try:
            require_columns(source, table)
        except MissingColumnError:
            # The message should offer all of the file's columns, not only those that were read.
            require_columns(source, read_file(path, source.layer, encoding=source.encoding))
        yield table


def require_columns(source: Source, table: RawTable) -> None:
    """Raises MissingColumnError if the table lacks a column that the source's settings name."""
    for name in source.named_columns():
        find_column(name, table.rows.column_names, table.origin)


def record_source(store: Store, source: Source, kind: str, read: int, usable: int) -> None:
    """Adds a source's row to `sources`, with how many of its rows were `read` and how many are `usable`."""
    public = "OpenStreetMap contributors" if kind == "places" else "US Census Bureau"
    credit = source.credit or (None if source.path or source.feed else public)
    store.insert(
        "sources",
        source=source.name,
        kind=kind,
        origin=source.path.name if source.path else source.feed or public,
        credit=credit,
        live=source.remote,
        rows_read=int(read),
        rows_usable=int(usable),
    )
