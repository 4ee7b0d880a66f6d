"""Caches a backtest's score tables, for the nights on which none of its periods has changed."""

import io
from collections.abc import Callable

import numpy as np
import pandas as pd
import shapely

from crimeforecast.digests import digest
from crimeforecast.forecasting.backtest import Backtest
from crimeforecast.forecasting.backtest.keys import Cache
from crimeforecast.forecasting.question import Question
from crimeforecast.periods import Period

Tables = dict[str, pd.DataFrame]


def cached_tables(question: Question, backtest: Backtest, cache: Cache, work: Callable[[], Tables]) -> Tables:
    """The result of `work`, from the cache if possible.

    `work` must depend only on the backtest and on the incidents up to the end of its last period.
    """
    if not backtest.scored:
        return work()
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
    key = digest(settings, periods, int(incidents.hashes[dated].sum()))
    if key not in cache:
        cache[key] = {
            name: np.frombuffer(rows.to_parquet(index=False), np.uint8) for name, rows in work().items()
        }
    return {name: pd.read_parquet(io.BytesIO(content.tobytes())) for name, content in cache[key].items()}
