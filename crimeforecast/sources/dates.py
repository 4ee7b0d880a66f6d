"""Takes a table's columns of dates and times, in any common form, and returns them on the area's clock.

They may be typed, text, spreadsheet day numbers or seconds since 1970. Where a form is ambiguous, as 01/02
is, the whole column decides, and failing that the user is asked.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crimeforecast.errors import InputError
from crimeforecast.sources.date_formats import (
    DAY_START,
    YEAR_LAST,
    clock_seconds,
    format_of,
    in_united_states,
    month_number,
)
from crimeforecast.sources.table import RawTable
from crimeforecast.sources.values import as_text, plain_numbers, spread_sample, text_sample

NO_TIME = np.datetime64("NaT", "us")
_EARLIEST, _LATEST = np.datetime64("1800", "us"), np.datetime64("2200", "us")
_HOUR = np.timedelta64(1, "h")
_SPREADSHEET_DAY_ZERO = 25569  # 1970-01-01
# The rows needed to conclude something from all of them, as that all are before 13:00 or on a month's first.
MIN_ROWS_TO_JUDGE = 20
_SAMPLE_ROWS = 50_000


class DayOrMonthError(InputError):
    """Neither the values nor the location say whether 01/02 is in January or February."""


@dataclass(frozen=True)
class Times:
    """The parsed date and time of each row."""

    values: np.ndarray  # datetime64[us], NaT where a row has no usable date
    in_utc: np.ndarray  # the rows that stated a zone, and are not yet on the local clock
    month_only: bool = False  # whether the source writes only a year and month

    @cached_property
    def precision(self) -> str:
        """How exact the values really are: "time", "day" or "month"."""
        if self.month_only:
            return "month"
        if (self.values > _days(self.values)).any():
            return "time"
        return "month" if all_on_first_of_month(self.values) else "day"


def read_times(
    table: RawTable,
    columns: Sequence[str],
    date_format: str | None,
    timezone: str,
    ignore_zone: bool = False,
    part_of_a_day: bool = False,
) -> Times:
    """Each row's local time, from one column, a date and a time, or a year, month, day, hour and minute.

    In the last form, the columns after the month are optional. `date_format` is tried before any other. Times
    that state a zone are moved to `timezone`, unless `ignore_zone` says that they are really local.
    `part_of_a_day` says that the rows may cover only a morning, so that a lack of times after 13:00 does not
    mean that AM and PM were lost.
    """
    check_clock = (lambda times: times) if part_of_a_day else _days_only_if_am_pm_lost
    first, *rest = (table.column(name) for name in columns)
    if rest and _holds_years(first):
        times, rest = _from_parts(first, *rest[:2]), rest[2:]
    else:
        times = _from_column(first, date_format, timezone, f"{table.origin}, column {columns[0]!r}")
        times = _to_local(check_clock(times), "UTC" if ignore_zone else timezone)
    if rest:
        # A row without a time keeps its day.
        seconds = np.nan_to_num(_each_distinct(rest[0], clock_seconds))
        if rest[1:]:
            seconds += 60 * np.nan_to_num(_each_distinct(rest[1], _whole_numbers))
        times = replace(times, values=_days(times.values) + seconds.astype("timedelta64[s]"))
        times = check_clock(times)
    return replace(times, values=_plausible(times.values))


def _days_only_if_am_pm_lost(times: Times) -> Times:
    """Drops the time of day if it seems to be from a 12-hour clock without AM and PM."""
    sample = times.values[:: len(times.values) // _SAMPLE_ROWS + 1]
    hours = sample[sample > _days(sample)].astype("datetime64[h]").astype(int) % 24
    by_hour = np.bincount(hours, minlength=24)
    # A night shift's rows are no such clock: they leave the late morning empty too.
    fills_the_dial = np.count_nonzero(by_hour[:13]) >= 9 and by_hour[9:13].sum() > len(hours) / 10
    if len(hours) >= MIN_ROWS_TO_JUDGE and fills_the_dial and by_hour[13:].sum() <= len(hours) / 200:
        return replace(times, values=_days(times.values))
    return times


def all_on_first_of_month(values: np.ndarray) -> bool:
    """Whether the dates stand for months: all are the first of one, and not all of the same one."""
    sample = values[:: len(values) // _SAMPLE_ROWS + 1]
    sample = sample[~np.isnat(sample)]
    months = sample.astype("datetime64[M]")
    return len(sample) >= MIN_ROWS_TO_JUDGE and len(np.unique(months)) > 1 and (sample == months).all()


def _days(values: np.ndarray) -> np.ndarray:
    return values.astype("datetime64[D]").astype("datetime64[us]")


def _plausible(values: np.ndarray) -> np.ndarray:
    return np.where((values >= _EARLIEST) & (values < _LATEST), values, NO_TIME)


def _to_local(times: Times, timezone: str) -> Times:
    """Moves the rows that are `in_utc` to the clock of `timezone`, keeping plain days on their own day."""
    utc = _plausible(times.values[times.in_utc])
    if not len(utc):
        return times
    local = pd.DatetimeIndex(utc, tz="UTC").tz_convert(timezone).tz_localize(None).to_numpy()
    # Plain days are often stored as midnight UTC. Converting those would move them to the evening before.
    midnight = utc == _days(utc)
    if midnight.sum() > (~np.isnat(utc)).sum() / 2:
        local = np.where(midnight, utc, local)
    # Or as local midnight, by a clock that ignores summer time, and so an hour before or after it.
    day = _days(local + _HOUR)
    off_by_an_hour = np.abs(local - day) == _HOUR
    if len(utc) >= MIN_ROWS_TO_JUDGE and (off_by_an_hour | (local == day) | np.isnat(utc)).all():
        local = day
    values = times.values.copy()
    values[times.in_utc] = local
    return replace(times, values=values, in_utc=np.zeros(len(values), bool))


def _holds_years(column: pa.ChunkedArray) -> bool:
    sample = text_sample(column)
    return sum(bool(re.fullmatch(r"(19|20)\d\d(\.0+)?", text)) for text in sample) > len(sample) / 2


def _whole_numbers(texts: list[str]) -> list[float]:
    return [float(text) if re.fullmatch(r"\d{1,4}(\.0+)?", text) else np.nan for text in texts]


def _each_distinct(column: pa.ChunkedArray, parse: Callable[[list[str]], list[float]]) -> np.ndarray:
    """A number for each row, from applying `parse` once to the column's distinct texts."""
    encoded = as_text(column).combine_chunks().dictionary_encode()
    parsed = np.array([*parse(encoded.dictionary.to_pylist()), np.nan])
    return parsed[encoded.indices.fill_null(-1).to_numpy()]


def _from_parts(year: pa.ChunkedArray, month: pa.ChunkedArray, day: pa.ChunkedArray | None = None) -> Times:
    parts = {
        "year": _each_distinct(year, _whole_numbers),
        "month": _each_distinct(month, lambda texts: [month_number(text) for text in texts]),
        "day": 1 if day is None else _each_distinct(day, _whole_numbers),
    }
    values = pd.to_datetime(pd.DataFrame(parts), errors="coerce").to_numpy("datetime64[us]")
    return Times(values, np.zeros(len(values), bool), month_only=day is None)


def _from_column(column: pa.ChunkedArray, date_format: str | None, timezone: str, label: str) -> Times:
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        values = column.cast(pa.timestamp("us"), safe=False).to_numpy()
        return Times(values, np.full(len(values), getattr(column.type, "tz", None) is not None))
    text = as_text(column)
    sample = text_sample(text)
    counted = [float(value) for value in sample if re.fullmatch(r"\d+(\.\d+)?([eE]\+?\d+)?", value)]
    if not date_format and len(counted) > len(sample) / 2 and not format_of(f"{np.median(counted):.0f}"):
        return _from_numbers(column, float(np.median(counted)))
    return _from_text(text, date_format, timezone, label)


def _from_numbers(column: pa.ChunkedArray, typical: float) -> Times:
    """Spreadsheet day numbers, which are local, or seconds or milliseconds since 1970, which are UTC."""
    numbers = plain_numbers(column)
    if 20_000 < typical < 80_000:
        seconds = np.round((numbers - _SPREADSHEET_DAY_ZERO) * 86400)
    elif typical > 3e8:
        seconds = numbers / (1000 if typical > 1e11 else 1)
    else:
        seconds = np.full(len(numbers), np.nan)
    microseconds = np.where((np.abs(seconds) < 1e10) & (numbers != 0), np.round(seconds * 1e6), np.nan)
    return Times(microseconds.astype("datetime64[us]"), np.full(len(numbers), typical > 3e8))


def _from_text(text: pa.ChunkedArray, date_format: str | None, timezone: str, label: str) -> Times:
    """Apply the commonest format of the rows not yet read, until no new format turns up.

    `label` is what errors call the column.
    """
    if date_format:
        day_first = bool(re.search("%-?d.*%-?m", date_format))
    else:
        day_first = day_comes_first(text, timezone, label)
    values, in_utc = np.full(len(text), NO_TIME), np.zeros(len(text), bool)
    unread, tried, with_day = np.arange(len(text)), set[str](), 0
    pattern = date_format or _commonest_format(text, day_first, tried)
    while pattern:
        tried.add(pattern)
        parsed = _parse(text, pattern, label)
        values[unread], in_utc[unread] = parsed, bool(re.search(r"%z|Z$|UTC|GMT", pattern))
        failed = np.isnat(parsed) & text.is_valid().to_numpy()
        with_day += (~np.isnat(parsed)).sum() * bool(re.search("%-?[djcx]", pattern))
        unread, text = unread[failed], text.filter(failed)
        pattern = _commonest_format(text, day_first, tried)
    other_way = _order_evidence(text)[not day_first]
    if other_way > max(2, len(values) / 100):
        raise InputError(
            f"{label}: {other_way:,} dates, such as {text[0].as_py()!r}, cannot have the "
            f"{'day' if day_first else 'month'} first. Check date_format, or save all dates in one form."
        )
    return Times(values, in_utc, month_only=bool(with_day < (~np.isnat(values)).sum() / 2))


def _commonest_format(text: pa.ChunkedArray, day_first: bool, tried: set[str]) -> str | None:
    formats = Counter(format_of(value, day_first) for value in text_sample(text.unique() if tried else text))
    return next((pattern for pattern, _ in formats.most_common() if pattern and pattern not in tried), None)


def _parse(text: pa.ChunkedArray, pattern: str, label: str) -> np.ndarray:
    with duckdb.cursor() as connection:
        parsed = duckdb.FunctionExpression(
            "try_strptime", duckdb.ColumnExpression("text"), duckdb.ConstantExpression(pattern)
        )
        try:
            column = connection.from_arrow(pa.table({"text": text})).select(parsed).to_arrow_table()[0]
        except duckdb.Error as error:
            raise InputError(f"{label}: date_format {pattern!r} is not usable: {error}") from None
    return _plausible(column.cast(pa.timestamp("us"), safe=False).to_numpy())


def _order_evidence(text: pa.ChunkedArray | pa.Array) -> dict[bool, int]:
    """How many values can only have the day first (True), and how many only the month (False)."""
    day, month, year = "(1[3-9]|2[0-9]|3[01])", "(0?[1-9]|1[0-2])", "[0-9]{2}"
    return {
        True: _matches(text, f"{DAY_START}{day}[-/.]{month}[-/.]{year}"),
        False: _matches(text, f"{DAY_START}{month}[-/.]{day}[-/.]{year}"),
    }


def _matches(text: pa.ChunkedArray | pa.Array, pattern: str) -> int:
    return pc.sum(pc.match_substring_regex(text, pattern)).as_py() or 0


def day_comes_first(text: pa.ChunkedArray, timezone: str, label: str) -> bool:
    """Whether dates such as 01/02/2024 have the day first, judging by those with a number over 12.

    If none tells, the month comes first in the United States. Elsewhere this raises `DayOrMonthError`, whose
    message calls the column `label`.
    """
    sample = spread_sample(text)
    evidence = _order_evidence(sample)
    if max(evidence.values()) < 20:
        if not _matches(text, YEAR_LAST):
            return False
        evidence = _order_evidence(text)
    if evidence[True] != evidence[False]:
        return evidence[True] > evidence[False]
    if in_united_states(timezone):
        return False
    example = text.filter(pc.match_substring_regex(text, YEAR_LAST))[0].as_py()
    raise DayOrMonthError(
        f"{label}: {example!r} could have the day or the month first. Give date_format (to `init`, "
        f'--date-format): "{format_of(example, day_first=True)}" or "{format_of(example)}".'
    )
