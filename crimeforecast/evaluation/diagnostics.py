"""Tables that show how each model fitted its training rows, and how it did on a period that it had not seen.

Each model's forecasts and outcomes go in. The rows that come out are stored, and drawn on the models page.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from crimeforecast.evaluation.count_fit import CountFit
from crimeforecast.evaluation.metrics import poisson_deviance, r2, ranking_curves, rmse, weighted_roc_auc
from crimeforecast.periods import Period

EVERY_RANK_TO, LATER_RANKS = 1000, 200  # enough to draw a curve, without a row for each cell


@dataclass(frozen=True, eq=False)
class Scored:
    """A model's forecasts beside what happened.

    If `sample` is "in", the rows are its training rows. If it is "out", they are the cells in a later period.
    """

    model: str
    sample: Literal["in", "out"]
    period: Period
    expected: np.ndarray  # over the days that `actual` covers, so already multiplied by exposure
    actual: np.ndarray
    weights: np.ndarray | None = None  # how many rows each stands for

    @property
    def row_weights(self) -> np.ndarray:
        return np.ones(len(self.actual)) if self.weights is None else self.weights


def diagnostics(scored: Sequence[Scored], area_m2: np.ndarray) -> dict[str, pd.DataFrame]:
    """The rows of the diagnostic tables, by table name. `area_m2` has each cell's area.

    `alpha` is the dispersion of a negative binomial (NB2) distribution around the forecasts.
    """
    parts: dict[str, list[pd.DataFrame]] = {}
    alphas: dict[str, tuple[float, str]] = {}
    for one in sorted(scored, key=lambda one: one.sample != "in"):
        counts = CountFit(one.expected, one.actual, one.row_weights)
        # Out of sample, a model is held to the alpha of its training rows, if it has any.
        if one.model not in alphas:
            alphas[one.model] = counts.best_alpha(), one.sample
        alpha, alpha_sample = alphas[one.model]
        fit = {"alpha": alpha, "alpha_sample": alpha_sample, **counts.losses(alpha), **_errors(one)}
        tables = {"model_fit": pd.DataFrame([fit]), "count_calibration": counts.calibration(alpha)}
        if one.sample == "out":
            tables["ranking_curves"] = _thinned_curves(one, area_m2)
            tables["forecast_against_actual"] = _pooled_cells(one)
        for table, rows in tables.items():
            parts.setdefault(table, []).append(rows.assign(model=one.model, sample=one.sample))
    return {table: pd.concat(frames, ignore_index=True) for table, frames in parts.items()}


def predictor_means(features: pd.DataFrame, listed: np.ndarray) -> pd.DataFrame:
    """Each predictor's mean over the cells that are `listed` and over the rest. NaN if there are none.

    The columns are `feature`, `inside`, `outside`, and `sd`, the standard deviation over all cells.
    """
    values = features.to_numpy(float)
    means = {
        side: values.mean(axis=0, where=cells[:, None]) if cells.any() else np.nan
        for side, cells in (("inside", listed), ("outside", ~listed))
    }
    return pd.DataFrame({"feature": features.columns, **means, "sd": values.std(axis=0)})


def _errors(one: Scored) -> dict[str, object]:
    measures = {"poisson_deviance": poisson_deviance, "rmse": rmse, "r2": r2, "roc_auc": weighted_roc_auc}
    errors = {name: measure(one.expected, one.actual, one.weights) for name, measure in measures.items()}
    return one.period.as_row() | errors


def _thinned_curves(one: Scored, area_m2: np.ndarray) -> pd.DataFrame:
    """The `ranking_curves` at each rank up to `EVERY_RANK_TO`, and then at evenly spaced ones."""
    cells = len(area_m2)
    first = np.arange(min(EVERY_RANK_TO, cells))
    later = np.linspace(first[-1], cells - 1, LATER_RANKS).round().astype(int)
    return ranking_curves(one.expected, one.actual, area_m2).iloc[np.union1d(first, later)]


def _pooled_cells(one: Scored) -> pd.DataFrame:
    """Pools the cells that had the same count, and the same forecast to the nearest 1% of the largest."""
    step = np.round(100 * one.expected / (one.expected.max() or 1))
    # A step is from 0 to 100, so each pair of count and step has a number of its own.
    _, first, pool = np.unique(101 * one.actual + step, return_index=True, return_inverse=True)
    cells = np.bincount(pool)
    return pd.DataFrame(
        {"expected": np.bincount(pool, one.expected) / cells, "actual": one.actual[first], "cells": cells}
    )
