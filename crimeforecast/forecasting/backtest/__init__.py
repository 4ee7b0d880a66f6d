"""The backtest: forecasts each of the last calendar periods from what was known when it began.

Its results weight the blend, choose the model to publish, set the intervals, and fill the accuracy page.
"""

from collections.abc import Callable
from dataclasses import astuple, dataclass, replace
from datetime import date, timedelta
from typing import Any

import numpy as np

from crimeforecast.digests import digest
from crimeforecast.evaluation.past_forecasts import CellForecasts, PastForecast
from crimeforecast.forecasting.backtest.cells import cell_forecasts
from crimeforecast.forecasting.backtest.keys import Arrays, Cache, CacheKeys
from crimeforecast.forecasting.backtest.lists import PastLists
from crimeforecast.forecasting.lists.request import baseline_cells, list_request
from crimeforecast.forecasting.model_choice import blend_memory, blended, published_model
from crimeforecast.forecasting.question import Question, why_no_forecast
from crimeforecast.incidents.coverage.days import MAX_LAG_DAYS
from crimeforecast.incidents.history import History
from crimeforecast.models import BASELINES
from crimeforecast.models.level import Level, forecast_level
from crimeforecast.periods import Duration, Period
from crimeforecast.workers import JOBS_WORTH_SHARING, Workers

MIN_COVERED_SHARE = 0.5  # a period that is less covered is not scored
CHOICE_PERIODS = 13  # a past date chooses its model on at most this many periods before it
# A quick backtest reuses hotspots' shapes this long, as they are slow to fit. They then catch about 3% less.
SHAPES_KEPT = Duration(days=56)


@dataclass(frozen=True, eq=False)
class Backtest:
    """The forecasts of past periods, oldest first, each with what then happened."""

    warm_up: list[PastForecast]  # earlier periods that only weight the first blend, and have no hotspot list
    scored: list[PastForecast]
    lag: timedelta  # how long before its start each period's forecast was made

    @property
    def periods(self) -> list[PastForecast]:
        return [*self.warm_up, *self.scored]

    def copy(self) -> "Backtest":
        """A copy for another thread. Its periods share their arrays with these, but not cached results."""
        warm_up = [replace(past, _outcomes={}) for past in self.warm_up]
        return Backtest(warm_up, [replace(past, _outcomes={}) for past in self.scored], self.lag)


def run_backtest(
    question: Question,
    count: int,
    *,
    cache: Cache,
    workers: Workers,
    quick: bool,
    meanwhile: Callable[[], object] = lambda: None,
) -> Backtest:
    """Forecast the last `count` periods. If `quick`, periods within `SHAPES_KEPT` share their shapes.

    If the feed runs some weeks behind, each period gets the forecast made that many weeks before it, as a
    real one would. The fits themselves never depend on the lag, so they stay cached when it changes.
    `meanwhile` is any other work, to be done while the workers fit the last lists.
    """
    spec, history, keys = question.spec, question.known.history, CacheKeys(question)
    lag = timedelta(min((question.as_of - history.until).days, MAX_LAG_DAYS) // 7 * 7)
    periods_sharing = int(SHAPES_KEPT.days // spec.horizon.mean_days) if spec.hotspot_shape == "fitted" else 0
    # Spare periods, so that the first shapes do not depend on where scoring starts.
    spare = max(periods_sharing - 1, 0) if count else 0
    calendar = spec.horizon.calendar_periods(question.as_of, count + spare + blend_memory(question))
    periods = {
        period.start - lag: period
        for period in calendar
        if history.covered_share(period) >= MIN_COVERED_SHARE
        and not why_no_forecast(spec, history, period.start - lag)
    }
    shape_dates = {
        as_of: Duration(days=periods_sharing * spec.horizon.days).calendar_start(as_of)
        if quick and spare
        else as_of
        for as_of in periods
    }
    listed = {as_of for as_of, period in periods.items() if period in calendar[len(calendar) - count :]}
    wanted = {shape_dates[as_of] for as_of in listed}
    new = {shape_dates[as_of] for as_of in listed if not quick or keys.forecasts(as_of) not in cache}
    # If a worker process is already running, it takes more jobs to make starting others worthwhile.
    many = len(new) >= JOBS_WORTH_SHARING * (2 if workers.fits_ahead else 1)
    elsewhere = spec.hotspot_shape == "fitted" and (workers.remote or many)
    lists = PastLists(question, keys, cache, workers, elsewhere=elsewhere)

    made: dict[date, PastForecast] = {}
    for known, arrays in cell_forecasts(question, list(periods), keys, cache, workers):
        past = made[known.as_of] = _blend_and_choose(
            question, known.as_of, arrays, list(made.values()), count
        )
        if shape_dates[known.as_of] in wanted:
            lists.start(shape_dates[known.as_of], known, past.cells.expected[past.published])
        del known  # or it would still take its memory while the next date is judged
    meanwhile()

    backtest = Backtest(warm_up=[], scored=[], lag=lag)
    limits = list_request(question, question.known, np.zeros(len(question.grid)))
    for as_of, past in made.items():
        if as_of in listed:
            past.selection = lists.selection(shape_dates[as_of], past.cells.expected[past.published])
        if lag:
            past = _moved_to_period(question, past, periods[as_of], keys, cache)
        if past.selection:
            past.baseline_cells = baseline_cells(limits, past.cells, past.selection)
        (backtest.scored if past.selection else backtest.warm_up).append(past)
    return backtest


def _blend_and_choose(
    question: Question, as_of: date, arrays: Arrays, earlier: list[PastForecast], count: int
) -> PastForecast:
    """One past date's forecast, with the blend and model chosen on what was then known of `earlier`."""
    horizon, choice = question.spec.horizon, min(count, CHOICE_PERIODS)
    earlier = [past.as_known_on(as_of) for past in earlier[-max(choice, blend_memory(question), 1) :]]
    # Half a period's leeway, since a lag shifts months of unequal length.
    oldest = as_of - timedelta((blend_memory(question) + 0.5) * horizon.mean_days)
    cells = blended(
        question,
        horizon.starting(as_of),
        Level(*arrays["level"].tolist()),
        {name: arrays[name].astype(float) for name in question.lineup.fitted},
        [past for past in earlier if past.period.start >= oldest],
    )
    published = published_model(question, earlier[-choice:] if choice else [])
    return _with_outcome(question, cells, arrays["desks"], published=published)


def _with_outcome(
    question: Question, cells: CellForecasts, desk_points: np.ndarray, **fields: Any
) -> PastForecast:
    """The forecast with the incidents that then happened, less those at the desks known at the time."""
    known, history = question.known, question.known.history
    events = known.events_during(cells.period, desk_points)
    covered = History.of(events, history.start, history.covered).events
    return replace(PastForecast.beside(history, cells, **fields), events=covered)


def _moved_to_period(
    question: Question, made: PastForecast, period: Period, keys: CacheKeys, cache: Cache
) -> PastForecast:
    """The same map and list, scaled to the total that was then expected for the later `period`.

    The baselines are plain past counts, so they are not scaled.
    """
    as_of = made.period.start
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
    desks = cache[keys.forecasts(as_of)]["desks"]
    return _with_outcome(question, cells, desks, published=made.published, selection=selection)
