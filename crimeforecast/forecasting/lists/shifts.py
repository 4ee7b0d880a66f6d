"""Splits each hotspot's forecast by weekday and shift, and scores that split on past periods."""

from datetime import date, time, timedelta

import numpy as np
import pandas as pd

from crimeforecast.config.shifts import Shifts
from crimeforecast.forecasting.backtest import Backtest
from crimeforecast.forecasting.inputs import HotspotList
from crimeforecast.forecasting.lists.harm import harm_weights
from crimeforecast.forecasting.question import Question
from crimeforecast.grid import Grid
from crimeforecast.hotspots.selection import Selection
from crimeforecast.patrol import shift_forecast
from crimeforecast.patrol.shift_forecast import WeekModel, split
from crimeforecast.patrol.week import COLUMNS, WeekTimes, slot_minutes
from crimeforecast.periods import YEAR, Period
from crimeforecast.workers import Job, Workers


def shift_tables(question: Question, hotspots: HotspotList) -> dict[str, pd.DataFrame]:
    """The tables `shifts`, which describes the shifts, and `hotspot_shifts`.

    The second has a row for each hotspot, weekday and shift. Its `expected` is for all such shifts in the
    period, such as every Friday night, and its `expected_each` is for one of them.
    """
    shifts = question.inputs.shifts
    times = _times(question, question.as_of, question.as_of, hotspots.selection.cells)
    model = WeekModel.fit(times, question.as_of, question.grid, shifts)
    described = {
        "shift": shifts.names,
        "position": np.arange(len(shifts)) + 1,
        "starts": [time(*divmod(start, 60)) for start in shifts.starts],
        "minutes": slot_minutes(shifts)[: len(shifts)],
        "basis": model.basis,
    }
    by_shift = _hotspot_shifts(question, model, hotspots) if len(hotspots.rows) else pd.DataFrame()
    return {"shifts": pd.DataFrame(described), "hotspot_shifts": by_shift}


def _hotspot_shifts(question: Question, model: WeekModel, hotspots: HotspotList) -> pd.DataFrame:
    shifts, rows, columns = question.inputs.shifts, hotspots.rows, {}
    [shares] = model.shares([hotspots.selection])
    columns["expected"], each = split(rows["expected"].to_numpy(), shares, hotspots.period)
    columns["expected_each"] = each
    if question.spec.harm:
        by_harm = shares * model.mean_harm(hotspots.selection.shapes, harm_weights(question))
        columns["harm"], each = split(rows["harm"].to_numpy(float), by_harm, hotspots.period)
        columns["harm_each"] = each
    columns["stands_out"] = shift_forecast.stands_out(each, shifts) & model.timed
    index = pd.MultiIndex.from_product(
        [rows["hotspot_id"], range(7), shifts.names], names=["hotspot_id", "weekday", "shift"]
    )
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index).reset_index()


def _times(question: Question, first_as_of: date, end: date, cells: np.ndarray) -> WeekTimes:
    rows = question.known.rows_since(YEAR.shift(first_as_of, -shift_forecast.YEARS), *COLUMNS)
    rows = rows.iloc[: rows["day"].searchsorted(end.toordinal())]
    return shift_forecast.week_times(
        shift_forecast.sample_far_rows(rows, question.grid, cells), question.inputs.shifts
    )


def start_shift_scores(question: Question, backtest: Backtest, workers: Workers) -> Job[pd.DataFrame]:
    """Has a worker make the rows of `shift_scores`, one for each backtest period."""
    lists = [
        (past.period, past.selection)
        for past in backtest.scored
        if past.selection and len(past.selection.cells)
    ]
    if not lists:
        return pd.DataFrame  # a `Job` is called for its result, and this gives an empty table
    cells = np.concatenate([selection.cells for _, selection in lists])
    times = _times(question, lists[0][0].start - backtest.lag, lists[-1][0].end, cells)
    return workers.share(_scores, lists, times, backtest.lag, question.grid, question.inputs.shifts)


def _scores(
    waiting: list[tuple[Period, Selection]], times: WeekTimes, lag: timedelta, grid: Grid, shifts: Shifts
) -> pd.DataFrame:
    """The weekly pattern barely changes in a year, so up to a year of periods share one fitted model."""
    rows = []
    while waiting and shift_forecast.has_times(times):
        first = waiting[0][0].start
        together = [pair for pair in waiting if pair[0].start < first + timedelta(365)]
        waiting = waiting[len(together) :]
        model = WeekModel.fit(times, first - lag, grid, shifts)
        weeks = model.shares([selection for _, selection in together])
        rows += [
            period.as_row() | shift_forecast.score_shifts(times, period, selection, shares)
            for (period, selection), shares in zip(together, weeks, strict=True)
        ]
    return pd.DataFrame(rows)
