"""Finds the report that a retraction with no position takes back.

A retraction with a position needs no match, since its count of -1 cancels a report where it lies. One without
would cancel nothing, so it is made one case with its report, and the two cancel from the day it is known.
"""

import numpy as np
import pandas as pd

SAME_ID_DAYS = 182  # case numbers can start again each year


def retracted_cases(rows: pd.DataFrame) -> pd.Series:
    """The `case_key` for each retraction with no position whose report is found, and for that report.

    `rows` has source, id, case_key (0 for none), offence, count, occurred_at, known_day, precision, district,
    address, x and y. A report is taken back once at most. Pairs are made in the order in which both of their
    rows were known, so that a later row changes no earlier pair.
    """
    rows = rows.assign(row=rows.index, size=rows["count"].abs(), unplaced=rows["x"].isna())
    rows["content"] = pd.util.hash_pandas_object(rows.drop(columns=["row", "source"]), index=False)
    retractions, reports = rows[(rows["count"] < 0) & (rows["case_key"] == 0)], rows[rows["count"] > 0]
    unplaced = retractions["unplaced"]
    rules = [
        (retractions["id"].notna(), ["id"]),
        (~unplaced, ["occurred_at", "x", "y"]),
        (unplaced & retractions["address"].notna(), ["occurred_at", "address"]),
        # A day alone would fit any of the district's reports.
        (unplaced & (retractions["precision"] == "time"), ["occurred_at", "district"]),
    ]
    candidates = [
        _candidates(retractions[applies], reports, columns).assign(rule=number)
        for number, (applies, columns) in enumerate(rules)
    ]
    order = ["known_day", "unplaced", "rule", "apart", "content", "content_report"]
    pairs = pd.concat(candidates).sort_values(order)
    taken: set[int] = set()
    found = []
    for pair in pairs[["row", "row_report"]].to_numpy().tolist():
        if taken.isdisjoint(pair):
            taken.update(pair)
            found.append(pair)
    retraction, report = np.array(found, int).reshape(-1, 2).T
    needed = rows.loc[retraction, "unplaced"].to_numpy()
    originals = rows.loc[report[needed]]
    # Identical reports are separate incidents, and so need keys of their own.
    distinct = originals[["content"]].assign(copy=originals.groupby("content").cumcount())
    new = pd.util.hash_pandas_object(distinct, index=False).to_numpy().view(np.int64)
    keys = np.where(originals["case_key"] == 0, new, originals["case_key"])
    return pd.Series(np.tile(keys, 2), np.concatenate([retraction[needed], report[needed]]))


def _candidates(retractions: pd.DataFrame, reports: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """Each retraction beside each report of its source and offence that agrees with it in `columns`."""
    keys, kept = ["source", "offence", "size", *columns], ["row", "known_day", "content", "unplaced", "when"]
    left, right = (side.assign(when=side["occurred_at"])[keys + kept] for side in (retractions, reports))
    pairs = left.merge(right, on=keys, suffixes=("", "_report"))
    pairs["apart"] = (pairs["when"] - pairs["when_report"]).abs()
    pairs["known_day"] = np.maximum(pairs["known_day"], pairs["known_day_report"])
    return pairs[pairs["apart"] <= pd.Timedelta(days=SAME_ID_DAYS)].drop(columns=keys)
