"""Takes a table's columns, and picks those of the offence, premises, status, address and other labels.

Each of those keys has a function here that scores a column's values from 0 to 1, and a `ColumnRule` with the
names that such a column usually has. `scoring.py` explains how the two are combined.
"""

import math
import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from crimeforecast.addresses.parsing import parse_address
from crimeforecast.config.offences import NO_CRIMES
from crimeforecast.incidents.desks.premises import institution_at, share_of_premises
from crimeforecast.incidents.dispositions import is_unfounded, share_of_dispositions
from crimeforecast.incidents.offences import classify
from crimeforecast.incidents.reading.offence_column import NO
from crimeforecast.sources.values import numbers
from crimeforecast.starting.scoring import Column, ColumnRule

MAX_DISTINCT = 500  # a column of premises, dispositions or districts has no more values than this
_GRADE = re.compile(
    r"(?i)felony|misdemeanou?r|violation|(part|group) ?.{1,5}|(non.?)?index"
    r"|(crimes? against )?(non.?)?(violent|property|persons?|society|other)( crimes?| offen[cs]es?)?"
)
_WORD = re.compile(r"[^\W\d_]{3}|[^\W\x00-\u024f]")
_POSITION = re.compile(r"\d\.\d{4}|^[\[{]")
_STREET = re.compile(
    r"\w\.? (st|street|ave?|avenue|rd|road|dr|drive|blvd|bl|ln|lane|way|wy|ct|pl|hwy|pkwy|cres|ter)\b"
    r"|\b(block|blk) |\dxx|\b(calle|avenida|carrera|rua|rue|chemin|boulevard) \w|\wstra(ße|sse|at)\b"
    r"|丁目|[路街].*號",
    re.IGNORECASE,
)


def _offence_score(column: Column) -> float:
    """High for labels that the vocabulary knows and that name a crime, which "Felony" does not."""

    def value_score(label: str) -> float:
        if not _WORD.search(label):
            is_nibrs_code = len(label) == 3 and classify(label).category != "unknown"
            return 1 if is_nibrs_code else 0.2
        if classify(label).category != "unknown":
            return 1
        # Words that it does not know can still be read, and corrected under [offences]. Codes cannot.
        is_code = re.fullmatch(r"[!-`]+", label)
        is_catch_all = re.fullmatch(r"(?i)others?|misc\w*|otros?|outros?|autres?", label)
        return 0.6 if is_catch_all else 0.2 if is_code else 0.4

    def names_a_crime(label: str) -> bool:
        return classify(label).category not in ("unknown", *NO_CRIMES) and not _GRADE.fullmatch(label)

    if column.share(_STREET) > 0.4 or column.share(_POSITION) > 0.4:
        return 0
    if column.share(_WORD) < 0.5:
        # A column of codes is chosen only if none has words, and one of serial numbers never is.
        return 0 if _is_mostly_unique(column, 5) else column.score(value_score) / 2
    score = column.score(value_score) * (1 if column.score(names_a_crime) > 0.05 else 0.5)
    return score / 2 if _is_mostly_unique(column, 60) else score  # a narrative


def _is_mostly_unique(column: Column, fewest: int) -> bool:
    return len(column.shares) > fewest and len(column.rows) > 0.7 * column.rows.sum()


def _category_scorer(share_of: Callable[[pd.Series], float], matters: Callable[[str], object]) -> Callable:
    """A function that scores a column of premises or dispositions.

    `share_of` gives the share of its values that are of that kind. Half of the score is for having a value
    that `matters` to the forecast, such as a jail or "Unfounded".
    """

    def score(column: Column) -> float:
        share = share_of(column.shares * 1000)
        # "Public street" is a kind of place, but a column with many streets holds addresses.
        if (
            not share
            or column.shares.index.map(_STREET.search).notna().sum() > 5
            or len(column.rows) > MAX_DISTINCT
        ):
            return 0
        return share * column.filled / 2 + (share > 0.3 and any(map(matters, column.rows.index))) / 2

    return score


def _address_score(column: Column) -> float:
    """Highest for houses, blocks and crossings, lower for streets alone, and lowest for other words."""

    def value_score(text: str) -> float:
        if not _WORD.search(text) or _POSITION.search(text.partition("\n")[0]):
            return 0
        address = parse_address(text)
        is_exact = bool(address.house) or len(address.streets) == 2
        return (1 if is_exact else 0.8) if _STREET.search(text) else 0.5 if is_exact else 0.3

    return column.score(value_score) if len(column.shares) > 5 or column.share(_STREET) > 0.5 else 0


def _house_number_score(column: Column) -> float:
    return column.share(r"(?i)^\d[\dx]{0,5}(-\d+| ?[a-z]| block)?$")


def _district_score(column: Column) -> float:
    """About equal for any column of a few values, since only names tell a district from a postcode."""
    if not 0 < len(column.rows) <= MAX_DISTINCT:
        return 0
    return column.filled * (0.45 if len(column.rows) > 60 else 0.99 + 0.01 * column.share(_WORD))


def _domestic_score(column: Column) -> float:
    """1 for a flag: yes and no, or a mark on some rows and a blank on the others."""
    return 0 < len(column.rows) <= 10 and (column.filled < 0.5 or column.share(NO) > 0)


def _count_score(column: Column) -> float:
    values = numbers(column.table, column.name)
    return float((values == np.round(values)).mean())


_CRIME = (
    r"offen[cs]e|\boff\b|ofns|crime|\bcrm\b|nibr|\bibr|ucr|\b(csi|mci)\b|delit|delikt|infra[cç]|罪名|案[類类]"
)
OFFENCE = ColumnRule(
    _offence_score,
    names=(
        r"^(primary type|offen[cs]e|crime|ofns desc|text general code|delito)$",
        rf"({_CRIME}|incident).*categ|^category$",
        rf"({_CRIME}|incident).*desc",
        rf"({_CRIME}|incident|call|event).*(type|name|group|text|class)|^type ?(text|desc|of inc)",
        rf"{_CRIME}|modalidad|conducta|natureza|rubrica|charge|^(description|type|nature|problem|tipo)$",
        r"categ|^code$|desc|type|tipo|nature|problem|statute|violation|class|legend",
    ),
    never=r"\b(date|time|loc|location|place|prem\w*|weapon\w*|outcome|status|count|dispo\w*|clear\w*|mo|unit"
    r"|victim|suspect|race|sex|gender|address|street|agency|lugar|arma)\b|^flag",
    min_if_named=0.05,
)
PREMISES = ColumnRule(
    _category_scorer(share_of_premises, institution_at),
    names=(r"prem|(loc|location|place) ?(type|desc|cat)|type of (loc|place)|lugar", r"loc|place|scene"),
    never=r"victim|suspect|arrestee|offen[cs]e (desc|type)|^description$",
    min_otherwise=0.3,
)
STATUS = ColumnRule(
    _category_scorer(share_of_dispositions, is_unfounded),
    names=(r"dispo|resolution|unfound", r"status|outcome|clear|\bclsd|estado"),
    never=r"victim|suspect|arrestee|vehicle|property|attempt",
    min_otherwise=0.3,
)
ADDRESS = ColumnRule(
    _address_score,
    names=(
        r"(?<!census )block(?! group)|\bblk|hundred|hndrdth",
        r"addr|direcci|endereco|adresse|住所|地址|地點",
        r"street|intersection|calle|logradouro|\b(rue|road|rua)\b",
        r"^location$|ubicaci",
    ),
    never=r"mail|\bpct\b|type|categ|victim|suspect|arrestee|complainant|home|resid|owner|officer|narrative"
    r"|station",
    min_otherwise=0.55,
)
HOUSE_NUMBER = ColumnRule(
    _house_number_score,
    names=(
        r"^(house|street|addr\w*|civic|block|blk) ?(no|nr|num|number|nbr)?$|^(street|hundred) block$",
        r"address$|^(numero|altura|hausnummer|huisnummer)( logradouro)?$",
    ),
    never=ADDRESS.never,
    min_if_named=0.9,
    min_otherwise=math.inf,
)
DISTRICT = ColumnRule(
    _district_score,
    names=(
        r"^(police |pd )?(district|dist|precinct|division)( name)?$",
        r"district|precinct|division|\b(dist|pct)\b|^(area name|patrol area|distrito|comisaria|delegacia)",
        r"\b(borough|boro|sector|zone|comuna|alcaldia|arrondissement|pdq)\b",
        r"\bbeat\b",
        r"neighbo|\b(hood|nhood|suburb|barrio|bairro|quartier|ward)\b|community area",
    ),
    never=r"council|school|census|voting|congress|senate|fire|business|transit|time|victim|suspect",
    min_otherwise=math.inf,
    margin=0.5,
)
TOWN = ColumnRule(
    lambda column: column.filled * column.share(_WORD),
    names=(
        r"^(\w+ )?(city|town|township|municipality|ciudad|municipio|cidade|ville|commune)( name| of \w+)?$",
    ),
    never=ADDRESS.never,
    min_otherwise=math.inf,
)
DOMESTIC = ColumnRule(
    _domestic_score,
    names=(r"domest|\b(dv|fv|ipv|vif)\b|\b(dom|fam|family) ?viol|intimate partner|intrafamil|conjugal",),
    never=r"\b(non|not)\b",
    min_otherwise=math.inf,
)
COUNT = ColumnRule(
    _count_score,
    names=(r"^((crime|incident|total) )?count$|^(total incidents|cantidad)$",),
    min_if_named=0.99,
    min_otherwise=math.inf,
)
# In the order in which they take their columns.
_RULES = {
    "domestic": DOMESTIC,
    "offence": OFFENCE,
    "premises": PREMISES,
    "status": STATUS,
    "district": DISTRICT,
    "address": ADDRESS,
    "town": TOWN,
    "count": COUNT,
}


def address_columns(columns: list[Column], address: str) -> list[str]:
    """The columns that make up an address: `address`, after that of house numbers if it has only streets."""
    streets = next(column for column in columns if column.name == address)
    has_numbers = streets.score(lambda text: bool(parse_address(text).house)) > 0.2
    number = None if has_numbers else HOUSE_NUMBER.choose(columns)
    return [number.name, address] if number else [address]


def guess_labels(columns: list[Column]) -> dict[str, str]:
    """The chosen column's name for each `[[incidents]]` key that has one. No column serves two keys."""
    guesses = {}
    for key, rule in _RULES.items():
        if found := rule.choose(columns):
            guesses[key] = found.name
            columns = [column for column in columns if column is not found]
    if "address" not in guesses:
        guesses.pop("town", None)  # it serves only to place addresses
    return guesses
