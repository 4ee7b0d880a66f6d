"""Adds up the patrol that was delivered: from the stored stops to the rows of three published tables.

`visits` has each visit to a hotspot, `patrol_minutes` each hotspot's minutes by day, and `stops_made` whether
each planned stop was made. Where no source covers a time, the answer is unknown rather than zero.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd

from crimeforecast.patrol.visits.clock import wall_clock_of
from crimeforecast.patrol.visits.coverage import Coverage
from crimeforecast.patrol.visits.merging import merge_stops

LIST = "list "  # begins the layer of a forecast's hotspots
EARLY_MINUTES = 10  # a stop that begins up to this long before its shift still counts for it
PLACE = ["layer", "place"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Delivery:
    """All visits, on the wall clock. A `layer` and a `place` name where, as they do in `Fences`."""

    visits: pd.DataFrame  # layer, place, unit, arrived_at, minutes, day
    on_sheets: pd.DataFrame  # in the same columns: each stop on a returned sheet, made or not
    feeds: Sequence[Coverage]  # of the sources other than sheets
    day_start: int  # minutes after midnight at which a patrol day begins

    @classmethod
    def of(cls, stops: pd.DataFrame, feeds: Sequence[Coverage], timezone: str, day_start: int) -> "Delivery":
        """From `stops` as `Reader` finds them, not yet merged, each with the `kind` of its source.

        `feeds` and `day_start` are as in the fields, and `timezone` is that of the wall clock.
        """

        def on_the_clock(stops: pd.DataFrame) -> pd.DataFrame:
            arrived = pd.Series(wall_clock_of(stops.started, timezone), stops.index)
            return stops[[*PLACE, "unit"]].assign(
                arrived_at=arrived,
                minutes=((stops.ended - stops.started) / 60).round(2),
                day=(arrived - pd.Timedelta(minutes=day_start)).dt.floor("D"),
            )

        stops = stops.astype({"layer": "str", "place": int, "unit": "str", "started": float, "ended": float})
        visits = on_the_clock(merge_stops(stops.assign(logged=stops.kind != "positions")))
        on_sheets = on_the_clock(stops[stops.kind == "sheet"])
        return cls(visits=visits, on_sheets=on_sheets, feeds=feeds, day_start=day_start)

    @property
    def feed_days(self) -> pd.DatetimeIndex:
        """The patrol days that any source of positions, or any log, covers."""
        days = [feed.days(self.day_start).to_numpy("datetime64[s]") for feed in self.feeds]
        return pd.DatetimeIndex(np.unique(np.concatenate([np.zeros(0, "datetime64[s]"), *days])))

    def visit_rows(self) -> pd.DataFrame:
        """The rows of the table `visits`."""
        listed = self.visits[self.visits.layer.str.startswith(LIST)]
        return _by_hotspot(listed).sort_values(["arrived_at", "forecast", "hotspot_id"])

    def stops_made(self, planned: pd.DataFrame, now: datetime) -> pd.DataFrame:
        """The `planned` stops, each with its `outcome` and the `minutes` of its visit.

        `planned` has the rows of the query `visits/planned`, and `now` is on the wall clock. A stop with no
        visit is "missed" if a returned sheet has it, or if its shift is over and a source covers its time.
        Otherwise it is "unknown".

        The first visit to a place during a shift, by any unit, fulfils the first stop that is planned there.
        The second fulfils the second, and so on: that number is the `turn`.
        """
        shift = [*PLACE, "plan_id"]
        planned = planned.assign(turn=planned.groupby(shift).cumcount())
        shifts = planned.drop_duplicates(shift)[[*shift, "day", "starts", "ends"]]

        def during_shifts(visits: pd.DataFrame) -> pd.DataFrame:
            early = pd.Timedelta(minutes=EARLY_MINUTES)
            later_day = (visits.arrived_at + early - pd.Timedelta(minutes=self.day_start)).dt.floor("D")
            either_day = pd.concat([visits, visits.assign(day=later_day)[later_day != visits.day]])
            found = either_day.merge(shifts, on=[*PLACE, "day"]).sort_values("arrived_at")
            # An early visit must last into the shift, or it is the last shift's.
            left_at = found.arrived_at + pd.to_timedelta(found.minutes, unit="min")
            found = found[
                found.arrived_at.between(found.starts - early, found.ends, "left") & (left_at >= found.starts)
            ]
            return found.assign(turn=found.groupby(shift).cumcount())[[*shift, "turn", "minutes"]]

        minutes, noted = (
            planned[[*shift, "turn"]].merge(during_shifts(each), how="left").minutes.to_numpy(float)
            for each in (self.visits, self.on_sheets)
        )
        covered = np.any([feed.at(planned.arrive.to_numpy()) for feed in self.feeds], axis=0)
        known = ~np.isnan(noted) | (covered & (planned.ends <= now).to_numpy())
        outcome = np.select([~np.isnan(minutes), known], ["made", "missed"], "unknown")
        rows = planned.assign(minutes=minutes, outcome=outcome)
        return rows.drop(columns=[*PLACE, "turn", "arrive", "starts", "ends"])

    def minutes_by_day(self, fences: pd.DataFrame, stops_made: pd.DataFrame | None = None) -> pd.DataFrame:
        """The rows of `patrol_minutes`: each hotspot of `fences`, on each day from `starts` to `ends`.

        On a day that only sheets cover, a hotspot is known only if it has stops on a sheet, and all of its
        sheets have come back. A sheet says nothing of the places that were not planned.
        """
        feed_days, listed = self.feed_days, fences[fences.layer.str.startswith(LIST)]
        known_days = feed_days.union(pd.DatetimeIndex(self.on_sheets.day.unique()))
        days = pd.date_range(known_days.min(), known_days.max()) if len(known_days) else known_days
        mornings = days + pd.Timedelta(minutes=self.day_start)
        # Repeat each hotspot once for each morning on which it was in force.
        first, end = mornings.searchsorted(listed.starts), mornings.searchsorted(listed.ends)
        rows = listed[PLACE].iloc[np.arange(len(listed)).repeat(end - first)]
        rows = rows.assign(day=days[first.repeat(end - first) + rows.groupby(level=0).cumcount().to_numpy()])
        sums = self.visits.groupby([*PLACE, "day"]).minutes.agg(visits="size", minutes="sum").reset_index()
        rows = _by_hotspot(rows.drop_duplicates().merge(sums, how="left").fillna({"visits": 0, "minutes": 0}))
        key, known = ["forecast", "hotspot_id", "day"], rows.day.isin(feed_days)

        def is_among(others: pd.DataFrame) -> np.ndarray:
            return pd.MultiIndex.from_frame(rows[key]).isin(pd.MultiIndex.from_frame(others[key]))

        if stops_made is not None:
            unreturned = stops_made[stops_made.outcome == "unknown"].dropna(subset="hotspot_id")
            known |= is_among(_by_hotspot(self.on_sheets)) & ~is_among(unreturned)
        return rows.assign(visits=rows.visits.where(known), minutes=rows.minutes.where(known).round(2))


def _by_hotspot(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(forecast=rows.layer.str.removeprefix(LIST), hotspot_id=rows.place).drop(columns=PLACE)
