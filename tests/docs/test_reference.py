from pathlib import Path

import pytest
import typer

from crimeforecast.cli import app
from crimeforecast.config import Config
from docs.reference import generate


@pytest.mark.parametrize("name", generate.PAGES)
def test_the_reference_is_current(name):
    written = Path(generate.__file__).with_name(name).read_text(encoding="utf-8")
    assert written == generate.PAGES[name](), "Run `make reference`."


def test_every_key_has_a_description():
    tables = dict(generate.config_tables(Config))
    assert {"`[area]`", "`[[forecast.exclude]]`", "`[email.oauth]`"} <= set(tables)
    fields = {
        (name, key): field for name, table in tables.items() for key, field in table.model_fields.items()
    }
    assert [key for key, field in fields.items() if not field.description] == []


def test_every_option_has_help():
    commands = dict(generate.commands(typer.main.get_command(app)))
    assert {"run", "trial start"} <= set(commands)
    assert [(name, each.name) for name in commands for each in commands[name].params if not each.help] == []
