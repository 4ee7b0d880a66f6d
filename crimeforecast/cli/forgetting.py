"""The command that takes rows out of the history."""

from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from crimeforecast.cli.options import ConfigPath, Out, day_option, load_config
from crimeforecast.errors import InputError

app = typer.Typer()


@app.command()
def forget(
    config_path: ConfigPath,
    out: Out = None,
    source: Annotated[str | None, typer.Option(metavar="NAME", help="Needed if there are several.")] = None,
    first: Annotated[date | None, day_option("--from", help="Rows from this day on.")] = None,
    last: Annotated[date | None, day_option("--to", help="Rows up to and on this day.")] = None,
    file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The rows that a wrong file brought.")
    ] = None,
    ids: Annotated[
        list[str] | None,
        typer.Option("--id", metavar="ID", help="Erase this id's rows for good. Repeatable."),
    ] = None,
    where: Annotated[
        str | None, typer.Option(metavar="SQL", help="Erase for good the rows that now meet this condition.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="The source's whole history.")] = False,
    unused: Annotated[
        bool, typer.Option("--unused", help="The sources that are no longer configured.")
    ] = False,
) -> None:
    """Take stored rows out of the history, and out of the stores' files.

    Rows chosen by --id or --where stay out when the source sends them again. Others come back if it does.
    """
    from crimeforecast.incidents.deliveries.forgetting import Forgetting
    from crimeforecast.operations import forget as forgetting
    from crimeforecast.sources.files import read_file

    if everything + unused + bool(first or last or file or ids or where) != 1:
        raise InputError(
            "Say what to forget: some of --from, --to, --file, --id and --where; or --all; or --unused."
        )
    request = Forgetting(
        first=first,
        last=last,
        file=read_file(file) if file else None,
        ids=[each.strip() for each in ids or ()],
        where=where,
    )
    print(*forgetting.forget(load_config(config_path, out), source, None if unused else request), sep="\n")
    if not (request.erases or unused):
        print("Those that the source still holds have been read again.")
    print("Backups made before now still hold the rows. The next run brings the forecasts up to date.")
