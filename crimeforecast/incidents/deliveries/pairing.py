"""Which delivered row is a new version of which stored row.

Ids may be missing, may start again each year, or may be mere row numbers, so whether they last is judged from
the rows. Rows that come again unchanged never get here: the log knows them by their digests.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pandas as pd

from crimeforecast.incidents.deliveries.facts import LOOK, among, keys_of, numbered

# Ids last unless more than this share of them have been given to other incidents.
MAX_REUSED_SHARE = 0.1


class Likeness(IntEnum):
    """What two paired rows have in common, the strongest evidence first."""

    ID = 0  # with the time or the place
    LOOK = 1  # time, place and offence
    TIME_AND_PLACE = 2
    TIME = 3


@dataclass(frozen=True)
class Pairs:
    """A value for each pair. `old` and `new` are positions in the table of facts."""

    old: np.ndarray
    new: np.ndarray
    likeness: np.ndarray
    ids_last: bool

    def only(self, chosen: np.ndarray) -> "Pairs":
        return Pairs(self.old[chosen], self.new[chosen], self.likeness[chosen], self.ids_last)


def pair(rows: pd.DataFrame, stored: np.ndarray, sent: np.ndarray) -> Pairs:
    """Pair the stored rows that were not sent with the sent rows that are not stored, one to one.

    `stored` and `sent` are masks of `rows`.
    """
    ids, days = rows["id"].to_numpy(), rows["time"].to_numpy().astype("datetime64[D]").view(np.int64)
    new = np.flatnonzero(sent & ~stored)
    # A night's work grows with what is new, as only stored rows of the same days or ids can pair.
    near = np.flatnonzero(stored & (among(days, days[new]) | ((ids > 0) & among(ids, ids[new]))))
    at = np.concatenate([near, new])
    own = rows.iloc[at].reset_index(drop=True).assign(date=days[at])
    own["year"] = own["time"].dt.year
    is_new = np.arange(len(at)) >= len(near)
    free_old, free_new = ~is_new & ~sent[at], is_new.copy()
    found = []

    def match(likeness: Likeness, columns: list[str], eligible: np.ndarray | bool = True) -> None:
        olds, news = np.flatnonzero(free_old & eligible), np.flatnonzero(free_new & eligible)
        theirs = pd.Index(numbered(keys_of(own, columns, news)))
        partner = theirs.get_indexer(numbered(keys_of(own, columns, olds)))
        olds, news = olds[partner >= 0], news[partner[partner >= 0]]
        free_old[olds] = free_new[news] = False
        found.append((at[olds], at[news], np.full(len(olds), likeness, np.int8)))

    has_id, timed, placed = ids[at] > 0, own["timed"].to_numpy(), own["place"].to_numpy() > 0
    ids_last, ids_are_unique = _judge_ids(own, is_new & has_id, ~is_new & has_id)
    match(Likeness.ID, ["id", *LOOK], has_id)
    if ids_last:
        for same in (["time", "place"], ["date", "offence"], ["date"]):
            match(Likeness.ID, ["id", "count", *same], has_id)
        # A row whose date was corrected.
        match(Likeness.ID, ["id", "count", "place", "offence", "year"], has_id & placed)
        match(Likeness.ID, ["id", "count", "place", "offence"], has_id & placed & ids_are_unique)
    match(Likeness.LOOK, list(LOOK))
    # Rows with different ids that last are different incidents, unless they look just the same.
    nameless = ~(has_id & ids_last)
    match(Likeness.TIME_AND_PLACE, ["time", "count", "place"], nameless & placed)
    match(Likeness.TIME, ["time", "count", "offence"], nameless & timed)
    match(Likeness.TIME, ["time", "count"], nameless & timed)
    for losing in (is_new, ~is_new):  # one of the two has no position
        match(Likeness.TIME, ["time", "count", "offence"], nameless & (own["x"].notna().to_numpy() != losing))
    old, new, likeness = (np.concatenate(column) for column in zip(*found, strict=True))
    return Pairs(old, new, likeness, ids_last)


def _judge_ids(rows: pd.DataFrame, is_new: np.ndarray, is_stored: np.ndarray) -> tuple[bool, bool]:
    """Whether an id stays with its incident, and whether it is also never used again in another year."""
    new, stored = np.flatnonzero(is_new), np.flatnonzero(is_stored)

    def known(*columns: str) -> np.ndarray:
        return among(keys_of(rows, columns, new), keys_of(rows, columns, stored))

    renumbered = known(*LOOK) & ~known("id", *LOOK)
    # Of the many rows that have had the number 1, one may agree in its place, or its day, by chance.
    bearers = rows.iloc[stored].drop_duplicates(["id", "date"])
    shared = keys_of(bearers[bearers.duplicated(["id", "year"])], ["id", "year"])
    agrees = known("id", "place") | known("id", "time", "offence")
    agrees &= ~among(keys_of(rows, ["id", "year"], new), shared)
    same_time = known("id", "time") & rows["timed"].to_numpy()[new]
    kept = (agrees | same_time | known("id", "date", "place")) & ~renumbered
    reused = known("id", "year") & ~kept
    sound = (~renumbered & ~reused).sum()
    last = sound > 0 and reused.sum() <= MAX_REUSED_SHARE * sound and renumbered.sum() <= sound
    years = bearers.drop_duplicates(["id", "year"])
    recurs = among(rows["id"].to_numpy()[new], years["id"][years.duplicated("id")].to_numpy())
    return bool(last), bool((known("id") & ~kept | recurs).sum() <= MAX_REUSED_SHARE * sound)
