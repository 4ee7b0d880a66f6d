"""Makes a new hotspot list: its shapes, their expected counts and intervals, and their ids and names."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import shapely

from crimeforecast.evaluation.baseline_gains import strongest_baseline
from crimeforecast.evaluation.past_forecasts import ListCalibration, PastForecast
from crimeforecast.forecasting.inputs import EarlierRuns, HotspotList
from crimeforecast.forecasting.lists.basis import basis_of
from crimeforecast.forecasting.lists.identities import identities
from crimeforecast.forecasting.lists.labels_and_districts import (
    desks_inside,
    districts_of,
    select_for_districts,
)
from crimeforecast.forecasting.lists.request import baseline_cells, list_request
from crimeforecast.forecasting.question import Question
from crimeforecast.forecasting.rates import CurrentRate
from crimeforecast.forecasting.training import Trained
from crimeforecast.hotspots.rescoring import rescore
from crimeforecast.hotspots.selection import Selection


def new_list(
    question: Question,
    trained: Trained,
    scored: Sequence[PastForecast],
    earlier: EarlierRuns,
    rate: CurrentRate,
) -> HotspotList:
    """The list for the question's period. `scored` are the backtest's periods, which calibrate it."""
    grid, level = question.grid, trained.cells.level
    baseline = strongest_baseline(scored, question.lineup.baseline)
    request = list_request(question, question.known, trained.expected)
    selection = rescore(request, earlier.kept) if earlier.kept else select_for_districts(question, request)
    calibration = ListCalibration.learn(scored, trained.spread)
    selection = at_current_rate(selection, calibration, trained, rate).best_first()
    expected, harm = selection.expected, selection.harm
    bounds = calibration.spread.with_level(level.variance + calibration.list_variance).intervals(expected)
    rows = bounds[["lower", "upper"]].assign(
        rank=np.arange(1, len(expected) + 1),
        cell_id=grid.cell_ids[selection.cells],
        district=districts_of(question, selection),
        expected=expected,
        harm=np.nan if harm is None else harm,
        area_m2=shapely.area(selection.shapes) * grid.unit_m**2,
        **identities(question, selection.shapes, earlier),
    )
    baseline_indices = baseline_cells(request, trained.cells, selection)[baseline]
    total = calibration.total_spread(expected, level.variance).intervals(expected.sum(keepdims=True))
    return HotspotList(
        period=question.period,
        selection=selection,
        rows=rows,
        baseline=grid.polygons[baseline_indices],
        baseline_model=baseline,
        desks=question.known.desk_points,
        basis=basis_of(question.known),
        figures={
            "model": trained.published,
            "shape": selection.shape,
            "note": selection.note,
            "desks": desks_inside(question, selection.shapes),
            "area_share": float(rows.area_m2.sum() / grid.area_m2.sum()),
            "baseline_area_share": float(grid.area_m2[baseline_indices].sum() / grid.area_m2.sum()),
            "expected": float(expected.sum()),
            "lower": int(total["lower"][0]),
            "upper": int(total["upper"][0]),
            "area_expected": float(trained.expected.sum()),
        },
    )


def at_current_rate(
    selection: Selection, calibration: ListCalibration, trained: Trained, rate: CurrentRate
) -> Selection:
    """The selection with its counts and harm corrected for past lists' bias and for recent incidents."""
    share = selection.expected * calibration.scale / max(trained.expected.sum(), 1e-9)
    scale: np.ndarray | float = calibration.scale
    if rate.question.spec.features != "study":  # the study ranks by its model alone
        scale = scale * rate.of(selection.shapes, selection.cells, rate.list_days, share).factor
    harm = None if selection.harm is None else selection.harm * scale
    return replace(selection, expected=selection.expected * scale, harm=harm)


def still_stands(question: Question, due: date, rows: pd.DataFrame, desks: int) -> bool:
    """Whether a list with these `rows` stays in force.

    It does until the next is `due`, unless one of its districts has been abolished, or it now holds more
    desks than it did when issued.
    """
    if set(rows["district"].dropna()) - set(question.districts):
        return False
    return question.as_of < due and desks_inside(question, question.grid.from_wkt(rows["wkt"])) <= desks
