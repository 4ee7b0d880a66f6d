"""Fits the models and forecasts every cell on each of a backtest's dates, reusing cached results.

Each date needs a `Known`, which is slow to work out and large to hold, and a fit of the models. To save time,
the dates of a horizon under a month share fits, and share what was found about desks and gaps in the data.
Later dates' fits may run in other processes while this one makes the forecasts.
"""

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
# Dates that reuse a fit also reuse the desks and the finished gaps that were found up to this long before.
RECHECK = Duration(days=28)
YEARS_READ = 11  # a year of training periods, each with the ten years before it
DATES_HELD = 4  # how many dates' `Known` stay in memory; each is large, so others are built again


def cell_forecasts(
    question: Question, dates: list[date], keys: CacheKeys, cache: Cache, workers: Workers
) -> Iterator[tuple[Known, Arrays]]:
    """Yields what was known and the forecasts, for each of the ascending `dates` that has enough history.

    Under each model's name is its expected count for every cell. Under "level" are the fields of the whole
    area's `Level`, and under "desks" the x and y of the points left out as desks. New results are written to
    `cache`, where a date with too little history gets an empty entry. Models use their default settings,
    since tuned ones have seen these periods.
    """
    spec, models, builder = question.spec, question.lineup.fitted, question.builder
    training_sets = TrainingSets(builder)
    missing = [as_of for as_of in dates if keys.forecasts(as_of) not in cache]
    fit_dates = list(dict.fromkeys(_fit_date(question, as_of) for as_of in missing))
    # The pool is slow to start, so it is used for many fits only if no two dates share one.
    use_pool = (
        workers.remote
        or (len(fit_dates) >= JOBS_WORTH_SHARING and len(fit_dates) == len(missing))
        or any(model.own_process for model in models.values())
    )

    held: dict[date, Known] = {}
    since = spec.horizon.shift(YEAR.shift(min([*dates, *fit_dates], default=question.as_of), -YEARS_READ), -1)

    def held_or_built(as_of: date, settled: Known | None = None) -> Known:
        """The `Known` of a date, from `held` or else newly built, and then held if there is room.

        A new one takes its desks and finished gaps from `settled`, the `Known` of an earlier date, if given.
        """
        known = held.get(as_of) or replace(question.known, as_of=as_of, settled=settled, since=since)
        if len(held) < DATES_HELD:
            held[as_of] = known
        return known

    def known_on(as_of: date) -> Known:
        """The `Known` of a date. One that reuses a fit builds on that of its `RECHECK` period's start."""
        checked_on = RECHECK.calendar_start(as_of)
        is_shared = checked_on < as_of and _fit_date(question, as_of) < as_of
        return held_or_built(as_of, held_or_built(checked_on) if is_shared else None)

    def start_fit(as_of: date) -> Job[list[FittedModel]] | None:
        """The job that fits the models as of a date, or None if there is too little history."""
        known = known_on(as_of)
        if why_no_forecast(spec, known.history, as_of):
            return None
        training = training_sets.on(known, builder.on(as_of, known))
        return workers.fit(fit_models, models, training, elsewhere=use_pool)

    is_large = question.inputs.incidents.is_large
    ahead = DATES_HELD - 1 if workers.fits_ahead and not is_large else 0
    fits = started_ahead(map(start_fit, fit_dates), MAX_LOCAL_PROCESSES if use_pool else ahead)
    steps = progress(dates, len(dates) if missing else 0, f"{spec.name}: backtest")
    for fit_date, group in groupby(steps, lambda as_of: _fit_date(question, as_of)):
        for number, as_of in enumerate(group):
            # Past dates are dropped first, because starting the next fit builds one more `Known`.
            for past in [day for day in held if day < as_of and day != RECHECK.calendar_start(as_of)]:
                del held[past]
            if is_large and as_of in missing:
                release_memory()
            if not number:  # the first date of a group takes the fit that all of them use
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
