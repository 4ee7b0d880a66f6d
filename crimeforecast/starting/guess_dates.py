"""Works out which columns say when an incident happened, ended and was reported."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from crimeforecast.errors import InputError
from crimeforecast.sources.date_formats import YEAR_LAST, count_spelled_dates, format_of
from crimeforecast.sources.dates import DayOrMonthError, Times, day_comes_first, read_times
from crimeforecast.sources.table import RawTable
from crimeforecast.sources.values import as_text, is_text, spread_sample, text_sample
from crimeforecast.starting.events import Event, event_of, is_an_end
from crimeforecast.starting.guess_clock import clocks_for, highest_number
from crimeforecast.starting.names import most_alike, named, says
from crimeforecast.starting.rhythm import is_more_local

_DATE = r"date|\bdat\b|dt\b|time|month|fecha|datum|\bdata\b|occur|reported|\bwhen\b|\bday\b"
_PERIOD = r"\b(week|quarter|period|fiscal)"
_FILE_OPENED = r"\b(inicio|apertura)\b"  # where it follows the offence, this is the start of its case file
DAY = np.timedelta64(1, "D")


@dataclass(frozen=True, eq=False)
class DateGuess:
    columns: list[str]
    times: Times
    date_format: str | None = None
    end_columns: list[str] | None = None
    reported_columns: list[str] | None = None
    ignore_zone: bool = False
    converted: bool = False  # from a zone that the times state

    @property
    def name(self) -> str:
        return self.columns[0]

    @property
    def filled(self) -> int:
        return int((~np.isnat(self.times.values)).sum())


def guess_dates(table: RawTable, timezone: str, date_format: str | None) -> DateGuess:
    """When it happened if nearly every row says so, else the earliest that the police knew of it."""
    found: list[DateGuess] = []
    doubts: dict[str, DayOrMonthError] = {}
    for columns in _candidates(table):
        try:
            times = read_times(table, columns, date_format, timezone)
        except DayOrMonthError as doubt:
            doubts[columns[0]] = doubt
            continue
        if (times.values > np.datetime64("1980")).mean() > 0.1:
            order = date_format or _day_and_month_order(table, columns[0], timezone)
            found.append(DateGuess(columns, times, order))
    days = [guess.name for guess in found if len(guess.columns) == 1 and guess.times.precision != "month"]
    found = [_with_clock(guess, table, timezone, days) for guess in found]
    best = _start([guess for guess in found if guess.filled > 0.3 * len(table.rows)])
    for name, error in doubts.items():
        if best is None or best.times.precision == "month" or event_of(name) < event_of(best.name):
            raise error
    if best is None:
        raise InputError(
            f"{table.origin} has no dates that can be recognised. Give their form with --date-format, "
            f'such as "%d.%m.%Y". Its columns: {", ".join(table.rows.column_names[:40])}.'
        )
    later = [guess for guess in found if guess is not best and _follows(guess, best)]
    ends = [guess.columns for guess in later if _ends_the_offence(guess, best)]
    reports = [
        guess.columns
        for guess in sorted(later, key=lambda guess: -guess.filled)
        if not is_an_end(guess.name)
        and (event_of(guess.name) == Event.REPORTED or says(guess.name, _FILE_OPENED))
        and event_of(best.name) < Event.REPORTED
        and guess.filled > best.filled / 2
    ]
    written = read_times(table, best.columns, best.date_format, timezone, ignore_zone=True)
    has_zone = not np.array_equal(written.values, best.times.values, equal_nan=True)
    ignore_zone = has_zone and is_more_local(written.values, best.times.values)
    return replace(
        best,
        times=written if ignore_zone else best.times,
        end_columns=next(iter(ends), None),
        reported_columns=next(iter(reports), None),
        ignore_zone=ignore_zone,
        converted=has_zone and not ignore_zone,
    )


def _start(found: list[DateGuess]) -> DateGuess | None:
    starts = [guess for guess in found if not (is_an_end(guess.name) or says(guess.name, _PERIOD))] or found
    starts = [guess for guess in starts if event_of(guess.name) < Event.BOOKKEEPING] or starts
    most = max((guess.filled for guess in starts), default=0)
    starts = [guess for guess in starts if guess.filled >= 0.98 * most]
    starts = [guess for guess in starts if guess.times.precision != "month"] or starts
    return min(
        starts,
        key=lambda guess: (
            any(_precedes(other, guess) for other in starts),
            event_of(guess.name),
            guess.times.precision != "time",
        ),
        default=None,
    )


def _gaps(later: DateGuess, earlier: DateGuess) -> np.ndarray:
    """In days, for the rows that have both, as finely as both are known."""
    unit = "us" if later.times.precision == earlier.times.precision == "time" else "D"
    last, first = (guess.times.values.astype(f"datetime64[{unit}]") for guess in (later, earlier))
    gaps = (last - first) / DAY
    return gaps[np.isfinite(gaps)]


def _precedes(one: DateGuess, other: DateGuess) -> bool:
    """Whatever they are called, nothing is reported or attended before it has happened."""
    gaps = _gaps(other, one)
    # The same times, in another zone or without their minutes, are not earlier ones.
    varies = len(np.unique(np.floor(gaps * 24))) > 2
    return varies and (gaps < 0).mean() < 0.02 and (gaps > 0).mean() > 0.1 and np.median(gaps) < 30


def _follows(guess: DateGuess, start: DateGuess) -> bool:
    gaps = _gaps(guess, start)
    return bool(guess.times.precision != "month" and gaps.any() and (gaps >= 0).mean() > 0.9)


def _ends_the_offence(guess: DateGuess, start: DateGuess) -> bool:
    """Most offences are over, or found, within days; the end of a call or of paperwork is no such end."""
    named_so = is_an_end(guess.name) and max(event_of(guess.name), event_of(start.name)) <= Event.UNSAID
    return named_so and np.median(_gaps(guess, start)) <= 3


def _candidates(table: RawTable) -> list[list[str]]:
    """Columns named or spelled as dates, and sets of year, month and day."""
    candidates = []
    for name in named(table):
        sample = text_sample(table.rows[name], 20)
        spelled = count_spelled_dates(sample)
        if spelled > len(sample) / 2 or (says(name, _DATE) and not _are_clock_times(sample)):
            candidates.append([name])
    for year in named(table, r"\b(year|yr|ano|anio|annee|jahr)\b"):
        parts = [year]
        for pattern in (r"\b(month|mon|mes|mois|monat)\b", r"\b(day|dia|jour|tag)\b"):
            partners = named(table, pattern, but_not=r"week|of year|semana")
            if len(parts) == 2:  # a column called `day` may hold weekdays
                partners = [name for name in partners if highest_number(table, name) > 0]
            if not partners:
                break
            parts.append(most_alike(year, partners))
        if len(parts) > 1:
            candidates.append(parts)
    return candidates


def _are_clock_times(sample: list[str]) -> bool:
    """Such as 235959, which would also pass for a spreadsheet's day number."""
    short = [int(text) for text in sample if text.isdigit() and len(text) <= 6]
    return bool(short) and max(short) - min(short) > 20_000


def _with_clock(guess: DateGuess, table: RawTable, timezone: str, days: list[str]) -> DateGuess:
    # A day's midnight, written in UTC without saying so, is one time of day in winter and one in summer.
    known = guess.times.values[~np.isnat(guess.times.values)]
    if guess.times.precision != "month" and len(np.unique(known - known.astype("datetime64[D]"))) <= 2:
        for clock in clocks_for(table, guess.columns, days):
            columns = [*guess.columns, *clock]
            timed = read_times(table, columns, guess.date_format, timezone)
            if timed.precision == "time":
                return replace(guess, columns=columns, times=timed)
    return guess


def _day_and_month_order(table: RawTable, name: str, timezone: str) -> str | None:
    """A format that records the order, so that a later, shorter file is read the same way."""
    if not is_text(table.rows[name]):
        return None
    text = as_text(table.rows[name])
    sample = spread_sample(text)
    examples = sample.filter(pc.match_substring_regex(sample, YEAR_LAST)).to_pylist()
    return format_of(examples[0], day_comes_first(text, timezone, name)) if examples else None
