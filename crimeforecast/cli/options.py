"""The arguments and options that several commands share, and their common ways to load and to store."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from crimeforecast.config import Config
    from crimeforecast.store.database import Store


def _day(text: str) -> date:
    try:
        return datetime.strptime(text, "%Y-%m-%d").date()
    except ValueError:
        raise typer.BadParameter(
            f"{text!r} is not a date written as year-month-day, such as 2025-03-31."
        ) from None


def day_option(*names: str, help: str) -> Any:
    """An option that takes a date written as year-month-day."""
    return typer.Option(*names, parser=_day, metavar="DATE", help=help)


PLANS_CORRECTED = (
    "Stored plans were corrected, so hand out their pages again. A shift that is under way only loses stops."
)
HOW_TO_MAIL_THEM = " The next run mails the nightly ones; `crimeforecast email` does so now."

ConfigPath = Annotated[Path, typer.Argument(metavar="CONFIG", help="The area's TOML file.")]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The output folder. Default: NAME-output beside the configuration."),
]
AsOf = Annotated[date | None, day_option(help="Use only what is dated before this day.")]

ForecastName = Annotated[str | None, typer.Option(metavar="NAME", help="The forecast, if there are several.")]


def load_config(path: Path, out: Path | None) -> "Config":
    """`config.load_config`, imported only when a command runs."""
    from crimeforecast import config

    return config.load_config(path, out)


@contextmanager
def publishing_store(config: "Config", name: str) -> Iterator["Store"]:
    """Yield the working store to the command `name`, in one transaction.

    Afterwards, correct the stored plans, write the reports again, and publish.
    """
    from crimeforecast.pipeline.commands import command, to_be_published
    from crimeforecast.pipeline.plans import correct_plans
    from crimeforecast.report.pages.all_pages import write_reports

    with command(config, name) as store:
        with to_be_published(config, store):
            yield store
        corrected = correct_plans(config, store)
        write_reports(store, config.out)
    if corrected:  # on stderr, so that --json prints nothing but JSON
        typer.echo(PLANS_CORRECTED + (HOW_TO_MAIL_THEM if config.email and config.patrol else ""), err=True)
