"""The minutes of patrol in the areas that `impact` measures, which need never have been on a list.

Stored visits serve for the days on which the areas were hotspots. For other days the sources are read again,
as far as they still hold those days, since no stop away from a hotspot is kept.
"""

import logging
from contextlib import suppress
from datetime import timedelta

import numpy as np
import pandas as pd
import shapely

from crimeforecast.config import Config
from crimeforecast.errors import CrimeForecastError, InputError
from crimeforecast.patrol.visits.clock import HOUR_S, wall_clock_of
from crimeforecast.patrol.visits.coverage import Coverage
from crimeforecast.patrol.visits.delivery import LIST, Delivery
from crimeforecast.periods import Period
from crimeforecast.pipeline.visits.readers import batches, readers
from crimeforecast.store.database import Store

log = logging.getLogger(__name__)

SAME_SHAPE = 0.9  # an area counts as a hotspot if their intersection is over this share of their union


def minutes_before_and_after(config: Config, store: Store, areas: np.ndarray, period: Period) -> list[float]:
    """Two means of the minutes of patrol for each area and day: before `period`, and during it.

    The time before is as long as `period`. Days whose visits are unknown are left out, and a mean of no days
    is NaN. `areas` are WKT in longitude and latitude.
    """
    days = pd.date_range(period.start - timedelta(period.days), periods=2 * period.days)
    minutes = _stored_minutes(config, store, areas).reindex(days)
    if len(missing := days[minutes.isna()]):
        minutes = minutes.fillna(_minutes_from_sources(config, store, areas, missing).reindex(days))
    return [minutes[: period.days].mean(), minutes[period.days :].mean()]


def _stored_minutes(config: Config, store: Store, areas: np.ndarray) -> pd.Series:
    """The areas' mean minutes by day, for the days on which every area was a hotspot with known visits."""
    # A fence is a shape in which stops are sought for a time. `early` affects only plans, which are dropped.
    fences = store.query("visits/fences", early=0)
    fences = fences[fences.layer.str.startswith(LIST)]
    own, listed = shapely.make_valid(shapely.from_wkt(areas)), shapely.from_wkt(fences.wkt.to_numpy(object))
    area, fence = shapely.STRtree(listed).query(own, "intersects")
    shared, whole = (
        shapely.area(join(own[area], listed[fence])) for join in (shapely.intersection, shapely.union)
    )
    same = fences.iloc[fence].assign(area=area)[shared > SAME_SHAPE * whole]
    same = same.assign(forecast=same.layer.str.removeprefix(LIST), hotspot_id=same.place)
    rows = same.merge(store.read("patrol_minutes").dropna(subset="minutes"), on=["forecast", "hotspot_id"])
    morning = rows.day + pd.Timedelta(minutes=config.shifts.starts[0])
    by_day = (
        rows[morning.between(rows.starts, rows.ends, "left")].drop_duplicates(["area", "day"]).groupby("day")
    )
    return by_day.minutes.mean()[by_day.size() == len(areas)]


def _minutes_from_sources(
    config: Config, store: Store, areas: np.ndarray, days: pd.DatetimeIndex
) -> pd.Series:
    """The areas' mean minutes by day, from reading again the batches that may hold any of `days`."""
    day_start, timezone, numbers = config.shifts.starts[0], config.area.timezone, np.arange(len(areas))
    starts, ends = pd.DatetimeIndex([days[0], days[-1] + timedelta(1)]) + pd.Timedelta(minutes=day_start)
    fences = pd.DataFrame({"place": numbers, "outline": numbers, "wkt": areas})
    fences, stops, feeds = fences.assign(layer=LIST, starts=starts, ends=ends), [], []
    for reader in readers(config, store, fences):
        source, found = reader.source, []
        if source.kind == "sheet":  # a sheet has only planned stops, which are already stored
            continue
        reads = sorted(
            store.records("private.visit_reads", source=source.name), key=lambda row: row["read_id"]
        )
        spans = {row["batch"]: (row["first_hour"], row["last_hour"] + HOUR_S) for row in reads}
        with suppress(CrimeForecastError):  # the nightly run warns of a source that cannot be read
            for batch in batches(config, reader, {}):
                first, last = wall_clock_of(spans.get(batch.name, (0, reader.now)), timezone)
                # A patrol day ends up to two days after the midnight that names it.
                if ((days >= first - np.timedelta64(2, "D")) & (days <= last)).any():
                    log.info("Reading the visits of %s: %s", source.name, batch.name)
                    with suppress(InputError):  # the days of this batch alone are then unknown
                        found.append(reader.read(batch.load()))
        if found := [each for each in found if len(each.hours)]:
            hours = pd.concat(each.hours for each in found)
            feeds.append(Coverage.of(wall_clock_of(hours.hour, timezone), hours.rows.to_numpy()))
            stops += [each.stops.assign(kind=source.kind) for each in found]
    if not feeds:
        return pd.Series(dtype=float, index=days[:0])
    delivery = Delivery.of(pd.concat(stops, ignore_index=True), feeds, timezone, day_start)
    return delivery.minutes_by_day(fences).groupby("day").minutes.mean()
