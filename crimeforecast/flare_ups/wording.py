"""Says where and when a flare-up's cases happened, no more exactly than a block, weekdays and six hours.

The cases go in, as rows of `Incidents`. What comes out is coarse enough to publish for only three of them.
"""

import numpy as np
import pandas as pd

from crimeforecast.addresses.parsing import Address
from crimeforecast.evaluation.times import PEAK_HOURS
from crimeforecast.hotspots.recorded_addresses import recent_addresses
from crimeforecast.incidents.evidence import USUAL_DEFAULTS

LEAST_SHARE = 0.75  # hours are named only if they hold this share of the cases
FEWEST_CASES = 3  # hours are named only from this many cases with a time, and weekdays only from more
MOST_WEEKDAYS = 3
HOUR_STEP = 2  # named hours begin on an even one, so that they do not reveal any case's time


def blocks_of(cases: pd.DataFrame) -> list[Address]:
    """The blocks and crossings of the cases, the busiest street first."""
    rows = pd.DataFrame({"address": cases["address"].astype(object), "count": 1, "age": 0})
    return list(recent_addresses(rows, set(), []))


def name_of(blocks: list[Address]) -> str:
    """A name for the blocks, such as "500 to 700 blocks of E Cordova St" or "Grand Blvd near Arsenal St"."""
    main = blocks[0]
    numbers = sorted(each.block for each in blocks if each.streets == main.streets and each.block is not None)
    if len(numbers) > 1:
        return f"{numbers[0]} to {numbers[-1]} blocks of {main.streets[0]}"
    others = [street for each in blocks for street in each.streets if street not in main.streets]
    vague = main.block is None and len(main.streets) == 1
    return f"{main} near {others[0]}" if vague and others else str(main)


def busiest_times(cases: pd.DataFrame) -> dict[str, object]:
    """`weekdays`, `peak_start_hour` and `peak_end_hour`; None where the cases are spread out."""
    start = _busiest_hours(cases)
    end = None if start is None else (start + PEAK_HOURS) % 24
    return {
        "weekdays": _busiest_weekdays(cases["day"].to_numpy()),
        "peak_start_hour": start,
        "peak_end_hour": end,
    }


def _busiest_hours(cases: pd.DataFrame) -> int | None:
    """The hour at which the busiest six hours begin. None if too few cases have a time, or fall in them.

    A case that lies between two times is spread evenly between them. It counts as having no time if they
    are a day or more apart, or if its only time is one that clerks enter for "unknown".
    """
    start, end = (cases[name].to_numpy("datetime64[m]") for name in ("occurred_at", "ended_at"))
    minute = start.view(np.int64) % 1440
    length = np.where(end > start, (end - start).view(np.int64), 1)
    timed = (cases["precision"] == "time").to_numpy() & (length < 1440)
    timed &= (length > 1) | ~np.isin(minute, USUAL_DEFAULTS)
    if timed.sum() < max(FEWEST_CASES, LEAST_SHARE * len(cases)):
        return None
    since = (np.arange(1440) - minute[timed, None]) % 1440
    by_hour = ((since < length[timed, None]) / length[timed, None]).sum(axis=0).reshape(24, 60).sum(axis=1)
    held = np.sum([np.roll(by_hour, -later) for later in range(PEAK_HOURS)], axis=0)[::HOUR_STEP].round(6)
    needed = max(FEWEST_CASES - 0.5, LEAST_SHARE * timed.sum())
    return HOUR_STEP * int(held.argmax()) if held.max() >= needed else None


def _busiest_weekdays(days: np.ndarray) -> list[int] | None:
    """Up to three weekdays in a row that hold every case. Monday is 0, and `days` are ordinals.

    None unless there are at least four cases, in more than one week.
    """
    for length in range(1, MOST_WEEKDAYS + 1):
        for first in range(7):
            week, weekday = np.divmod(days - 1 - first, 7)
            if (weekday < length).all() and len(set(week)) > 1 and len(days) > FEWEST_CASES:
                return [(first + later) % 7 for later in range(length)]
    return None
