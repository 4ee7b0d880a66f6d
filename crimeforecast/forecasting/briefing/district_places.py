"""Finds extra places to patrol in each district that has too few hotspots to fill a car's route.

They are chosen and described as hotspots are, and need as many incidents, but are chosen again every night.
They are on no list, and are never scored.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import shapely

from crimeforecast.evaluation.past_forecasts import ListCalibration, PastForecast
from crimeforecast.evaluation.profiles import FEWEST, offence_mix
from crimeforecast.evaluation.times import busiest_hours, weekly_pattern
from crimeforecast.forecasting.briefing.cards import shown_incidents
from crimeforecast.forecasting.briefing.context import BriefingContext
from crimeforecast.forecasting.inputs import HotspotList
from crimeforecast.forecasting.lists.labels_and_districts import describe, districts_of
from crimeforecast.forecasting.lists.new import at_current_rate
from crimeforecast.forecasting.lists.request import list_request
from crimeforecast.forecasting.question import Question
from crimeforecast.forecasting.training import Trained
from crimeforecast.hotspots.selection import Selection, select_hotspots
from crimeforecast.workers import Workers

PLACES = 10  # a little more than a car visits in two hours


def start_district_places(
    question: Question, trained: Trained, hotspots: HotspotList, workers: Workers
) -> Callable[[BriefingContext, Sequence[PastForecast]], dict[str, pd.DataFrame]]:
    """A worker fits the shapes. Call the result with the backtest's periods, to get the table."""
    listed = hotspots.rows["district"].value_counts()
    names = sorted(set(question.districts) - {None})
    short = pd.Index([name for name in names if listed.get(name, 0) < PLACES], dtype=object)
    if short.empty:
        return lambda context, scored: {}
    request = list_request(question, question.known, trained.expected)
    excluded = shapely.union_all([request.excluded, *hotspots.selection.shapes])
    groups = short.get_indexer(question.districts)
    request = replace(request, districts=groups, per_district=PLACES, excluded=excluded)
    selection = workers.share(select_hotspots, request)
    return lambda context, scored: _table(context, trained, scored, selection(), short)


def _table(
    context: BriefingContext,
    trained: Trained,
    scored: Sequence[PastForecast],
    selection: Selection,
    short: pd.Index,
) -> dict[str, pd.DataFrame]:
    """`short` names the districts that need more places."""
    question = context.question
    calibration = ListCalibration.learn(scored, trained.spread)
    selection = at_current_rate(selection, calibration, trained, context.rate).best_first()
    # A place on a border goes with its incidents, which may be a well-served district's.
    districts = districts_of(question, selection)
    kept = short.get_indexer(districts) >= 0
    if not kept.any():
        return {}
    selection = selection[kept]
    places = describe(question, selection.shapes).assign(
        district=districts[kept],
        expected=selection.expected,
    )
    places["position"] = places.groupby("district").cumcount() + 1
    return {"district_places": places.join(_what_happens(context, selection.shapes))}


def _what_happens(context: BriefingContext, shapes: np.ndarray) -> pd.DataFrame:
    """A row for each shape, with its commonest offences and its hours, where a card could show them."""
    incidents, _, _ = shown_incidents(context, shapes)
    named = offence_mix(incidents).dropna(subset="offence").groupby("hotspot")["offence"].agg(list)
    hours = weekly_pattern(context.windows, incidents.assign(count=incidents["events"]), len(shapes)).hours
    timed = hours.sum(axis=1).round(6)
    shares = [list(own / total) if total >= FEWEST else None for own, total in zip(hours, timed, strict=True)]
    peaks = busiest_hours(hours)[["peak_start_hour", "peak_end_hour"]].assign(timed_incidents=timed)
    lists = {"offences": [named.get(at) for at in range(len(shapes))], "hour_shares": shares}
    return pd.DataFrame(lists, dtype=object).join(peaks[timed >= FEWEST])
