"""Finds the rows that would count an incident twice."""

import numpy as np
import pandas as pd


def repeated_rows(rows: pd.DataFrame) -> np.ndarray:
    """For each row, the position of the row of an earlier part (a source, or a file) that it repeats, or -1.

    `rows` is in order of `part`, and has id, occurred_at, timed, offence, count, cell_id and a rounded x, y.
    Rows within a part are never repeats, and each row cancels one row of another part at most: if one file
    has two identical rows and the next has three, there were three incidents. Identical rows pair in order.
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
    repeated = np.full(len(rows), -1)
    for part in rows["part"].unique()[1:]:
        own = (rows["part"] == part).to_numpy()
        unpaired = (
            (rows["part"] <= part).to_numpy()
            & (repeated < 0)
            & rows["occurred_at"].isin(rows["occurred_at"][own]).to_numpy()
        )
        for applies, columns in rules:
            key = ["occurred_at", "count", *columns]
            at = np.flatnonzero(unpaired & applies)
            sides = rows[key].iloc[at].assign(own=own[at])
            sides["copy"] = sides.groupby(["own", *key], dropna=False).cumcount()
            pair = sides.groupby([*key, "copy"], dropna=False).ngroup().to_numpy()
            earlier = np.full(len(at), -1)
            earlier[pair[~own[at]]] = at[~own[at]]
            is_repeat = own[at] & (earlier[pair] >= 0)
            repeats, originals = at[is_repeat], earlier[pair[is_repeat]]
            repeated[repeats] = originals
            unpaired[repeats] = unpaired[originals] = False
    return repeated
