"""What each table and view means, as declared in `sql/tables`, one file to a subject.

    [run.latest_forecast]                 # [LIFETIME.name], or [LIFETIME.private.name] if never published
    row = "cell"                          # "A row for each ..."
    key = ["forecast", "cell_id"]         # optional: columns whose values no two rows share
    like = "forecasts"                    # optional: a table whose meanings hold here too
    "p_any, p_two" = "The chance of ..."  # every published column that `sql/columns.toml` does not explain

The migrations give the columns their order and types. The meanings go into the manual's reference.

A lifetime also decides how a table is handled. `Store.clear_forecasts` empties the "run" tables. When the
results have not changed, publishing copies only the "log" tables again.
"""

import tomllib
from dataclasses import dataclass
from functools import cache
from importlib import resources
from typing import Any

SQL = resources.files("crimeforecast") / "sql"

# Each lifetime, with the sentence that the manual gives it.
LIFETIMES = {
    "run": "it is rebuilt with each forecast",
    "input": "it is rebuilt when a source changes",
    "kept": "its rows are kept from run to run",
    "log": "every run brings it up to date",  # even a run whose results are the same
    "view": "it is a view of other tables",
}


@dataclass(frozen=True)
class Declaration:
    """One table or view, as `sql/tables` declares it. `subject` is the name of its file there."""

    name: str
    subject: str
    lifetime: str  # a key of `LIFETIMES`
    row: str  # what one row stands for
    key: list[str]
    like: str | None
    columns: dict[str, str]  # the meanings that it gives itself

    @property
    def published(self) -> bool:
        return not self.name.startswith("private.")

    @property
    def meanings(self) -> dict[str, str]:
        """The meaning of each column: its own, and those that it takes from `like` or the shared ones.

        It may also name columns that this table does not have.
        """
        return (tables()[self.like].meanings if self.like else _shared_meanings()) | self.columns


@cache
def tables() -> dict[str, Declaration]:
    """Every declared table and view, by name."""
    found = {}
    for file in sorted((SQL / "tables").iterdir(), key=str):
        for lifetime, declared in tomllib.loads(file.read_text(encoding="utf-8")).items():
            private = {f"private.{name}": entry for name, entry in declared.pop("private", {}).items()}
            for name, entry in (declared | private).items():
                found[name] = Declaration(
                    name=name,
                    subject=file.name.removesuffix(".toml"),
                    lifetime=lifetime,
                    row=entry.pop("row"),
                    key=entry.pop("key", []),
                    like=entry.pop("like", None),
                    columns=_by_column(entry),
                )
    return found


def tables_with_lifetime(*lifetimes: str) -> list[Declaration]:
    """The tables that have one of these `LIFETIMES`."""
    return [table for table in tables().values() if table.lifetime in lifetimes]


@cache
def _shared_meanings() -> dict[str, str]:
    return _by_column(tomllib.loads((SQL / "columns.toml").read_text(encoding="utf-8")))


def _by_column(meanings: dict[str, Any]) -> dict[str, str]:
    """The meanings with one entry for each column, where a key such as "p_any, p_two" names several."""
    return {column: meaning for columns, meaning in meanings.items() for column in columns.split(", ")}
