"""The command line. Most modules here add a group of commands, and the rest help them to print or parse.

A command only reads its options, calls the pipeline and prints. It imports what it needs when it runs, so
that `--help` is instant.
"""

import gc
import io
import logging
import sys
from pathlib import Path
from typing import Annotated

import typer

from crimeforecast import __version__
from crimeforecast.cli import (
    demo,
    effects,
    forecasting,
    forgetting,
    operating,
    outputs,
    planning,
    starting,
    trials,
)
from crimeforecast.errors import CrimeForecastError
from crimeforecast.memory import tune_memory

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
for commands in (starting, demo, forecasting, planning, outputs, effects, trials, operating, forgetting):
    app.add_typer(commands.app)


def _print_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
    env_file: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, metavar="FILE", help="Secrets, as NAME=value lines."),
    ] = None,
) -> None:
    """Forecast where incidents will concentrate, from a city's open data."""
    if env_file:
        from dotenv import load_dotenv

        load_dotenv(env_file, override=True, interpolate=False, encoding="utf-8-sig")


def main() -> None:
    """Run the command in `sys.argv`. An expected failure prints its message and sets the exit status."""
    tune_memory()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a feed may hold letters that the terminal lacks
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S"))
    log = logging.getLogger("crimeforecast")
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        app(prog_name="crimeforecast")
    except (CrimeForecastError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(getattr(error, "exit_status", 1))
    finally:
        gc.freeze()  # or Python would scan every object once more as it exits
