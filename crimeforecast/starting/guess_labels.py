"""Works out which columns hold the offence, its domestic mark, the address, the district and the count.

Values decide which columns could serve. Among those, names decide; in each tuple the better come first.
"""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from crimeforecast.incidents.offences import classify
from crimeforecast.incidents.reading.offence_column import NO
from crimeforecast.sources.table import RawTable
from crimeforecast.sources.values import BLANK_WORDS, labels, numbers
from crimeforecast.starting.names import first_fit, named, says

_CRIME = r"offen[cs]e|\boff\b|ofns|crime|\bcrm\b|nibr|\bibr|ucr|\b(csi|mci)\b|delit|delikt|infra[cç]"
_OFFENCE = (
    r"^(primary type|offen[cs]e|crime|ofns desc|text general code|delito)$",
    rf"({_CRIME}|incident).*(categ|desc)|^category$",
    rf"({_CRIME}|incident|call|event).*(type|name|group|text|class)|^type ?(text|desc)",
    rf"{_CRIME}|modalidad|conducta|natureza|rubrica|charge|^(description|type|nature|problem|tipo)$",
    r"categ|^code$|desc|type|tipo|nature|problem|statute|violation|class|legend",
)
_NOT_OFFENCE = (
    r"\b(date|time|loc|location|place|prem\w*|weapon\w*|outcome|status|count|dispo\w*|clear\w*|against|mo"
    r"|narrative|notes?|comments?|victim|suspect|race|sex|gender|address|street|agency|unit|lugar|arma)\b|^flag"
)
_GRADE = (
    r"(?i)^(felony|misdemeanou?r|violation|(part|group) .{1,5}|index|non.?index"
    r"|(crimes? against )?(non.?)?(violent|property|persons?|society|other)( crimes?| offen[cs]es?)?)$"
)
_ADDRESS = (
    r"(?<!census )block(?! group)|\bblk|hundred|hndrdth",
    r"addr|direcci|endereco|adresse",
    r"street|intersection|calle|logradouro|\b(rue|road|rua)\b",
    r"locat|\bloc\b|ubicaci",
)
_NOT_ADDRESS = (
    r"mail|\bpct\b|type|categ|prem|victim|suspect|arrestee|home|resid|owner|officer|narrative|station"
)
_DISTRICT = (
    r"^(police |pd )?(district|dist|precinct|division)( name)?$",
    r"district|precinct|division|\b(dist|pct)\b|^(area name|patrol area|distrito|comisaria|delegacia)",
    r"\b(borough|boro|sector|zone|comuna|alcaldia|arrondissement|pdq)\b",
    r"\bbeat\b",
    r"neighbo|\b(hood|nhood|suburb|barrio|bairro|quartier|ward)\b|community area",
)
_NOT_DISTRICT = r"council|school|census|voting|congress|senate|fire|business|transit|time|victim|suspect"
_DOMESTIC = (
    r"^(?!.*\b(non|not)\b).*"
    r"(domest|\b(dv|fv|ipv|vif)\b|\b(dom|fam|family) ?viol|intimate partner|intrafamil|conjugal)"
)
_SUPERSEDED = r"\b(old|initial|original)\b"
_STREET = re.compile(
    r"\w\.? (st|street|ave?|avenue|rd|road|dr|drive|blvd|bl|ln|lane|way|wy|ct|pl|hwy|pkwy|cres|ter)\b"
    r"|\b(block|blk) |\dxx|\b(calle|avenida|carrera|rua|rue|chemin|boulevard) \w|\wstra(ße|sse|at)\b",
    re.IGNORECASE,
)
COMMONEST_LABELS = 60  # of a column, that are looked at
MAX_DISTRICTS, MAX_DOMESTIC_VALUES = 300, 10


@dataclass(frozen=True)
class _Column:
    name: str
    filled: float  # the share of rows with a value
    distinct: int
    is_prose: bool  # hardly two rows say the same
    commonest: pd.Series  # rows by value

    @classmethod
    def of(cls, table: RawTable, name: str) -> "_Column":
        rows = labels(table.rows[name]).to_pandas().value_counts()
        rows = rows[(rows > 0) & ~rows.index.astype(str).str.lower().isin(BLANK_WORDS)]
        return cls(
            name=name,
            filled=rows.sum() / len(table.rows),
            distinct=len(rows),
            is_prose=len(rows) > max(COMMONEST_LABELS, 0.7 * rows.sum()),
            commonest=rows.head(COMMONEST_LABELS),
        )

    def share(self, pattern: str | re.Pattern) -> float:
        fitting = [bool(re.search(pattern, text)) for text in self.commonest.index]
        return float(np.average(fitting, weights=self.commonest))

    @property
    def is_wordy(self) -> bool:
        """Words, and not a position that is spelt out as JSON or WKT."""
        return self.share(r"[^\W\d]{3}") - self.share(r"\d\.\d{4}|^[\[{]") > 0.5


def guess_labels(table: RawTable, taken: set[str]) -> dict[str, str]:
    """The columns for those keys of an incident source, where there seem to be any."""
    columns = [_Column.of(table, name) for name in named(table) if name not in taken]
    flag = next(filter(_marks_domestic_cases, columns), None)
    columns = [column for column in columns if column.filled > 0.2 and column is not flag]
    guesses = {}
    for key, guess in (("offence", _offence), ("address", _address), ("district", _district)):
        if found := guess(columns):
            guesses[key] = found.name
            columns = [column for column in columns if column is not found]
    if flag:
        guesses["domestic"] = flag.name
    for name in named(table, r"^((crime|incident|total) )?count$|^(total incidents|cantidad)$"):
        values = numbers(table, name)
        if (values == np.round(values)).mean() > 0.99:
            guesses.setdefault("count", name)
    return guesses


def _marks_domestic_cases(column: _Column) -> bool:
    """Yes and no, or a mark on some rows and a blank on the others."""
    if not says(column.name, _DOMESTIC) or not 0 < column.distinct <= MAX_DOMESTIC_VALUES:
        return False
    return column.filled < 0.5 or column.share(NO) > 0


def _offence(columns: list[_Column]) -> _Column | None:
    """Words over codes, and words that tell offences apart over such as "Felony" or "Part 1"."""
    ranked = []
    for column in columns:
        if says(column.name, _NOT_OFFENCE) or column.share(_STREET) > 0.4:
            continue
        categories = pd.Index([classify(label).category for label in column.commonest.index])
        kinds = len(set(categories) - {"unknown", "other_crime"})
        known = np.average(categories != "unknown", weights=column.commonest)
        fit = first_fit(column.name, _OFFENCE)
        is_serial = says(column.name, r"\b(id|no|num|number|nbr|key)\b") and not column.is_wordy
        if (fit < len(_OFFENCE) and not is_serial) or (kinds > 1 and known > 0.5 and column.is_wordy):
            faults = (
                column.filled < 0.5,
                column.is_prose,
                not column.is_wordy or column.share(_GRADE) > 0.5,
                kinds < 2 and (fit > 1 or column.share(r"^\S+$") > 0.9),
                column.share(r"^\S{1,4}$") > 0.5,
                column.filled < 0.9 or says(column.name, _SUPERSEDED),
            )
            ranked.append(((*faults, fit), column))
    return min(ranked, key=lambda pair: pair[0])[1] if ranked else None


def _address(columns: list[_Column]) -> _Column | None:
    """Streets under any name, over a column such as `location` that may hold kinds of premises."""

    def names_streets(column: _Column) -> bool:
        return column.share(_STREET) > 0.3

    def could_be(column: _Column) -> bool:
        fit = first_fit(column.name, _ADDRESS)
        by_name = fit < len(_ADDRESS) - 1 or (says(column.name, "^location$") and column.distinct > 100)
        return column.is_wordy and (by_name or (names_streets(column) and column.distinct > 5))

    return min(
        (column for column in columns if not says(column.name, _NOT_ADDRESS) and could_be(column)),
        key=lambda column: (
            column.filled < 0.5,
            says(column.name, r"cross|\b2\b|suffix"),
            not names_streets(column),
            first_fit(column.name, _ADDRESS),
        ),
        default=None,
    )


def _district(columns: list[_Column]) -> _Column | None:
    return min(
        (
            column
            for column in columns
            if first_fit(column.name, _DISTRICT) < len(_DISTRICT)
            and not says(column.name, _NOT_DISTRICT)
            and column.distinct <= MAX_DISTRICTS
        ),
        key=lambda column: (
            column.filled < 0.5,
            column.distinct > 60 or says(column.name, _SUPERSEDED),
            first_fit(column.name, _DISTRICT),
            not column.is_wordy,
        ),
        default=None,
    )
