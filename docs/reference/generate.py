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
    "hotspots": "The list in force",
    "tonight": "Tonight's places, ranked by their current rate",
    "flare_ups": "Runs of incidents that their ground does not explain",
    "latest_forecast": "The forecast for every cell",
    "incidents": "Every usable incident",
    "hotspot_incidents": "The incidents inside each hotspot",
    "weekly_sheet": "Recent counts by category and district",
    "track_record": "How each issued list did",
    "plan_stops": "The stops of every patrol plan",
    "visits": "The stops that cars really made",
    "deliveries": "What each source sent, and what became of it",
    "data_warnings": "What is odd in the data",
}
# Other subjects follow these, by name.
FIRST_SUBJECTS = ["lists", "forecasts", "scores", "briefing", "incidents", "area"]


def tables_page() -> str:
    published = [table for table in tables().values() if table.published]
    subjects = dict.fromkeys(FIRST_SUBJECTS + [table.subject for table in published])
    lines = [NOTICE, "# Tables and views", "", "All of `forecasts.duckdb`. See [SQL](../sql.md) to open it."]
    lines += ["", "## Start here", "", "These answer most questions.", "", "| View | Holds |", "|---|---|"]
    lines += [f"| [`{name}`](#{name}) | {holds} |" for name, holds in MAIN_VIEWS.items()]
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


def keys_page() -> str:
    lines = [NOTICE, "# Configuration keys", "", "See [Configuration](../configuration.md) for an example."]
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
