"""Replays a forecast over the calendar periods before its as-of date, each from what was known by then."""

from collections import deque
from collections.abc import Iterator, MutableMapping
from concurrent.futures import Future
from dataclasses import astuple, dataclass, replace
from datetime import date, timedelta
from itertools import groupby

import numpy as np
import shapely

from crimeforecast.digests import digest
from crimeforecast.evaluation.past_forecasts import CellForecasts, PastForecast
from crimeforecast.features.table import FeatureBuilder
from crimeforecast.forecasting.cache_keys import CacheKeys
from crimeforecast.forecasting.choosing import blend_memory, blended, published_model
from crimeforecast.forecasting.lists import baseline_cells, list_request
from crimeforecast.forecasting.question import Question, shortage
from crimeforecast.hotspots.request import Request
from crimeforecast.hotspots.selection import Selection, select_hotspots
from crimeforecast.incidents.coverage import MAX_LAG_DAYS
from crimeforecast.incidents.known import Known
from crimeforecast.models import BASELINES
from crimeforecast.models.fitting import FittedModel, fit_models
from crimeforecast.models.level import Level, forecast_level
from crimeforecast.models.training import TrainingSets
from crimeforecast.periods import MONTH, Duration, Period
from crimeforecast.progress import progress
from crimeforecast.workers import MAX_LOCAL_PROCESSES, Workers, started_ahead

Arrays = dict[str, np.ndarray]
Cache = MutableMapping[str, Arrays]
MIN_COVERED_SHARE = 0.5  # a period that is less covered is not scored
JOBS_WORTH_SHARING = 6  # starting another process costs about as much as a few fits
# A model trained on a year barely moves in a few weeks, so horizons under a month share a fit this long.
REFIT = Duration(days=91)


@dataclass(frozen=True, eq=False)
class Backtest:
    warm_up: list[PastForecast]  # the first blend is weighted on these; they have no lists
    scored: list[PastForecast]

    @property
    def periods(self) -> list[PastForecast]:
        return [*self.warm_up, *self.scored]


def run_backtest(
    question: Question, builder: FeatureBuilder, count: int, cache: Cache, workers: Workers
) -> Backtest:
    """The last `count` periods. Where the feed runs behind, each gets the forecast of as many weeks before.

    So nothing that is fitted depends on today's lag, which comes and goes with the publisher's rhythm.
    """
    spec, history, keys = question.spec, question.known.history, CacheKeys(question)
    lag = timedelta(min((question.as_of - history.until).days, MAX_LAG_DAYS) // 7 * 7)
    calendar = spec.horizon.calendar_periods(question.as_of, count + blend_memory(question))
    periods = {
        period.start - lag: period
        for period in calendar
        if history.covered_share(period) >= MIN_COVERED_SHARE
        and not shortage(spec, history, period.start - lag)
    }
    listed = [as_of for as_of, period in periods.items() if period in calendar[len(calendar) - count :]]
    made = _forecast_in_turn(question, builder, list(periods), listed, keys, cache, workers)
    limits = list_request(question, question.known, np.zeros(len(question.grid)))
    backtest = Backtest([], [])
    for as_of, past in made.items():
        if lag:
            past = _used_late(question, past, periods[as_of], keys, cache)
        if past.selection:
            past.baseline_cells = baseline_cells(limits, past.cells, past.selection)
        (backtest.scored if past.selection else backtest.warm_up).append(past)
    return backtest


def _forecast_in_turn(
    question: Question,
    builder: FeatureBuilder,
    dates: list[date],
    listed: list[date],
    keys: CacheKeys,
    cache: Cache,
    workers: Workers,
) -> dict[date, PastForecast]:
    """The forecast as of each date, with a list for those that are `listed`."""
    spec, history = question.spec, question.known.history
    made: dict[date, PastForecast] = {}
    list_keys: dict[date, str] = {}
    jobs: deque[tuple[str, Future[Arrays]]] = deque()
    new = sum(keys.forecasts(as_of) not in cache for as_of in listed)
    elsewhere = spec.hotspot_shape == "fitted" and (workers.remote or new >= JOBS_WORTH_SHARING)
    for known, arrays in _cell_forecasts(question, builder, dates, keys, cache, workers):
        as_of, period = known.as_of, spec.horizon.starting(known.as_of)
        earlier, memory = list(made.values()), blend_memory(question)
        # Half a period's leeway, since a lag shifts months of unequal length.
        oldest = as_of - timedelta((memory + 0.5) * spec.horizon.mean_days)
        expected = {name: arrays[name].astype(float) for name in question.lineup.fitted}
        recent = [past for past in earlier if past.period.start >= oldest]
        cells = blended(question, period, Level(*arrays["level"].tolist()), expected, recent)
        published = published_model(question, earlier[-len(listed) :] if listed else [])
        made[as_of] = PastForecast.beside(history, cells, published=published)
        if as_of in listed:
            key = list_keys[as_of] = keys.hotspots(as_of, cells.expected[published])
            if key not in cache:
                request = list_request(question, known, cells.expected[published])
                jobs.append((key, workers.submit(_select, request, elsewhere=elsewhere)))
        # Each job holds its period's incidents, so only a few may wait.
        while len(jobs) > MAX_LOCAL_PROCESSES:
            key, job = jobs.popleft()
            cache[key] = job.result()
    for key, job in jobs:
        cache[key] = job.result()
    for as_of, key in list_keys.items():
        arrays = cache[key]
        shapes = shapely.from_wkb(arrays["wkb"].astype(object))
        made[as_of].selection = Selection(
            shapes, arrays["expected"], arrays["cells"], arrays["shape"].item(), None
        )
    return made


def _cell_forecasts(
    question: Question,
    builder: FeatureBuilder,
    dates: list[date],
    keys: CacheKeys,
    cache: Cache,
    workers: Workers,
) -> Iterator[tuple[Known, Arrays]]:
    """Each model's forecast and the level, for each date on which enough was known.

    Settings are untuned, since tuning has seen these periods.
    """
    spec, models, training_sets = question.spec, question.lineup.fitted, TrainingSets(builder)
    missing = [as_of for as_of in dates if keys.forecasts(as_of) not in cache]
    fit_dates = list(dict.fromkeys(_fit_date(question, as_of) for as_of in missing))
    elsewhere = (
        workers.remote
        or (len(fit_dates) >= JOBS_WORTH_SHARING and len(fit_dates) == len(missing))
        or any(model.own_process for model in models.values())
    )

    def start(as_of: date) -> "tuple[Known, Future[list[FittedModel]] | None]":
        known = replace(question.known, as_of=as_of)
        if shortage(spec, known.history, as_of):
            return known, None
        training = training_sets.on(known, builder.on(as_of, known))
        return known, workers.submit(fit_models, models, training, elsewhere=elsewhere)

    fits = started_ahead(map(start, fit_dates), MAX_LOCAL_PROCESSES if elsewhere else 0)
    steps = progress(dates, len(dates) if missing else 0, f"{spec.name}: backtest")
    for fit_date, group in groupby(steps, lambda as_of: _fit_date(question, as_of)):
        first, job = next(fits) if fit_date in fit_dates else (None, None)
        for as_of in group:
            known = first if first and as_of == fit_date else replace(question.known, as_of=as_of)
            if as_of in missing:
                cache[keys.forecasts(as_of)] = _predict(job.result(), builder, known) if job else {}
            if arrays := cache[keys.forecasts(as_of)]:
                yield known, arrays


def _fit_date(question: Question, as_of: date) -> date:
    shared = REFIT.calendar_start(as_of)
    # In its first year a history grows too fast for an old fit to stand in.
    young = (shared - question.known.history.start).days < 365 or shortage(
        question.spec, question.known.history, shared
    )
    return as_of if question.spec.horizon.mean_days >= MONTH.mean_days or young else shared


def _predict(models: list[FittedModel], builder: FeatureBuilder, known: Known) -> Arrays:
    table = builder.on(known.as_of, known).table
    level = forecast_level(known.history, builder.spec.horizon.starting(known.as_of))
    expected = {model.name: model.expected(table, level).astype(np.float32) for model in models}
    return expected | {"level": np.array(astuple(level))}


def _select(request: Request) -> Arrays:
    selection = select_hotspots(request)
    return {
        "wkb": shapely.to_wkb(selection.shapes, hex=True).astype(str),
        "expected": selection.expected,
        "cells": selection.cells,
        "shape": np.array(selection.shape),
    }


def _used_late(
    question: Question, made: PastForecast, period: Period, keys: CacheKeys, cache: Cache
) -> PastForecast:
    """The same map and list, at the level that was then expected for the later `period`."""
    as_of, history = made.period.start, question.known.history
    key = digest("level", keys.forecasts(as_of), period)
    if key not in cache:
        known = replace(question.known, as_of=as_of)
        cache[key] = {"level": np.array(astuple(forecast_level(known.history, period)))}
    level = Level(*cache[key]["level"].tolist())
    growth = {
        name: 1 if name in BASELINES else level.expected / made.cells.level.expected
        for name in made.cells.expected
    }
    expected = {name: counts * growth[name] for name, counts in made.cells.expected.items()}
    selection = made.selection and replace(
        made.selection, expected=made.selection.expected * growth[made.published]
    )
    cells = CellForecasts(period, level, expected, made.cells.weights)
    return PastForecast.beside(history, cells, published=made.published, selection=selection)
