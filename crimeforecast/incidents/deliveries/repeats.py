"""Finds the rows that one delivery holds twice, so that each counts once.

That happens where the files of a pattern overlap, and where a file was appended to itself. Identical rows are
otherwise separate incidents, such as one row for each victim.

`rows` is a table of facts (see `read_facts`), and each of `files` is an array of positions in it.
"""

import numpy as np
import pandas as pd

from crimeforecast.incidents.deliveries.facts import LOOK, among, keys_of
from crimeforecast.incidents.reading.repeats import repeated_rows

# A file holds itself twice if it has at least this many distinct rows, and at least this share of them occur
# an even number of times.
MIN_DISTINCT_ROWS, PAIRED_SHARE = 20, 0.9


def second_halves(rows: pd.DataFrame, files: list[np.ndarray], current: np.ndarray) -> np.ndarray:
    """A mask of the later half of each set of identical rows, in the files that hold themselves twice.

    `current` is a mask of the rows that are in the history now. None of those is ever marked.
    """
    copies = np.zeros(len(rows), bool)
    # Half of a doubled file is copies, which are not current, so one that is mostly current is skipped.
    for file in (file for file in files if current[file].sum() < 0.75 * len(file)):
        keys = keys_of(rows, ["id", "district", *LOOK], file)
        counts = np.unique(keys, return_counts=True)[1]
        if len(counts) >= MIN_DISTINCT_ROWS and (counts % 2 == 0).mean() >= PAIRED_SHARE:
            alike = pd.Series(file).groupby(keys)
            size, number = alike.transform("size").to_numpy(), alike.cumcount().to_numpy()
            copies[file] = (size % 2 == 0) & (number >= size // 2)
    return copies & ~current


def in_newer_files(rows: pd.DataFrame, files: list[np.ndarray]) -> np.ndarray:
    """A mask of the rows that a newer file of the same delivery holds too.

    `files` has the newest first, which is the last by name. Rows need not be identical: `repeated_rows` also
    matches one that was moved, renumbered or reclassified.
    """
    repeats = np.zeros(len(rows), bool)
    if len(files) < 2:
        return repeats
    # Only a time that two files share can be a repeat, and most files share few.
    times = rows["time"].to_numpy().view(np.int64)
    distinct = pd.Series(np.concatenate([pd.unique(times[file]) for file in files]))
    shared = among(times, distinct[distinct.duplicated()].to_numpy()) & rows["time"].notna().to_numpy()
    # Rows with and without a position are compared apart, so that one without never displaces one with.
    for subset in (rows["x"].notna().to_numpy(), rows["x"].isna().to_numpy()):
        chosen = [file[shared[file] & subset[file]] for file in files]
        if len(at := np.concatenate(chosen)):
            candidates = rows.iloc[at].reset_index(drop=True)
            # Facts have no grid cell, so a square of 0.001 degrees stands in for it, or else the address.
            square = keys_of(candidates[["x", "y"]].round(3), ["x", "y"])
            compared = candidates.assign(
                part=np.repeat(np.arange(len(files)), [len(file) for file in chosen]),
                id=pd.Series(candidates["id"], dtype="UInt64").mask(candidates["id"] == 0),
                occurred_at=candidates["time"],
                offence=candidates["offence"].array.codes,
                cell_id=np.where(candidates["x"].isna(), candidates["place"], square),
                # x is only tested for equality, and this digest tells addresses apart as well as positions.
                x=candidates["place"],
            )
            repeats[at] = repeated_rows(compared) >= 0
    return repeats
