"""The forecast stage: loads the engine's inputs, calls it, and saves its result."""

import functools
from collections.abc import Callable
from datetime import date
from functools import partial
from typing import Any

import pandas as pd

from crimeforecast.config import Config
from crimeforecast.errors import InputError
from crimeforecast.forecasting.chronic_addresses import chronic_addresses
from crimeforecast.forecasting.engine import Result, backtest_tables, make_forecast
from crimeforecast.forecasting.flare_ups import FlareUps
from crimeforecast.forecasting.inputs import Inputs
from crimeforecast.forecasting.lineup import Lineup
from crimeforecast.forecasting.lists.basis import settings_of
from crimeforecast.forecasting.question import MAX_DAYS_AHEAD, Question, ask, default_as_of
from crimeforecast.forecasting.recent_days import recent_days
from crimeforecast.forecasting.tonight import tonight
from crimeforecast.forecasting.weekly_breakdown import weekly_breakdown
from crimeforecast.forecasting.weekly_sheet import YEARS, weekly_sheet
from crimeforecast.incidents.counts import count_by_day
from crimeforecast.incidents.table import Incidents
from crimeforecast.patrol.trials.fixed_places import check_settings
from crimeforecast.pipeline import lists
from crimeforecast.pipeline.engine_inputs import load_inputs
from crimeforecast.pipeline.flare_ups import AREA, start_storing_flare_ups
from crimeforecast.pipeline.scores import score_lists
from crimeforecast.pipeline.trials import with_trial
from crimeforecast.store.cache import StoredCache
from crimeforecast.store.database import Store
from crimeforecast.store.fingerprints import fingerprint
from crimeforecast.workers import Workers


def store_forecasts(
    config: Config,
    store: Store,
    workers: Workers,
    stage: Callable[[str, str | None, Callable[[], Any]], Any],
    *,
    as_of: date | None,
    tune: bool,
    annual: bool,
) -> None:
    """Make and store every configured forecast, with the lists' scores, the flare-ups and tonight's places.

    `stage` runs each step, as a `stages.StageRunner` does. The keywords are those of `stages.Options`.
    """
    inputs = stage("features", None, partial(load_inputs, config, store))
    as_of = _choose_as_of(config, store, inputs.incidents, as_of)
    questions = _questions(config, inputs, as_of, annual=annual)
    if not questions[0].replay:
        for trial in store.query_records("trials/overlapping", start=as_of, end=date.max):
            check_settings(trial, config)
    store.execute("runs/set_date", as_of=as_of, replay=questions[0].replay)
    store.clear_forecasts()
    store.execute("forecast/drop_other_caches", configured=[AREA, *(spec.name for spec in config.forecasts)])
    store.delete("data_warnings", stage="forecast")
    if inputs.districts is None:
        districts = questions[0].districts.tolist()
        store.execute("forecast/set_cell_districts", cell_ids=questions[0].grid.cell_ids, districts=districts)
    score_lists(config, store, questions[0].known)

    @functools.cache
    def start_area() -> Callable[[], FlareUps]:
        """Start the search for flare-ups and store the area's counts, which belong to no one forecast.

        It is done once, while the first backtest waits for the workers. Returns a function that finishes
        the search.
        """
        finish_flare_ups = start_storing_flare_ups(store, questions[0], workers)
        _store_counts(store, questions[0])
        store.empty_buffers()
        return finish_flare_ups

    in_force = []
    for question in questions:
        name, settings = question.spec.name, settings_of(config, question, store.read("districts"))
        lists.withdraw_if_unsound(store, question, settings)
        cache = StoredCache(store, name, fingerprint())
        result = make_forecast(
            question,
            with_trial(store, question, lists.load_earlier(store, question, settings)),
            cache=cache,
            workers=workers,
            tune=tune or annual,
            long_backtest=annual,
            step=lambda step, work, name=name: stage(step, name, work),
            meanwhile=start_area,
        )
        cache.drop_unused()
        _save(store, name, result, lists.put_in_force(store, question, result.hotspots, settings))
        in_force.append((question, result.hotspots, result.rate))
    flare_ups = stage("flare-ups", None, start_area())
    for question, hotspots, rate in in_force:
        places = tonight(question, hotspots, flare_ups, rate)
        store.append("tonight", places.drop(columns="shape"), forecast=question.spec.name)
    score_lists(config, store, questions[0].known, in_force=True)


def store_backtests(
    config: Config, store: Store, workers: Workers, as_of: date | None, periods: int | None
) -> None:
    """Backtest every forecast over `periods` periods before `as_of`, and replace its stored backtest."""
    inputs = load_inputs(config, store)
    as_of = as_of or default_as_of(config, inputs.incidents)
    for question in _questions(config, inputs, as_of, annual=False):
        name = question.spec.name
        cache = StoredCache(store, name, fingerprint())
        for table, rows in backtest_tables(question, periods, cache=cache, workers=workers).items():
            # A replay's own test period stays in place.
            store.delete(table, forecast=name, **({"kind": "backtest"} if "kind" in rows else {}))
            store.append(table, rows, forecast=name)


def _store_counts(store: Store, question: Question) -> None:
    """What the weekly sheet and the morning pages say of all offences, whatever is forecast."""
    if counts := count_by_day(question.known.coverage, YEARS):
        sheet = weekly_sheet(counts)
        for table, rows in {"weekly_sheet": sheet, **weekly_breakdown(question.known, sheet)}.items():
            store.append(table, rows)
        store.append("recent_days", recent_days(counts))
        store.append(
            "private.chronic_addresses", chronic_addresses(question.known, question.districts, counts)
        )


def _questions(config: Config, inputs: Inputs, as_of: date, annual: bool) -> list[Question]:
    return [ask(inputs, spec, as_of, Lineup.of(spec, slow_models=annual)) for spec in config.forecasts]


def _choose_as_of(config: Config, store: Store, incidents: Incidents, asked: date | None) -> date:
    """The as-of date: the one `asked` for, or else the default.

    Raises `InputError` if it is too far ahead, or lies before a stored list that it would contradict.
    """
    if asked is None:
        return default_as_of(config, incidents)
    [(latest, latest_real)] = store.execute("forecast/latest_list", today=incidents.today).fetchall()
    if (asked - incidents.today).days > MAX_DAYS_AHEAD:
        raise InputError(
            f"--as-of {asked} is more than {MAX_DAYS_AHEAD} days from now. Give an earlier date, or none."
        )
    later = latest if asked < incidents.feeds.end else latest_real
    if later and later > asked:
        raise InputError(
            f"This folder holds a later list, issued on {later}. To replay {asked}, choose another folder "
            "with --out."
        )
    return asked


def _save(store: Store, name: str, result: Result, list_id: int) -> None:
    store.insert("forecast_summary", forecast=name, list_id=list_id, **result.summary)
    for table, rows in result.tables.items():
        store.append(table, rows, forecast=name)
    store.replace("tuning_results", pd.DataFrame(result.searches), forecast=name)
    for warning in result.warnings:
        store.delete("data_warnings", message=warning.message)  # two forecasts often share one
        store.warn("forecast", warning)
