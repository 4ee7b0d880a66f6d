"""Fills the templates in `templates/`. Every value is escaped, and a misspelt name is an error."""

import base64
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

import crimeforecast
from crimeforecast.report import formats
from crimeforecast.report.pages import charts


def render(template: str, /, **context: Any) -> str:
    """The named template, filled. Templates named `*.txt.j2` give plain text, and all others HTML."""
    return _environment().get_template(template).render(context)


@contextmanager
def templates_cached_in(folder: Path) -> Iterator[None]:
    """Keeps compiled templates in `folder`, since compiling them is a quarter of a report's time.

    They are run as code, so the folder must be closed to other users.
    """
    pattern = f"{crimeforecast.__version__}-%s.jinja"
    _environment().bytecode_cache = jinja2.FileSystemBytecodeCache(str(folder), pattern)
    try:
        yield
    finally:
        _environment().bytecode_cache = None


def compile_templates(folder: Path) -> None:
    """Fills the cache of `templates_cached_in`, which another process can do ahead of the first report."""
    with templates_cached_in(folder):
        for name in _environment().list_templates(["j2"]):
            _environment().get_template(name)


def marked_as_kept(page: str, as_of: date) -> str:
    """The page with a notice at its top that it is an archived copy."""
    return page.replace("<main>", f"<main>{render('kept.html.j2', as_of=as_of)}", 1)


@cache
def static(*names: str) -> Markup:
    """Files from `templates/static`, joined, to be placed inside a page."""
    folder = resources.files("crimeforecast") / "templates" / "static"
    return Markup("\n".join((folder / name).read_text(encoding="utf-8") for name in names))


def _picked(rows: list[dict[str, Any]], *keys: str) -> list[list[Any]]:
    """Some columns of each row, as the charts take them."""
    return [[row[key] for key in keys] for row in rows]


def _script_hash(script: str) -> str:
    """The hash by which a Content-Security-Policy allows one inline script."""
    return "sha256-" + base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("crimeforecast"),
        autoescape=jinja2.select_autoescape(disabled_extensions=["txt.j2"], default=True),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        optimized=False,  # folding constants costs more than it saves in one run
    )
    environment.filters |= {function.__name__: function for function in formats.FILTERS}
    environment.filters["script_hash"] = _script_hash
    environment.filters["picked"] = _picked
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.globals |= {"static": static, "charts": charts, "version": crimeforecast.__version__}
    return environment
