"""From a source's rows to their marks, by which `forget` knows a row again without keeping it.

A mark is an MD5 digest of a few of the row's values, such as its time and place. A source may later correct
any one value, so each row has several kinds of mark, and a corrected row still has some of them. MD5 is used
because stored marks must outlive every upgrade of a library.
"""

from typing import NamedTuple

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crimeforecast.incidents.deliveries import facts
from crimeforecast.incidents.deliveries.facts import DatedSource, among, named_columns
from crimeforecast.sources.table import RawTable, find_column
from crimeforecast.sources.values import as_text, identifiers, without_blank_words


class Kind(NamedTuple):
    """One kind of mark."""

    name: str  # of its column in `marks_of`
    text: str  # SQL for what is digested. A row has no such mark if a value that `||` joins is missing
    of_case: bool = False  # it holds a case number, so it also fits the case's other rows
    needs_stable_ids: bool = False  # it would fit a stranger if ids were mere row numbers


# The strongest evidence first. The letters keep equal values in different kinds apart. `content` is the text
# of all of a row's columns but its id. `one_per` is that of the columns which the key of that name lists.
KINDS = (
    Kind("id_and_content", "'a ' || id || content", of_case=True),
    Kind("content", "'b ' || content"),
    Kind("id_and_time", "'d ' || id || if(timed, time::TEXT, time::DATE || coalesce(place, offence))", True),
    Kind("time_position_offence", "concat_ws(' ', epoch_us(time), offence, round(x, 5), round(y, 5))"),
    Kind("time_and_place", "'e ' || if(timed, time::TEXT || place, NULL)"),
    Kind("time_address_offence", "'i ' || time::TEXT || address || coalesce(offence, '')"),
    Kind("id_and_place", "'f ' || id || place || year(time) || coalesce(offence, '')", True, True),
    Kind("one_per", "'g ' || one_per || year(time)", True, True),
    # A plain number of up to seven digits may be a row number, so it gives no mark by itself.
    Kind("id_alone", "if(regexp_full_match(id, '0|[1-9][0-9]{0,6}'), NULL, 'id ' || id)", True, True),
    Kind("all_but_time", "'j ' || place || content_but_time"),
)
NAMES = [kind.name for kind in KINDS]
_QUERY = f"""
SELECT {", ".join(f"coalesce(md5_number_lower({kind.text}), 0) AS {kind.name}" for kind in KINDS)},
       time, timed, coalesce(time::DATE, DATE '1800-01-01')::TIMESTAMP AS day, offence, address, x, y,
       if(id IS NULL, 0, hash(id)) AS id, id AS id_text, id IS NOT NULL AS has_id,
       hash(place) AS place, own.place IS NOT NULL AS placed
FROM (
    SELECT *, coalesce(time > time::DATE, false) AS timed,
           ' ' || coalesce(round(x, 5) || ' ' || round(y, 5), address) AS place
    FROM rows
) AS own
"""


def marks_of(table: RawTable, source: DatedSource, timezone: str) -> pa.Table:
    """A row for each of the table's: a column for each of `KINDS`, with 0 where the row has no such mark.

    Beside them are the values by which cases are told apart and shown, which are never stored: `time`, `day`
    and whether it is `timed` to less than a day; `offence`, `address`, `x` and `y`; `id_text`, its digest
    `id`, and `has_id`; and `place`, a digest of the position or else the address, if it is `placed` at all.
    """

    def content_without(*keys: str) -> pa.ChunkedArray:
        names = table.rows.column_names
        left_out = [
            find_column(own, names, table.origin) for key in keys for own in named_columns(source, key)
        ]
        texts = [_text(table.rows[name]) for name in sorted(names) if name not in left_out]
        return pc.binary_join_element_wise(*texts or [table.optional_column()], "\t", null_handling="replace")

    case = [without_blank_words(identifiers(table.column(name))) for name in named_columns(source, "one_per")]
    x, y = (np.round(axis, 6) for axis in facts.positions_of(table, source))
    values = {
        "id": facts.ids_of(table, source),
        "time": facts.times_of(table, source, timezone),
        "offence": facts.labels_of(table, source, "offence").cast(pa.string()),
        "x": pa.array(x, from_pandas=True),
        "y": pa.array(y, from_pandas=True),
        "address": facts.addresses_of(table, source, np.ones(len(x), bool)),
        "content": content_without("id"),
        "content_but_time": content_without("id", "date", "end_date"),
        "one_per": pc.binary_join_element_wise(*case, "\t") if case else table.optional_column(),
    }
    with duckdb.cursor() as connection:
        return connection.register("rows", pa.table(values)).sql(_QUERY).to_arrow_table()


def share_time_or_id(rows: pd.DataFrame, others: pd.DataFrame) -> np.ndarray:
    """A mask of the `rows` that have the time or the id of any of the `others`.

    Marks are slow to work out, so this picks the rows that could share one. Both tables may be of facts.
    """
    times, ids = rows["time"].to_numpy().view(np.int64), rows["id"].to_numpy()
    same_time = among(times, others["time"].to_numpy().view(np.int64))
    return same_time | ((ids > 0) & among(ids, others["id"].to_numpy()))


def _text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type):
        return pa.chunked_array(
            [[(value and value.hex()) or None for value in column.to_pylist()]], pa.string()
        )
    return as_text(column)
