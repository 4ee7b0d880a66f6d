"""Starts and ends randomised trials, keeps their hotspots on the list meanwhile, and stores their results.

`patrol/trials/` does the randomising and the statistics. This module reads and writes the store.
"""

from dataclasses import replace
from datetime import date

from crimeforecast.config import Config
from crimeforecast.config.patrol import check_duty
from crimeforecast.errors import InputError
from crimeforecast.forecasting.inputs import EarlierRuns
from crimeforecast.forecasting.question import Question
from crimeforecast.incidents.offences import Counted
from crimeforecast.patrol.trials.enrolment import Cars
from crimeforecast.patrol.trials.fixed_places import kept_shapes
from crimeforecast.patrol.trials.records import first_unseen_day, plan_trial, trial_results
from crimeforecast.patrol.trials.trial import TrialDesign
from crimeforecast.pipeline.inputs import load_incidents, load_known
from crimeforecast.store.database import Row, Store
from crimeforecast.store.lookups import list_in_force_id


def start_trial(
    config: Config,
    store: Store,
    design: TrialDesign,
    *,
    forecast: str | None,
    drop: float,
    cars: int | None,
    minutes: int | None,
    commit: bool,
) -> Row:
    """Randomise a trial over a forecast's current list, and store it if `commit` is set.

    `drop` is the fall in incidents, as a share, that it should detect. `cars` and `minutes` are what a day
    can give, by default as in `[patrol]`. Returns its row of `trial_designs`, with the figures for
    `design_words`.
    """
    spec, period = config.forecast(forecast), design.period
    list_id = list_in_force_id(store, spec.name)
    hotspots = store.read("hotspot_history", list_id=list_id)
    if hotspots.empty or not store.records("hotspot_lists", list_id=list_id, withdrawn_on=None):
        raise InputError(f"No hotspots of {spec.name!r} are in force. Use `crimeforecast run` first.")
    for other in store.query_records("trials/overlapping", start=period.start, end=period.end):
        raise InputError(
            f"Trial {other['trial_id']} runs from {other['period_start']} up to {other['runs_until']}, "
            "and trials cannot overlap. Start later, or end it with `crimeforecast trial end`."
        )
    [issued] = store.records("hotspot_lists", list_id=list_id)
    known = load_known(config, store, Counted.from_json(issued["counts"]))
    fleet = _fleet(config, sorted(hotspots.district.dropna().unique()), cars, minutes)
    row, tables, size = plan_trial(design, hotspots, known, harm=spec.harm, drop=drop, fleet=fleet)
    [(trial_id, run_id)] = store.execute("trials/next_id").fetchall()
    row |= {"trial_id": trial_id, "forecast": spec.name, "list_id": list_id}
    if commit:
        store.insert("trial_designs", run_id=run_id, **row)
        for table, rows in tables.items():
            store.append(table, rows, trial_id=trial_id)
    return row | size


def _fleet(config: Config, districts: list[str], cars: int | None, minutes: int | None) -> list[Cars]:
    """The cars that a day can give: as asked, or else as in `[patrol]`. Empty if neither says."""
    patrol, shifts = config.patrol, config.shifts
    if not patrol and cars is None and minutes is None:
        return []
    minutes = patrol.minutes if patrol and minutes is None else minutes
    if minutes is None or (cars is None and not patrol):
        raise InputError(
            "Give --cars and --minutes together: the cars of a day, and each one's free minutes."
        )
    longest_shift = max(end - start for start, end in zip(shifts.starts, shifts.ends, strict=True))
    check_duty(1 if cars is None else cars, minutes, longest_shift)
    if cars is not None or not patrol:
        return [Cars(None, cars or 1, minutes)]
    names: list[str | None] = [*districts] or [None]
    return [Cars(name, sum(patrol.cars_on(shift, name) for shift in shifts.names), minutes) for name in names]


def with_trial(store: Store, question: Question, earlier: EarlierRuns) -> EarlierRuns:
    """`earlier`, changed so that a list issued during a trial keeps the trial's shapes and ids."""
    trials = store.query_records("trials/kept_list", forecast=question.spec.name, as_of=question.as_of)
    if earlier.in_force or not trials:
        return earlier
    hotspots = store.read("hotspot_history", list_id=trials[0]["list_id"]).sort_values("rank")
    kept = kept_shapes(trials[0]["trial_id"], hotspots, question.grid, question.exclusions)
    return replace(earlier, kept=kept, previous=hotspots)


def end_trial(config: Config, store: Store, trial: Row, reason: str | None) -> date:
    """End a trial early, and return the day from which it no longer applies.

    That day is never before the end of the data, or it could be chosen to favour a result.
    """
    incidents = load_incidents(config, store)
    live = any(source.remote for source in config.incidents)
    as_of = [row["as_of"] for row in store.records("forecast_summary", replay=False)]
    day = max(first_unseen_day(incidents), incidents.today if live else date.min, *as_of)
    if trial["ended_on"] or day >= trial["period_end"]:
        raise InputError(f"Trial {trial['trial_id']} is already over. Use `crimeforecast trial result`.")
    store.insert("trial_endings", trial_id=trial["trial_id"], ended_on=day, ended_because=reason)
    return day


def store_result(config: Config, store: Store, trial: Row) -> date:
    """Work out and store a trial's result, if the data reaches its end. Returns the end of the data."""
    key, incidents = {"trial_id": trial["trial_id"]}, load_incidents(config, store)
    if trial["period_start"] < trial["runs_until"] <= incidents.feeds.end:
        places, days = store.read("trial_places", **key), store.read("trial_assignments", **key)
        visits = store.read("patrol_minutes", forecast=trial["forecast"])
        store.replace("trial_results", trial_results(trial, places, days, incidents, visits), **key)
        store.new_revision()
    return incidents.feeds.end
