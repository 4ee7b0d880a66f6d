"""Stores the tables behind the report's model page."""

import numpy as np
import pandas as pd

from crimeforecast.evaluation.diagnostics import Scored, diagnostics, predictor_means
from crimeforecast.grid import Grid
from crimeforecast.store.database import Store

TABLES = ("model_fit", "count_calibration", "ranking_curves", "forecast_against_actual", "predictor_means")


def store_diagnostics(
    store: Store,
    forecast_name: str,
    grid: Grid,
    features: pd.DataFrame,
    listed: np.ndarray,
    scored: list[Scored],
) -> None:
    """`features` has the published predictors, and `listed` marks the cells in hotspots, in grid order."""
    tables = diagnostics(scored, grid.area_m2) | {"predictor_means": predictor_means(features, listed)}
    for table in TABLES:
        store.replace(table, tables.get(table, pd.DataFrame()), forecast=forecast_name)
