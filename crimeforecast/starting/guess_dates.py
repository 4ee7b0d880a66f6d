"""Takes a table of incidents, and finds the columns that say when each happened, ended and was reported.

Every column that could hold dates is read. The values decide where they can, since an offence comes before
its report whatever the columns are called, and the names break ties.
"""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from crimeforecast.errors import InputError
from crimeforecast.sources.date_formats import YEAR_LAST, count_date_like, format_of
from crimeforecast.sources.dates import DayOrMonthError, Times, day_comes_first, read_times
from crimeforecast.sources.table import RawTable
from crimeforecast.sources.values import as_text, is_text, spread_sample, text_sample
from crimeforecast.starting.events import Event, event_of, is_an_end
from crimeforecast.starting.guess_clock import highest_number, time_columns_for
from crimeforecast.starting.names import columns_named, most_similar, name_matches
from crimeforecast.starting.rhythm import is_more_local, timed_share
from crimeforecast.starting.scoring import near_best, scored_rows

_DATE = r"date|\bdat\b|dt\b|time|month|fecha|datum|\bdata\b|occur|reported|\bwhen\b|\bday\b"
_PERIOD = r"\b(week|quarter|period|fiscal)"
_FILE_OPENED = r"\b(inicio|apertura)\b"  # "start" in Spanish, which after the offence means its case file's
_CLOCK_MARGIN = 0.15  # a true column of times scores about this much lower if it gives midnight for unknown
DAY = np.timedelta64(1, "D")


@dataclass(frozen=True, eq=False)
class DateGuess:
    """The columns of one date, their parsed `times`, and the keys of `[[incidents]]` that go with them."""

    columns: list[str]
    times: Times
    date_format: str | None = None
    end_columns: list[str] | None = None
    reported_columns: list[str] | None = None
    ignore_zone: bool = False
    converted: bool = False  # whether the times state a zone, and were moved from it to local time

    @property
    def name(self) -> str:
        return self.columns[0]

    @property
    def filled(self) -> int:
        return int((~np.isnat(self.times.values)).sum())


def guess_dates(
    table: RawTable, timezone: str, date_format: str | None, ignore_zone: bool | None = None
) -> DateGuess:
    """The date of each incident: when it happened if nearly every row says so, else the earliest known date.

    `date_format` and `ignore_zone` are the user's, if given. Raises `InputError` if there are no dates, if
    the best column could have either the day or the month first, or if its zone is in doubt.
    """
    found: list[DateGuess] = []
    ambiguous: dict[str, DayOrMonthError] = {}
    for columns in _candidates(table):
        try:
            times = read_times(table, columns, date_format, timezone)
        except DayOrMonthError as doubt:
            ambiguous[columns[0]] = doubt
            continue
        if (times.values > np.datetime64("1980")).mean() > 0.1:
            order = date_format or _day_and_month_order(table, columns[0], timezone)
            found.append(DateGuess(columns, times, order))
    days = [guess.name for guess in found if len(guess.columns) == 1 and _holds_days(guess.times)]
    found = [_with_clock(guess, table, timezone, days) for guess in found]
    best = _incident_date([guess for guess in found if guess.filled > 0.3 * len(table.rows)])
    for name, error in ambiguous.items():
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
        and (event_of(guess.name) == Event.REPORTED or name_matches(guess.name, _FILE_OPENED))
        and event_of(best.name) < Event.REPORTED
        and guess.filled > best.filled / 2
    ]
    written = read_times(table, best.columns, best.date_format, timezone, ignore_zone=True)
    has_zone = not np.array_equal(written.values, best.times.values, equal_nan=True)
    if ignore_zone is None:
        ignore_zone = has_zone and _is_local_as_written(best, written, table, timezone, days)
    return replace(
        best,
        times=written if ignore_zone else best.times,
        end_columns=next(iter(ends), None),
        reported_columns=next(iter(reports), None),
        ignore_zone=ignore_zone,
        converted=has_zone and not ignore_zone,
    )


def _holds_days(times: Times) -> bool:
    """Whether it has more than one day. A spreadsheet may give a whole column of clock times one date."""
    days = times.values[~np.isnat(times.values)].astype("datetime64[D]")
    return times.precision != "month" and bool((days != days[0]).any())


def _is_local_as_written(
    guess: DateGuess, written: Times, table: RawTable, timezone: str, days: list[str]
) -> bool:
    """Whether times that are marked as UTC are really local. Raises `InputError` if they may well be.

    `guess` has them converted to local time, and `written` has them as they stand.
    """
    differ = (written.values != guess.times.values) & ~np.isnat(written.values)
    clocks = [
        _hours(read_times(table, [guess.name, *clock], guess.date_format, timezone))[differ]
        for clock in time_columns_for(table, guess.columns, days)
    ]

    def has_column_of_hours(times: Times) -> bool:
        return any((clock == _hours(times)[differ]).mean() > 0.9 for clock in clocks)

    if has_column_of_hours(guess.times):
        return False
    # A column with the hours as written is only a sign, since it may have been cut from the times in UTC.
    is_local = is_more_local(written.values, guess.times.values, has_column_of_hours(written))
    if is_local is None:
        raise InputError(
            f"{table.origin}: the times in {guess.name!r} are marked as UTC, but their hours look more like "
            "local ones. Look up an incident whose time you know. Give --ignore-zone if the file has its "
            "local time, and --no-ignore-zone if it has UTC."
        )
    return is_local


def _hours(times: Times) -> np.ndarray:
    return times.values.astype("datetime64[h]")


def _incident_date(found: list[DateGuess]) -> DateGuess | None:
    """The candidate that dates the most rows. Of those that tie, the earliest, and then the best named."""
    if not found:
        return None
    judged = scored_rows(max(found, key=lambda guess: guess.filled).times.values)

    def score(guess: DateGuess) -> float:
        name, dated = guess.name, ~np.isnat(guess.times.values[judged])
        is_no_start = is_an_end(name) or name_matches(name, _PERIOD) or event_of(name) == Event.BOOKKEEPING
        return dated.mean() * (0.1 if is_no_start else 0.5 if guess.times.precision == "month" else 1)

    starts = near_best({guess: score(guess) for guess in found}, margin=0.02)
    return min(
        starts,
        key=lambda guess: (
            any(_precedes(other, guess) or _is_better_copy(other, guess) for other in starts),
            event_of(guess.name),
            guess.times.precision != "time",
        ),
    )


def _is_better_copy(one: DateGuess, other: DateGuess) -> bool:
    """Whether both hold the same moments, but `other` is in another zone or has lost its minutes."""
    hours = _gaps(one, other) * 24
    if one.times.precision != "time" or not len(hours) or len(np.unique(np.floor(hours))) > 2:
        return False
    if ((hours >= 0) & (hours < 1)).all():
        return len(other.columns) > 2 and bool(hours.any() or other.times.precision != "time")
    same_moments = other.times.precision == "time" and bool((np.abs(hours) >= 1).all())
    return same_moments and bool(is_more_local(one.times.values, other.times.values))


def _gaps(later: DateGuess, earlier: DateGuess) -> np.ndarray:
    """The days from `earlier` to `later` in the rows that have both; whole days unless both have times."""
    unit = "us" if later.times.precision == earlier.times.precision == "time" else "D"
    last, first = (guess.times.values.astype(f"datetime64[{unit}]") for guess in (later, earlier))
    gaps = (last - first) / DAY
    return gaps[np.isfinite(gaps)]


def _precedes(one: DateGuess, other: DateGuess) -> bool:
    """Whether `one` nearly always comes before `other`, as an offence does before its report."""
    gaps = _gaps(other, one)
    # The same times, in another zone or without their minutes, are not earlier ones.
    varies = len(np.unique(np.floor(gaps * 24))) > 2
    return varies and (gaps < 0).mean() < 0.02 and (gaps > 0).mean() > 0.1 and np.median(gaps) < 30


def _follows(guess: DateGuess, start: DateGuess) -> bool:
    """Whether `guess` is nearly always at or after `start`, and is not a copy of it."""
    gaps = _gaps(guess, start)
    return bool(guess.times.precision != "month" and gaps.any() and (gaps >= 0).mean() > 0.9)


def _ends_the_offence(guess: DateGuess, start: DateGuess) -> bool:
    """Whether `guess` is the end of the offence: it is named so, and mostly within days of `start`."""
    named_so = is_an_end(guess.name) and max(event_of(guess.name), event_of(start.name)) <= Event.UNSTATED
    return named_so and np.median(_gaps(guess, start)) <= 3


def _candidates(table: RawTable) -> list[list[str]]:
    """Columns named or spelled as dates, and sets of year, month and day."""
    candidates = []
    for name in columns_named(table):
        sample = text_sample(table.rows[name], 20)
        spelled = count_date_like(sample)
        if spelled > len(sample) / 2 or name_matches(name, _DATE):
            candidates.append([name])
    for year in columns_named(table, r"\b(year|yr|ano|anio|annee|jahr)\b"):
        parts = [year]
        for pattern in (r"\b(month|mon|mes|mois|monat)\b", r"\b(day|dia|jour|tag)\b"):
            partners = columns_named(table, pattern, but_not=r"week|of year|semana")
            if len(parts) == 2:  # a column called `day` may hold weekdays
                partners = [name for name in partners if highest_number(table, name) > 0]
            if not partners:
                break
            parts.append(most_similar(year, partners))
        if len(parts) > 1:
            candidates.append(parts)
    return candidates


def _with_clock(guess: DateGuess, table: RawTable, timezone: str, days: list[str]) -> DateGuess:
    """The guess, with a separate column of times added if that gives clearly more rows a time of day."""
    scores = {guess: timed_share(guess.times.values)}
    if guess.times.precision != "month":
        for clock in time_columns_for(table, guess.columns, days):
            if max(scores.values()) > 1 - _CLOCK_MARGIN:
                break
            columns = [*guess.columns, *clock]
            timed = replace(
                guess, columns=columns, times=read_times(table, columns, guess.date_format, timezone)
            )
            scores[timed] = timed_share(timed.times.values)
    return near_best(scores, _CLOCK_MARGIN)[0]


def _day_and_month_order(table: RawTable, name: str, timezone: str) -> str | None:
    """A format that records whether day or month comes first, so a later, shorter file is read the same."""
    if not is_text(table.rows[name]):
        return None
    text = as_text(table.rows[name])
    sample = spread_sample(text)
    examples = sample.filter(pc.match_substring_regex(sample, YEAR_LAST)).to_pylist()
    return format_of(examples[0], day_comes_first(text, timezone, name)) if examples else None
