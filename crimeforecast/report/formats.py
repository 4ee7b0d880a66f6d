"""Formats numbers, dates and lists for readers. A missing value becomes a dash.

The functions in `FILTERS` are also available in templates, as filters of the same names.
"""

import math
from datetime import date, timedelta
from typing import Any

import pandas as pd

MISSING = "–"


def number(value: Any, decimals: int = 0) -> str:
    """A number with thousands separators and a typographic minus sign: 1234.56 is "1,235"."""
    if pd.isna(value):
        return MISSING
    return f"{value:z,.{decimals}f}".replace("-", "−")


def significant(value: Any, digits: int = 3) -> str:
    """A number with at least `digits` significant digits, for values that differ widely in size."""
    if pd.isna(value) or not value or math.isinf(value):
        return number(value)
    return number(value, min(8, max(0, digits - 1 - math.floor(math.log10(abs(value))))))


def amount(value: Any) -> str:
    """An expected count, to two significant digits or the nearest whole number: 2,467, 12, 4.3, 0.25."""
    return significant(value, 2)


def percent(value: Any, decimals: int | None = None) -> str:
    """A share: 0.21 is "21%", and 0.013 is "1.3%"."""
    if pd.isna(value):
        return MISSING
    if decimals is None:
        decimals = 0 if not value or abs(value) >= 0.0995 else 1 if abs(value) >= 0.001 else 2
    return f"{number(100 * value, decimals)}%"


def change(value: Any, decimals: int = 0) -> str:
    """A relative change: 0.21 is "+21%"."""
    text = percent(value, decimals)
    return f"+{text}" if text != MISSING and round(100 * value, decimals) > 0 else text


def small_count_hidden(count: Any) -> str:
    """A count, with 1 to 4 shown as a range so that no page reveals a single incident at a place."""
    return "1–4" if count and 0 < count < 5 else number(count)


def counted(count: Any, singular: str, plural: str | None = None) -> str:
    """A count with its noun: "1 stop", "2 stops"."""
    return f"{number(count)} {singular if count == 1 else plural or singular + 's'}"


def day(value: Any) -> str:
    return MISSING if pd.isna(value) else f"{value.day} {value:%b %Y}"


def moment(value: Any) -> str:
    return MISSING if pd.isna(value) else f"{day(value)}, {value:%H:%M}"


def last_day(end: Any) -> str:
    """The last day of a period that stops before `end`."""
    return MISSING if pd.isna(end) else day(end - timedelta(1))


def last_month(end: date) -> str:
    """The last month of a period that stops before `end`."""
    return f"{end - timedelta(1):%b %Y}"


def period(start: date, end: date) -> str:
    """A half-open period in words: "2019", "March 2019" or "4 Mar to 10 Mar 2019"."""
    last = end - timedelta(1)
    if start.day == end.day == start.month == end.month == 1:
        return str(start.year) if start.year == last.year else f"{start.year} to {last.year}"
    if start.year != last.year:
        return f"{day(start)} to {day(last)}"
    if start.day == end.day == 1 and start.month == last.month:
        return f"{start:%B %Y}"
    return day(start) if start == last else f"{start.day} {start:%b} to {day(last)}"


def hours(start: int, end: int) -> str:
    """Whole hours of the day. A span that stops at midnight reads "18:00 to 24:00"."""
    return f"{start:02}:00 to {end or 24:02}:00"


def words(name: Any) -> str:
    """A key such as `fast_food` as running text."""
    return MISSING if pd.isna(name) else str(name).replace("_", " ")


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def readable_label(text: str) -> str:
    """An offence label from a feed in sentence case: "AUTO THEFT" and "auto-theft" become "Auto theft".

    A label of up to four capitals, such as "DUI", is taken for initials and kept.
    """
    if text.islower() and " " not in text:
        text = words(text.replace("-", " "))
    return text.capitalize() if text.isupper() and len(text) > 4 else sentence_case(text)


def short_day(value: date) -> str:
    return f"{value.day} {value:%b}"


def join_with_and(names: list[str]) -> str:
    """The names as "day, evening and night"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def first_few(names: list[str], most: int) -> str:
    """The first `most` names and a count of the rest: "A; B; and 3 more". A single extra name is shown."""
    shown = names if len(names) <= most + 1 else [*names[:most], f"and {len(names) - most} more"]
    return "; ".join(shown)


FILTERS = (
    last_month,
    readable_label,
    number,
    significant,
    amount,
    percent,
    change,
    small_count_hidden,
    counted,
    day,
    moment,
    last_day,
    period,
    hours,
    words,
    sentence_case,
)
