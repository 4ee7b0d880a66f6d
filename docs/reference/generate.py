"""Writes the reference pages from the code's own declarations: `make reference`."""

from pathlib import Path

import duckdb

from crimeforecast.store.migrations import migrate
from crimeforecast.store.tables import LIFETIMES, Declaration, tables

NOTICE = "<!-- Made by `make reference`. Change the declarations, not this page. -->"
# Other subjects follow these, by name.
FIRST_SUBJECTS = ["lists", "forecasts", "scores", "briefing", "incidents", "area"]


def tables_page() -> str:
    published = [table for table in tables().values() if table.published]
    subjects = dict.fromkeys(FIRST_SUBJECTS + [table.subject for table in published])
    lines = [NOTICE, "# Tables and views", "", "All of `forecasts.duckdb`. See [SQL](../sql.md) to open it."]
    with duckdb.connect() as connection:
        migrate(connection)
        for subject in subjects:
            lines += ["", f"## {subject.replace('_', ' ').capitalize()}"]
            for table in (table for table in published if table.subject == subject):
                lines += _described(table, connection.table(table.name).columns)
    return "\n".join(lines) + "\n"


def _described(table: Declaration, columns: list[str]) -> list[str]:
    key = f" Key: {_listed(table.key)}." if table.key else ""
    opening = f"A row for each {table.row}. {LIFETIMES[table.lifetime].capitalize()}.{key}"
    order = list(table.meanings)
    by_meaning: dict[str, list[str]] = {}
    for column in columns:
        by_meaning.setdefault(table.meanings[column], []).append(column)
    rows = [f"| {_listed(sorted(names, key=order.index))} | {text} |" for text, names in by_meaning.items()]
    return ["", f"### `{table.name}`", "", opening, "", "| Column | Meaning |", "|---|---|", *rows]


def _listed(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


PAGES = {"tables.md": tables_page}

if __name__ == "__main__":
    for name, page in PAGES.items():
        Path(__file__).with_name(name).write_text(page(), encoding="utf-8")
