"""Builds the score tables: how the forecasts did in the backtest and, for a replay, in its own period."""

from dataclasses import replace
from datetime import date

import pandas as pd

from crimeforecast.evaluation import baseline_gains, scorecard
from crimeforecast.evaluation.diagnostics import Scored, diagnostics, predictor_means
from crimeforecast.evaluation.past_forecasts import PastForecast
from crimeforecast.forecasting.backtest import Backtest
from crimeforecast.forecasting.lists import comparisons
from crimeforecast.forecasting.lists.request import baseline_cells, list_request
from crimeforecast.forecasting.question import Question
from crimeforecast.forecasting.training import Trained
from crimeforecast.grid import Grid
from crimeforecast.hotspots.overlay import cell_shares
from crimeforecast.hotspots.selection import Selection
from crimeforecast.models import BLEND
from crimeforecast.models.drivers import busiest_cells
from crimeforecast.periods import YEAR

LISTED_SHARE = 0.25  # a cell with this much of its area in hotspots counts as one of them


def replayed_period(question: Question, trained: Trained, selection: Selection) -> PastForecast | None:
    """A replay's forecast with what then happened. None for a real forecast, or with no later data."""
    if not question.replay:
        return None
    hindsight = replace(question.known, as_of=question.inputs.incidents.feeds.end).history
    if not hindsight.recorded_share(question.period):
        return None
    request = list_request(question, question.known, trained.expected)
    return PastForecast.beside(
        hindsight,
        trained.cells,
        published=trained.published,
        selection=selection,
        baseline_cells=baseline_cells(request, trained.cells, selection),
        issued=True,
    )


def score_tables(
    backtest: Backtest, test: PastForecast | None, *, grid: Grid, hotspots: int, baseline: str, data_end: date
) -> dict[str, pd.DataFrame]:
    """The tables of metrics, interval coverage and gains, by name. `test` is from `replayed_period`.

    `hotspots` is the number that was asked for. `baseline` is compared with, unless another was stronger.
    """
    scored = backtest.scored
    baseline = baseline_gains.strongest_baseline(scored, baseline)
    newest = test or next(reversed(scored), None)
    # Models are scored on as many cells as the list has places, which quotas by district may set.
    length = (newest and newest.selection and len(newest.selection.shapes)) or hotspots
    compared, lengths = [], []
    for kind, periods in (("test", [test] if test else []), ("backtest", scored)):
        if not periods:
            continue
        tallies = baseline_gains.list_tallies(periods, baseline)
        ends = tallies["period_end"].clip(upper=data_end)
        compared += comparisons.comparison(kind, tallies.assign(period_end=ends))
        lengths += [row | {"kind": kind} for row in baseline_gains.by_length(periods, baseline, length)]
    catches = baseline_gains.baseline_catches(scored) if scored else {}
    metrics, coverage, chances = [], [], []
    for position, past in enumerate([*scored, test] if test else scored):
        kind = "test" if past is test else "backtest"
        rows = scorecard.metrics(past, grid, [hotspots, length], baseline)
        metrics.append(rows.assign(kind=kind))
        inside, sums = scorecard.calibration(past, [*backtest.warm_up, *scored[:position]])
        coverage.append(inside.assign(kind=kind))
        chances.append(sums)
    return {
        "metrics": pd.concat(metrics, ignore_index=True) if metrics else pd.DataFrame(),
        "interval_coverage": pd.concat(coverage, ignore_index=True) if metrics else pd.DataFrame(),
        "reliability": scorecard.reliability(chances) if metrics else pd.DataFrame(),
        "model_gains": baseline_gains.gains(scored, baseline, top=length) if scored else pd.DataFrame(),
        "baseline_catches": pd.DataFrame(catches.items(), columns=["baseline", "caught"]),
        "comparisons": pd.DataFrame(compared, columns=None if compared else ["kind"]),
        "list_lengths": pd.DataFrame(lengths, columns=None if lengths else ["kind"]),
    }


def diagnostic_tables(
    question: Question, trained: Trained, selection: Selection, latest: PastForecast | None
) -> dict[str, pd.DataFrame]:
    """How each model fitted the rolling year, and how it did on `latest`, which it had not seen."""
    training, [year] = trained.training, YEAR.before(question.as_of, 1)
    scored = [
        Scored(name, "in", year, expected=fit.fitted, actual=training.counts, weights=training.weights)
        for name, fit in trained.fits.items()
    ]
    if latest:
        scored += [
            Scored(name, "out", latest.period, expected=latest.expected(name), actual=latest.actual)
            for name in latest.cells.expected
        ]
    listed = cell_shares(question.grid, selection.shapes).sum(axis=0) >= LISTED_SHARE
    means = predictor_means(trained.features.published, listed)
    return diagnostics(scored, question.grid.area_m2) | {
        "predictor_means": means,
        "forecast_drivers": _drivers(trained),
    }


def _drivers(trained: Trained) -> pd.DataFrame:
    """The rows of `forecast_drivers` for the published model.

    In a blend, each member is weighted by its part of the forecast for the busiest cells.
    """
    cells, fits = busiest_cells(trained.features.table), trained.fits
    members = trained.cells.weights if trained.published == BLEND else {trained.published: 1.0}
    parts = [
        weight * fits[name].expected[cells].sum() / max(fits[name].expected.sum(), 1e-300)
        for name, weight in members.items()
    ]
    if not sum(parts):
        return pd.DataFrame()
    left = pd.DataFrame([fits[name].shares_left for name in members]).T @ parts / sum(parts)
    return pd.DataFrame({"driver": left.index, "ratio": 1 / left.clip(lower=1e-6), "cells": len(cells)})
