"""Starts and ends trials, keeps their places on the list, and stores their results."""

from dataclasses import replace
from datetime import date

from crimeforecast.config import Config
from crimeforecast.errors import InputError
from crimeforecast.forecasting.inputs import Earlier
from crimeforecast.forecasting.question import Question
from crimeforecast.incidents.known import Known
from crimeforecast.incidents.offences import Counted
from crimeforecast.patrol.trials.kept import kept_shapes
from crimeforecast.patrol.trials.records import first_unseen_day, plan_trial, trial_results
from crimeforecast.patrol.trials.trial import TrialDesign
from crimeforecast.pipeline.inputs import load_grid, load_incidents
from crimeforecast.store.database import Row, Store


def start_trial(
    config: Config, store: Store, design: TrialDesign, *, forecast: str | None, drop: float, commit: bool
) -> Row:
    """Returns its row of `trial_designs`, with how many hotspots and neighbourhoods it has."""
    spec, period = config.forecast(forecast), design.period
    list_id = next((row["list_id"] for row in store.records("forecast_summary", forecast=spec.name)), None)
    hotspots = store.read("hotspot_history", list_id=list_id)
    if hotspots.empty or not store.records("hotspot_lists", list_id=list_id, withdrawn_on=None):
        raise InputError(f"No hotspots of {spec.name!r} are in force. Use `crimeforecast run` first.")
    for other in store.query_records("trials/overlapping", start=period.start, end=period.end):
        raise InputError(
            f"Trial {other['trial_id']} runs from {other['period_start']} up to {other['runs_until']}, "
            "and trials cannot overlap. Start later, or end it with `crimeforecast trial end`."
        )
    [issued], grid = store.records("hotspot_lists", list_id=list_id), load_grid(store)
    incidents = load_incidents(config, store, grid)
    known = Known(incidents, Counted.from_json(issued["counts"]), incidents.feeds.end)
    row, tables = plan_trial(design, hotspots, known, grid, harm=spec.harm, drop=drop)
    [(trial_id, run_id)] = store.execute("trials/next_id").fetchall()
    row |= {"trial_id": trial_id, "forecast": spec.name, "list_id": list_id}
    if commit:
        store.insert("trial_designs", run_id=run_id, **row)
        for table, rows in tables.items():
            store.append(table, rows, trial_id=trial_id)
    return row | {"hotspots": len(hotspots), "neighbourhoods": tables["trial_places"].neighbourhood.nunique()}


def check_trials(config: Config, store: Store, as_of: date) -> None:
    """Refuses settings under which plans would no longer follow a trial that is not over."""
    for trial in store.query_records("trials/overlapping", start=as_of, end=date.max):
        if trial["forecast"] not in [spec.name for spec in config.forecasts]:
            change = f"has the places of the forecast {trial['forecast']!r}, which is no longer configured"
        elif trial["unit"] == "days" and trial["day_start"] != config.shifts.starts[0]:
            hour, minute = divmod(trial["day_start"], 60)
            change = f"has days that begin at {hour:02}:{minute:02}, and the first of [shifts] no longer does"
        else:
            continue
        raise InputError(
            f"Trial {trial['trial_id']} {change}. Undo that change, or end the trial with "
            "`crimeforecast trial end`."
        )


def with_trial(store: Store, question: Question, earlier: Earlier) -> Earlier:
    """Until a trial is over, a new list keeps its shapes and ids."""
    trials = store.query_records("trials/kept_list", forecast=question.spec.name, as_of=question.as_of)
    if earlier.in_force or not trials:
        return earlier
    hotspots = store.read("hotspot_history", list_id=trials[0]["list_id"]).sort_values("rank")
    kept = kept_shapes(trials[0]["trial_id"], hotspots, question.grid, question.exclusions)
    return replace(earlier, kept=kept, previous=hotspots)


def end_trial(config: Config, store: Store, trial: Row, reason: str | None) -> date:
    """Never before the data's end, or the last day could be picked for its result."""
    incidents = load_incidents(config, store, load_grid(store))
    live = any(source.remote for source in config.incidents)
    as_of = [row["as_of"] for row in store.records("forecast_summary", replay=False)]
    day = max(first_unseen_day(incidents), incidents.today if live else date.min, *as_of)
    if trial["ended_on"] or day >= trial["period_end"]:
        raise InputError(f"Trial {trial['trial_id']} is already over. Use `crimeforecast trial result`.")
    store.insert("trial_endings", trial_id=trial["trial_id"], ended_on=day, ended_because=reason)
    return day


def store_result(config: Config, store: Store, trial: Row) -> date:
    """Only if the data reaches the trial's end. Returns the data's end."""
    key, grid = {"trial_id": trial["trial_id"]}, load_grid(store)
    incidents = load_incidents(config, store, grid)
    if trial["period_start"] < trial["runs_until"] <= incidents.feeds.end:
        places, days = store.read("trial_places", **key), store.read("trial_assignments", **key)
        store.replace("trial_results", trial_results(trial, places, days, incidents, grid), **key)
    return incidents.feeds.end


def chosen_trial(store: Store, trial_id: int | None, forecast: str | None) -> Row:
    """By default, the newest."""
    wanted = {
        name: value for name, value in (("trial_id", trial_id), ("forecast", forecast)) if value is not None
    }
    if not (trials := store.records("trials", **wanted)):
        known = ", ".join(f"{row['trial_id']} ({row['forecast']})" for row in store.records("trials"))
        advice = f"The store has {known}." if known else "Start one with `crimeforecast trial start`."
        raise InputError(f"There is no such trial. {advice}")
    return max(trials, key=lambda row: row["trial_id"])
