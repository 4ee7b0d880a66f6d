"""Makes the tables that say what past forecasts' top places caught, and how well their intervals held.

A `PastForecast` goes in, and rows for the store come out.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import shapely

from crimeforecast.dispersion import Spread
from crimeforecast.evaluation.metrics import best_cells, cell_metrics
from crimeforecast.evaluation.past_forecasts import ListCalibration, PastForecast, cell_spread
from crimeforecast.grid import Grid

USUAL_TOPS = (10, 50, 100, 200)  # always scored, so that lists of other lengths can be compared
# Finer at the low end, where most cells are.
CHANCE_BINS = np.array([0, 0.01, 0.03, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9])
HOTSPOTS, BASELINE_LIST = "hotspots", "baseline_list"


def metrics(past: PastForecast, grid: Grid, lengths: Sequence[int], baseline: str) -> pd.DataFrame:
    """One period's metrics for every model's top cells, for the hotspot list, and for `baseline`'s list.

    `lengths` are the numbers of top cells to score besides `USUAL_TOPS`.
    """
    assert past.selection is not None
    tops = [top for top in (*USUAL_TOPS, *lengths) if top <= len(grid)]
    rows = [
        (*row, model)
        for model in past.cells.expected
        for row in cell_metrics(past.expected(model), past.actual, grid.area_m2, tops)
    ]
    cells, shapes = past.baseline_cells[baseline], past.selection.shapes
    area_m2 = shapely.area(shapes) * grid.unit_m**2
    lists = [
        (HOTSPOTS, past.hotspot_actual, area_m2, past.hotspot_expected),
        (BASELINE_LIST, past.actual[cells], grid.area_m2[cells], past.expected(baseline)[cells]),
    ]
    rows += [(*row, name) for name, *figures in lists for row in _list_metrics(past.actual, grid, *figures)]
    table = pd.DataFrame(rows, columns=["metric", "top", "value", "model"])
    return table.assign(top=table["top"].astype("Int32"), **past.period.as_row())


def calibration(past: PastForecast, earlier: Sequence[PastForecast]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Checks the intervals that would have been published for a period, given the `earlier` ones.

    Returns two tables. The first has a row each for cells, hotspots and the area's total: how many there are
    (`units`), the share that fell `inside` their intervals, and the share that should have (`promised`). The
    second has sums over the cells in each of `CHANCE_BINS`, for `reliability`.
    """
    assert past.selection is not None
    level, spread = past.cells.level, cell_spread(past.published, earlier)
    lists, expected = ListCalibration.learn(earlier, spread), past.expected(past.published)
    listed = past.hotspot_expected * (1 if past.issued else lists.scale)
    cells = spread.with_level(level.variance).intervals(expected)
    hotspots = lists.spread.with_level(level.variance + lists.list_variance).intervals(listed)
    area = Spread(spread.clumping, level.variance).intervals(expected.sum(keepdims=True))
    units = {
        "cells": (cells, past.actual),
        "hotspots": (hotspots, past.hotspot_actual),
        "area": (area, past.actual.sum(keepdims=True)),
    }
    rows = [
        (unit, len(actual), np.mean((ends.lower <= actual) & (actual <= ends.upper)), ends.promised.mean())
        for unit, (ends, actual) in units.items()
        if len(actual)
    ]
    coverage = pd.DataFrame(rows, columns=["unit", "units", "inside", "promised"])
    chances = pd.DataFrame({"p_any": cells.p_any, "observed": past.actual > 0, "cells": 1})
    sums = chances.groupby(np.digitize(cells.p_any, CHANCE_BINS)).sum()
    return coverage.assign(period_start=past.period.start), sums


def reliability(sums: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The forecast chance of any incident beside the share of cells that had one, in `CHANCE_BINS`."""
    pooled = pd.concat(sums).groupby(level=0).sum()
    return pooled.assign(p_any=pooled.p_any / pooled.cells, observed=pooled.observed / pooled.cells)


def _list_metrics(
    actual: np.ndarray, grid: Grid, caught: np.ndarray, area_m2: np.ndarray, expected: np.ndarray
) -> list[tuple[str, int | None, float]]:
    """Rows of `metric`, `top` and `value` for one list, as `evaluation.metrics` defines them.

    `actual` has an entry for each cell, and the other arrays have one for each place on the list.
    """
    best, total = best_cells(actual, len(caught)), caught.sum()
    with np.errstate(divide="ignore", invalid="ignore"):
        area_share = area_m2.sum() / grid.area_m2.sum()
        values = {
            "caught": total,
            "area_share": area_share,
            "pai": total / actual.sum() / area_share,
            "pei": total / area_m2.sum() / (actual[best].sum() / grid.area_m2[best].sum()),
            "rri": expected.sum() / total,
        }
    rows = [(name, len(caught), value) for name, value in values.items() if np.isfinite(value)]
    return [*rows, ("incidents", None, actual.sum())]
