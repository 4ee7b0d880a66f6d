"""What a pull does when the publisher renames a column."""

import re
from collections.abc import Sequence

from crimeforecast.config.sources import Source
from crimeforecast.errors import suggest
from crimeforecast.sources.table import MissingColumnError, find_column, plain_name
from crimeforecast.store.feeds import Rows


def check_columns(sources: Sequence[Source], columns: list[str], before: list[str]) -> None:
    """Every column that the configuration uses must still be there."""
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


def carry_renamed(stored: Rows, staged: Rows) -> None:
    """Give stored history the new name of each renamed column, which is known by its values."""
    gained = [name for name in staged.types() if name not in stored.types()]
    for old in (name for name in stored.types() if name not in staged.types()):
        shares = {
            new: 1.0 if plain_name(new) == plain_name(old) else staged.shared_values(new, stored, old)
            for new in gained
        }
        if shares and max(shares.values()) > 0.5:
            new = max(shares, key=shares.__getitem__)
            stored.rename(old, new)
            gained.remove(new)


def _used(sources: Sequence[Source], columns: list[str]) -> list[str]:
    named = {plain_name(name) for source in sources for name in source.named_columns()}
    conditions = re.sub(r"'[^']*'", "", " ".join(source.where or "" for source in sources))
    return [
        name
        for name in columns
        if plain_name(name) in named or re.search(rf"(?<!\w){re.escape(name)}(?![\w(])", conditions, re.I)
    ]
