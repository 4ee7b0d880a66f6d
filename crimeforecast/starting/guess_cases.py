"""Works out which column numbers the cases, and whether a case has several rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from crimeforecast.sources.table import RawTable
from crimeforecast.sources.values import identifiers, numbers, without_blank_words
from crimeforecast.starting.names import first_fit, named

_NUMBER = r"(id|no|nr|nro|num|number|nbr|numero|key|ref|reference)"
_CASE = (
    r"(case|incident|inc|inci|incid|report|rpt|complaint|cmplnt|event|occurrence|crime|call|cad|file|item|offen[cs]e"
    r"|dr|rd|cc|dc|go|rms|caso|hecho|denuncia|expediente|carpeta|ocorrencia|bo|boletim|dossier|evenement)"
)
# The better come first. The last may number rows, or number cases under a name that says nothing.
_IDS = (
    r"^(id|(offen[cs]e|crime|incident|event) (unique )?id)$",
    rf"\b{_CASE} ?(unique )?{_NUMBER}$|^{_NUMBER} (d[aeo] )?{_CASE}$"
    r"|^(ccn|case|incident|complaint|folio|expediente)$",
)
_ANY_NUMBER = rf"{_NUMBER}$|^{_NUMBER}\b|^{_CASE}$"
_NOT_A_CASE = r"street|house|addr|badge|officer|unit|victim|person|block|grid|parcel|location|segment|tract"
# Case numbers differ from row to row far more than codes for offences or districts do.
MIN_DISTINCT_SHARE = 0.1


@dataclass(frozen=True)
class CaseGuess:
    id: str | None = None
    one_per: list[str] | None = None
    merged_rows: int = 0


def guess_cases(table: RawTable, when: list[str], where: list[str], count: str | None) -> CaseGuess:
    """`when` and `where` are the columns that date and place a row.

    The date is part of `one_per`, since many departments start their numbers again each year.
    """
    serials = {}
    for name in named(table, "|".join([*_IDS, _ANY_NUMBER]), _NOT_A_CASE):
        if name not in (*when, *where):
            values = _codes(table, name)
            known = values[values >= 0]
            if len(known) > 0.2 * len(values) and known.max() + 1 > MIN_DISTINCT_SHARE * len(known):
                serials[name] = values
    by_name = sorted(serials, key=lambda name: first_fit(name, _IDS))
    row_id = next((name for name in by_name if first_fit(name, _IDS) < len(_IDS)), None)
    context = pd.DataFrame({name: _codes(table, name) for name in (*when, *where)})
    counted = numbers(table, count) > 0 if count else np.ones(len(context), bool)
    best = CaseGuess(row_id)
    for name in by_name:
        rows = context.assign(**{name: serials[name]})
        rows = rows[counted & (rows[[name, *when]] >= 0).all(axis=1)]
        repeated, same_time, merged = (
            int(rows.duplicated([name, *others]).sum()) for others in ([], when, [*when, *where])
        )
        # A code that is no case's recurs at other times. So does a number that starts again yearly.
        is_case = merged > repeated / 2 or (first_fit(name, _IDS) < len(_IDS) and repeated < 0.9 * len(rows))
        if is_case and merged > best.merged_rows:
            placed = rows[(rows[where] >= 0).all(axis=1)]
            moves = placed.duplicated([name, *when]).sum() > placed.duplicated([name, *when, *where]).sum()
            best = CaseGuess(
                row_id or name, [name, *when, *where * int(moves)], merged if moves else same_time
            )
    return best


def _codes(table: RawTable, name: str) -> np.ndarray:
    """Equal values have equal codes, and a missing one -1."""
    encoded = without_blank_words(identifiers(table.rows[name])).combine_chunks().dictionary_encode()
    return encoded.indices.fill_null(-1).to_numpy()
