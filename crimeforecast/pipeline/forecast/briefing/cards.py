"""Stores what each hotspot's card shows: its trend, times, offences and surroundings."""

import numpy as np
import pandas as pd

from crimeforecast.evaluation import profiles, times
from crimeforecast.pipeline.forecast.briefing.context import Context

NEARBY_M = 250.0


def store_profiles(context: Context, ids: np.ndarray, shapes: np.ndarray) -> None:
    store, grid, history, quarters = context.store, context.grid, context.history, context.quarters

    def append(table: str, rows: pd.DataFrame, **constants: object) -> None:
        rows = rows.assign(hotspot_id=ids[rows["hotspot"].to_numpy(int)]).drop(columns="hotspot")
        store.append(table, rows, forecast=context.forecast, **constants)

    window = {"since": history.start, "until": quarters[-1].end}
    incidents = store.query("briefing/hotspot_incidents", forecast=context.forecast, **window)
    incidents["hotspot"] = pd.Index(ids).get_indexer(incidents["hotspot_id"])
    totals = np.maximum(np.bincount(incidents["hotspot"], incidents["count"], len(ids)), 0)
    enough = np.bincount(incidents["hotspot"], incidents["events"], len(ids)).round(6) >= profiles.FEWEST
    incidents = incidents[enough[incidents["hotspot"]]]

    counts = profiles.quarterly_counts(incidents, len(ids), quarters)
    trend = _long(np.where(profiles.well_covered(history, quarters), counts, np.nan), enough, "incidents")
    spans = pd.DataFrame(
        {"period_start": [q.start for q in quarters], "period_end": [q.end for q in quarters]}
    )
    trend = trend.join(spans[spans["period_end"] > history.start], on="column", how="inner")
    append("hotspot_trend", trend.drop(columns="column"))
    append("hotspot_offences", profiles.offence_mix(incidents))

    timed = context.dating[context.dating["precision"] == "time"]
    defaults = times.default_minutes(np.bincount(timed["minute"], timed["incidents"], times.DAY_MINUTES))
    week = times.weekly_pattern(incidents.assign(count=incidents["events"]), len(ids), defaults)
    timed_incidents = week.hours.sum(axis=1).round(6)
    hours = _shares(week.hours)
    append("hotspot_hours", hours.assign(weekday=hours["column"] // 24, hour=hours.pop("column") % 24))
    append("hotspot_weekdays", _shares(week.weekdays).rename(columns={"column": "weekday"}))

    nearby_m = max(NEARBY_M, grid.size_m)
    around = profiles.surroundings(shapes, nearby_m, grid)
    places = store.query("briefing/places", as_of=context.as_of)
    places["x"], places["y"] = grid.from_lon_lat(places["lon"].to_numpy(), places["lat"].to_numpy())
    append("hotspot_places", profiles.concentrated_places(around, places, grid))

    when = times.busiest_hours(week.hours).assign(timed_incidents=timed_incidents)
    cards = pd.concat(
        [
            profiles.yearly_trend(counts, quarters, history).assign(incidents=totals)[enough],
            when[timed_incidents >= profiles.FEWEST],
            profiles.densities(shapes, around, totals, history, grid),
        ],
        axis=1,
    ).sort_index()
    cards = cards.assign(hotspot=cards.index, too_few=~enough, times_average=cards["times_average"][enough])
    append("hotspot_profiles", cards, nearby_m=nearby_m, **window)


def _long(values: np.ndarray, shown: np.ndarray, name: str) -> pd.DataFrame:
    """A row for each column of each hotspot that is shown."""
    hotspot, column = np.nonzero(np.broadcast_to(shown[:, None], values.shape))
    return pd.DataFrame({"hotspot": hotspot, "column": column, name: values[hotspot, column]})


def _shares(counts: np.ndarray) -> pd.DataFrame:
    totals = counts.sum(axis=1)
    return _long(counts / np.maximum(totals, 1)[:, None], totals.round(6) >= profiles.FEWEST, "share")
