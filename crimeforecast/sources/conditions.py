"""Takes a table and a source's `where`, which is a condition in DuckDB's SQL, and says which rows meet it.

The condition runs in an empty in-memory database that can reach no file or network.
"""

import re

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crimeforecast.errors import InputError, suggest
from crimeforecast.sources.date_formats import count_date_like
from crimeforecast.sources.dates import read_times
from crimeforecast.sources.table import RawTable, plain_name
from crimeforecast.sources.values import as_text, is_text, numbers, text_sample


def mentions(where: str | None, column: str) -> bool:
    """Whether the condition may use the column.

    It can wrongly say yes, which only keeps a needless column.
    """
    return plain_name(column) in plain_name(where or "")


def rows_meeting(
    table: RawTable,
    where: str | None,
    timezone: str,
    date_format: str | None = None,
    ignore_zone: bool = False,
) -> np.ndarray:
    """A mask of the rows for which `where` is true, or of all rows if there is no condition.

    The last three arguments say how dates are read, as for `read_times`.

    Text that holds numbers or dates is compared as such, or else 12/31/2015 would come after 01/01/2019.
    An operation that only makes sense for text, such as LIKE, gets the text.
    """
    if not where or not len(table.rows):
        return np.ones(len(table.rows), bool)
    written = {
        name: as_text(column) if is_text(column) else column
        for name, column in zip(table.rows.column_names, table.rows.columns, strict=True)
        if mentions(where, name) and name != table.geometry
    }
    typed = {
        name: column
        if _used_as_text(where, name)
        else _typed(table, name, timezone, date_format, ignore_zone)
        for name, column in written.items()
    }
    settings: dict = {"enable_external_access": False, "autoload_known_extensions": False}
    with duckdb.connect(config=settings) as connection:
        connection.execute("SET TimeZone = ?", [timezone])
        rows = connection.from_arrow(pa.table({"": pa.nulls(len(table.rows))} | typed))
        try:
            met = rows.select(duckdb.SQLExpression(where)).to_arrow_table()[0]
        except duckdb.Error as error:
            cause = str(error).splitlines()[0]
            if unknown := re.search(r'Referenced column "(.+)" not found', cause):
                cause = f"There is no column {unknown[1]!r}. {suggest(unknown[1], table.rows.column_names)}"
            raise InputError(
                f"{table.origin}: where = {where!r} cannot be evaluated. Put text in 'single quotes' and "
                f'column names with spaces in "double quotes".\n{cause}'
            ) from None
    if not pa.types.is_boolean(met.type) or len(met) != len(table.rows):
        raise InputError(f"{table.origin}: where = {where!r} must be true or false for each row.")
    return met.fill_null(False).to_numpy()


def _used_as_text(where: str, name: str) -> bool:
    column = rf'"?\b{re.escape(name)}\b"?'
    functions = (
        r"(strptime|left|right|substr\w*|lpad|length|trim|starts_with|contains|regexp_\w+|lower|upper)"
    )
    operators = r"((not\s+)?(i?like|glob|similar)\b|~|\|\||\[|::\s*(text|varchar))"
    return bool(re.search(rf"{functions}\s*\(\s*{column}|{column}\s*{operators}", where, re.IGNORECASE))


def _typed(
    table: RawTable, name: str, timezone: str, date_format: str | None, ignore_zone: bool
) -> pa.ChunkedArray | pa.Array:
    """The column as times or numbers if nearly all of its text is such, or else as it is."""
    column = table.column(name)
    if not is_text(column):
        return column
    text = as_text(column)
    sample = text_sample(text)
    if sample and count_date_like(sample) > 0.9 * len(sample):
        times = read_times(table, [name], date_format, timezone, ignore_zone)
        return text if times.month_only else pa.array(times.values)
    # Codes such as 041A keep a column text.
    if sample and not pc.any(pc.match_substring_regex(text, r"^\d+[A-Za-z]+$|^\d{16}")).as_py():
        values = pa.array(numbers(table, name), from_pandas=True)
        if len(values) - values.null_count > 0.99 * (len(text) - text.null_count):
            return values
    return text
