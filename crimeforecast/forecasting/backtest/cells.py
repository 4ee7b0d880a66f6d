"""Fits the models and forecasts every cell on each of a backtest's dates, reusing cached results."""

from collections.abc import Iterator
from dataclasses import astuple, replace
from datetime import date
from itertools import groupby

import numpy as np

from crimeforecast.features.table import FeatureBuilder
from crimeforecast.forecasting.backtest.keys import Arrays, Cache, CacheKeys
from crimeforecast.forecasting.question import Question, why_no_forecast
from crimeforecast.incidents.known import Known
from crimeforecast.memory import release_memory
from crimeforecast.models.fitting import FittedModel, fit_models
from crimeforecast.models.level import forecast_level
from crimeforecast.models.training import TrainingSets
from crimeforecast.periods import MONTH, YEAR, Duration
from crimeforecast.progress import progress
from crimeforecast.workers import JOBS_WORTH_SHARING, MAX_LOCAL_PROCESSES, Job, Workers, started_ahead

# A model trained on a year barely changes in a few weeks, so horizons under a month reuse a fit this long.
REFIT = Duration(days=84)
REJUDGE = Duration(days=28)  # they reuse the findings on desks, districts and offences this long
YEARS_READ = 11  # a year of training periods, each with the ten years before it
DATES_HELD = 4  # how many dates' `Known` stay in memory; each is large, so others are built again


def cell_forecasts(
    question: Question, dates: list[date], keys: CacheKeys, cache: Cache, workers: Workers
) -> Iterator[tuple[Known, Arrays]]:
    """For each date that has enough history: what was known, and each model's forecast of the cells.

    The arrays are keyed by model, with "level" and "desks" besides. Models use their default settings, since
    tuned ones have seen these periods.
    """
    spec, models, builder = question.spec, question.lineup.fitted, question.builder
    training_sets = TrainingSets(builder)
    missing = [as_of for as_of in dates if keys.forecasts(as_of) not in cache]
    fit_dates = list(dict.fromkeys(_fit_date(question, as_of) for as_of in missing))
    elsewhere = (
        workers.remote
        or (len(fit_dates) >= JOBS_WORTH_SHARING and len(fit_dates) == len(missing))
        or any(model.own_process for model in models.values())
    )

    held: dict[date, Known] = {}
    since = spec.horizon.shift(YEAR.shift(min([*dates, *fit_dates], default=question.as_of), -YEARS_READ), -1)

    def judged_on(as_of: date, settled: Known | None = None) -> Known:
        """The `Known` of a date, which is kept for reuse if there is room."""
        known = held.get(as_of) or replace(question.known, as_of=as_of, settled=settled, since=since)
        if len(held) < DATES_HELD:
            held[as_of] = known
        return known

    def known_on(as_of: date) -> Known:
        """As `judged_on`, but a date that reuses an earlier fit may also reuse earlier findings."""
        judged = REJUDGE.calendar_start(as_of)
        is_shared = judged < as_of and _fit_date(question, as_of) < as_of
        return judged_on(as_of, judged_on(judged) if is_shared else None)

    def start(as_of: date) -> Job[list[FittedModel]] | None:
        known = known_on(as_of)
        if why_no_forecast(spec, known.history, as_of):
            return None
        training = training_sets.on(known, builder.on(as_of, known))
        return workers.fit(fit_models, models, training, elsewhere=elsewhere)

    is_large = question.inputs.incidents.is_large
    ahead = DATES_HELD - 1 if workers.fits_ahead and not is_large else 0
    fits = started_ahead(map(start, fit_dates), MAX_LOCAL_PROCESSES if elsewhere else ahead)
    steps = progress(dates, len(dates) if missing else 0, f"{spec.name}: backtest")
    for fit_date, group in groupby(steps, lambda as_of: _fit_date(question, as_of)):
        for number, as_of in enumerate(group):
            # Before the next fit is started, which judges one more date.
            for past in [day for day in held if day < as_of and day != REJUDGE.calendar_start(as_of)]:
                del held[past]
            if is_large and as_of in missing:
                release_memory()
            if not number:
                job = next(fits) if fit_date in fit_dates else None
            if as_of in missing:
                cache[keys.forecasts(as_of)] = _predict(job(), builder, known_on(as_of)) if job else {}
            if arrays := cache[keys.forecasts(as_of)]:
                yield known_on(as_of), arrays
    held.clear()


def _fit_date(question: Question, as_of: date) -> date:
    """The date of the fit that a forecast as of `as_of` uses."""
    shared, spec, history = REFIT.calendar_start(as_of), question.spec, question.known.history
    # In its first year, a history grows too fast for an older fit to be reused.
    young = (shared - history.start).days < 365 or why_no_forecast(spec, history, shared)
    return as_of if spec.horizon.mean_days >= MONTH.mean_days or young else shared


def _predict(models: list[FittedModel], builder: FeatureBuilder, known: Known) -> Arrays:
    table = builder.on(known.as_of, known).table
    level = forecast_level(known.history, builder.spec.horizon.starting(known.as_of))
    expected = {model.name: model.expected(table, level).astype(np.float32) for model in models}
    return expected | {"level": np.array(astuple(level)), "desks": known.desk_points}
