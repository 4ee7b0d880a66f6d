"""The commands for whoever runs the service: `serve`, `status` and `backup`."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo

import typer

from crimeforecast.cli.options import ConfigPath, Out, load_config
from crimeforecast.cli.tables import print_lines, print_rows

app = typer.Typer()


@app.command()
def serve(
    configs: Annotated[list[Path], typer.Argument(metavar="CONFIG...", help="A TOML file for each area.")],
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="The output folder; for several areas, the folder that holds theirs."
        ),
    ] = None,
    now: Annotated[bool, typer.Option("--now", help="Also run each area at once.")] = False,
    at_once: Annotated[int, typer.Option(min=1, help="The most runs at a time.")] = 4,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The local Prefect server's port.")] = 4200,
) -> None:
    """Run the nightly and annual flows on their schedules, until stopped."""
    from crimeforecast.flows.areas import load_areas

    areas = load_areas(configs, out)
    from crimeforecast.flows.serving import serve_areas

    serve_areas(areas, port, at_once, now)


@app.command()
def status(
    config_path: ConfigPath,
    out: Out = None,
    runs: Annotated[int, typer.Option(min=1, help="How many runs to show.")] = 5,
) -> None:
    """Show the last runs, the feeds and the data warnings.

    Exits with 1 if a run failed or is overdue, a delivery is held, or a source is stale.
    """
    from crimeforecast.operations.status import problems, read_status

    config = load_config(config_path, out)
    found, zone, now = read_status(config.out), ZoneInfo(config.area.timezone), datetime.now(UTC)

    def local(moment: datetime | None) -> str | None:
        return f"{moment.replace(tzinfo=UTC).astimezone(zone):%Y-%m-%d %H:%M}" if moment else None

    print(f"{config.area.name}, in {config.out}. Times are in {zone}.\n")
    rows = []
    for run in found.runs[:runs]:
        seconds = run["finished_at"] and round((run["finished_at"] - run["started_at"]).total_seconds())
        command = "replay" if run["replay"] else run["command"]
        rows.append([run["run_id"], command, local(run["started_at"]), seconds, run["as_of"], run["outcome"]])
    print_rows(["run", "command", "started", "seconds", "as of", "outcome"], rows)
    print()
    rows = []
    for feed in found.feeds:
        newest, pulled = feed["newest_row"] and feed["newest_row"].date(), local(feed["last_success"])
        age = newest and (now.astimezone(zone).date() - newest).days
        pulled = f"{pulled or 'never'}; failed since" if feed["error"] else pulled
        rows.append([feed["source"], feed["rows_read"], feed["rows_usable"], newest, age, pulled])
    print_rows(["source", "rows", "usable", "newest row", "days old", "last pulled"], rows)
    faults = problems(config, found, now)
    lines = [
        f"Warning: {warning['message']}" for warning in found.warnings if warning["message"] not in faults
    ]
    lines += ["A run is in progress. This is what was last published."] if found.in_progress else []
    lines += [f"Problem: {problem}" for problem in faults] or ["The runs are in order."]
    print_lines("", *lines)
    raise typer.Exit(1 if faults else 0)


@app.command()
def backup(
    config_path: ConfigPath,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The DuckDB file to write.")],
    out: Out = None,
    replace: Annotated[bool, typer.Option("--replace", help="Write over FILE if it exists.")] = False,
) -> None:
    """Copy all state to one file."""
    from crimeforecast.operations.backup import back_up

    back_up(load_config(config_path, out).out, file, replace)
    print(f"Wrote {file}. To restore it, put it in an empty output folder as state.duckdb.")
