"""Finds the rows that one delivery holds twice, so that each counts once.

That happens where the files of a pattern overlap, and where a file was appended to itself. Identical rows are
otherwise separate incidents, such as one row for each victim.
"""

import numpy as np
import pandas as pd

from crimeforecast.incidents.deliveries.facts import LOOK, among, keys_of
from crimeforecast.incidents.reading.repeats import repeated_rows

# A file plainly holds itself twice if it has so many distinct rows, and this share of them come in pairs.
MIN_DISTINCT_ROWS, PAIRED_SHARE = 20, 0.9


def second_halves(rows: pd.DataFrame, files: list[np.ndarray], stored: np.ndarray) -> np.ndarray:
    """A mask of the later copies, in the files that hold themselves twice. A file is positions in `rows`."""
    copies = np.zeros(len(rows), bool)
    # A stored row is no such copy, so a file that is nearly all stored needs no look.
    for file in (file for file in files if stored[file].sum() < 0.75 * len(file)):
        keys = keys_of(rows, ["id", "district", *LOOK], file)
        counts = np.unique(keys, return_counts=True)[1]
        if len(counts) >= MIN_DISTINCT_ROWS and (counts % 2 == 0).mean() >= PAIRED_SHARE:
            alike = pd.Series(file).groupby(keys)
            size, number = alike.transform("size").to_numpy(), alike.cumcount().to_numpy()
            copies[file] = (size % 2 == 0) & (number >= size // 2)
    return copies & ~stored


def in_newer_files(rows: pd.DataFrame, files: list[np.ndarray]) -> np.ndarray:
    """A mask of the rows that a newer file of the same delivery holds too. The newest file is the first."""
    repeats = np.zeros(len(rows), bool)
    if len(files) < 2:
        return repeats
    # Only a time that two files share can be a repeat, and most files share few.
    times = rows["time"].to_numpy().view(np.int64)
    distinct = pd.Series(np.concatenate([pd.unique(times[file]) for file in files]))
    shared = among(times, distinct[distinct.duplicated()].to_numpy()) & rows["time"].notna().to_numpy()
    # Rows with and without a position are compared apart, so that one without never displaces one with.
    for kind in (rows["x"].notna().to_numpy(), rows["x"].isna().to_numpy()):
        chosen = [file[shared[file] & kind[file]] for file in files]
        if len(at := np.concatenate(chosen)):
            own = rows.iloc[at].reset_index(drop=True)
            # `repeated_rows` wants a grid cell and a position. Squares of 0.001 degrees stand in for cells.
            block = keys_of(own[["x", "y"]].round(3), ["x", "y"])
            compared = own.assign(
                part=np.repeat(np.arange(len(files)), [len(file) for file in chosen]),
                id=pd.Series(own["id"], dtype="UInt64").mask(own["id"] == 0),
                occurred_at=own["time"],
                offence=own["offence"].array.codes,
                cell_id=np.where(own["x"].isna(), own["place"], block),
                x=own["place"],
            )
            repeats[at] = repeated_rows(compared) >= 0
    return repeats
