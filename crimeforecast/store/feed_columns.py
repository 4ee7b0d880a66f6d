"""Copes with renamed columns: refuses a pull that lacks a column in use, and matches old names to new."""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from crimeforecast.config.sources import Source
from crimeforecast.errors import suggest
from crimeforecast.sources.table import MissingColumnError, find_column, plain_name
from crimeforecast.sources.values import as_text, is_text


def check_columns(sources: Sequence[Source], columns: list[str], before: list[str]) -> None:
    """Raises MissingColumnError unless a feed's new `columns` have all that its `sources` use.

    `before` has the columns that it had last time.
    """
    present = {plain_name(name) for name in columns}
    gained = [name for name in columns if name not in before]
    for name in _used(sources, before):
        if plain_name(name) not in present:
            raise MissingColumnError(
                f"The feed no longer has the column {name!r}. If the publisher renamed it, put the new name "
                f"in the configuration. {suggest(name, gained or columns)}"
            )
    for source in sources:
        for name in source.named_columns():
            find_column(name, columns, "The feed")


def renamed_columns(older: pa.Table, newer: pa.Table) -> dict[str, str]:
    """The new name of each renamed column of the `older` rows, recognised by sharing most of its values."""

    def values(rows: pa.Table, name: str) -> pa.Array:
        return as_text(rows[name]).drop_null().unique() if is_text(rows[name]) else rows[name].unique()

    def share(old: str, new: str) -> float:
        if plain_name(new) == plain_name(old):
            return 2
        if older[old].type != newer[new].type or pa.types.is_nested(older[old].type):
            return 0
        return pc.mean(pc.is_in(values(newer, new), values(older, old))).as_py() or 0

    gained = [name for name in newer.column_names if name not in older.column_names]
    names: dict[str, str] = {}
    for old in (name for name in older.column_names if name not in newer.column_names):
        shares = {new: share(old, new) for new in gained if new not in names.values()}
        if shares and max(shares.values()) > 0.5:
            names[old] = max(shares, key=shares.__getitem__)
    return names


def _used(sources: Sequence[Source], columns: list[str]) -> list[str]:
    named = {plain_name(name) for source in sources for name in source.named_columns()}
    conditions = re.sub(r"'[^']*'", "", " ".join(source.where or "" for source in sources))
    return [
        name
        for name in columns
        if plain_name(name) in named or re.search(rf"(?<!\w){re.escape(name)}(?![\w(])", conditions, re.I)
    ]
