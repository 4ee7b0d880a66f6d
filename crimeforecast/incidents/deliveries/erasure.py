"""How an erased row is known when its source sends it again.

The store keeps only marks: MD5 digests of some of the row's values, which no upgrade of a library changes.
An id alone is never enough where it could be a row number, or another year's case. And a stored row that
fits a delivered one as well as an erased row does comes first, so that no look-alike is dropped in its place.
"""

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crimeforecast.incidents.deliveries import facts
from crimeforecast.incidents.deliveries.facts import Dated, among, named_columns, numbered
from crimeforecast.sources.table import RawTable, find_column
from crimeforecast.sources.values import as_text, identifiers, without_blank_words

# The values in each mark, the strongest evidence first. A mark is missing if any value that `||` joins is.
_MARKS = {
    "id_and_content": "'a ' || id || content",
    "content": "'b ' || content",
    "id_and_look": "'c ' || id || look",
    "look": "look",
    "look_by_address": "'h ' || look || address",
    "id_and_time": "'d ' || id || if(timed, time::TEXT, time::DATE || place)",
    "time_and_place": "'e ' || if(timed, time::TEXT || place, NULL)",
    # For a row that was geocoded anew, or has lost its position.
    "time_and_address": "'i ' || time::TEXT || written_address || coalesce(offence, '')",
    "id_and_place": "'f ' || id || place || year(time) || coalesce(offence, '')",
    "one_per": "'g ' || one_per || year(time)",
    # A plain number of up to seven digits may be a row number.
    "id_alone": "if(regexp_full_match(id, '0|[1-9][0-9]{0,6}'), NULL, 'id ' || id)",
}
KINDS = tuple(_MARKS)
# These also know a case's other rows, and hold only while ids last.
CASE_KINDS = ("id_and_place", "one_per", "id_alone")
_QUERY = f"""
SELECT {", ".join(f"coalesce(md5_number_lower({text}), 0) AS {kind}" for kind, text in _MARKS.items())},
       time, if(id IS NULL, 0, hash(id)) AS id, id AS id_text, offence, hash(place) AS place,
       coalesce(year(time), 0) AS year, timed, own.place IS NOT NULL AS placed, id IS NOT NULL AS has_id
FROM (
    SELECT *, coalesce(time > time::DATE, false) AS timed,
           ' ' || coalesce(round(x, 5) || ' ' || round(y, 5), address) AS place,
           concat_ws(' ', epoch_us(time), offence, round(x, 5), round(y, 5)) AS look
    FROM rows
) AS own
"""


def marks_of(table: RawTable, source: Dated, timezone: str) -> pa.Table:
    """Each row's mark of each of `KINDS`, or 0, beside the values that went into them."""
    names = table.rows.column_names
    own_id = [find_column(name, names, table.origin) for name in named_columns(source, "id")]
    others = [_text(table.rows[name]) for name in sorted(names) if name not in own_id]
    case = [without_blank_words(identifiers(table.column(name))) for name in named_columns(source, "one_per")]
    x, y = (np.round(axis, 6) for axis in facts.positions_of(table, source))
    values = {
        "id": facts.ids_of(table, source),
        "time": facts.times_of(table, source, timezone),
        "offence": facts.labels_of(table, source, "offence").cast(pa.string()),
        "x": pa.array(x, from_pandas=True),
        "y": pa.array(y, from_pandas=True),
        "address": facts.addresses_of(table, source, np.isnan(x)),
        "written_address": facts.addresses_of(table, source, np.ones(len(x), bool)),
        "content": pc.binary_join_element_wise(*others, "\t", null_handling="replace"),
        "one_per": pc.binary_join_element_wise(*case, "\t") if case else table.optional_column(),
    }
    with duckdb.cursor() as connection:
        return connection.register("rows", pa.table(values)).sql(_QUERY).to_arrow_table()


def orders_for(marks: pd.DataFrame, ids_last: bool) -> pd.DataFrame:
    """What to keep of erased rows: each `mark`, its `kind`, its `erased_row`, and its years."""
    # Many incidents share a day and an offence. With a place too, only an id that lasts tells them apart.
    is_telling = marks["timed"] | (marks["placed"] & (marks["year"] > 0) & ~(marks["has_id"] & ids_last))
    marks = marks.assign(
        look=marks["look"].where(is_telling & (marks["look_by_address"] == 0), 0),
        look_by_address=marks["look_by_address"].where(is_telling, 0),
        time_and_address=marks["time_and_address"].where(is_telling, 0),
        erased_row=marks["id_and_content"] ^ marks["content"],
    )
    orders = marks.melt(["erased_row", "year"], list(KINDS), "kind", "mark").query("mark > 0")
    return orders.assign(
        erased_row=(orders["erased_row"] // 2).astype(np.int64),
        first_year=orders["year"],
        last_year=orders["year"],
    ).drop(columns="year")


def share_time_or_id(rows: pd.DataFrame, others: pd.DataFrame) -> np.ndarray:
    """Which of the `rows` could share a mark with the `others`. Either table is of facts or of marks."""
    times, ids = rows["time"].to_numpy().view(np.int64), rows["id"].to_numpy()
    same_time = among(times, others["time"].to_numpy().view(np.int64))
    return same_time | ((ids > 0) & among(ids, others["id"].to_numpy()))


def suspected(marks: pd.DataFrame, orders: pd.DataFrame) -> np.ndarray:
    """The rows that share any mark with an erased row."""
    return np.any([among(marks[kind].to_numpy(), orders["mark"].to_numpy()) for kind in KINDS], axis=0)


def erased(
    marks: pd.DataFrame, orders: pd.DataFrame, rivals: pd.DataFrame, ids_last: bool, one_each: bool = True
) -> np.ndarray:
    """Which rows are erased ones. `rivals` are the marks of the stored rows of which they could be versions.

    With `one_each`, as in one delivery, a stored row has one new version at most.
    """
    undecided, is_erased = np.ones(len(marks), bool), np.zeros(len(marks), bool)
    unpaired, found = np.ones(len(rivals), bool), np.zeros(len(orders), bool)
    for kind in KINDS:
        if kind in CASE_KINDS and not ids_last:
            continue
        own, theirs = marks[kind].to_numpy(), rivals[kind].to_numpy()
        rows, stored = np.flatnonzero(undecided & (own > 0)), np.flatnonzero(unpaired & (theirs > 0))
        if one_each and kind != "id_alone":
            partner = pd.Index(numbered(theirs[stored])).get_indexer(numbered(own[rows]))
            undecided[rows[partner >= 0]] = unpaired[stored[partner[partner >= 0]]] = False
        elif kind != "id_alone":
            undecided[rows[among(own[rows], theirs[stored])]] = False
        # An erased row that was found already cannot also be a row with another id.
        seeking = orders if kind.startswith("id") or kind in CASE_KINDS or not one_each else orders[~found]
        asked = pd.DataFrame({"mark": own, "year": marks["year"].to_numpy(), "row": np.arange(len(own))})
        hits = asked[undecided].merge(seeking, on="mark")
        if kind == "id_alone":
            hits = hits[hits["year"].between(hits["first_year"], hits["last_year"])]
        is_erased[hits["row"]], undecided[hits["row"]] = True, False
        found |= orders["erased_row"].isin(hits["erased_row"]).to_numpy()
    return is_erased


def _text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type):
        return pa.chunked_array(
            [[(value and value.hex()) or None for value in column.to_pylist()]], pa.string()
        )
    return as_text(column)
