"""The order of a forecast's steps: backtest, tune, train, choose the list, and evaluate.

It reads and writes nothing. A cache of past periods and the workers that fit are handed to it.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from crimeforecast.errors import DataWarning
from crimeforecast.forecasting import cells, scores, tuning
from crimeforecast.forecasting.backtest import run_backtest
from crimeforecast.forecasting.backtest.keys import Cache
from crimeforecast.forecasting.backtest.tables import start_score_tables
from crimeforecast.forecasting.briefing import briefing_tables
from crimeforecast.forecasting.briefing.context import BriefingContext
from crimeforecast.forecasting.briefing.district_places import start_district_places
from crimeforecast.forecasting.gap_warnings import gap_warnings
from crimeforecast.forecasting.inputs import EarlierRuns, HotspotList
from crimeforecast.forecasting.lists.comparisons import track_record
from crimeforecast.forecasting.lists.harm import check_weights, harm_tables
from crimeforecast.forecasting.lists.new import new_list
from crimeforecast.forecasting.lists.shifts import shift_tables
from crimeforecast.forecasting.question import Question, why_no_forecast
from crimeforecast.forecasting.rates import CurrentRate
from crimeforecast.forecasting.training import start_fits
from crimeforecast.memory import release_memory
from crimeforecast.models.training import TrainingSets
from crimeforecast.workers import Workers

LONG_BACKTEST_PERIODS = 10

# Called with a step's name and its work, which it runs: a caller can log each step, or make a task of it.
StepRunner = Callable[[str, Callable[[], Any]], Any]


@dataclass(frozen=True, eq=False, kw_only=True)
class Result:
    """Everything that one forecast produces."""

    summary: dict  # the whole area's figures, as in `forecast_summary`
    hotspots: HotspotList
    rate: CurrentRate  # for ranking tonight's places
    tables: Mapping[str, pd.DataFrame]  # cells, intervals, backtest, diagnostics and briefing, by view name
    searches: pd.DataFrame | None  # the results of tuning, today's included
    warnings: tuple[DataWarning, ...]


# The matrices are small, so more BLAS threads would gain nothing and take cores from the workers.
ONE_THREAD = threadpool_limits.wrap(limits=1, user_api="blas")


@ONE_THREAD
def make_forecast(
    question: Question,
    earlier: EarlierRuns,
    *,
    cache: Cache,
    workers: Workers,
    tune: bool = False,
    long_backtest: bool = False,
    step: StepRunner = lambda name, work: work(),
    meanwhile: Callable[[], object] = lambda: None,
) -> Result:
    """Backtest and train the models, choose the hotspots, and work out every table of results.

    `earlier` is what earlier runs have left; if its list is still in force, no new one is chosen. With
    `tune`, the models' settings are searched first. A `long_backtest` scores more periods, and does not
    change the forecast. `meanwhile` is the caller's own work, which is done while the backtest waits for the
    workers.
    """
    check_weights(question)
    spec, known = question.spec, question.known
    backtest_of = partial(run_backtest, cache=cache, workers=workers)
    searches = earlier.searches
    if tune:
        searches = step("tune", partial(tuned, question, searches, workers))
    release_memory()
    finish_training = start_fits(question, searches, workers)
    backtest = step(
        "backtest", partial(backtest_of, question, spec.backtest_count, quick=True, meanwhile=meanwhile)
    )
    rate = CurrentRate(question, cache)
    record = rate.record()  # before waiting for the fits, which it does not need
    trained = step("train", partial(finish_training, backtest))
    shown = backtest
    if long_backtest:
        shown = step("long backtest", partial(backtest_of, question, _long_count(question), quick=False))
    finish_scores = start_score_tables(question, shown, cache, workers)

    def choose_list() -> HotspotList:
        start = known.as_of if question.replay else spec.list_start(known.as_of)
        if start == known.as_of:
            return new_list(question, trained, backtest.scored, earlier, rate)
        return issue_list(question, earlier, start, cache=cache, workers=workers)

    release_memory()
    hotspots = step("score", lambda: earlier.in_force or choose_list())

    def evaluate() -> dict[str, pd.DataFrame]:
        release_memory()
        finish_places = start_district_places(question, trained, hotspots, workers)
        test = scores.replayed_period(question, trained, hotspots.selection)
        latest = test or next(reversed(shown.scored), None)
        context = BriefingContext(question, rate)
        tables = (
            cells.cell_tables(question, trained)
            | {"tonight_record": record}
            | shift_tables(question, hotspots)
            | harm_tables(question, shown)
            | scores.diagnostic_tables(question, trained, hotspots.selection, latest)
            | briefing_tables(context, trained, backtest, hotspots, earlier)
        )
        # What the workers were given comes last, so that there is least to wait for.
        tables |= finish_scores(test) | finish_places(context, backtest.scored)
        return tables | {"comparisons": pd.concat([track_record(earlier.scores), tables["comparisons"]])}

    return Result(
        summary=cells.summarise(question, trained, backtest.scored),
        hotspots=hotspots,
        rate=rate,
        tables=step("evaluate", evaluate),
        searches=searches,
        warnings=tuple(gap_warnings(question)),
    )


def tuned(question: Question, searches: pd.DataFrame | None, workers: Workers) -> pd.DataFrame | None:
    """Search the models' settings, and return the earlier `searches` with today's added."""
    known, builder = question.known, question.builder
    training = TrainingSets(builder).on(known, builder.on(known.as_of, known))
    return tuning.tune(question.lineup.fitted, training, known.as_of, searches, workers.map)


@ONE_THREAD
def issue_list(
    question: Question, earlier: EarlierRuns, start: date, *, cache: Cache, workers: Workers
) -> HotspotList:
    """A new hotspot list whose period begins on `start`, without the other results of a forecast.

    It uses only what was known on `start`, even if it is made later. If there was too little history then,
    the list begins on the question's own as-of date instead.
    """
    then = replace(question, known=replace(question.known, as_of=start))
    if why_no_forecast(question.spec, then.known.history, start):
        then = question
    finish = start_fits(then, earlier.searches, workers)
    before = run_backtest(then, question.spec.backtest_count, cache=cache, workers=workers, quick=True)
    release_memory()
    return new_list(then, finish(before), before.scored, earlier, CurrentRate(then, cache))


@ONE_THREAD
def backtest_tables(
    question: Question, periods: int | None, *, cache: Cache, workers: Workers
) -> dict[str, pd.DataFrame]:
    """Every model's scores over past periods: by default ten, or a year's worth if that is more."""
    count = periods or _long_count(question)
    backtest = run_backtest(question, count, cache=cache, workers=workers, quick=False)
    return start_score_tables(question, backtest, cache, workers)(None) | harm_tables(question, backtest)


def _long_count(question: Question) -> int:
    return max(LONG_BACKTEST_PERIODS, question.spec.horizon.per_year, question.spec.backtest_count)
