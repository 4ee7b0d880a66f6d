"""The figures on each hotspot's card: its trend, busiest times, offences and surroundings."""

import numpy as np
import pandas as pd

from crimeforecast.evaluation import profiles, times
from crimeforecast.forecasting.briefing.context import BriefingContext
from crimeforecast.forecasting.inputs import HotspotList
from crimeforecast.hotspots.overlay import containing
from crimeforecast.incidents.homes import NO_HOME, mostly_one_home
from crimeforecast.models.current_rate import QUARTER_DAYS, WEEK_DAYS

NEARBY_M = 250.0  # a few minutes on foot


def card_tables(context: BriefingContext, hotspots: HotspotList) -> dict[str, pd.DataFrame]:
    """The tables behind the cards, by name, each with a `hotspot_id`. There are none for an empty list."""
    ids, shapes = hotspots.rows["hotspot_id"].to_numpy(), hotspots.selection.shapes
    if not len(ids):
        return {}
    question, history, quarters = context.question, context.history, context.quarters
    grid = question.grid
    incidents, totals, enough = shown_incidents(context, shapes)

    counts = profiles.quarterly_counts(incidents, len(ids), quarters)
    cells = hotspots.selection.cells
    unknown = np.isnan(profiles.recorded(history, quarters, cells))
    trend = _long(np.where(unknown, np.nan, counts), enough, "incidents")
    spans = pd.DataFrame(quarter.as_row() for quarter in quarters)
    trend = trend.join(spans[spans["period_end"] > history.start], on="column", how="inner")

    week = times.weekly_pattern(context.windows, incidents.assign(count=incidents["events"]), len(ids))
    timed_incidents = week.hours.sum(axis=1).round(6)
    hours = _shares(week.hours)

    nearby_m, places = max(NEARBY_M, grid.size_m), question.inputs.layout.places
    around = profiles.surroundings(shapes, nearby_m, grid)
    when = times.busiest_hours(week.hours).assign(timed_incidents=timed_incidents)
    cards = pd.concat(
        [
            _trends(context, hotspots, counts).assign(incidents=totals)[enough],
            when[timed_incidents >= profiles.FEWEST],
            profiles.densities(shapes, around, totals, history, grid),
        ],
        axis=1,
    ).sort_index()
    tables = {
        "hotspot_trend": trend.drop(columns="column"),
        "hotspot_offences": profiles.offence_mix(incidents),
        "hotspot_hours": hours.assign(weekday=hours["column"] // 24, hour=hours.pop("column") % 24),
        "hotspot_weekdays": _shares(week.weekdays).rename(columns={"column": "weekday"}),
        "hotspot_places": profiles.concentrated_places(
            around, places.table[places.known(question.as_of)], grid
        ),
        "hotspot_profiles": cards.assign(
            hotspot=cards.index,
            too_few=~enough,
            times_average=cards["times_average"][enough],
            nearby_m=nearby_m,
            since=history.start,
            until=quarters[-1].end,
        ),
    }
    return {
        name: rows.assign(hotspot_id=ids[rows["hotspot"].to_numpy(int)]).drop(columns="hotspot")
        for name, rows in tables.items()
    }


def shown_incidents(
    context: BriefingContext, shapes: np.ndarray
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """The incidents that cards may describe; each shape's total; and a mask of the shapes described.

    A shape is not described if it has too few incidents, or if most are at one home.
    """
    incidents = _incidents_inside(context.rows, shapes)
    hotspot, count, home = (incidents[name].to_numpy() for name in ("hotspot", "count", "home"))
    totals = np.maximum(np.bincount(hotspot, count, len(shapes)), 0)
    enough = np.bincount(hotspot, incidents["events"], len(shapes)).round(6) >= profiles.FEWEST
    enough &= ~mostly_one_home(hotspot, count, home, len(shapes))
    return incidents[enough[hotspot]], totals, enough


def _trends(context: BriefingContext, hotspots: HotspotList, counts: np.ndarray) -> pd.DataFrame:
    """For each hotspot: its last two years' counts, its current rate a year, and whether it has changed."""
    history, selection = context.history, hotspots.selection
    years = profiles.yearly_trend(counts, context.quarters, history, selection.cells)
    total = history.events.during(context.last_year).evidence.sum()
    a_year = max(total, 1) / max(history.recorded_share(context.last_year), 1e-9)
    share = years["last_year"].fillna(0).clip(lower=1).to_numpy() / max(total, 1)
    quarter, week = (
        context.rate.of(selection.shapes, selection.cells, days, share) for days in (QUARTER_DAYS, WEEK_DAYS)
    )
    usual = share * a_year
    return profiles.with_current_rate(years, usual * quarter.factor, usual * week.factor, quarter.change)


def _incidents_inside(rows: pd.DataFrame, shapes: np.ndarray) -> pd.DataFrame:
    """The rows that lie in the shapes, each with the index of its `hotspot`.

    In `count`, an event with many rows counts once. In `events`, all the events at one home also count once.
    """
    rows = rows.assign(hotspot=containing(shapes, rows["x"].to_numpy(), rows["y"].to_numpy()))
    rows = rows[(rows["hotspot"] >= 0) & (rows["evidence"] != 0)].astype({"offence": "str"})
    rows["count"] = rows["evidence"]
    of_home = rows.groupby(["hotspot", "home"])["count"].transform("sum").clip(lower=1)
    return rows.assign(events=rows["count"] / of_home.where(rows["home"] != NO_HOME, 1))


def _long(values: np.ndarray, shown: np.ndarray, name: str) -> pd.DataFrame:
    """A row for each column of each hotspot that is shown."""
    hotspot, column = np.nonzero(np.broadcast_to(shown[:, None], values.shape))
    return pd.DataFrame({"hotspot": hotspot, "column": column, name: values[hotspot, column]})


def _shares(counts: np.ndarray) -> pd.DataFrame:
    totals = counts.sum(axis=1)
    return _long(counts / np.maximum(totals, 1)[:, None], totals.round(6) >= profiles.FEWEST, "share")
