"""Does what the tutorial tells its reader to do, in the current folder."""

import re
import shlex
import shutil
from pathlib import Path

from typer.testing import CliRunner

from crimeforecast.cli import app

TUTORIAL = Path(__file__).parents[2] / "docs/tutorial.md"
CONFIG = Path("city.toml")


def follow():
    """Yields each crimeforecast command's words and its result, as soon as it has run."""
    for kind, block in re.findall(r"(?s)```(\w+)\n(.*?)```", TUTORIAL.read_text(encoding="utf-8")):
        if kind == "toml":
            CONFIG.write_text(f"{CONFIG.read_text()}\n{block}")
        elif kind == "diff":
            for old, new in re.findall(r"(?m)^-(.*)\n\+(.*)", block):
                assert old in CONFIG.read_text().splitlines(), old
                CONFIG.write_text(CONFIG.read_text().replace(old, new))
        else:
            for program, *words in map(shlex.split, block.splitlines()):
                if program == "cp":
                    shutil.copy(*words)
                else:
                    assert program == "crimeforecast"
                    yield words, CliRunner().invoke(app, words, catch_exceptions=False)
