"""Each row's offence label, which also says if the feed marks the row as domestic in a column of its own."""

import pyarrow as pa
import pyarrow.compute as pc

from crimeforecast.incidents.offences import DOMESTIC_MARK
from crimeforecast.sources.table import RawTable
from crimeforecast.sources.values import BLANK_WORDS, labels, one_spelling

NO = r"(?i)^(n|f|false|0|u|unk|-|(no|non|not|n[aã]o)\b.*)$"


def offence_labels(table: RawTable, offence: str | None, domestic: str | None) -> pa.DictionaryArray:
    """`offence` and `domestic` name columns.

    Any value that is no kind of "no" marks a row, so "Y" and "Intimate partner" both protect a home.
    """
    names = one_spelling(labels(table.column(offence) if offence else table.optional_column()))
    if not domestic:
        return names
    said = labels(table.column(domestic))
    blank = pc.is_in(pc.utf8_lower(said.dictionary), pa.array(BLANK_WORDS))
    marks = pc.invert(pc.or_(blank, pc.match_substring_regex(said.dictionary, NO)))
    plain = names.cast(pa.string())
    marked = pc.utf8_ltrim_whitespace(pc.binary_join_element_wise(plain.fill_null(""), DOMESTIC_MARK, " "))
    return pc.if_else(marks.take(said.indices).fill_null(False), marked, plain).dictionary_encode()
