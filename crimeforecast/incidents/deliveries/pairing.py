"""Finds which delivered row is a new version of which stored row.

In go the rows that are on only one side: those that came again unchanged were known by their digests. They
are paired one to one, on the strongest evidence first. Ids may be missing, may start again each year, or may
be mere row numbers, so whether they stay with their incidents is judged from the rows.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pandas as pd

from crimeforecast.incidents.deliveries.facts import LOOK, among, keys_of, numbered

# Ids can be trusted unless more than this share of them have been given to other incidents.
MAX_REUSED_SHARE = 0.1


class Likeness(IntEnum):
    """What two paired rows have in common, the strongest evidence first."""

    ID = 0  # the id, with the day or the place
    LOOK = 1  # time, place and offence
    TIME_AND_PLACE = 2
    TIME = 3


@dataclass(frozen=True)
class Pairs:
    """A value for each pair. `old` and `new` are positions in the table of facts."""

    old: np.ndarray
    new: np.ndarray
    likeness: np.ndarray
    stable_ids: bool  # whether an id stays with its incident from one delivery to the next

    def only(self, chosen: np.ndarray) -> "Pairs":
        return Pairs(self.old[chosen], self.new[chosen], self.likeness[chosen], self.stable_ids)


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
        """Pair the `eligible` rows that are still free, and agree in the columns."""
        olds, news = np.flatnonzero(free_old & eligible), np.flatnonzero(free_new & eligible)
        theirs = pd.Index(numbered(keys_of(own, columns, news)))
        partner = theirs.get_indexer(numbered(keys_of(own, columns, olds)))
        olds, news = olds[partner >= 0], news[partner[partner >= 0]]
        free_old[olds] = free_new[news] = False
        found.append((at[olds], at[news], np.full(len(olds), likeness, np.int8)))

    has_id, timed, placed = ids[at] > 0, own["timed"].to_numpy(), own["place"].to_numpy() > 0
    new_with_id, stored_with_id = own[is_new & has_id], own[~is_new & has_id]
    stable_ids = _ids_are_stable(new_with_id, stored_with_id)
    match(Likeness.ID, ["id", *LOOK], has_id)
    if stable_ids:
        for same in (["time", "place"], ["date", "offence"], ["date"]):
            match(Likeness.ID, ["id", "count", *same], has_id)
        # A row whose date was corrected.
        match(Likeness.ID, ["id", "count", "place", "offence", "year"], has_id & placed)
        if not _ids_restart(new_with_id, stored_with_id):
            match(Likeness.ID, ["id", "count", "place", "offence"], has_id & placed)
    match(Likeness.LOOK, [*LOOK, "reported"])
    match(Likeness.LOOK, list(LOOK))
    # Rows with different ids that last are different incidents, unless they look just the same.
    without_id = ~(has_id & stable_ids)
    match(Likeness.TIME_AND_PLACE, ["time", "count", "place", "reported"], without_id & placed)
    match(Likeness.TIME_AND_PLACE, ["time", "count", "place"], without_id & placed)
    match(Likeness.TIME, ["time", "count", "offence"], without_id & timed)
    match(Likeness.TIME, ["time", "count"], without_id & timed)
    # Last, pair a row that has no position with one that has: first where the new row lacks it, then the old.
    for losing in (is_new, ~is_new):
        match(
            Likeness.TIME, ["time", "count", "offence"], without_id & (own["x"].notna().to_numpy() != losing)
        )
    old, new, likeness = (np.concatenate(column) for column in zip(*found, strict=True))
    return Pairs(old, new, likeness, stable_ids)


def _ids_are_stable(new: pd.DataFrame, stored: pd.DataFrame) -> bool:
    """Whether ids stay with their incidents, judged by the `new` and `stored` rows that have one.

    Row numbers give themselves away in two ways. A stored id is *reused* for a row with another time and
    place, or a stored row is *renumbered*: it comes again with another id. A few reused ids are slips. Many
    rows may seem renumbered, since two real incidents can look the same.
    """
    renumbered = _is_in(new, stored, *LOOK) & ~_is_in(new, stored, "id", *LOOK)
    # Of all the rows that have had the number 1, some would agree with the new one by chance.
    holders = stored.drop_duplicates(["id", "year"], keep="last")
    reused = _is_in(new, holders, "id", "year") & (renumbered | ~_is_same_case(new, holders))
    sound = (~renumbered & ~reused).sum()
    return bool(sound > 0 and reused.sum() <= MAX_REUSED_SHARE * sound and renumbered.sum() <= sound)


def _ids_restart(new: pd.DataFrame, stored: pd.DataFrame) -> bool:
    """Whether ids start again each year: the new rows' ids are in two stored years, or are other cases'."""
    years = stored.drop_duplicates(["id", "year"])
    in_two_years = _is_in(new, years[years.duplicated("id")], "id")
    of_another_case = _is_in(new, stored, "id") & ~_is_same_case(new, stored)
    return bool((in_two_years | of_another_case).mean() > MAX_REUSED_SHARE)


def _is_same_case(new: pd.DataFrame, stored: pd.DataFrame) -> np.ndarray:
    """For each new row, whether a stored row with its id has its place, or its time.

    Where the time is only a date, which neighbouring row numbers share, the offence must agree too.
    """
    same_time = _is_in(new, stored, "id", "time") & new["timed"].to_numpy()
    return same_time | _is_in(new, stored, "id", "time", "offence") | _is_in(new, stored, "id", "place")


def _is_in(rows: pd.DataFrame, others: pd.DataFrame, *columns: str) -> np.ndarray:
    """For each row, whether any of the `others` agrees with it in the columns."""
    return among(keys_of(rows, columns), keys_of(others, columns))
