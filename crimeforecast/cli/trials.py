"""The `trial` commands, which start, end and analyse a randomised trial of patrols."""

import secrets
from datetime import date
from typing import Annotated, Literal

import typer

from crimeforecast.cli.effects import ring_length
from crimeforecast.cli.options import ConfigPath, ForecastName, Out, day_option, load_config, publishing_store
from crimeforecast.cli.tables import print_json, print_lines

app = typer.Typer()
trial = typer.Typer(no_args_is_help=True, help="Learn what patrols do, by giving them out at random.")
app.add_typer(trial, name="trial")

TrialId = Annotated[
    int | None, typer.Option("--trial", metavar="ID", help="Which trial. Default: the newest.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one object.")]
# What `trial result --json` prints from `trials`, `trial_delivery` and `trial_results`.
TRIAL_COLUMNS = ("trial_id", "forecast", "unit", "period_start", "period_end", "ended_on", "ended_because")
DELIVERY_COLUMNS = (
    "minutes_on_patrol_days",
    "minutes_on_other_days",
    "visited_on_patrol_days",
    "visited_on_other_days",
)
RESULT_COLUMNS = (
    *("relative_change", "ci_low", "ci_high", "verdict", "p_value", "with_patrols", "without_patrols"),
    *("prevented", "prevented_low", "prevented_high"),
)


@trial.command()
def start(
    config: ConfigPath,
    start: Annotated[date, day_option(help="The trial's first day.")],
    end: Annotated[date, day_option(help="The day after its last.")],
    by: Annotated[
        Literal["days", "places"],
        typer.Option(
            help="Randomise each hotspot's days or, for a lasting measure such as lights, whole places."
        ),
    ] = "days",
    cars: Annotated[
        int | None,
        typer.Option(metavar="N", help="How many cars are free each day. Default: as in [patrol]."),
    ] = None,
    minutes: Annotated[
        int | None, typer.Option(metavar="M", help="Each car's free minutes a day. Default: as in [patrol].")
    ] = None,
    drop: Annotated[
        int,
        typer.Option(
            min=1, max=99, metavar="PERCENT", help="The drop in incidents that it should be able to detect."
        ),
    ] = 20,
    ring: Annotated[
        str,
        typer.Option(
            metavar="LENGTH",
            help="How far a patrol's effect reaches. Closer hotspots are randomised together.",
        ),
    ] = "150 m",
    seed: Annotated[
        int | None,
        typer.Option(min=0, max=2**32 - 1, help="The seed of the randomisation. Default: a random one."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what it could detect, and stop.")] = False,
    forecast: ForecastName = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Randomise extra patrols over as much of the list in force as the cars can serve."""
    from crimeforecast.patrol.trials.trial import TrialDesign
    from crimeforecast.periods import Period
    from crimeforecast.pipeline.trials import start_trial
    from crimeforecast.report.text.trial_design import design_words
    from crimeforecast.report.text.trial_results import CALLS_COME_FIRST
    from crimeforecast.store import open_state

    loaded = load_config(config, out)
    design = TrialDesign(
        period=Period(start, end),
        unit=by,
        seed=secrets.randbits(32) if seed is None else seed,
        ring_m=ring_length(ring).metres,
        day_start=loaded.shifts.starts[0],
    )
    with (
        open_state(loaded.out, create=False) if dry_run else publishing_store(loaded, "trial start") as store
    ):
        row = start_trial(
            loaded,
            store,
            design,
            forecast=forecast,
            drop=drop / 100,
            cars=cars,
            minutes=minutes,
            commit=not dry_run,
        )
        if not as_json:
            print_lines(*design_words(row))
    if as_json:
        print_json(row | ({"trial_id": None, "seed": seed} if dry_run else {}))
    elif dry_run:
        print_lines("Nothing is stored. Leave out --dry-run to start it.")
    else:
        print_lines(
            f"Trial {row['trial_id']} is stored, with seed {row['seed']}. Plans and briefings now follow "
            f"the view `trial_days`. {CALLS_COME_FIRST}"
        )


@trial.command()
def end(
    config: ConfigPath,
    reason: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Why, to be shown with the result.")
    ] = None,
    trial_id: TrialId = None,
    forecast: ForecastName = None,
    out: Out = None,
) -> None:
    """End a trial early, for good."""
    from crimeforecast.pipeline.trials import end_trial
    from crimeforecast.store.lookups import chosen_trial

    loaded = load_config(config, out)
    with publishing_store(loaded, "trial end") as store:
        chosen = chosen_trial(store, trial_id, forecast)
        day = end_trial(loaded, store, chosen, reason)
    print_lines(f"Trial {chosen['trial_id']} is ended. From {day}, extra patrols may go to any hotspot.")


@trial.command()
def result(
    config: ConfigPath,
    trial_id: TrialId = None,
    forecast: ForecastName = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Say what the patrols changed or, before the end, how far the trial has come."""
    from crimeforecast.pipeline.trials import store_result
    from crimeforecast.report.pages.navigation import TRIALS
    from crimeforecast.report.text.trial_results import TrialSummary
    from crimeforecast.store.lookups import chosen_trial

    loaded = load_config(config, out)
    with publishing_store(loaded, "trial result") as store:
        chosen = chosen_trial(store, trial_id, forecast)
        summary = TrialSummary.of(store, chosen, data_until=store_result(loaded, store, chosen))
    if not as_json:
        print_lines(summary.headline, *summary.findings, *summary.advice, *summary.caveats)
        print_lines(f"The page is {loaded.out / 'reports' / TRIALS}")
        return
    figures = {
        measure: {name: row[name] for name in RESULT_COLUMNS} for measure, row in summary.results.items()
    }
    print_json(
        figures.get("incidents", dict.fromkeys(RESULT_COLUMNS))
        | {measure: figures.get(measure) for measure in ("harm", "ring", "next_day", "delivered")}
        | {name: (summary.delivery or {}).get(name) for name in DELIVERY_COLUMNS}
        | {"too_small": summary.too_small}
        | {"status": summary.status, "days": summary.days, "days_done": summary.days_done}
        | {"notes": summary.caveats}
        | {name: chosen[name] for name in TRIAL_COLUMNS}
    )
