"""The commands for patrols: `plan`, which plans shifts, and `pin`, which adds a stop or keeps one off."""

import json
import sys
from datetime import date, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crimeforecast.cli.options import ConfigPath, ForecastName, Out, day_option, load_config, publishing_store
from crimeforecast.cli.tables import print_lines, print_rows
from crimeforecast.errors import CrimeForecastError, InputError

if TYPE_CHECKING:
    from crimeforecast.config import Config
    from crimeforecast.patrol.shift_plan import Plan

app = typer.Typer()

WAIT_FOR_RUN_SECONDS = 3600
MAX_DAYS = 31
TABLE_COLUMNS = ("car", "order", "arrive", "minutes", "travel_minutes", "rank", "label", "bounds", "note")
EXTRA_JSON_COLUMNS = (
    "hotspot_id",
    "district",
    "expected",
    "harm",
    "lon",
    "lat",
    "kind",
    "happens",
    "flare_up",
)


@app.command()
def plan(
    config_path: ConfigPath,
    day: Annotated[
        date | None,
        day_option("--date", help="The day on which the shift starts. Default: the next to begin."),
    ] = None,
    days: Annotated[
        int, typer.Option(min=1, max=MAX_DAYS, metavar="N", help="Plan N days, starting on that one.")
    ] = 1,
    shift: Annotated[
        str | None, typer.Option(metavar="NAME", help="A shift of the configuration. Default: each.")
    ] = None,
    cars: Annotated[
        int | None, typer.Option(metavar="N", help="How many cars have free time. Default: as in [patrol].")
    ] = None,
    minutes: Annotated[
        int | None,
        typer.Option(metavar="M", help="Each car's free minutes, travel included. Default: as in [patrol]."),
    ] = None,
    district: Annotated[str | None, typer.Option(metavar="NAME", help="Only this district's places.")] = None,
    forecast: ForecastName = None,
    out: Out = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the stops as a JSON list.")] = False,
) -> None:
    """Turn cars and free minutes into timed stops, with a page for each car."""
    from crimeforecast.patrol.list_in_force import next_day
    from crimeforecast.pipeline.commands import finish_publishing
    from crimeforecast.pipeline.plan_inputs import list_in_force, time_now
    from crimeforecast.pipeline.plans import plan_day, plan_requests
    from crimeforecast.report.pages.plans import TRAVEL_NOTE, PlanPages
    from crimeforecast.report.text.data_warnings import plain_warnings
    from crimeforecast.store import StoreBusyError, open_published

    config = load_config(config_path, out)
    finish_publishing(config)
    with open_published(config.out) as published:
        listed = list_in_force(config, published, forecast)
        forecast = listed.issued["forecast"]
        if day:
            listed.check_day(day)
        first = day or next_day(time_now(config, published, forecast), config.shifts)
        dates = [first, *filter(listed.covers, (first + timedelta(later) for later in range(1, days)))]
        wanted = plan_requests(config, listed, shift=shift, district=district, cars=cars, minutes=minutes)
        plans = [one for each in dates for one in plan_day(published, listed, each, wanted, nightly=False)]
        writer, remarks = PlanPages(published, forecast), plain_warnings(published)
        if len(dates) < days:
            remarks.append(f"The list ends before the last of these days, so the plans stop at {dates[-1]}.")
    if len(plans) == 1:
        remarks += [*plans[0].about["notes"], plans[0].about["best_shifts"]]
    # A sergeant gets the plan at once, even while a run is working. Only storing it has to wait.
    remark = partial(print_lines, file=sys.stderr if as_json else sys.stdout)
    _print_plans(plans, as_json)
    remark(*filter(None, remarks), TRAVEL_NOTE)
    try:
        folders = [writer.write(config.out, one.about, one.stops) for one in plans]
        if len(plans) == 1:
            remark(f"A page for each car: {folders[0]}")
        try:
            index = _store_plans(config, plans, wait_seconds=0)
        except StoreBusyError:
            remark("Another command is working. Waiting for it to end, to store the plan.")
            index = _store_plans(config, plans, WAIT_FOR_RUN_SECONDS)
        if len(plans) > 1:
            remark(f"A page for each car: {index}")
    except (CrimeForecastError, OSError) as error:
        remark(
            "This plan is not stored in `plan_stops`, so it will not be corrected or checked against visits. "
            f"Repeat the command later to store it. {error}"
        )


def _store_plans(config: "Config", plans: "list[Plan]", wait_seconds: float) -> Path:
    """Store and publish the plans, and return the path of the page that lists all plans."""
    from crimeforecast.pipeline.commands import publish_results
    from crimeforecast.report.pages.plans import write_plan_index
    from crimeforecast.store import open_state
    from crimeforecast.store.plans import save_plan

    with open_state(config.out, wait_seconds=wait_seconds, create=False) as store:
        for one in plans:
            save_plan(store, one.about, one.stops)
        publish_results(config, store)
        return write_plan_index(store, config.out)


def _print_plans(plans: "list[Plan]", as_json: bool) -> None:
    """Print every stop as JSON; or a table of one plan's stops; or a line for each of several plans."""
    from crimeforecast.report.pages.plans import plan_heading

    if as_json:
        stops = [
            {name: stop[name] for name in TABLE_COLUMNS + EXTRA_JSON_COLUMNS}
            | {"day": str(one.about["day"]), "shift": one.about["shift"]}
            for one in plans
            for stop in one.stops
        ]
        print(json.dumps(stops, default=datetime.isoformat, indent=1))
        return
    if len(plans) == 1:
        print_lines(plan_heading(plans[0].about), "")
        stops = [stop | {"arrive": f"{stop['arrive']:%H:%M}"} for stop in plans[0].stops]
        shown = [name for name in TABLE_COLUMNS if any(stop[name] is not None for stop in stops)]
        names = [name.removesuffix("_minutes") for name in shown]
        print_rows(names, [[stop[name] for name in shown] for stop in stops])
    else:
        names = ["day", "shift", "district", "cars"]
        print_rows(
            [*names, "stops"], [[*(one.about[name] for name in names), len(one.stops)] for one in plans]
        )
    print()


# Otherwise a negative latitude would be taken for an option.
@app.command(context_settings={"ignore_unknown_options": True})
def pin(
    config_path: ConfigPath,
    place: Annotated[
        str,
        typer.Argument(
            metavar="PLACE",
            help='A hotspot or flare-up, by name or as "rank 3" or "flare-up 12"; an address; or LAT,LON.',
        ),
    ],
    until: Annotated[date | None, day_option(help="The pin's last day.")] = None,
    note: Annotated[
        str, typer.Option(metavar="TEXT", help="A note for the officer, shown on the car's page.")
    ] = "",
    skip: Annotated[bool, typer.Option("--skip", help="Keep the place off the plans instead.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Remove the pin at that place.")] = False,
    forecast: ForecastName = None,
    out: Out = None,
) -> None:
    """Add a stop to the plans until a date, or keep one off them."""
    from crimeforecast.pipeline.pins import add_pin, remove_pin
    from crimeforecast.store import STATE_FILE, nothing_stored

    config = load_config(config_path, out)
    if not (until or remove):
        raise InputError("Give the pin's last day, as in --until 2025-03-31.")
    if not (config.out / STATE_FILE).exists():
        raise nothing_stored(config.out)
    with publishing_store(config, "pin") as store:
        if until and not remove:
            lines = add_pin(config, store, place, until=until, note=note, skip=skip, forecast=forecast)
        else:
            lines = remove_pin(config, store, place, forecast)
    print_lines(*lines)
