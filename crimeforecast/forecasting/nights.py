"""Replays a series of mornings for `crimeforecast.nights`, each from what was known on its day.

The service keeps earlier lists and flare-ups in the store. Here they are carried from day to day in memory,
so that hotspots and flare-ups keep their ids.
"""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

import pandas as pd

from crimeforecast.flare_ups.identity import Shown
from crimeforecast.forecasting.backtest.keys import Cache
from crimeforecast.forecasting.engine import issue_list, tuned
from crimeforecast.forecasting.flare_ups import MEMORY, FlareUps, start_flare_ups
from crimeforecast.forecasting.inputs import EarlierRuns, HotspotList
from crimeforecast.forecasting.lists.new import still_stands
from crimeforecast.forecasting.question import Question, ask
from crimeforecast.forecasting.rates import CurrentRate
from crimeforecast.forecasting.tonight import tonight
from crimeforecast.periods import Period
from crimeforecast.workers import Workers


def replay_nights(
    first: Question, days: Period, workers: Workers, *, tune: bool = False
) -> Iterator[tuple[pd.DataFrame, FlareUps]]:
    """Yields each day's ranked places, as in the table `tonight`, and its flare-ups.

    The places are the hotspots of the list in force, and any that a flare-up adds. `first` is the question
    for the first of the `days`, and lists are issued as if the service began then. With `tune`, the models'
    settings are searched once, on that day.
    """
    cache: Cache = {}
    shown, earlier, hotspots = (
        Shown(),
        EarlierRuns(searches=tuned(first, None, workers) if tune else None),
        None,
    )
    for day in (days.start + timedelta(offset) for offset in range(days.days)):
        question = ask(first.inputs, first.spec, day, first.lineup)
        if hotspots is None or not _stands(question, hotspots):
            hotspots = issue_list(
                question, earlier, question.spec.list_start(day), cache=cache, workers=workers
            )
            earlier = _after_list(earlier, hotspots)
        flare_ups = start_flare_ups(question, cache, workers)(shown)
        shown = _after_morning(shown, flare_ups.rows, question)
        yield tonight(question, hotspots, flare_ups, CurrentRate(question, cache)), flare_ups


def _stands(question: Question, hotspots: HotspotList) -> bool:
    """Whether the list is still in force on the question's as-of date."""
    due = question.spec.list_start(question.spec.reissue_every.shift(hotspots.period.start))
    return still_stands(question, due, hotspots.rows, hotspots.figures["desks"])


def _after_list(earlier: EarlierRuns, hotspots: HotspotList) -> EarlierRuns:
    """`earlier` with a newly issued list added, against which the next list's hotspots are matched."""
    listed = pd.concat([earlier.listed, hotspots.rows]).drop_duplicates("hotspot_id", keep="last")
    next_id = int(listed["hotspot_id"].to_numpy().max(initial=0)) + 1
    return replace(earlier, previous=hotspots.rows, listed=listed.sort_values("hotspot_id"), next_id=next_id)


def _after_morning(shown: Shown, rows: pd.DataFrame, question: Question) -> Shown:
    """`shown` with this morning's flare-ups. If there are any, those older than `MEMORY` are dropped."""
    if rows.empty:
        return shown
    latest = pd.concat([shown.rows, rows]).drop_duplicates("flare_up_id", keep="last")
    next_id = max(shown.next_id, int(rows["flare_up_id"].max()) + 1)
    return Shown(latest[latest["day"] >= question.as_of - MEMORY], next_id)
