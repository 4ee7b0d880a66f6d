"""Writes the reference pages from the code's own declarations: `make reference`."""

import json
from collections.abc import Iterable, Iterator
from inspect import isclass
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import duckdb
import typer
from pydantic.fields import FieldInfo
from typer.core import TyperArgument, TyperGroup

from crimeforecast.cli import app
from crimeforecast.config import Config, values
from crimeforecast.config.offences import CATEGORIES
from crimeforecast.config.shifts import Shifts
from crimeforecast.sources.osm import CLASS_TAGS
from crimeforecast.store.migrations import migrate
from crimeforecast.store.tables import LIFETIMES, Declaration, tables

NOTICE = "<!-- Made by `make reference`. Change the declarations, not this page. -->"
MAIN_VIEWS = {
    "hotspots": "The current list of hotspots, with their expected incidents",
    "tonight": "The places that matter most today, ranked by their current rate",
    "flare_ups": "Recent clusters of incidents, where so many are not usual",
    "latest_forecast": "The forecast for every grid cell",
    "incidents": "Every usable incident",
    "hotspot_incidents": "The incidents inside each hotspot",
    "weekly_sheet": "Recent counts by category and district",
    "track_record": "What each issued list caught, beside plain past counts",
    "plan_stops": "The stops of every patrol plan",
    "visits": "The stops that cars really made",
    "deliveries": "What each source sent, and what became of it",
    "data_warnings": "The current warnings about the data",
}
# The heading for each file of `sql/tables`, in the page's order. None may be a table's name, or a link to
# that table would lead to the heading.
SUBJECTS = {
    "lists": "Hotspot lists",
    "forecasts": "Forecasts for grid cells",
    "scores": "Accuracy",
    "briefing": "The briefing and its cards",
    "whereabouts": "Districts, streets and institutions",
    "morning": "The morning page",
    "flare_ups": "Flare-ups and tonight's places",
    "weekly_sheet": "The weekly sheet",
    "patrol": "Shifts, harm and patrol plans",
    "visits": "Visits by cars",
    "trials": "Randomised trials",
    "effects": "Causal estimates and interventions",
    "incidents": "Incidents and their sources",
    "offences": "Offence labels",
    "deliveries": "What the sources sent",
    "coverage": "Gaps and late reports",
    "area": "The area and its grid",
    "models": "Models",
    "runs": "Runs, warnings and mail",
}
TABLES_OPENING = """# Tables and views

This page explains every table, view and column of `forecasts.duckdb`. [Ask in SQL](../sql.md) shows how to
query it, and the [glossary](../glossary.md) explains the terms. Tables and views are queried in the same way.
A table's *key* is the set of columns that identifies one of its rows.

## Start here

These twelve answer most questions. The rest are mainly the details behind the reports.

| View | What it holds |
|---|---|"""
KEYS_OPENING = """# Configuration keys

This page lists every setting, or *key*, of the configuration file. Each goes under the heading of its table,
such as `[area]`. A table in double brackets may be repeated. [Choose what to forecast](../configuration.md)
has an example."""


def tables_page() -> str:
    published = [table for table in tables().values() if table.published]
    subjects = sorted({table.subject for table in published}, key=list(SUBJECTS).index)
    lines = [NOTICE, TABLES_OPENING]
    lines += [f"| [`{name}`](#{name}) | {holds} |" for name, holds in MAIN_VIEWS.items()]
    with duckdb.connect() as connection:
        migrate(connection)
        for subject in subjects:
            lines += ["", f"## {SUBJECTS[subject]}"]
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


def keys_page() -> str:
    lines = [NOTICE, KEYS_OPENING]
    for name, table in config_tables(Config):
        lines += ["", f"## {name}", "", "| Key | Default | Meaning |", "|---|---|---|"]
        for key, field in table.model_fields.items():
            choices = _listed(get_args(field.annotation)) if get_origin(field.annotation) is Literal else ""
            meaning = f"{field.description} One of {choices}." if choices else field.description
            lines.append(f"| `{field.alias or key}` | {_default(field)} | {meaning} |")
    lines += ["", "## Categories of offence", "", f"{_listed(CATEGORIES)}."]
    lines += ["", "## OpenStreetMap classes", "", f"{_listed(sorted(CLASS_TAGS))}."]
    return "\n".join(lines) + "\n"


def config_tables(
    table: type[values.Table], path: str = "", many: bool = False
) -> Iterator[tuple[str, type[values.Table]]]:
    """A table's heading and class, then those of the tables inside it."""
    yield (f"`[[{path}]]`" if many else f"`[{path}]`") if path else "The tables of the file", table
    for key, field in table.model_fields.items():
        for inner in (field.annotation, *get_args(field.annotation)):
            if isclass(inner) and issubclass(inner, values.Table):
                inner_path = f"{path}.{field.alias or key}".lstrip(".")
                yield from config_tables(inner, inner_path, many=get_origin(field.annotation) is tuple)


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if value in (None, (), {}) or isinstance(value, values.Table):
        return ""
    if isinstance(value, Shifts):
        return ", ".join(f'`{name} = "{start}"`' for name, start in value.as_table().items())
    return f"`{json.dumps(value, default=str)}`"


def commands_page() -> str:
    lines = [NOTICE, "# Commands", "", "`crimeforecast COMMAND --help` prints the same."]
    for name, command in commands(typer.main.get_command(app)):
        arguments = [each.metavar for each in command.params if isinstance(each, TyperArgument)]
        lines += ["", f"## `{name}`", "", f"`{' '.join(['crimeforecast', name, *arguments])}`", ""]
        lines += [command.help, "", "| Argument or option | Default | Meaning |", "|---|---|---|"]
        for each in command.params:
            default = "required" if each.required else f"`{each.default}`" if each.default else ""
            lines.append(f"| `{_usage(each)}` | {default} | {each.help} |")
    return "\n".join(lines) + "\n"


def commands(group: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, command in group.commands.items():
        if isinstance(command, TyperGroup):
            yield from commands(command, f"{name} ")
        else:
            yield prefix + name, command


def _usage(parameter: Any) -> str:
    if isinstance(parameter, TyperArgument):
        return str(parameter.metavar).replace("|", "\\|")
    usage = parameter.get_help_record(typer.Context(typer.main.get_command(app)))[0]
    return usage.replace("|", "\\|")


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


PAGES = {"tables.md": tables_page, "keys.md": keys_page, "commands.md": commands_page}

if __name__ == "__main__":
    for name, page in PAGES.items():
        Path(__file__).with_name(name).write_text(page(), encoding="utf-8")
