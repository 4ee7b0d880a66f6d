"""The best other places of each district that has too few hotspots to fill a car's route.

They are chosen and described as hotspots are, under the same floors of evidence, but anew each night. They
are on no list, and are never scored.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import shapely

from crimeforecast.evaluation.past_forecasts import ListCalibration, PastForecast
from crimeforecast.forecasting.briefing.cards import card_tables
from crimeforecast.forecasting.briefing.context import Context
from crimeforecast.forecasting.inputs import HotspotList
from crimeforecast.forecasting.lists.request import list_request
from crimeforecast.forecasting.lists.whereabouts import describe, districts_of
from crimeforecast.forecasting.training import Trained
from crimeforecast.hotspots.selection import select_hotspots

PLACES = 10  # a little more than a car visits in two hours


def district_places(
    context: Context, trained: Trained, scored: Sequence[PastForecast], hotspots: HotspotList
) -> dict[str, pd.DataFrame]:
    question, listed = context.question, hotspots.rows["district"].value_counts()
    names = sorted(set(question.districts) - {None})
    short = pd.Index([name for name in names if listed.get(name, 0) < PLACES], dtype=object)
    if short.empty:
        return {}
    request = list_request(question, question.known, trained.expected)
    excluded = shapely.union_all([request.excluded, *hotspots.selection.shapes])
    groups = short.get_indexer(question.districts)
    selection = select_hotspots(replace(request, districts=groups, per_district=PLACES, excluded=excluded))
    # A place on a border goes with its incidents, which may be a well-served district's.
    districts = districts_of(question, selection)
    kept = short.get_indexer(districts) >= 0
    if not kept.any():
        return {}
    selection = selection[kept]
    places = describe(question, selection.shapes).assign(
        district=districts[kept],
        expected=selection.expected * ListCalibration.learn(scored, trained.spread).scale,
    )
    ids = pd.DataFrame({"hotspot_id": np.arange(len(places))})
    cards = card_tables(context, replace(hotspots, selection=selection, rows=ids))
    named = cards["hotspot_offences"].dropna(subset="offence").groupby("hotspot_id")["offence"].agg(list)
    shares = cards["hotspot_hours"].sort_values(["weekday", "hour"]).groupby("hotspot_id")["share"].agg(list)
    for name, lists in (("offences", named), ("hour_shares", shares)):
        places[name] = pd.Series([lists.get(at) for at in places.index], dtype=object)
    times = cards["hotspot_profiles"].set_index("hotspot_id")[
        ["timed_incidents", "peak_start_hour", "peak_end_hour"]
    ]
    return {"district_places": places.join(times).assign(position=places.groupby("district").cumcount() + 1)}
