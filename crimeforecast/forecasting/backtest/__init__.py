"""Replays a forecast over the calendar periods before its as-of date, each from what was known by then."""

from dataclasses import astuple, dataclass, replace
from datetime import date, timedelta
from typing import Any

import numpy as np

from crimeforecast.digests import digest
from crimeforecast.evaluation.past_forecasts import CellForecasts, PastForecast
from crimeforecast.forecasting.backtest.cells import cell_forecasts
from crimeforecast.forecasting.backtest.keys import Arrays, Cache, CacheKeys
from crimeforecast.forecasting.backtest.lists import PastLists
from crimeforecast.forecasting.choosing import blend_memory, blended, published_model
from crimeforecast.forecasting.lists.request import baseline_cells, list_request
from crimeforecast.forecasting.question import Question, shortage
from crimeforecast.incidents.coverage.days import MAX_LAG_DAYS
from crimeforecast.incidents.history import History
from crimeforecast.models import BASELINES
from crimeforecast.models.level import Level, forecast_level
from crimeforecast.periods import Duration, Period
from crimeforecast.workers import JOBS_WORTH_SHARING, Workers

MIN_COVERED_SHARE = 0.5  # a period that is less covered is not scored
CHOICE_PERIODS = 13  # a past date chooses its model on at most so many periods before it
# Fitting shapes is most of a weekly backtest's work. Kept this long, they catch about 3% less than new ones.
SHAPES_KEPT = Duration(days=56)


@dataclass(frozen=True, eq=False)
class Backtest:
    warm_up: list[PastForecast]  # the first blend is weighted on these; they have no lists
    scored: list[PastForecast]
    lag: timedelta  # each period was forecast as of so long before its start

    @property
    def periods(self) -> list[PastForecast]:
        return [*self.warm_up, *self.scored]


def run_backtest(question: Question, count: int, *, cache: Cache, workers: Workers, quick: bool) -> Backtest:
    """The last `count` periods. If `quick`, those shorter than `SHAPES_KEPT` share their shapes.

    Where the feed runs behind, each period gets the forecast of as many weeks before. So nothing that is
    fitted depends on today's lag, which comes and goes with the publisher's rhythm.
    """
    spec, history, keys = question.spec, question.known.history, CacheKeys(question)
    lag = timedelta(min((question.as_of - history.until).days, MAX_LAG_DAYS) // 7 * 7)
    sharing = int(SHAPES_KEPT.days // spec.horizon.mean_days) if spec.hotspot_shape == "fitted" else 0
    # Spare periods, so that the first shapes do not depend on where scoring starts.
    spare = max(sharing - 1, 0) if count else 0
    calendar = spec.horizon.calendar_periods(question.as_of, count + spare + blend_memory(question))
    periods = {
        period.start - lag: period
        for period in calendar
        if history.covered_share(period) >= MIN_COVERED_SHARE
        and not shortage(spec, history, period.start - lag)
    }
    turns = {
        as_of: Duration(days=sharing * spec.horizon.days).calendar_start(as_of) if quick and spare else as_of
        for as_of in periods
    }
    listed = {as_of for as_of, period in periods.items() if period in calendar[len(calendar) - count :]}
    wanted = {turns[as_of] for as_of in listed}
    new = {turns[as_of] for as_of in listed if not quick or keys.forecasts(as_of) not in cache}
    # A process that is already running takes a few more jobs before others are worth starting.
    many = len(new) >= JOBS_WORTH_SHARING * (2 if workers.fits_ahead else 1)
    elsewhere = spec.hotspot_shape == "fitted" and (workers.remote or many)
    lists = PastLists(question, keys, cache, workers, elsewhere=elsewhere)

    made: dict[date, PastForecast] = {}
    for known, arrays in cell_forecasts(question, list(periods), keys, cache, workers):
        past = made[known.as_of] = _as_made(question, known.as_of, arrays, list(made.values()), count)
        if turns[known.as_of] in wanted:
            lists.start(turns[known.as_of], known, past.cells.expected[past.published])
        del known  # or it would still take its memory while the next date is judged

    backtest = Backtest(warm_up=[], scored=[], lag=lag)
    limits = list_request(question, question.known, np.zeros(len(question.grid)))
    for as_of, past in made.items():
        if as_of in listed:
            past.selection = lists.selection(turns[as_of], past.cells.expected[past.published])
        if lag:
            past = _used_late(question, past, periods[as_of], keys, cache)
        if past.selection:
            past.baseline_cells = baseline_cells(limits, past.cells, past.selection)
        (backtest.scored if past.selection else backtest.warm_up).append(past)
    return backtest


def _as_made(
    question: Question, as_of: date, arrays: Arrays, earlier: list[PastForecast], count: int
) -> PastForecast:
    """The models' forecasts, blended and chosen among by what had been reported of `earlier` periods."""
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
    return _beside(question, cells, arrays["desks"], published=published)


def _beside(question: Question, cells: CellForecasts, desk_points: np.ndarray, **fields: Any) -> PastForecast:
    """With what then happened. As for a real list, only the desks that were known by then are left out."""
    known, history = question.known, question.known.history
    events = known.events_during(cells.period, desk_points)
    covered = History.of(events, history.start, history.covered).events
    return replace(PastForecast.beside(history, cells, **fields), events=covered)


def _used_late(
    question: Question, made: PastForecast, period: Period, keys: CacheKeys, cache: Cache
) -> PastForecast:
    """The same map and list, at the level that was then expected for the later `period`."""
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
    return _beside(question, cells, desks, published=made.published, selection=selection)
