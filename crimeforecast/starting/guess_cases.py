"""Takes a table of incidents, and suggests its `id` column and its `one_per` key.

Many exports have a row for each victim or charge. Without `one_per`, such a case would count several times.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from crimeforecast.sources.date_formats import count_date_like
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


def guess_cases(
    table: RawTable, columns: list[Column], dates: DateGuess, where: list[str], count: str | None
) -> CaseGuess:
    """The column of case numbers, and the columns that identify a case if it can have several rows.

    `columns` are those that no other key has taken, `where` are those that place a row, and `count` is the
    column of incidents in a row, if any. The date is part of `one_per`, since many departments start their
    numbers again each year.
    """
    when, times = dates.columns, dates.times.values
    codes = cache(lambda name: _codes(table, name))
    events = pd.DataFrame({name: codes(name) for name in (*when, *where)})
    event = events.groupby(list(events), sort=False).ngroup()
    years = times.astype("datetime64[Y]").astype(np.int64)

    def score(column: Column) -> float:
        """An id is nearly unique, and within a year its repeats agree in time and place."""
        is_named = first_match(column.name, _NAMES) < len(_NAMES)
        serial = r"^(?=.*\d)(?!-?\d+[.,]\d+$)\S*( \S+)?$" if is_named else r"^(?=.*\d)[\w/-]{5,}$"
        if column.share(serial) < 0.9 or count_date_like(list(column.shares.index[:20])) > 10:
            return 0
        case_code = codes(column.name)
        agrees = event == event.groupby([case_code, years]).transform("first")
        return column.filled * agrees[case_code >= 0].mean() * (0.9 if _is_row_number(column) else 1)

    key = ColumnRule(score, _NAMES, _NEVER, min_if_named=0.2, min_otherwise=0.98)
    candidates = list(key.candidates(columns))
    chosen = key.choose(candidates)
    best = CaseGuess(chosen.name if chosen else None)
    counted = (numbers(table, count) > 0 if count else True) & (events[when] >= 0).all(axis=1)
    for name in (column.name for column in candidates):
        rows = events.assign(**{name: codes(name)})[counted & (codes(name) >= 0)]
        placed = rows[(rows[where] >= 0).all(axis=1)]
        moves = placed.duplicated([name, *when]).sum() > placed.duplicated().sum()
        one_per = [name, *when, *(where if moves else [])]
        if (merged := int(rows.duplicated(one_per).sum())) > best.merged_rows:
            best = CaseGuess(best.id, one_per, merged)
    if where and not best.one_per and all(map(_is_row_number, candidates)):
        rows = events[counted & (events[where] >= 0).all(axis=1)]
        # Times on the hour or half hour are often guesses, and may coincide.
        to_the_minute = times[rows.index].astype("datetime64[m]").astype(np.int64) % 30 > 0
        if rows[to_the_minute].duplicated().sum() > max(2, MIN_REPEATED_SHARE * len(rows)):
            return CaseGuess(best.id, [*when, *where], int(rows.duplicated().sum()))
    return best


def _is_row_number(column: Column) -> bool:
    """Whether it starts 1, 2, 3 or 0, 1, 2."""
    first = plain_numbers(column.table.rows[column.name].slice(0, 10))
    return bool(first[0] <= 1 and (np.diff(first) == 1).all())


def _codes(table: RawTable, name: str) -> np.ndarray:
    """An integer for each row, which is the same for equal values of the column and -1 for a missing one."""
    encoded = without_blank_words(identifiers(table.rows[name])).combine_chunks().dictionary_encode()
    return encoded.indices.fill_null(-1).to_numpy()
