"""Measures of how well a forecast for each cell did against what then happened.

The arguments `expected`, `actual` and `area_m2` have an entry for each cell, and `weights` says how many rows
each stands for. Cells are ranked by forecast, highest first, and ties go to the lower index. For the top r:

- PAI (predictive accuracy index) is their share of the incidents over their share of the area.
- PEI (predictive efficiency index) is that PAI over the PAI of the r cells that turned out highest. Cells
  that the boundary clips can take it past 1.
- RRI (recapture rate index) is forecast over actual incidents in them.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

# A forecast of zero has infinite deviance wherever an incident follows, so it is scored as this much.
MIN_EXPECTED = 1e-4


def cell_metrics(
    expected: np.ndarray, actual: np.ndarray, area_m2: np.ndarray, tops: Iterable[int]
) -> list[tuple[str, int | None, float]]:
    """Rows of `metric`, `top` and `value`; `top` is None for a metric of all cells.

    An undefined value, such as PAI in a period without incidents, has no row. A top larger than the grid
    takes every cell.
    """
    order = ranking(expected)
    tops = sorted(set(tops))
    curves = _curves(expected, actual, area_m2, order[: max(tops, default=0)])
    rows: list[tuple[str, int | None, float]] = [
        (metric, top, curves[metric][min(top, len(order)) - 1])
        for top in tops
        for metric in ("caught", "area_share", "pai", "pei", "rri")
    ]
    rows += [
        ("incidents", None, actual.sum()),
        ("auc", None, _capture_auc(actual[order], area_m2[order])),
        ("rmse", None, rmse(expected, actual)),
        ("r2", None, r2(expected, actual)),
        ("poisson_deviance", None, poisson_deviance(expected, actual)),
    ]
    return [row for row in rows if np.isfinite(row[2])]


def ranking_curves(expected: np.ndarray, actual: np.ndarray, area_m2: np.ndarray) -> pd.DataFrame:
    """A row for every `top` from 1: caught, caught_share, area_share, pai, pei and rri, NaN if undefined."""
    curves = _curves(expected, actual, area_m2, ranking(expected))
    return pd.DataFrame({"top": np.arange(1, len(expected) + 1), **curves})


def ranking(values: np.ndarray) -> np.ndarray:
    """Cell indexes from the highest value to the lowest, with ties in order of index."""
    return np.argsort(-np.asarray(values, dtype=float), kind="stable")


def best_cells(actual: np.ndarray, top: int) -> np.ndarray:
    """The first `top` cells of `ranking(actual)`, found without sorting the many that had no incident."""
    busy = np.flatnonzero(actual > 0)
    return np.concatenate([busy[ranking(actual[busy])], np.flatnonzero(actual <= 0)])[:top]


def rmse(expected: np.ndarray, actual: np.ndarray, weights: np.ndarray | None = None) -> float:
    return float(np.sqrt(np.average((expected - actual) ** 2.0, weights=weights)))


def r2(expected: np.ndarray, actual: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The squared correlation; NaN if either side is constant."""
    if np.ptp(expected) == 0 or np.ptp(actual) == 0:
        return np.nan
    x, y = (values - np.average(values, weights=weights) for values in (expected, actual))
    xy, xx, yy = (np.average(product, weights=weights) for product in (x * y, x * x, y * y))
    return float(xy / xx * xy / yy)


def poisson_deviance(expected: np.ndarray, actual: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The mean Poisson deviance of a cell. Lower is better."""
    mean = np.maximum(expected, MIN_EXPECTED)
    deviance = mean - actual
    seen = np.flatnonzero(actual > 0)
    deviance[seen] += actual[seen] * np.log(actual[seen] / mean[seen])
    return float(2 * np.average(deviance, weights=weights))


def weighted_roc_auc(expected: np.ndarray, actual: np.ndarray, weights: np.ndarray | None = None) -> float:
    """ROC AUC of "any incident", each cell weighing max(count, 1); NaN unless both outcomes occur.

    It is the chance that an incident's cell is forecast above an empty cell, with a tie counting half.
    """
    weights = np.ones(len(actual)) if weights is None else weights
    level = np.unique(expected, return_inverse=True)[1]
    incidents = np.bincount(level, weights * np.maximum(actual, 0))
    empty = np.bincount(level, weights * (actual <= 0))
    pairs = incidents.sum() * empty.sum()
    return float((incidents * (empty.cumsum() - empty / 2)).sum() / pairs) if pairs else np.nan


def _curves(
    expected: np.ndarray, actual: np.ndarray, area_m2: np.ndarray, order: np.ndarray
) -> dict[str, np.ndarray]:
    best = best_cells(actual, len(order))
    caught, area = actual[order].cumsum(), area_m2[order].cumsum()
    caught_share, area_share = _ratio(caught, actual.sum()), area / area_m2.sum()
    return {
        "caught": caught,
        "caught_share": caught_share,
        "area_share": area_share,
        "pai": caught_share / area_share,
        "pei": _ratio(caught / area, actual[best].cumsum() / area_m2[best].cumsum()),
        "rri": _ratio(expected[order].cumsum(), caught),
    }


def _capture_auc(ranked_actual: np.ndarray, ranked_area: np.ndarray) -> float:
    """The area under cumulative share of incidents against cumulative share of area."""
    heights = ranked_actual.cumsum() - ranked_actual / 2
    return float(_ratio((heights * ranked_area).sum(), ranked_actual.sum() * ranked_area.sum()))


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return above / np.where(below > 0, below, np.nan)
