"""When in the week each hotspot's incidents happen.

An incident known only to lie between two times is spread evenly between them. One with a date but no time
counts for its weekday and for no hour.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import betainc

from crimeforecast.config.shifts import DAY_MINUTES

WEEK_HOURS = 168
PEAK_HOURS = 6  # a peak that one shift can cover
PEAK_CHANCE = 0.1  # the 24 windows overlap, so the real chance is about half of this
A_MONDAY = np.datetime64("1900-01-01")


@dataclass(frozen=True)
class Week:
    """Net incidents, a row a hotspot. Monday comes first."""

    hours: np.ndarray  # 168 columns
    weekdays: np.ndarray  # 7 columns


def weekly_pattern(incidents: pd.DataFrame, hotspots: int, defaults: np.ndarray) -> Week:
    """`incidents` has hotspot (an index), occurred_at, ended_at, precision and count."""
    start = minutes_since_monday(incidents["occurred_at"])
    end = np.fmax(minutes_since_monday(incidents["ended_at"]), start)
    hotspot, count = incidents["hotspot"].to_numpy(), incidents["count"].to_numpy(float)
    # A window of over a week says nothing about the day or the hour.
    dated = (incidents["precision"] != "month").to_numpy() & (end - start <= WEEK_HOURS * 60)
    timed = dated & (incidents["precision"] == "time").to_numpy()
    minute = (start % DAY_MINUTES).astype(int)

    # Two dates without times, as in "from Friday to Sunday", include all of the last day.
    whole_days = ~timed | (defaults[minute] & ((end - start) % DAY_MINUTES == 0))
    first = np.where(whole_days, start // DAY_MINUTES * DAY_MINUTES, start)
    last = np.where(whole_days, (end // DAY_MINUTES + 1) * DAY_MINUTES, end)
    last = np.minimum(last, first + WEEK_HOURS * 60)
    by_day = _spread(hotspot, hotspots, first, last, count * dated).reshape(-1, 7, 24).sum(axis=2)

    exact = timed & (end - start < 60)
    trust = _trust(hotspot[exact], hotspots, minute[exact], count[exact], defaults)[hotspot, minute]
    weight = count * np.where(exact, trust, ~whole_days)
    return Week(_spread(hotspot, hotspots, start, end, weight * timed), by_day)


def busiest_hours(hours: np.ndarray) -> pd.DataFrame:
    """Each hotspot's busiest six hours of the day; missing unless chance is an unlikely explanation."""
    by_hour = hours.reshape(-1, 7, 24).sum(axis=1)
    windows = np.sum([np.roll(by_hour, -later, axis=1) for later in range(PEAK_HOURS)], axis=0).round(6)
    start, inside, total = windows.argmax(axis=1), windows.max(axis=1), by_hour.sum(axis=1)
    # The binomial tail, times the 24 windows tried.
    chance = 24 * betainc(np.maximum(inside, 1), total - inside + 1, PEAK_HOURS / 24)
    peaks = pd.DataFrame({"peak_start_hour": start, "peak_end_hour": (start + PEAK_HOURS) % 24})
    peaks["peak_share"] = inside / np.maximum(total, 1)
    return peaks[chance < PEAK_CHANCE].reindex(peaks.index)


def minutes_since_monday(times: pd.Series) -> np.ndarray:
    return np.floor((times.to_numpy("datetime64[s]") - A_MONDAY) / np.timedelta64(1, "m"))


def _trust(
    hotspot: np.ndarray, hotspots: int, minute: np.ndarray, count: np.ndarray, defaults: np.ndarray
) -> np.ndarray:
    """By hotspot and minute, the share of incidents whose time is taken as real.

    A default minute keeps as many as the same minute has an hour before and after. Dropping them all
    would leave a hole at midnight where times are rounded to the hour.
    """
    seen = np.bincount(hotspot * DAY_MINUTES + minute, count, hotspots * DAY_MINUTES).reshape(-1, DAY_MINUTES)
    real = np.where(defaults, 0, np.maximum(seen, 0))
    usual = (np.roll(real, 60, axis=1) + np.roll(real, -60, axis=1)) / 2
    return np.where(defaults, np.minimum(usual / np.maximum(seen, 1), 1), 1)


def _spread(
    hotspot: np.ndarray, hotspots: int, start: np.ndarray, end: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    """Spread each weight evenly from `start` to `end`, in minutes, over the hours of the week."""
    length = np.clip(end - start, 1, WEEK_HOURS * 60) / 60
    first, rate = start % (WEEK_HOURS * 60) / 60, weight / length
    # Note where each rate switches on and off in a fortnight, add up, and fold it into one week.
    changes = np.zeros((hotspots, 2 * WEEK_HOURS + 2))
    for moment, change in ((first, rate), (first + length, -rate)):
        hour, part = moment.astype(int), moment % 1
        np.add.at(changes, (hotspot, hour), change * (1 - part))
        np.add.at(changes, (hotspot, hour + 1), change * part)
    fortnight = changes.cumsum(axis=1)[:, : 2 * WEEK_HOURS]
    return np.maximum(fortnight.reshape(-1, 2, WEEK_HOURS).sum(axis=1).round(9), 0)
