"""A new list: its shapes, their expected counts, and their ids and names."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import shapely

from crimeforecast.evaluation.past_forecasts import ListCalibration, PastForecast
from crimeforecast.evaluation.races import strongest_baseline
from crimeforecast.forecasting.inputs import Earlier, HotspotList
from crimeforecast.forecasting.lists.request import baseline_cells, list_request
from crimeforecast.forecasting.lists.whereabouts import (
    describe,
    desks_inside,
    districts_of,
    select_for_districts,
)
from crimeforecast.forecasting.question import Question
from crimeforecast.forecasting.training import Trained
from crimeforecast.hotspots.identity import match_hotspots
from crimeforecast.hotspots.weighing import weigh_again


def new_list(
    question: Question, trained: Trained, scored: Sequence[PastForecast], earlier: Earlier
) -> HotspotList:
    grid, level = question.grid, trained.cells.level
    baseline = strongest_baseline(scored, question.lineup.baseline)
    request = list_request(question, question.known, trained.expected)
    selection = (
        weigh_again(request, earlier.kept) if earlier.kept else select_for_districts(question, request)
    )
    calibration = ListCalibration.learn(scored, trained.spread)
    expected = selection.expected * calibration.scale
    harm = None if selection.harm is None else selection.harm * calibration.scale
    selection = replace(selection, expected=expected, harm=harm)
    bounds = calibration.spread.with_level(level.variance + calibration.list_variance).intervals(expected)
    rows = bounds[["lower", "upper"]].assign(
        rank=np.arange(1, len(expected) + 1),
        cell_id=grid.cell_ids[selection.cells],
        district=districts_of(question, selection),
        expected=expected,
        harm=np.nan if harm is None else harm,
        area_m2=shapely.area(selection.shapes) * grid.unit_m**2,
        **_identities(question, selection.shapes, earlier),
    )
    rivals = baseline_cells(request, trained.cells, selection)[baseline]
    total = calibration.total_spread(expected, level.variance).intervals(expected.sum(keepdims=True))
    return HotspotList(
        period=question.period,
        selection=selection,
        rows=rows,
        baseline=grid.polygons[rivals],
        baseline_model=baseline,
        figures={
            "model": trained.published,
            "shape": selection.shape,
            "note": selection.note,
            "desks": desks_inside(question, selection.shapes),
            "area_share": float(rows.area_m2.sum() / grid.area_m2.sum()),
            "baseline_area_share": float(grid.area_m2[rivals].sum() / grid.area_m2.sum()),
            "expected": float(expected.sum()),
            "lower": int(total["lower"][0]),
            "upper": int(total["upper"][0]),
            "area_expected": float(trained.expected.sum()),
        },
    )


def _identities(question: Question, shapes: np.ndarray, earlier: Earlier) -> pd.DataFrame:
    """A place keeps its id: first from the previous list, else from any list that it was once on."""
    ids, status = np.zeros(len(shapes), dtype=int), np.full(len(shapes), "new", dtype=object)
    labels = np.full(len(shapes), None, dtype=object)
    if earlier.listed is not None and earlier.previous is not None:
        once = earlier.listed[~earlier.listed.hotspot_id.isin(earlier.previous.hotspot_id)]
        for known, state in ((earlier.previous, "staying"), (once, "new")):
            unnamed = np.flatnonzero(ids == 0)
            match = match_hotspots(shapes[unnamed], question.grid.from_wkt(known.wkt))
            found, old = unnamed[match >= 0], known.iloc[match[match >= 0]]
            ids[found], labels[found], status[found] = old.hotspot_id, old.label, state
    newcomers = np.flatnonzero(ids == 0)
    ids[newcomers] = earlier.next_id + np.arange(len(newcomers))
    return describe(question, shapes, labels.tolist()).assign(hotspot_id=ids, status=status)
