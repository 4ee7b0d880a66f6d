"""Takes a column of any type, and returns its values as text, labels or numbers.

Spreadsheets and locales write one value in many ways, such as 1234.5, "1,234.5" and "1.234,5". The functions
here give the same result for each, or raise `InputError` where the meaning is ambiguous.
"""

import json
import re

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crimeforecast.errors import InputError
from crimeforecast.sources.table import RawTable

_GROUPED = r"^-?[1-9]\d{{0,2}}(\{0}\d{{3}})+(\{1}\d*)?$"
_COMMA_GROUPS, _POINT_GROUPS = _GROUPED.format(",", "."), _GROUPED.format(".", ",")
_FORMATTED_INTEGER = r"^(\d+\.0+|\d{1,3}(,\d{3})+|\d\.\d+[eE]\+?\d+)$"
_ONE_COMMA_GROUP = r"^-?[1-9]\d{0,2},\d{3}$"
_NULLS = ("null", "(null)", "<null>", "\\n", "na", "n/a", "#n/a", "nan", "nat", "none")
BLANK_WORDS = (*_NULLS, "unknown", "redacted", "-")


def is_text(column: pa.ChunkedArray) -> bool:
    """Whether the column has any of Arrow's string types."""
    return column.type in (pa.string(), pa.large_string(), pa.string_view())


def spread_sample(column: pa.ChunkedArray | pa.Array, size: int = 500) -> pa.ChunkedArray:
    """Up to `size` values that are not null, evenly spaced along the column."""
    filled = column.drop_null()
    if len(filled) <= size:
        return filled if isinstance(filled, pa.ChunkedArray) else pa.chunked_array([filled])
    rows = np.linspace(0, len(filled) - 1, size).astype(int)
    return pa.chunked_array([[filled[row].as_py() for row in rows]], filled.type)


def text_sample(column: pa.ChunkedArray | pa.Array, size: int = 500) -> list[str]:
    """The values of `spread_sample` as trimmed text, without the empty ones."""
    return as_text(spread_sample(column, size)).drop_null().to_pylist()


def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Trimmed text, null where it is empty. Whole numbers have no decimals, and nested values are JSON."""
    if pa.types.is_nested(column.type):
        texts = [None if value is None else json.dumps(value, default=str) for value in column.to_pylist()]
        return pa.chunked_array([texts], pa.string())
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_finite(column), column, None)
        if pc.all(pc.and_(pc.equal(column, pc.floor(column)), pc.less(pc.abs(column), 1e18))).as_py():
            column = column.cast(pa.int64())
    text = pc.utf8_trim_whitespace(column.cast(pa.string()))
    empty = pc.equal(pc.binary_length(text), 0)
    return pc.if_else(empty, None, text) if pc.any(empty).as_py() else text


def labels(column: pa.ChunkedArray) -> pa.DictionaryArray:
    """The column as dictionary-encoded text, in which labels that look the same are the same.

    Each is in one Unicode form, with single spaces. Whole numbers are written as by `identifiers`.
    """
    encoded = (column if is_text(column) else as_text(column)).dictionary_encode().combine_chunks()
    names = pc.utf8_normalize(encoded.dictionary.cast(pa.string()), "NFKC")
    names = pc.replace_substring_regex(names, r"[ \p{Cc}]{2,}|\p{Cc}", " ")  # tabs are control characters
    merged = identifiers(names).dictionary_encode()
    return merged.take(encoded.indices)


def one_spelling(names: pa.DictionaryArray) -> pa.DictionaryArray:
    """Labels that differ only in letter case or a closing full stop all take the commonest spelling."""
    alike = pc.utf8_rtrim(pc.utf8_lower(names.dictionary), ".").dictionary_encode()
    if len(alike.dictionary) == len(alike):
        return names
    uses = np.bincount(names.indices.drop_null(), minlength=len(alike))
    order = np.argsort(-uses, kind="stable")
    commonest = order[np.unique(alike.indices.to_numpy()[order], return_index=True)[1]]
    return pa.DictionaryArray.from_arrays(alike.indices.take(names.indices), names.dictionary.take(commonest))


def identifiers(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Text in which a whole number is bare digits, however a spreadsheet has formatted it."""
    text = as_text(column)
    if not any(re.match(_FORMATTED_INTEGER, value) for value in text_sample(text)):
        return text
    formatted = pc.match_substring_regex(text, _FORMATTED_INTEGER)
    values = plain_numbers(pc.if_else(formatted, pc.replace_substring(text, ",", ""), None))
    whole = (values == np.round(values)) & (values < 1e15)
    return pc.if_else(whole, pa.array(np.where(whole, values, 0).astype(np.int64)).cast(pa.string()), text)


def without_blank_words(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Null where an export has written a word for "no value"."""
    return pc.if_else(pc.is_in(pc.ascii_lower(text), pa.array(BLANK_WORDS)), None, text)


def plain_numbers(column: pa.ChunkedArray) -> np.ndarray:
    """The column as floats; NaN where a value is not a finite number in a plain form like -1234.5."""
    try:
        parsed = column.cast(pa.float64(), safe=False)
    except pa.ArrowException:
        with duckdb.connect() as connection:
            text = connection.from_arrow(pa.table({"text": as_text(column)}))
            parsed = text.project("TRY_CAST(text AS DOUBLE)").to_arrow_table()[0]
    values = parsed.to_numpy(zero_copy_only=False)
    return np.where(np.isfinite(values), values, np.nan)


def numbers(table: RawTable, name: str) -> np.ndarray:
    """A column as floats, NaN where there is no number. Decimal commas and digit groups are understood."""
    column = table.column(name)
    values = plain_numbers(column)
    unparsed = np.isnan(values) & column.is_valid().to_numpy()
    if not is_text(column) or not unparsed.any():
        return values
    text = _tidy_signs(column.filter(unparsed))
    if _has_decimal_comma(text, values[~unparsed], f"{table.origin}, column {name!r}"):
        # Here a point groups digits, also in values that passed for plain numbers.
        unparsed |= pc.match_substring_regex(column, _POINT_GROUPS).fill_null(False).to_numpy()
        text = pc.replace_substring(
            _ungroup(_tidy_signs(column.filter(unparsed)), _POINT_GROUPS, "."), ",", "."
        )
    else:
        text = _ungroup(text, _COMMA_GROUPS, ",")
    values[unparsed] = plain_numbers(text)
    return values


def _tidy_signs(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Drops spaces and currency signs, and writes (5), 5- and 5.0W or 5.0S with a leading minus."""
    text = pc.replace_substring_regex(with_plain_minus(pc.utf8_normalize(text, "NFKC")), "[ '’$€£°]", "")
    text = pc.replace_substring_regex(text, r"^(\d+[.,]\d+)[NE]$", r"\1")
    return pc.replace_substring_regex(text, r"^\(([\d.,]+)\)$|^([\d.,]+)-$|^(\d+[.,]\d+)[WS]$", r"-\1\2\3")


def with_plain_minus(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Replaces Unicode minus signs and dashes, and any invisible marks beside them, with a hyphen."""
    return pc.replace_substring_regex(text, r"\p{Cf}*[−\p{Pd}]\p{Cf}*", "-")


def _ungroup(text: pa.ChunkedArray, pattern: str, mark: str) -> pa.ChunkedArray:
    return pc.if_else(pc.match_substring_regex(text, pattern), pc.replace_substring(text, mark, ""), text)


def _has_decimal_comma(text: pa.ChunkedArray, plain: np.ndarray, label: str) -> bool:
    """Whether commas in `text` mark decimals. `plain` holds the column's values that parsed as they stood."""

    def matching(pattern: str) -> np.ndarray:
        return pc.match_substring_regex(text, pattern).to_numpy()

    ambiguous = matching(_ONE_COMMA_GROUP)
    # A value such as 90.214W is here only for its sign: its one point marks decimals.
    grouped = matching(_POINT_GROUPS) & ~matching(r"^-?\d+\.\d+$")
    comma = ((matching(r"^-?\d*,\d+([eE].*)?$") | grouped) & ~ambiguous).sum()
    point = (matching(_COMMA_GROUPS) & ~ambiguous).sum()
    # 1,234 among plain numbers has thousands: with a decimal comma, other lengths would occur too.
    if ambiguous.any() and not (comma or point or np.isfinite(plain).any()):
        raise InputError(
            f"{label}: in {text.filter(ambiguous)[0].as_py()!r} the comma could mark decimals or thousands. "
            "Save the numbers without thousands separators, and with a decimal point."
        )
    return comma > point
