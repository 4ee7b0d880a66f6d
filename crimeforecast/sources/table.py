"""A source's rows as they came, before any column is given a meaning."""

import re
from dataclasses import dataclass

import pyarrow as pa

from crimeforecast.errors import InputError, suggest


class MissingColumnError(InputError):
    """The configuration names a column that the source does not have."""


@dataclass(frozen=True)
class RawTable:
    rows: pa.Table  # the source's own columns; those of a text file are all text
    geometry: str | None = None  # the name of a column of WKB
    crs: str | None = None  # that of the geometry, if the source states it
    origin: str = ""  # what messages call the source

    def column(self, name: str) -> pa.ChunkedArray:
        return self.rows[find_column(name, self.rows.column_names, self.origin)]

    def optional_column(self, *names: str) -> pa.ChunkedArray:
        """The first of these columns that the table has, or else nulls."""
        own = {plain_name(name): name for name in self.rows.column_names}
        found = [own[plain_name(name)] for name in names if plain_name(name) in own]
        return self.rows[found[0]] if found else pa.chunked_array([pa.nulls(len(self.rows), pa.string())])


def equal_rows(one: pa.Table, other: pa.Table, step: int = 5000) -> int:
    """How many rows at the start of both tables are the same, rounded down to a whole step."""
    same = 0
    while same + step <= len(one) and one.slice(same, step).equals(other.slice(same, step)):
        same += step
    return same


def plain_name(name: str) -> str:
    """A column name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def find_column(name: str, names: list[str], origin: str) -> str:
    """The source's own spelling of a column: "Primary Type" finds PRIMARY_TYPE."""
    if name in names:
        return name
    alike = [other for other in names if plain_name(other) == plain_name(name)]
    if len(alike) > 1:
        raise InputError(f"{origin} has several columns like {name!r}: {alike}. Name one exactly.")
    if not alike:
        raise MissingColumnError(
            f"{origin} has no column {name!r}. If the publisher renamed it, put the new name in the "
            f"configuration. {suggest(name, names)}"
        )
    return alike[0]
