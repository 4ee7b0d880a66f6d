"""Works out which columns say when an incident happened."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from crimeforecast.errors import InputError
from crimeforecast.sources.date_formats import YEAR_LAST, format_of
from crimeforecast.sources.dates import DayOrMonthError, Times, day_comes_first, read_times
from crimeforecast.sources.table import RawTable
from crimeforecast.sources.values import as_text, is_text, spread_sample, text_sample
from crimeforecast.starting.guess_columns import most_alike, named, words

_DATE = r"date|\bdat\b|dt\b|time|month|fecha|datum|\bdata\b|occur|reported|\bwhen\b|\bday\b"
_CLOCK = r"time|tm\b|hour|\bhr\b|hora|heure|zeit"
_HAPPENED = r"occ|start|begin|\b(from|fr|first)\b|event|incident|offen[cs]e|crime|commit|hecho|\btat"
_REPORTED = r"report|\brpt|rptd|dispatch|receiv|call|coded"
_ENDED = r"\b(end|to|last)\b|^end"
_BOOKKEEPING = r"updat|edit|modif|load|\bdb\b|birth|\bdob\b|clear|close|approv|arrest|extract|publish"


@dataclass(frozen=True)
class DateGuess:
    columns: list[str]
    times: Times
    date_format: str | None = None
    end_columns: list[str] | None = None
    ignore_zone: bool = False


def guess_dates(table: RawTable, timezone: str, date_format: str | None) -> DateGuess:
    """When it happened if nearly every row says so, else when it was reported."""
    found: list[DateGuess] = []
    doubts: dict[str, DayOrMonthError] = {}
    for columns in _candidates(table):
        try:
            guess = _read(table, columns, timezone, date_format)
        except DayOrMonthError as doubt:
            doubts[columns[0]] = doubt
            continue
        if (guess.times.values > np.datetime64("1980")).mean() > 0.3:
            found.append(guess)
    starts = [guess for guess in found if not re.search(_ENDED, words(guess.columns[0]))] or found
    most = max((_filled(guess) for guess in starts if _rank(guess.columns[0]) < 4), default=0)
    best = min(
        starts,
        key=lambda guess: (
            _filled(guess) < 0.98 * most,
            _rank(guess.columns[0]) == 4,
            guess.times.month_only,
            _rank(guess.columns[0]),
        ),
        default=None,
    )
    for name, error in doubts.items():
        if best is None or best.times.month_only or _rank(name) < _rank(best.columns[0]):
            raise error
    if best is None:
        raise InputError(
            f"{table.origin} has no dates that can be recognised. Give their form with --date-format, "
            f'such as "%d.%m.%Y". Its columns: {", ".join(table.rows.column_names[:40])}.'
        )
    ends = [
        guess.columns
        for guess in found
        if guess is not best and re.search(_ENDED, words(guess.columns[0])) and _rank(guess.columns[0]) < 4
    ]
    return replace(_with_true_zone(best, table, timezone), end_columns=ends[0] if ends else None)


def _filled(guess: DateGuess) -> int:
    return int((~np.isnat(guess.times.values)).sum())


def _rank(name: str) -> int:
    for pattern, rank in ((_BOOKKEEPING, 4), ("creat", 3), (_REPORTED, 2), (_HAPPENED, 0)):
        if re.search(pattern, words(name)):
            return rank
    return 1


def _candidates(table: RawTable) -> list[list[str]]:
    """Columns named or spelled as dates, and sets of year, month and day."""
    candidates = []
    for name in table.rows.column_names:
        if name != table.geometry:
            sample = text_sample(table.rows[name], 20)
            spelled = sum(bool(format_of(text, False)) and not text.isdigit() for text in sample)
            if spelled > len(sample) / 2 or (re.search(_DATE, words(name)) and not _are_clock_times(sample)):
                candidates.append([name])
    for year in named(table, r"\b(year|yr|año|ano|jahr)\b"):
        parts = [year]
        for pattern in (r"\b(month|mon|mes|monat)\b", r"\b(day|d[ií]a|tag)\b"):
            if not (partners := named(table, pattern, but_not=r"week|of year")):
                break
            parts.append(most_alike(year, partners))
        if len(parts) > 1:
            candidates.append(parts)
    return candidates


def _are_clock_times(sample: list[str]) -> bool:
    """Such as 235959, which would also pass for a spreadsheet's day number."""
    short = [int(text) for text in sample if text.isdigit() and len(text) <= 6]
    return bool(short) and max(short) - min(short) > 20_000


def _read(table: RawTable, columns: list[str], timezone: str, date_format: str | None) -> DateGuess:
    times = read_times(table, columns, date_format, timezone)
    date_format = date_format or _day_and_month_order(table, columns[0], timezone)
    if times.precision == "day":
        own = words(columns[0])
        # The time of the report does not belong to the day of the incident, nor the end's to the start's.
        unlike = [pattern for pattern in (_BOOKKEEPING, _ENDED, _REPORTED) if not re.search(pattern, own)]
        clocks = [
            name for name in named(table, _CLOCK, "|".join([*unlike, "response|zone"])) if name not in columns
        ]
        while clocks:
            clocks.remove(clock := most_alike(columns[0], clocks))
            timed = read_times(table, [*columns, clock], date_format, timezone)
            if timed.precision == "time":
                return DateGuess([*columns, clock], timed, date_format)
    return DateGuess(columns, times, date_format)


def _day_and_month_order(table: RawTable, name: str, timezone: str) -> str | None:
    """A format that records the order, so that a later, shorter file is read the same way."""
    if not is_text(table.rows[name]):
        return None
    text = as_text(table.rows[name])
    sample = spread_sample(text)
    examples = sample.filter(pc.match_substring_regex(sample, YEAR_LAST)).to_pylist()
    return format_of(examples[0], day_comes_first(text, timezone, name)) if examples else None


def _with_true_zone(guess: DateGuess, table: RawTable, timezone: str) -> DateGuess:
    """Some publishers mark local times as UTC. The quiet hours from 3 to 7 in the morning tell."""
    as_written = read_times(table, guess.columns, guess.date_format, timezone, ignore_zone=True)

    def before_dawn(times: Times) -> int:
        hours = times.values[~np.isnat(times.values)].astype("datetime64[h]").astype(int) % 24
        return int(((hours >= 3) & (hours < 7)).sum())

    converted, written = before_dawn(guess.times), before_dawn(as_written)
    if written < _filled(guess) / 8 and converted > max(
        1.4 * written, written + 5 * np.sqrt(converted + written)
    ):
        return replace(guess, times=as_written, ignore_zone=True)
    return guess
