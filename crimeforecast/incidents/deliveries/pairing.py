"""Which delivered row is which stored row. Ids may be missing, repeat, or be given out anew each night."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from crimeforecast.incidents.deliveries.particulars import copy_numbers, keys_of

SAME_INCIDENT = ("time", "offence", "count", "x", "y")
# Ids last from one delivery to the next if so many of the rows that come again keep theirs.
LASTING_ID_SHARE = 0.9
_ODD = np.uint64(0x9E3779B97F4A7C15)  # spreads a copy's number over all of a key's bits


@dataclass(frozen=True)
class Pairs:
    """A value for each stored row."""

    partner: np.ndarray  # the position of its delivered row, or -1
    sure: np.ndarray  # the two are one incident, and do not merely look alike


def pair(stored: pd.DataFrame, delivered: pd.DataFrame) -> Pairs:
    """Pair rows one to one, by the closest likeness first. Both come from one call of `particulars`."""
    partner, free = np.full(len(stored), -1), np.ones(len(delivered), bool)

    def match(columns: tuple[str, ...], old: np.ndarray | bool = True, new: np.ndarray | bool = True) -> None:
        olds, news = np.flatnonzero((partner < 0) & old), np.flatnonzero(free & new)
        if len(olds) and len(news):
            mine, theirs = keys_of(stored.iloc[olds], columns), keys_of(delivered.iloc[news], columns)
            numbered = pd.Index(theirs + copy_numbers(theirs) * _ODD)
            found = numbered.get_indexer(mine + copy_numbers(mine) * _ODD)
            partner[olds[found >= 0]] = news[found[found >= 0]]
            free[news[found[found >= 0]]] = False

    has_id, timed = stored["id"].notna().to_numpy(), stored["timed"].to_numpy()
    match(("id", *SAME_INCIDENT))
    match(("id", "day", "offence", "count"), has_id)
    kept_id = (has_id & (partner >= 0)).sum()
    # Where only the day is known, rows that look the same but have different ids are two incidents.
    match(SAME_INCIDENT, timed | ~has_id | bool(delivered["id"].isna().all()))
    sure = partner >= 0
    match(SAME_INCIDENT)
    if kept_id and kept_id >= LASTING_ID_SHARE * (partner >= 0).sum():
        paired = partner >= 0
        alone = [~rows["id"].duplicated(keep=False).to_numpy() for rows in (stored, delivered)]
        match(("id", "offence", "count", "x", "y"), has_id & alone[0], alone[1])  # re-dated
        sure |= (partner >= 0) & ~paired
    match(("id", "day", "count"), has_id)  # reclassified
    match(("time", "offence", "count"), timed)  # moved
    match(("time", "offence", "count"), new=delivered["x"].isna().to_numpy())
    match(("time", "count", "x", "y"), stored["x"].notna().to_numpy())
    return Pairs(partner, sure)
