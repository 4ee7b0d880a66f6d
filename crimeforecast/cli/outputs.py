"""The commands that pass on what is published: `email`, `export` and `lookup`."""

import json
from datetime import date
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from crimeforecast.cli.options import ConfigPath, Out, day_option, load_config
from crimeforecast.errors import InputError

app = typer.Typer()

OneForecast = Annotated[str | None, typer.Option(metavar="NAME", help="Only this forecast.")]


class Format(StrEnum):
    geojson = "geojson"
    gpkg = "gpkg"
    csv = "csv"
    parquet = "parquet"


class Content(StrEnum):
    hotspots = "hotspots"
    cells = "cells"
    metrics = "metrics"


def _degrees(text: str) -> float:
    """A latitude or longitude. It may end in a comma, since web maps copy a position as "38.63, -90.20"."""
    return float(text.removesuffix(","))


@app.command()
def email(
    config_path: ConfigPath,
    out: Out = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Write .eml files and send nothing.")] = False,
    retry_unknown: Annotated[
        bool, typer.Option("--retry-unknown", help="Also send what the server never confirmed.")
    ] = False,
) -> None:
    """Mail the briefings to those who have not had them yet."""
    from crimeforecast.pipeline.commands import command, publish_results
    from crimeforecast.report.exports.files import published_forecasts
    from crimeforecast.report.mail.sending import send_mail
    from crimeforecast.store import open_published, open_state

    config = load_config(config_path, out)
    if config.email is None:
        raise InputError(f"{config.path} has no [email] table. Add one with `host`, `sender` and `to`.")
    with open_published(config.out) as published:
        published_forecasts(published, None)
    if dry_run:
        with open_state(config.out) as store:
            print(*send_mail(config, store, dry_run=True), sep="\n")
        return
    with command(config, "email", changes_results=False) as store:
        publish_results(config, store)  # from here on, `mail_log` is published even if sending fails
        send_mail(config, store, retry_unknown=retry_unknown)


@app.command()
def export(
    config_path: ConfigPath,
    out: Out = None,
    formats: Annotated[
        list[Format] | None,
        typer.Option("--format", case_sensitive=False, help="The kind of file. Repeatable. Default: all."),
    ] = None,
    what: Annotated[
        list[Content] | None, typer.Option(help="What to write. Repeatable. Default: all.")
    ] = None,
    forecast: OneForecast = None,
    on: Annotated[
        date | None, day_option(help="Write only the hotspot list that was in force on this day.")
    ] = None,
    to: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where to write. Default: exports in the output folder."),
    ] = None,
) -> None:
    """Write hotspots, cell forecasts and metrics for GIS tools and spreadsheets."""
    from crimeforecast.report.exports import files
    from crimeforecast.store import open_published

    config = load_config(config_path, out)
    with open_published(config.out) as store:
        paths = files.export(
            store,
            to or config.out / "exports",
            formats=set(formats or ()),
            contents=set(what or ()),
            forecast=forecast,
            on=on,
        )
    print(*paths, sep="\n")


# Otherwise a negative longitude would be taken for an option.
@app.command(context_settings={"ignore_unknown_options": True})
def lookup(
    config_path: ConfigPath,
    lat: Annotated[float, typer.Argument(parser=_degrees, metavar="LAT", help="Degrees north.")],
    lon: Annotated[float, typer.Argument(parser=_degrees, metavar="LON", help="Degrees east.")],
    out: Out = None,
    forecast: OneForecast = None,
    as_json: Annotated[bool, typer.Option("--json", help="Answer in JSON.")] = False,
) -> None:
    """Show a point's forecast and its nearest hotspot."""
    from crimeforecast.report import lookup as points
    from crimeforecast.store import open_published

    with open_published(load_config(config_path, out).out) as store:
        answers = points.lookup(store, lat, lon, forecast)
    print(json.dumps(answers, default=str, indent=2) if as_json else "\n".join(map(points.describe, answers)))
