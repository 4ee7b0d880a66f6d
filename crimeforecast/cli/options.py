"""Arguments and options that several commands share."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer


def _day(text: str) -> datetime:
    try:
        return datetime.strptime(text, "%Y-%m-%d")
    except ValueError:
        raise typer.BadParameter(
            f"{text!r} is not a date written as year-month-day, such as 2025-03-31."
        ) from None


def day_option(*names: str, help: str) -> Any:
    return typer.Option(*names, parser=_day, metavar="DATE", help=help)


ConfigPath = Annotated[Path, typer.Argument(metavar="CONFIG", help="The area's TOML file.")]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The output folder. Default: NAME-output beside the configuration."),
]
AsOf = Annotated[datetime | None, day_option(help="Use only what is dated before this day.")]
