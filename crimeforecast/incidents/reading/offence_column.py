"""Makes each row's offence label: the source's own, followed by any marks that its other columns give it.

A broad column may say "ASSAULT" where only a description, a flag or the victim's relationship shows that the
assault was domestic. So the other columns are searched, and the label becomes "ASSAULT (marked domestic)".
A column is skipped if its name suggests a time, a place or property (`IncidentSource.may_flag_offences`), or
another subject (`_OTHER_SUBJECT`). All later steps read only labels. Each distinct value is judged once.
"""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crimeforecast.config.sources import IncidentSource, column_words
from crimeforecast.incidents.dispositions import is_unfounded
from crimeforecast.incidents.offences import Mark, classify, with_marks
from crimeforecast.incidents.vocabulary import vocabulary
from crimeforecast.sources.table import RawTable, find_column
from crimeforecast.sources.values import BLANK_WORDS, is_text, labels, one_spelling, text_sample

# A database's BIT(1) arrives as "00" or "01".
NO = r"(?i)^(n|f|false|0+|u|unk|-|(no|non|not|n[aã]o)\b.*)$"
_YES = re.compile(r"(?i)^(y|yes|t|true|x|s|s[ií]|sim|oui|-?0*[1-9]\d?)$")

# Names of columns, as `column_words` gives them.
_FLAG_NAMES = {
    Mark.DOMESTIC: r"domest|\b(dv|fv|ipv|vif)\b|\b(dom|fam|family) ?(viol|offen|abuse)|^family$|intimate"
    r"|intrafamil|conjugal",
    Mark.SEXUAL: r"\bsex(ual)? ?(offen[cs]e|crime|assault|abuse|viol|motiv)|\b(rape|sexual)$",
    Mark.STALKING: r"stalk|harass",
}
_OTHER_SUBJECT = r"\b(non|not|animals?|terror\w*|flight|travel|prior|previous|history|orientation)\b"
_RELATIONSHIP_NAME = r"relation|\brel\b|relacion|parentesco|vinculo"
_NIBRS_NAME = r"ibrs?\b|\bucr|offen[cs]e"

_RELATIVE = re.compile(
    r" (step|grand)?(parent|mother|father|sibling|brother|sister|son|daughter|child|family|relative|in law"
    r"|(?<!business )(?<!work )partner|fiance|espos[oa]|marido)s? "
)
# What marks a row in any column, even a narrative. The words before are kept, to see a "no" among them.
_UNMISTAKABLE = (
    r"(?i)^(?P<words>.*?(?:\b(?:domestic|family|dating|spousal|partner)[ _-](?:viol|abuse|assault|batt)"
    r"|\b(?:domestic|dv)[ _-]related|\bintimate[ _-]partner"
    r"|\bsex(?:ual)?[ _-](?:assault|abuse|batt)|^(?:domestic|dv|ipv)$)\w*)"
)
_DENIED = re.compile(r"(?i)\b(no|non|not|without|denie[sd]|negative|prior|history)\b(\W+\w+){1,5}$")

COMMONEST_VALUES = 100  # a column is judged by this many of its values
# A column holds offences if this share of its rows name one, as few streets or people do.
OFFENCE_SHARE = 0.25
# A column with more distinct values, or longer ones, is free text, where "wife" may be only the caller.
MOST_OFFENCES, OWN_VALUE_SHARE, MOST_WORDS = 20_000, 0.7, 10
# Up to this many distinct values are never free text, since a small delivery's may all differ.
FEW_OFFENCES = 500


def offence_labels(
    table: RawTable, offence: str | None, domestic: str | None = None, status: str | None = None
) -> pa.DictionaryArray:
    """Each row's label with its marks, or null if it has neither.

    The arguments name the columns that hold the `offence`, a `domestic` flag, and a `status` that may say
    that the report was unfounded.
    """
    names = one_spelling(labels(table.column(offence) if offence else table.optional_column()))
    marks = np.zeros(len(names), np.uint8)
    if domestic:
        marks |= _by_value(labels(table.column(domestic)), lambda value: Mark.DOMESTIC * _is_flagged(value))
    if status:
        marks |= _by_value(labels(table.column(status)), lambda value: Mark.UNFOUNDED * is_unfounded(value))
    taken = {find_column(name, table.rows.column_names, table.origin) for name in (offence, domestic) if name}
    elsewhere = np.zeros(len(names), np.uint8)
    for name in table.rows.column_names:
        if name not in taken and name != table.geometry and IncidentSource.may_flag_offences(name):
            elsewhere |= _marks_in(column_words(name), table.rows[name])
    if elsewhere.any():
        marks |= elsewhere & ~_by_value(names, _redundant_marks)
    return _marked(names, marks) if marks.any() else names


def _is_flagged(value: str) -> bool:
    """Whether a value of the `domestic` column means yes, as both "Y" and "Intimate partner" do."""
    return value.lower() not in BLANK_WORDS and not re.match(NO, value)


def _marks_in(name: str, column: pa.ChunkedArray) -> np.ndarray | np.uint8:
    """The `Mark` bits that a column gives each row, or a single 0 if it gives none to any.

    The column is read as the first of these that fits: a flag, by its name; the victim's relationship to the
    offender, by its name; offence labels, by its values; or free text, in which only `_UNMISTAKABLE` counts.
    """
    flag = Mark(sum(mark for mark, words in _FLAG_NAMES.items() if re.search(words, name)))
    if pa.types.is_nested(column.type) or re.search(_OTHER_SUBJECT, name):
        return np.uint8(0)
    if not flag and not _has_words(column):
        return np.uint8(0)
    values = labels(column)
    if flag:
        return _by_value(
            values,
            lambda value: (
                flag if _YES.match(value) else _marks_of_label(value) | _marks_of_relationship(value)
            ),
        )
    if re.search(_RELATIONSHIP_NAME, name):
        return _by_value(values, _marks_of_relationship)
    if _holds_offences(values, codes_too=bool(re.search(_NIBRS_NAME, name))):
        return _by_value(values, _marks_of_label)
    found = pc.struct_field(pc.extract_regex(values.dictionary, _UNMISTAKABLE), "words")
    if pc.any(pc.match_substring_regex(values.dictionary, r"(?i)^(foreign|import|international)")).as_py():
        # Here a bare "Domestic" is where something was made.
        found = pc.if_else(pc.match_substring_regex(found, r"(?i)^domestic$"), None, found)
    return _by_value(found.dictionary_encode().take(values.indices), _marks_of_phrase)


def _has_words(column: pa.ChunkedArray) -> bool:
    """Whether a column is text other than serial numbers or times, which would be slow to search."""
    if not is_text(column) and not pa.types.is_dictionary(column.type):
        return False
    sample = set(text_sample(column, 200))
    serial = [value for value in sample if re.search(r"\d\d", value) and not re.search(r"[^\W\d]{4}", value)]
    return len(serial) < 150


def _holds_offences(values: pa.DictionaryArray, *, codes_too: bool) -> bool:
    """Whether a column's values are offence labels.

    Beats are often numbered like NIBRS codes, so short codes count only with `codes_too`.
    """
    rows = np.bincount(values.indices.drop_null(), minlength=len(values.dictionary))
    is_free_text = len(rows) > min(MOST_OFFENCES, max(FEW_OFFENCES, OWN_VALUE_SHARE * rows.sum()))
    if is_free_text or not len(rows):
        return False
    commonest = np.argsort(-rows, kind="stable")[:COMMONEST_VALUES]
    texts, weights = values.dictionary.take(commonest).to_pylist(), rows[commonest] + 1e-9
    if np.average([len(text.split()) for text in texts], weights=weights) > MOST_WORDS:
        return False
    is_offence = [
        classify(text).category not in ("unknown", "not_crime") and (codes_too or len(text) > 3)
        for text in texts
    ]
    return bool(np.average(is_offence, weights=weights) >= OFFENCE_SHARE)


def _marks_of_label(value: str) -> int:
    """The marks that an offence label implies by its own words."""
    offence = classify(value)
    said = (offence.domestic, offence.category == "sexual", offence.stalking)
    return sum(mark for mark, is_said in zip(_FLAG_NAMES, said, strict=True) if is_said)


def _marks_of_relationship(relationship: str) -> int:
    is_close = classify(relationship).domestic or _RELATIVE.search(vocabulary().text(relationship))
    return Mark.DOMESTIC if is_close and not re.match(NO, relationship) else 0


def _marks_of_phrase(words: str) -> int:
    """The mark for a match of `_UNMISTAKABLE`, or 0 if it is denied. `words` is the text up to its end."""
    if _DENIED.search(words):
        return 0
    return Mark.SEXUAL if re.search(r"(?i)\bsex(ual)?.\w+$", words) else Mark.DOMESTIC


def _redundant_marks(label: str) -> int:
    """The marks not to add to a label: those that it implies, and "sexual" for police activity.

    So prostitution stays police activity, even if another column files it under "Sex offences".
    """
    return _marks_of_label(label) | Mark.SEXUAL * (classify(label).category == "police_activity")


def _by_value(values: pa.DictionaryArray, marks_of: Callable[[str], int]) -> np.ndarray:
    """Each row's marks. A row without a value has none."""
    marks = pa.array([int(marks_of(value)) for value in values.dictionary.to_pylist()], pa.uint8())
    return marks.take(values.indices).fill_null(0).to_numpy()


def _marked(names: pa.DictionaryArray, marks: np.ndarray) -> pa.DictionaryArray:
    """Each row's label with its `marks` written after it."""
    own, combinations = [*names.dictionary.to_pylist(), None], 2 ** len(Mark)
    pair, pairs = pd.factorize(names.indices.fill_null(len(own) - 1).to_numpy() * combinations + marks)
    marked = [with_marks(own[each // combinations], Mark(each % combinations)) for each in pairs.tolist()]
    return pa.array(marked, pa.string()).dictionary_encode().take(pair)
