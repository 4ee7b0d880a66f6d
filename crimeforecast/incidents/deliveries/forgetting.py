"""Which rows of the log belong to the cases that a user asks `forget` to erase.

The tables here have a row for each row of the log that could be concerned: its marks, as
`erasure` gives them, and whether it is `live`, which is to say in the history or withdrawn from it.
"""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from crimeforecast.incidents.deliveries.erasure import CASE_KINDS, KINDS, erased, orders_for
from crimeforecast.incidents.deliveries.facts import keys_of


def case_numbers(rows: pd.DataFrame, ids_last: bool) -> np.ndarray:
    """The same number for the rows of one case.

    An id alone may be a row number or come round again, so the rows must also be close in time or place.
    """
    rows = rows.assign(date=rows["time"].dt.normalize())
    has_id, is_distinctive = rows["has_id"].to_numpy(), (rows["id_alone"].to_numpy() > 0) & ids_last
    links = [
        rows["id_and_time"].to_numpy(),
        rows["one_per"].to_numpy(),
        keys_of(rows, ["id", "date", "place"]) * (has_id & rows["placed"].to_numpy()),
        keys_of(rows, ["id", "year", "place"]) * is_distinctive,
        keys_of(rows.assign(month=rows["time"].dt.month), ["id", "year", "month"]) * is_distinctive,
    ]
    ends = []
    for keys in links:
        at = np.flatnonzero(keys)
        ends.append([at, pd.Series(at).groupby(keys[at]).transform("first").to_numpy()])
    one, other = np.concatenate(ends, axis=1)
    graph = coo_array((np.ones(len(one)), (one, other)), shape=(len(rows), len(rows)))
    return connected_components(graph, directed=False)[1]


def whole_cases(marks: pd.DataFrame, named: np.ndarray, ids_last: bool) -> np.ndarray:
    """The `named` rows, the other live rows of their cases, and every version of those."""
    live, chosen = marks["live"].to_numpy(), named.copy()
    cases = case_numbers(marks[live], ids_last)
    chosen[live] = np.isin(cases, cases[named[live]])
    # An old version leads to an older one.
    while (rest := ~live & ~chosen).any():
        orders = orders_for(marks[chosen], ids_last)
        more = erased(marks[rest], orders, marks[live & ~chosen], ids_last, one_each=False)
        if not more.any():
            break
        chosen[rest] = more
    return chosen


def orders_sparing(marks: pd.DataFrame, chosen: np.ndarray, ids_last: bool) -> pd.DataFrame:
    """The marks to keep of the chosen rows, without those that would reach a case that stays."""
    live = marks["live"].to_numpy()
    spared = marks.loc[live & ~chosen, list(KINDS)].to_numpy().ravel()
    current, old = (orders_for(marks[chosen & own], ids_last) for own in (live, ~live))
    years = marks.loc[live & ~chosen, ["id_alone", "year"]].rename(
        columns={"id_alone": "mark", "year": "first_year"}
    )
    same_year = current.set_index(["mark", "first_year"]).index.isin(pd.MultiIndex.from_frame(years))
    shared = current["kind"].isin(CASE_KINDS) & np.where(
        current["kind"] == "id_alone", same_year, current["mark"].isin(spared)
    )
    return (
        pd.concat([current[~shared], old[~old["mark"].isin(spared)]]).drop(columns="kind").drop_duplicates()
    )
