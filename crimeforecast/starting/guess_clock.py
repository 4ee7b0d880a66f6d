"""Finds the columns that give a day its time."""

import re

import numpy as np

from crimeforecast.sources.table import RawTable
from crimeforecast.sources.values import as_text, plain_numbers, spread_sample, text_sample
from crimeforecast.starting.events import Event, event_of, is_an_end
from crimeforecast.starting.names import likeness, most_alike, named, says
from crimeforecast.starting.rhythm import has_daily_rhythm

_CLOCK = r"time|tm\b|hour|\bhr\b|hora|heure|zeit|stunde|franja"
_NOT_CLOCK = r"response time|zone|elapsed|duration|total|range|group|\bbin\b"


def clocks_for(table: RawTable, day: list[str], dates: list[str]) -> list[list[str]]:
    """Each a column of times, or of hours with their minutes, likeliest first. `dates` are no clocks."""
    own = day[0]
    free = [
        name
        for name in named(table, "", _NOT_CLOCK)
        if name not in (*day, *dates) and _belong_together(own, name, dates)
    ]
    minutes = [name for name in free if says(name, r"\bmin(ut[eo]s?)?\b")]
    ranked = []
    for name in free:
        if name not in minutes and (
            says(name, _CLOCK) or _holds_times(table, name) or _holds_hours(table, name)
        ):
            hours_only = 1 < highest_number(table, name) <= 24
            clock = [name, most_alike(name, minutes)] if hours_only and minutes else [name]
            unlike = abs(event_of(name) - event_of(own))
            ranked.append((unlike, hours_only and not minutes, -likeness(own, name), clock))
    return [clock for *_, clock in sorted(ranked)]


def highest_number(table: RawTable, name: str) -> float:
    """But for a few codes such as 99 for unknown. 0 if the column holds no numbers."""
    values = plain_numbers(spread_sample(as_text(table.rows[name])))
    return np.nanquantile(values, 0.9) if np.isfinite(values).any() else 0


def _belong_together(day: str, clock: str, dates: list[str]) -> bool:
    """The time of the report does not belong to the day of the incident, nor the end's to the start's."""
    events = {event_of(day), event_of(clock)}
    has_its_own = any(event_of(other) == event_of(clock) for other in dates if other != clock)
    # Beside a `Date`, a bare `Time` is that date's.
    borrowed = Event.UNSAID in events and Event.BOOKKEEPING not in events and not has_its_own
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
