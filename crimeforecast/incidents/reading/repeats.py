"""Finds the rows that two sources, or two files of one source, both hold, so that they count only once."""

import numpy as np
import pandas as pd


def repeated_rows(rows: pd.DataFrame) -> np.ndarray:
    """For each row, the position of the row of an earlier part (a source, or a file) that it repeats, or -1.

    `rows` is in order of `part`, and has id, occurred_at, timed, offence, count, cell_id and a rounded x, y.
    Rows within a part are never repeats, and each row cancels one row of another part at most: if one file
    has two identical rows and the next has three, there were three incidents.

    With a column `known_day`, by which each part is then sorted too, rows pair in the order in which they
    were reported, so that a later row changes no earlier pair.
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
    # Only a row with a time of day can pair both with its own id and with another, so only these take turns.
    turn = np.ones(len(rows))
    if "known_day" in rows:
        turn = np.where(rows["timed"], rows.groupby("occurred_at")["known_day"].rank("dense"), turn)
    repeated = np.full(len(rows), -1)
    for part in rows["part"].unique()[1:]:
        own = (rows["part"] == part).to_numpy()
        unpaired = (rows["part"] <= part).to_numpy() & (repeated < 0) & _at_times_of(rows, own)
        for now in np.unique(turn[unpaired]):
            known = (turn <= now) & _at_times_of(rows, unpaired & (turn == now))
            for applies, columns in rules:
                at = np.flatnonzero(unpaired & known & applies)
                repeats, originals = _pairs(rows[["occurred_at", "count", *columns]].iloc[at], own[at])
                repeated[at[repeats]] = at[originals]
                unpaired[at[repeats]] = unpaired[at[originals]] = False
    return repeated


def _at_times_of(rows: pd.DataFrame, chosen: np.ndarray) -> np.ndarray:
    return rows["occurred_at"].isin(rows["occurred_at"][chosen]).to_numpy()


def _pairs(keys: pd.DataFrame, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positions of `own` rows and of other rows with the same keys, paired one to one in order."""
    copy = keys.assign(own=own).groupby(["own", *keys.columns], dropna=False).cumcount().to_numpy()
    pair = keys.assign(copy=copy).groupby([*keys.columns, "copy"], dropna=False).ngroup().to_numpy()
    other = np.full(len(keys), -1)
    other[pair[~own]] = np.flatnonzero(~own)
    repeats = np.flatnonzero(own & (other[pair] >= 0))
    return repeats, other[pair[repeats]]
