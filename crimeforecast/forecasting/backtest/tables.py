"""A backtest's score tables. They are cached, for the nights on which none of its periods has changed."""

import io
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import shapely

from crimeforecast.digests import digest
from crimeforecast.evaluation.past_forecasts import PastForecast
from crimeforecast.forecasting.backtest import Backtest
from crimeforecast.forecasting.backtest.keys import Arrays, Cache
from crimeforecast.forecasting.lists.shifts import start_shift_scores
from crimeforecast.forecasting.question import Question
from crimeforecast.forecasting.scores import score_tables
from crimeforecast.periods import Period
from crimeforecast.workers import Workers

Tables = dict[str, pd.DataFrame]


def start_score_tables(
    question: Question, backtest: Backtest, cache: Cache, workers: Workers
) -> Callable[[PastForecast | None], Tables]:
    """A worker does the scoring. To get the tables, call the result with a replay's own period, or None."""
    key = _key(question, backtest) if backtest.scored and not question.replay else None
    if key and key in cache:
        return lambda test: _unpacked(cache[key])
    shift_scores = start_shift_scores(question, backtest, workers)
    score = partial(
        score_tables,
        backtest.copy(),  # it is sent from another thread, while this one goes on using its periods
        grid=question.grid,
        hotspots=question.spec.hotspots,
        baseline=question.lineup.baseline,
        data_end=question.inputs.incidents.feeds.end,
    )
    started = workers.share(score, None) if key else None

    def finish(test: PastForecast | None) -> Tables:
        tables = (started() if started else score(test)) | {"shift_scores": shift_scores()}
        if not key:
            return tables
        cache[key] = {
            name: np.frombuffer(rows.to_parquet(index=False), np.uint8) for name, rows in tables.items()
        }
        return _unpacked(cache[key])

    return finish


def _unpacked(arrays: Arrays) -> Tables:
    return {name: pd.read_parquet(io.BytesIO(content.tobytes())) for name, content in arrays.items()}


def _key(question: Question, backtest: Backtest) -> str:
    """A digest of the backtest, and of the incidents up to the end of its last period."""
    incidents, history = question.inputs.incidents, question.known.history
    dated = history.events.during(Period(history.start, backtest.scored[-1].period.end)).row
    periods = [
        [past.period, past.published, past.cells.level, past.covered, past.cells_covered, past.actual]
        + list(past.cells.expected.values())
        + list(past.baseline_cells.values())
        + ([past.selection.expected, *shapely.to_wkb(past.selection.shapes)] if past.selection else [])
        for past in backtest.periods
    ]
    settings = question.spec, question.inputs.shifts, question.known.settings, backtest.lag
    return digest(settings, periods, int(incidents.hashes[dated].sum()))
