"""The command `init`, which writes a first configuration."""

from pathlib import Path
from typing import Annotated

import typer

from crimeforecast.errors import InputError

app = typer.Typer()


@app.command()
def init(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="CONFIG", help="The file to write.")],
    source: Annotated[
        str | None, typer.Argument(metavar="[SOURCE]", help="A file, a glob, or a portal's address.")
    ] = None,
    city: Annotated[str | None, typer.Option(metavar="NAME", help="Use a city's preset instead.")] = None,
    crs: Annotated[
        str | None, typer.Option(help="The EPSG code of projected coordinates. Default: what fits the area.")
    ] = None,
    boundary: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The area's polygons. Default: the incidents' outline."),
    ] = None,
    addresses: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", help="Address points, crossings or centrelines that place rows. Repeatable."
        ),
    ] = None,
    date_format: Annotated[
        str | None, typer.Option(metavar="FORMAT", help="How dates are written, such as %d/%m/%Y.")
    ] = None,
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="The time zone. Default: that of the incidents.")
    ] = None,
    ignore_zone: Annotated[
        bool | None,
        typer.Option(
            "--ignore-zone/--no-ignore-zone",
            help="Whether times that are marked as UTC are really local. By default, incidents are judged "
            "by their hours, and visits are believed.",
        ),
    ] = None,
    layer: Annotated[str | None, typer.Option(metavar="NAME", help="A layer, sheet or zipped file.")] = None,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="A text file's encoding, if it is not recognised.")
    ] = None,
    token_env: Annotated[
        str | None, typer.Option(metavar="VARIABLE", help="The environment variable with a portal's token.")
    ] = None,
    database_env: Annotated[
        str | None,
        typer.Option(metavar="VARIABLE", help="In place of SOURCE: the variable with a database's URL."),
    ] = None,
    query: Annotated[
        str | None, typer.Option(metavar="SELECT", help="The query for that database's incidents.")
    ] = None,
    visits: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE",
            help="Cars' positions, a dispatch log or filled-in sheets. Given alone, it is added to CONFIG.",
        ),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace files that exist.")] = False,
) -> None:
    """Write a commented configuration from a file, a portal's address, a database or a preset."""
    from crimeforecast.starting import Hints, add_visits, start_from_preset, start_from_source

    hints = Hints(
        crs=crs,
        boundary=boundary,
        addresses=tuple(addresses or ()),
        date_format=date_format,
        timezone=timezone,
        ignore_zone=ignore_zone,
        layer=layer,
        encoding=encoding,
        token_env=token_env,
        database_env=database_env,
        query=query,
    )
    if visits and not (city or source or database_env):
        notes: list[str] = []
    elif city and not source and hints == Hints(boundary=boundary):
        start_from_preset(city, output, boundary, force)
        notes = []
    elif not city and bool(source) != bool(database_env) and bool(database_env) == bool(query):
        notes = start_from_source(source or None, output, hints, force)
    else:
        raise InputError("Give one of: SOURCE with its options; --database-env with --query; --city NAME.")
    # When incidents are given too, options such as --layer describe the incidents' file, not the visits'.
    visit_hints = hints if not (city or source or database_env) else Hints(crs=crs)
    notes += [add_visits(each, output, visit_hints) for each in visits or ()]
    print(*notes, f"Wrote {output}. Read it, then: crimeforecast run {output}", sep="\n")
