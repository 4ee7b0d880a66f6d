"""From the rows that a user names to `forget`, to all the rows of the log that must go with them.

A case may have several rows, and each row older versions. The tables here hold the marks of the rows that
could be concerned, with a column `live`: whether the row is in the history or withdrawn from it, as opposed
to an old version or a row of a held delivery.
"""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from crimeforecast.incidents.deliveries.erasure import erasures_of
from crimeforecast.incidents.deliveries.facts import among, keys_of
from crimeforecast.incidents.deliveries.marks import KINDS, NAMES


def case_numbers(marks: pd.DataFrame, stable_ids: bool) -> np.ndarray:
    """A number for each row, which is the same for the rows of one case.

    An id may be a row number, or come round again next year, so rows must also be close in time or place.
    """
    rows = marks.assign(year=marks["day"].dt.year, month=marks["day"].dt.month)
    has_case_number = (rows["id_alone"].to_numpy() > 0) & stable_ids
    # Rows that have the same key, other than 0, in any of these are linked.
    links = [
        rows["id_and_time"].to_numpy(),
        rows["one_per"].to_numpy(),
        keys_of(rows, ["id", "day", "place"]) * (rows["has_id"] & rows["placed"]).to_numpy(),
        keys_of(rows, ["id", "year", "place"]) * has_case_number,
        keys_of(rows, ["id", "year", "month"]) * has_case_number,
    ]
    edges = []
    for keys in links:
        at = np.flatnonzero(keys)
        edges.append([at, pd.Series(at).groupby(keys[at]).transform("first").to_numpy()])
    one, other = np.concatenate(edges, axis=1)
    graph = coo_array((np.ones(len(one)), (one, other)), shape=(len(rows), len(rows)))
    return connected_components(graph, directed=False)[1]


def whole_cases(marks: pd.DataFrame, named: np.ndarray, stable_ids: bool) -> np.ndarray:
    """A mask of the `named` rows, the other live rows of their cases, and every version of those."""
    live, chosen = marks["live"].to_numpy(), named.copy()
    cases = case_numbers(marks[live], stable_ids)
    chosen[live] = np.isin(cases, cases[named[live]])
    # Each version that is found may lead to an older one.
    while (found := _versions(marks, chosen, stable_ids)).any():
        chosen |= found
    return chosen


def erasures_to_keep(
    marks: pd.DataFrame, chosen: np.ndarray, stable_ids: bool, newest_day: pd.Timestamp
) -> pd.DataFrame:
    """The erasures of the `chosen` rows, without those that could later drop a row that stays.

    A mark that rests on a case number, or that is of an old version, is left out if a row which stays has the
    same mark in the same year.
    """
    live = marks["live"].to_numpy()
    staying = marks[live & ~chosen].melt("day", NAMES, value_name="mark")
    in_use = pd.MultiIndex.from_arrays([staying["mark"], staying["day"].dt.year])
    current, old = (erasures_of(marks[chosen & own], stable_ids, newest_day) for own in (live, ~live))
    case_kinds = [kind.name for kind in KINDS if kind.needs_stable_ids]
    erasures = pd.concat([current.assign(weak=current["kind"].isin(case_kinds)), old.assign(weak=True)])
    shared = pd.MultiIndex.from_arrays([erasures["mark"], erasures["first_day"].dt.year]).isin(in_use)
    return erasures[~(erasures["weak"] & shared)].drop(columns=["kind", "weak"]).drop_duplicates()


def _versions(marks: pd.DataFrame, chosen: np.ndarray, stable_ids: bool) -> np.ndarray:
    """A mask of the old rows that share a stronger mark with a chosen row than with any row that stays."""
    live, year = marks["live"].to_numpy(), marks["day"].dt.year
    telling = erasures_of(marks[chosen], stable_ids, marks["day"].max())["mark"].to_numpy()
    unsettled, found = ~live & ~chosen, np.zeros(len(marks), bool)
    for kind in KINDS:
        if kind.name == "all_but_time" or (kind.needs_stable_ids and not stable_ids):
            continue
        own = marks[kind.name].to_numpy()
        keys = keys_of(pd.DataFrame({"mark": own, "year": year}), ["mark", "year"])
        unsettled &= ~(among(keys, keys[live & ~chosen]) & (own > 0))
        found |= unsettled & among(keys, keys[chosen]) & among(own, telling)
    return found
