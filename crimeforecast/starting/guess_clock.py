"""Takes a column of days, and finds the separate columns that hold their time of day.

Without the time, reports could not say at which hours a hotspot is busy.
"""

import re

import numpy as np

from crimeforecast.sources.table import RawTable
from crimeforecast.sources.values import as_text, plain_numbers, spread_sample, text_sample
from crimeforecast.starting.events import Event, event_of, is_an_end
from crimeforecast.starting.names import columns_named, most_similar, name_matches, similarity
from crimeforecast.starting.rhythm import has_daily_rhythm

_CLOCK = r"time|tm\b|hour|\bhr\b|hora|heure|zeit|stunde|franja"
_NOT_CLOCK = r"response time|zone|elapsed|duration|total|range|group|\bbin\b"


def time_columns_for(table: RawTable, day: list[str], dates: list[str]) -> list[list[str]]:
    """The candidates for the time of day of the date in the columns `day`, the likeliest first.

    Each is a column of times, or a column of hours and one of minutes. `dates` are the columns that are known
    to hold dates, and are not considered.
    """
    day_column = day[0]
    free = [
        name
        for name in columns_named(table, "", _NOT_CLOCK)
        if name not in (*day, *dates) and _belong_together(day_column, name, dates)
    ]
    minutes = [name for name in free if name_matches(name, r"\bmin(ut[eo]s?)?\b")]
    ranked = []
    for name in free:
        if name not in minutes and (
            name_matches(name, _CLOCK) or _holds_times(table, name) or _holds_hours(table, name)
        ):
            hours_only = 1 < highest_number(table, name) <= 24
            clock = [name, most_similar(name, minutes)] if hours_only and minutes else [name]
            ranked.append((hours_only and not minutes, -similarity(day_column, name), clock))
    return [clock for *_, clock in sorted(ranked)]


def highest_number(table: RawTable, name: str) -> float:
    """The 90th percentile of a column, which ignores codes such as 99 for unknown; 0 if it has no numbers."""
    values = plain_numbers(spread_sample(as_text(table.rows[name])))
    return np.nanquantile(values, 0.9) if np.isfinite(values).any() else 0


def _belong_together(day: str, clock: str, dates: list[str]) -> bool:
    """Whether two columns record the same event. The time of a report does not go with the offence's day."""
    events = {event_of(day), event_of(clock)}
    clock_has_another_date = any(event_of(other) == event_of(clock) for other in dates if other != clock)
    # Beside a `Date`, a bare `Time` is that date's.
    borrowed = Event.UNSTATED in events and Event.BOOKKEEPING not in events and not clock_has_another_date
    same = len(events) == 1 or borrowed
    return same and is_an_end(day) == is_an_end(clock)


def _holds_times(table: RawTable, name: str) -> bool:
    sample = text_sample(table.rows[name], 50)
    spelled = sum(bool(re.fullmatch(r"(?i)\d\d?[:h]\d\d(:\d\d)?( ?[ap]m)?", text)) for text in sample)
    return spelled > len(sample) / 2


def _holds_hours(table: RawTable, name: str) -> bool:
    sample = text_sample(table.rows[name])
    hours = np.array([int(text) for text in sample if re.fullmatch(r"[01]?[0-9]|2[0-3]", text)], int)
    return len(hours) > 0.9 * len(sample) and has_daily_rhythm(hours)
