"""Fits every model on the rolling year, and forecasts the coming period in each cell."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from crimeforecast.evaluation.intervals import Spread, fit_spread, tally
from crimeforecast.evaluation.past_forecasts import CellForecasts, PastForecast, cell_spread
from crimeforecast.evaluation.profiles import FEWEST
from crimeforecast.features.table import FeatureBuilder, Features
from crimeforecast.forecasting.backtest import Backtest
from crimeforecast.forecasting.choosing import blend_memory, blended, published_model
from crimeforecast.forecasting.coverage_tables import coverage_tables
from crimeforecast.forecasting.question import Question
from crimeforecast.forecasting.tuning import tuned_settings
from crimeforecast.incidents.counted import counted_line, unplaced_notice
from crimeforecast.incidents.homes import evidence
from crimeforecast.models.base import Training
from crimeforecast.models.fitting import Fit, fit_and_describe
from crimeforecast.models.level import Level, forecast_level
from crimeforecast.models.training import TrainingSets
from crimeforecast.periods import YEAR, Period
from crimeforecast.workers import Job, Workers

RECENT_YEARS = 3  # as far back as a briefing looks
YEARS_COUNTED = {"last_year": 1, "three_years": 3}  # by the models that are plain counts


@dataclass(frozen=True, eq=False, kw_only=True)
class Trained:
    features: Features
    training: Training
    fits: dict[str, Fit]
    cells: CellForecasts
    published: str
    spread: Spread  # of a cell's count, without the level's uncertainty

    @property
    def expected(self) -> np.ndarray:
        return self.cells.expected[self.published]


def start_fits(
    question: Question, builder: FeatureBuilder, searches: pd.DataFrame | None, workers: Workers
) -> Callable[[Backtest], Trained]:
    """The fits run while the caller backtests. Call the result with that backtest, to blend and choose."""
    known, models = question.known, question.lineup.fitted
    features, tuned = builder.on(known.as_of, known), tuned_settings(searches, known.as_of)
    training, level = (
        TrainingSets(builder).on(known, features),
        forecast_level(known.history, question.period),
    )
    jobs = {
        name: (workers.fit if model.libraries else workers.submit)(
            fit_and_describe,
            name,
            model(tuned.get(name)),
            training,
            features.table,
            level,
            elsewhere=workers.remote or model.own_process,
        )
        for name, model in models.items()
    }
    return partial(_trained, question, features, training, level, jobs)


def _trained(
    question: Question,
    features: Features,
    training: Training,
    level: Level,
    jobs: dict[str, Job[Fit]],
    backtest: Backtest,
) -> Trained:
    # Those with a process of their own are slowest, so they are waited for last.
    done = {
        name: jobs[name]() for name in sorted(jobs, key=lambda name: question.lineup.fitted[name].own_process)
    }
    fits = {name: done[name] for name in jobs}
    weighed = question.spec.horizon.calendar_periods(question.as_of, blend_memory(question))
    recent = [past for past in backtest.periods if past.period in weighed]
    published = published_model(question, backtest.scored)
    return Trained(
        features=features,
        training=training,
        fits=fits,
        cells=blended(
            question, question.period, level, {name: fit.expected for name, fit in fits.items()}, recent
        ),
        published=published,
        spread=cell_spread(published, backtest.periods)
        if backtest.periods
        else _baseline_spread(training, fits),
    )


def summarise(question: Question, trained: Trained, scored: Sequence[PastForecast]) -> dict:
    """The whole area's figures, in the columns of `forecast_summary`."""
    level, total = trained.cells.level, trained.expected.sum(keepdims=True)
    # A model that is not scaled to the area's level is as unsure of it as the two disagree.
    disagreement = float(np.log((total[0] + 1) / (level.expected + 1)) ** 2)
    [bounds] = (
        Spread(trained.spread.clumping, level.variance + disagreement).intervals(total).to_dict("records")
    )
    known = question.known
    rows, placed = known.rows_by_label(since=YEAR.shift(known.history.until, -RECENT_YEARS))
    return {
        "counted": counted_line(placed, known.offences),
        "unplaced": unplaced_notice(rows, placed, known.offences),
        "title": question.spec.title,
        "as_of": question.as_of,
        "replay": question.replay,
        "horizon": str(question.spec.horizon),
        "period_start": question.period.start,
        "period_end": question.period.end,
        "data_until": question.known.history.until,
        "expected": float(total[0]),
        "lower": bounds["lower"],
        "upper": bounds["upper"],
        "published_model": trained.published,
        "published_reason": _reason(question, scored),
    }


def cell_tables(question: Question, trained: Trained) -> dict[str, pd.DataFrame]:
    """The forecast, what it was made from, and what each model learnt."""
    grid, cells = question.grid, trained.cells
    period = {
        "period_start": np.datetime64(cells.period.start),
        "period_end": np.datetime64(cells.period.end),
    }
    bounds = (
        trained.spread.with_level(cells.level.variance).intervals(trained.expected).drop(columns="promised")
    )
    labels = question.known.offences.labels(question.inputs.incidents.rows["offence"].array)
    excluded = np.array(list(question.exclusions.values()), object)
    tables = {
        "cell_features": _long(trained.features.published, "feature", "value"),
        "forecasts": _long(pd.DataFrame(cells.expected, grid.cell_ids), "model", "expected").assign(**period),
        "latest_forecast": bounds.assign(
            cell_id=grid.cell_ids,
            expected=trained.expected,
            model=trained.published,
            pooled=_pooled(question, trained.published),
            **period,
        ),
        "forecast_offences": pd.DataFrame({"offence": pd.array(labels, "str")}),
        **coverage_tables(question),
        "exclusions": pd.DataFrame({"name": list(question.exclusions), "wkt": grid.to_wkt(excluded)}),
        "blend_weights": pd.DataFrame(cells.weights.items(), columns=["model", "weight"]),
    }
    learnt: dict[str, list[pd.DataFrame]] = {}
    for model, fit in trained.fits.items():
        for table, rows in fit.tables.items():
            learnt.setdefault(table, []).append(rows.assign(model=model))
    return tables | {table: pd.concat(parts, ignore_index=True) for table, parts in learnt.items()}


def _pooled(question: Question, model: str) -> np.ndarray:
    """The cells whose own forecast is not shown. A plain count would show one incident, and any model a home.

    Empty cells are pooled too, or to be pooled would itself be the sign.
    """
    events, cells = question.known.history.events, len(question.grid)
    if events.home is None and model not in YEARS_COUNTED:
        return np.zeros(cells, dtype=bool)
    since = YEAR.shift(question.as_of, -YEARS_COUNTED.get(model, RECENT_YEARS))
    events = events.during(Period(since, question.as_of))
    return evidence(events.cell, events.count, events.homes, cells) < FEWEST


def _long(wide: pd.DataFrame, name: str, value: str) -> pd.DataFrame:
    """A row for each cell and column."""
    columns = pd.Categorical.from_codes(np.arange(wide.shape[1]).repeat(len(wide)), list(wide))
    rows = {"cell_id": np.tile(wide.index, wide.shape[1]), name: columns, value: wide.to_numpy().ravel("F")}
    return pd.DataFrame(rows, copy=False)


def _baseline_spread(training: Training, fits: Mapping[str, Fit]) -> Spread:
    """With no backtest, a model's errors on its own training rows would flatter it. Past counts' do not."""
    expected = np.mean([fits[name].fitted for name in ("three_years", "kde")], axis=0)
    expected *= (training.weights @ training.counts + 1) / (training.weights @ expected + 1)
    return fit_spread([tally(expected, training.counts, training.weights)], Spread())


def _reason(question: Question, scored: Sequence[PastForecast]) -> str:
    if question.spec.publish != "auto":
        return "The configuration names it."
    if not scored:
        return "It is listed first, and there is no backtest to choose by."
    periods = f"{len(scored)} backtest period{'s' if len(scored) > 1 else ''}"
    return f"It had the lowest error (Poisson deviance) over {periods}."
