"""Takes a table of incidents, and suggests its `id` column and its `one_per` key.

Many exports have a row for each victim or charge. Without `one_per`, such a case would count several times.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache

import duckdb
import numpy as np
import pandas as pd

from crimeforecast.sources.dates import read_times
from crimeforecast.sources.table import RawTable
from crimeforecast.sources.values import identifiers, numbers, plain_numbers, without_blank_words
from crimeforecast.starting.guess_dates import DateGuess
from crimeforecast.starting.names import first_match
from crimeforecast.starting.scoring import Column, ColumnRule

_NUMBER = r"(id|no|nr|nro|num|number|nbr|numero|key|ref|reference)"
_CASE = (
    r"(case|incident|inc|inci|incid|report|rpt|complaint|cmplnt|event|occurrence|crime|call|cad|file|item"
    r"|offen[cs]e|dr|rd|cc|dc|go|rms|caso|hecho|denuncia|expediente|carpeta|ocorrencia|bo|boletim|dossier"
    r"|evenement)"
)
_NAMES = (
    r"^(id|(offen[cs]e|crime|incident|event) (unique )?id)$",
    rf"\b{_CASE} ?(unique )?{_NUMBER}\b|^{_NUMBER} (d[aeo] )?{_CASE}$"
    r"|^(ccn|case|incident|complaint|folio|expediente)$",
)
# Other kinds of number, and row numbers, which a GIS gives anew in each export.
_NEVER = (
    r"street|house|addr|badge|officer|unit|victim|person|block|grid|parcel|location|segment|tract|coord|\b[xy]\b"
    r"|east|north|phone|time|date|^(object ?id|o?gc ?fid|[fo]id|global ?id|cartodb id|index|unnamed|column)\b"
)
# Without a case number, rows with the same minute and position are one case if this share of rows repeats.
MIN_REPEATED_SHARE = 0.02


@dataclass(frozen=True)
class CaseGuess:
    """The suggested keys, and how many rows of the table `one_per` would merge into others."""

    id: str | None = None
    one_per: list[str] | None = None
    merged_rows: int = 0
    # The columns that may hold case numbers, the likeliest first, and those that place a row.
    numbers: list[str] = field(default_factory=list, compare=False)
    place_columns: list[str] = field(default_factory=list, compare=False)


def guess_cases(
    table: RawTable, columns: list[Column], dates: DateGuess, place_columns: list[str], count: str | None
) -> CaseGuess:
    """The column for `id`, and those that identify a case if it can have several rows.

    `id` is a row's own id if one fits, and otherwise the case number.

    `columns` are those that no other key has taken, `place_columns` give a row's position or address, and
    `count` is the column of incidents in a row, if any. The date is part of `one_per`, since many departments
    start their numbers again each year.
    """
    when, times = dates.columns, dates.times.values
    codes = cache(lambda name: _codes(table, name))
    events = pd.DataFrame({name: codes(name) for name in (*when, *place_columns)})
    event = events.groupby(list(events), sort=False).ngroup()
    years = times.astype("datetime64[Y]").astype(np.int64)

    def score(column: Column) -> float:
        """The share of rows that have a value, times the share that agree with their value's first row.

        They must agree in time and place, and each year is taken apart.
        """
        is_named = first_match(column.name, _NAMES) < len(_NAMES)
        serial = r"^(?=.*\d)(?!-?\d+[.,]\d+$)\S*( \S+)?$" if is_named else r"^(?=.*\d)[\w/-]{5,}$"
        if column.share(serial) < 0.9:
            return 0
        case_code = codes(column.name)
        agrees = event == event.groupby([case_code, years]).transform("first")
        return column.filled * agrees[case_code >= 0].mean() * (0.9 if _is_row_number(column) else 1)

    key = ColumnRule(score, _NAMES, _NEVER, min_if_named=0.2, min_otherwise=0.98)
    candidates = list(key.candidates(columns))
    chosen = key.choose(candidates)
    case_numbers = [column.name for column in candidates if not _is_row_number(column)]
    case_numbers.sort(key=lambda name: first_match(name, _NAMES) != 1)  # a case's number before a row's id
    best = CaseGuess(chosen.name if chosen else None, numbers=case_numbers, place_columns=place_columns)
    counted = (numbers(table, count) > 0 if count else True) & (events[when] >= 0).all(axis=1)
    for name in (column.name for column in candidates):
        rows = events.assign(**{name: codes(name)})[counted & (codes(name) >= 0)]
        placed = rows[(rows[place_columns] >= 0).all(axis=1)]
        # If rows with one number and time differ in place, the place must be part of the key.
        moves = placed.duplicated([name, *when]).sum() > placed.duplicated().sum()
        one_per = [name, *when, *(place_columns if moves else [])]
        if (merged := int(rows.duplicated(one_per).sum())) > best.merged_rows:
            best = replace(best, one_per=one_per, merged_rows=merged)
    if place_columns and not best.one_per and not case_numbers:
        rows = events[counted & (events[place_columns] >= 0).all(axis=1)]
        repeats = rows.index[rows.duplicated()]
        if _are_many(times[repeats], len(rows)):
            return replace(best, one_per=[*when, *place_columns], merged_rows=len(repeats))
    return best


def beyond_the_sample(
    cases: CaseGuess, dates: DateGuess, timezone: str, read: Callable[[list[str]], RawTable] | None
) -> CaseGuess:
    """The guess from a sample, with `one_per` added if cases may have several rows in the rest of the source.

    A sample seldom holds two rows of a case unless they lie side by side. `read` returns some columns of all
    the rows, and is None for a portal or a database, which would take too long. There `one_per` is simply
    set: it merges only rows with the same number, time and place, so it does no harm where there are none.
    """
    event = [*dates.columns, *cases.place_columns]
    if cases.one_per:
        return cases
    if cases.numbers:
        table = read(cases.numbers) if read else None
        repeating = (name for name in cases.numbers if table is None or len(_repeats(table, [name]).rows))
        return next((replace(cases, one_per=[name, *event]) for name in repeating), cases)
    if read and cases.place_columns:
        table = read(event)
        repeats = _repeats(table, event)
        times = read_times(repeats, dates.columns, dates.date_format, timezone, part_of_a_day=True).values
        if dates.times.precision == "time" and _are_many(times, len(table.rows)):
            merged = np.ceil(len(times) / len(table.rows) * len(dates.times.values))
            return replace(cases, one_per=event, merged_rows=int(merged))
    return cases


def _are_many(repeated_times: np.ndarray, rows: int) -> bool:
    """Whether too many of so many `rows` repeat another's time and position for that to be chance."""
    # Times on the hour or half hour are often guesses, and may coincide.
    minutes = repeated_times[~np.isnat(repeated_times)].astype("datetime64[m]").astype(np.int64)
    return bool((minutes % 30 > 0).sum() > max(2, MIN_REPEATED_SHARE * rows))


def _repeats(table: RawTable, columns: list[str]) -> RawTable:
    """The rows whose `columns` are all filled, and the same as in an earlier row."""
    rows = table.rows.select(list(dict.fromkeys(columns))).drop_null()
    with duckdb.cursor() as connection:
        renamed = rows.rename_columns([f"c{number}" for number in range(rows.num_columns)])
        hashes = connection.from_arrow(renamed).select("hash(*COLUMNS(*))").to_arrow_table()[0].to_numpy()
    ordered = np.sort(hashes)
    shared = np.flatnonzero(pd.Index(hashes).isin(ordered[1:][ordered[1:] == ordered[:-1]]))
    return replace(table, rows=rows.take(shared[pd.Index(hashes[shared]).duplicated()]))


def _is_row_number(column: Column) -> bool:
    """Whether it starts 1, 2, 3 or 0, 1, 2."""
    first = plain_numbers(column.table.rows[column.name].slice(0, 10))
    return bool(first[0] <= 1 and (np.diff(first) == 1).all())


def _codes(table: RawTable, name: str) -> np.ndarray:
    """An integer for each row, which is the same for equal values of the column and -1 for a missing one."""
    encoded = without_blank_words(identifiers(table.rows[name])).combine_chunks().dictionary_encode()
    return encoded.indices.fill_null(-1).to_numpy()
