import re
import shlex
import tomllib
from pathlib import Path

import pytest
import typer

from crimeforecast.cli import app
from crimeforecast.config import checked

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
LEAST = {
    "area": {"name": "Town", "timezone": "UTC", "boundary": "town.geojson"},
    "incidents": [{"name": "police", "path": "incidents.csv", "date": "date"}],
}


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), anchor


def test_example_configurations_are_valid():
    text = "".join(page.read_text(encoding="utf-8") for page in ROOT.glob("docs/*.md"))
    examples = [tomllib.loads(block) for block in re.findall(r"(?s)```toml\n(.*?)```", text)]
    assert len(examples) > 10
    for example in examples:
        if "project" not in example:  # a plug-in's pyproject.toml
            checked(LEAST | example | {"area": LEAST["area"] | example.get("area", {})}, "An example")


def test_example_commands_can_be_parsed():
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    lines = re.findall(r"(?m)^crimeforecast (.*)", "".join(re.findall(r"(?s)```sh\n(.*?)```", text)))
    assert len(lines) > 30
    for line in lines:
        command, words = typer.main.get_command(app), shlex.split(line, comments=True)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context(line, words)
