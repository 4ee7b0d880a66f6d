"""The command that plans a shift."""

import json
import sys
from datetime import date, datetime
from typing import Annotated

import typer

from crimeforecast.cli.options import ConfigPath, ForecastName, Out, day_option, load_config
from crimeforecast.cli.tables import print_rows, say
from crimeforecast.errors import CrimeForecastError

app = typer.Typer()

WAIT_SECONDS = 1  # long enough for another plan to be stored
IN_TABLE = ("car", "order", "arrive", "minutes", "travel_minutes", "rank", "label", "bounds")
IN_JSON = ("hotspot_id", "district", "expected", "harm", "lon", "lat")


@app.command()
def plan(
    config_path: ConfigPath,
    day: Annotated[date, day_option("--date", help="The day on which the shift starts.")],
    shift: Annotated[str, typer.Option(metavar="NAME", help="A shift of the configuration, such as night.")],
    cars: Annotated[int, typer.Option(metavar="N", help="How many cars have free time.")],
    minutes: Annotated[int, typer.Option(metavar="M", help="Each car's free minutes, travel included.")],
    district: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this district's hotspots.")
    ] = None,
    forecast: ForecastName = None,
    out: Out = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the stops as a JSON list.")] = False,
) -> None:
    """Turn cars and free minutes into timed stops, with a page for each car."""
    from crimeforecast.patrol.shift_plan import make_plan
    from crimeforecast.pipeline.commands import publish_results
    from crimeforecast.report.pages.plans import TRAVEL_NOTE, PlanPages, plan_heading, write_plan_pages
    from crimeforecast.report.plan_inputs import closed_hotspots, list_in_force
    from crimeforecast.store import open_published, open_state
    from crimeforecast.store.plans import save_plan

    config = load_config(config_path, out)
    forecast = forecast or (config.patrol.forecast if config.patrol else None)
    with open_published(config.out) as published:
        listed = list_in_force(config, published, forecast)
        listed.check_day(day)
        made = make_plan(
            listed,
            day=day,
            shift=config.shifts.index(shift),
            cars=cars,
            minutes=minutes,
            district=None if district is None else listed.district_named(district),
            closed=closed_hotspots(published, listed, day),
        )
        writer, folder = PlanPages(published, listed.issued["forecast"]), None
        pages, warnings = writer.pages(made.about, made.stops), list(writer.warnings)
    try:
        folder = write_plan_pages(config.out, made.about, pages)
        with open_state(config.out, wait_seconds=WAIT_SECONDS, create=False) as store:
            save_plan(store, made.about | {"nightly": False}, made.stops)
            publish_results(config, store)
    except (CrimeForecastError, OSError) as error:  # a sergeant gets a plan even while a run is working
        warnings.append(f"This plan is not stored in `plan_stops`. {error}")
    remarks = [*warnings, *made.about["notes"], made.about["best_shifts"], TRAVEL_NOTE]
    remarks += [f"A page for each car: {folder}"] if folder and made.stops else []
    if as_json:
        stops = [{name: stop[name] for name in IN_TABLE + IN_JSON} for stop in made.stops]
        print(json.dumps(stops, default=datetime.isoformat, indent=1))
    else:
        say(plan_heading(made.about), "")
        shown = [name for name in IN_TABLE if any(stop[name] is not None for stop in made.stops)]
        stops = [stop | {"arrive": f"{stop['arrive']:%H:%M}"} for stop in made.stops]
        names = [name.removesuffix("_minutes") for name in shown]
        print_rows(names, [[stop[name] for name in shown] for stop in stops])
        print()
    say(*filter(None, remarks), file=sys.stderr if as_json else sys.stdout)
