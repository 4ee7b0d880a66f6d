"""The commands that take rows out of the history: `undo`, which is reversible, and `forget`."""

from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from crimeforecast.cli.options import ConfigPath, Out, day_option, load_config
from crimeforecast.errors import InputError

app = typer.Typer()


@app.command()
def undo(
    config_path: ConfigPath,
    out: Out = None,
    delivery: Annotated[
        int | None,
        typer.Option(metavar="ID", help="Its id in the view `deliveries`. Default: the last accepted."),
    ] = None,
) -> None:
    """Make the history what it would be had a delivery never come, and publish it."""
    from crimeforecast.operations import decide

    print(*decide.undo(load_config(config_path, out), delivery), sep="\n")
    print("The next run brings the forecasts up to date.")


@app.command()
def forget(
    config_path: ConfigPath,
    out: Out = None,
    source: Annotated[
        str | None, typer.Option(metavar="NAME", help="The source, if there are several.")
    ] = None,
    first: Annotated[date | None, day_option("--from", help="Rows from this day on.")] = None,
    last: Annotated[date | None, day_option("--to", help="Rows up to and on this day.")] = None,
    file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The rows that a wrong file brought.")
    ] = None,
    ids: Annotated[
        list[str] | None,
        typer.Option("--id", metavar="ID", help="Erase this id's case for good. Repeatable."),
    ] = None,
    where: Annotated[
        str | None, typer.Option(metavar="SQL", help="Erase for good the cases that now meet this condition.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="The source's whole history.")] = False,
    unused: Annotated[
        bool, typer.Option("--unused", help="The sources that are no longer configured.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be taken out.")] = False,
) -> None:
    """Take stored rows out of the history, and out of the stores' files.

    Rows chosen by --id or --where stay out when the source sends them again. Others come back if it does.
    """
    from crimeforecast.operations import forget as forgetting
    from crimeforecast.operations.choosing_rows import Request

    if everything + unused + bool(first or last or file or ids or where) != 1:
        raise InputError(
            "Say what to forget: some of --from, --to, --file, --id and --where; or --all; or --unused."
        )
    if unused and source:
        raise InputError("--unused forgets every source that is no longer configured. Remove --source.")
    config = load_config(config_path, out)
    request = Request(first, last, file, tuple(each.strip() for each in ids or ()), where)
    lines = (
        forgetting.forget_unused(config, dry_run)
        if unused
        else forgetting.forget(config, source, request, dry_run)
    )
    print(*lines, sep="\n")
    if not dry_run:
        print("Backups made before now still hold the rows. The next run brings the forecasts up to date.")
