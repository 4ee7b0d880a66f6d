"""Gathers what `hotspots/` needs to choose a list, and picks the baselines' cells to compare it with."""

from datetime import timedelta

import numpy as np
import pandas as pd
import shapely

from crimeforecast.evaluation.past_forecasts import CellForecasts
from crimeforecast.forecasting.question import Question
from crimeforecast.hotspots.request import Points, Request
from crimeforecast.hotspots.selection import Selection, top_cells
from crimeforecast.incidents.history import History
from crimeforecast.incidents.known import Known
from crimeforecast.models import BASELINES
from crimeforecast.patrol.harm import OLDEST_DAYS, HarmMap
from crimeforecast.periods import YEAR, Period

POINT_YEARS = 10  # older incidents say nothing of today's streets


def list_request(question: Question, known: Known, prior: np.ndarray) -> Request:
    """The input for choosing the hotspots of the period that starts on `known.as_of`.

    `prior` is the published model's expected count in each cell.
    """
    spec, as_of = question.spec, known.as_of
    mid_block = question.inputs.incidents.rows["mid_block"].to_numpy()

    def points(history: History) -> Points:
        events = history.events.during(Period(YEAR.shift(as_of, -POINT_YEARS), as_of))
        age_days = as_of.toordinal() - history.days_without_gaps(events)
        return Points(
            events.x,
            events.y,
            age_days=age_days,
            count=events.evidence,
            home=events.home,
            mid_block=mid_block[events.row] if mid_block.any() else None,
        )

    return Request(
        grid=question.grid,
        prior=prior,
        points=points(known.history),
        other_points=points(known.others),
        horizon_days=spec.horizon.starting(as_of).days,
        hotspots=spec.hotspots,
        shape=spec.hotspot_shape,
        excluded=shapely.union_all(list(question.exclusions.values())) if question.exclusions else None,
        doors=known.desks.doors(placeholders=False),
        districts=pd.factorize(question.districts, sort=True)[0] if spec.hotspots_per_district else None,
        per_district=spec.hotspots_per_district,
        mean_harm=HarmMap.of(
            known.rows_since(as_of - timedelta(OLDEST_DAYS), "day", "offence", "x", "y", "count"),
            as_of,
            question.grid,
            spec.harm,
            question.inputs.corrections,
        )
        if spec.harm
        else None,
    )


def baseline_cells(request: Request, cells: CellForecasts, selection: Selection) -> dict[str, np.ndarray]:
    """For each baseline, the indices of its top cells, under the same limits as `selection`."""
    return {name: top_cells(request, cells.expected[name], like=selection) for name in BASELINES}
