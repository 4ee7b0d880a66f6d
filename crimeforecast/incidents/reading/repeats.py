"""Finds the rows that would count an incident twice."""

import numpy as np
import pandas as pd


def overlapping(rows: pd.DataFrame) -> np.ndarray:
    """Which rows repeat a row of an earlier part (a source, or a file of a glob).

    `rows` is in order of `part`, and has id, occurred_at, timed, offence, count, cell_id and a rounded x, y.
    Rows within a part are never repeats, and each row cancels one row of another part at most: if one file
    has two identical rows and the next has three, there were three incidents.
    """
    has_id = rows["id"].notna()
    # Where only the day is known, two rows that look the same but have different ids are two incidents.
    all_have_ids = has_id.groupby(rows["part"]).any().all()
    rules = [
        (has_id, ["id", "offence", "cell_id"]),
        (has_id, ["id", "cell_id"]),  # reclassified
        (has_id & rows["timed"], ["id", "offence"]),  # moved
        (rows["timed"], ["offence", "cell_id"]),  # renumbered, or without ids
        (~rows["timed"] & ~(has_id & all_have_ids), ["offence", "x", "y"]),
    ]
    repeats = np.zeros(len(rows), bool)
    for part in rows["part"].unique()[1:]:
        own = (rows["part"] == part).to_numpy()
        unpaired = (
            (rows["part"] <= part).to_numpy()
            & ~repeats
            & rows["occurred_at"].isin(rows["occurred_at"][own]).to_numpy()
        )
        for applies, columns in rules:
            key = ["occurred_at", "count", *columns]
            at = np.flatnonzero(unpaired & applies)
            sides = rows[key].iloc[at].assign(own=own[at])
            sides["copy"] = sides.groupby(["own", *key], dropna=False).cumcount()
            unpaired[at[sides.duplicated([*key, "copy"], keep=False)]] = False
        repeats |= own & ~unpaired
    return repeats
