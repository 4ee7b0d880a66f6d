"""Compares a delivery with the history, and gives the state that each row has if the delivery is accepted.

1. A delivered row that is a new version of a stored row replaces it. Any other is added (`pairing`).
2. A file of new or edited rows does nothing more (`days`).
3. An export also withdraws the stored rows that it lacks, but only on days that came whole (`cover`).
   Elsewhere they stay.
4. A delivery with a fault is held, and changes nothing until the user accepts it (`faults`).
"""

from dataclasses import dataclass, field
from datetime import date

import numpy as np
import pandas as pd

from crimeforecast.incidents.deliveries import faults
from crimeforecast.incidents.deliveries.cover import Cover, came_whole, find_cover
from crimeforecast.incidents.deliveries.facts import UNDATED, keys_of
from crimeforecast.incidents.deliveries.pairing import Likeness, Pairs, pair
from crimeforecast.incidents.deliveries.sides import Paired, Sides
from crimeforecast.row_states import State

# A position this many of the area's widths away stands for none, like 0, 0, if there are only a few such.
FAR_WIDTHS, MAX_STAND_INS = 5, 3


@dataclass(frozen=True)
class Verdict:
    """What a delivery does. The counts are of rows."""

    states: np.ndarray  # of each row, should the delivery be accepted
    added: int = 0
    changed: int = 0
    withdrawn: int = 0
    fault: str | None = None  # why it is to be held
    is_empty: bool = False  # there is nothing to accept
    notices: dict[str, str] = field(default_factory=dict)  # warnings by kind, should it be accepted
    reuses_ids: bool | None = None  # whether it gives stored ids to other rows; None if it cannot show that


def compare(
    rows: pd.DataFrame,
    states: np.ndarray,
    files: list[np.ndarray],
    *,
    today: date,
    since: date | None = None,
    reconciled: bool = False,
) -> Verdict:
    """What a delivery would do to the history, and whether it should be held.

    `rows` has the facts of the stored and the delivered rows, and `states` has each one's state so far. Each
    of the delivery's `files` is an array of positions in `rows`. `since` is the first date that was asked
    for, if not all were. In a `reconciled` delivery, the user has said that what is absent from its dates is
    meant to be. Its `fault` is still returned, but the caller accepts it anyway.
    """
    sides = Sides(rows, states, files, today, since)
    if not sides.stored.any():
        states = np.select([sides.sent, sides.repeats], [np.int8(State.CURRENT), np.int8(State.REPEAT)])
        return Verdict(states, added=int(sides.sent.sum()), notices=_notices(sides))
    if not (sides.sent & sides.dated).any() and (sides.current & sides.dated).any():
        return Verdict(states, fault="None of its rows has a readable date", is_empty=True)
    if not (sides.sent & sides.asked_for).any():
        return Verdict(states, fault=f"It has no rows since {since}", is_empty=True)

    # Every possible pair helps to find the covered days, which then show which of the pairs are real.
    possible = Paired(sides, pair(rows, sides.stored, sides.sent))
    cover = find_cover(possible)
    paired = Paired(sides, _real_pairs(possible, cover))
    extent = faults.Extent(rows, sides.current & rows["wanted"].to_numpy())

    # A new version replaces the old one. If it has lost the position, it is ignored and the old one stays.
    states = np.where(states == State.REPEAT, np.int8(State.UNUSED), states)
    states[sides.sent] = State.CURRENT
    old, new, blanked = paired.pairs.old, paired.pairs.new, _lost_their_position(paired, extent)
    states[old[~blanked]] = states[new[blanked]] = State.UNUSED

    # An absent row is withdrawn on whole days. Rows with no date go only if all of the history came.
    whole = cover.inside if reconciled else came_whole(paired.days, cover.inside)
    on_whole_days = sides.on(whole) | (~sides.dated & (whole.any() and not cover.starts_late))
    missed = paired.absent & sides.current & ~sides.accepted_absent
    withdrawn = missed & on_whole_days
    kept = missed & ~withdrawn & sides.on(cover.inside | cover.gap | cover.tail)
    states[withdrawn] = State.WITHDRAWN
    states[paired.extra_copies & (sides.on(cover.spanned) | on_whole_days)] = State.UNUSED
    states[sides.repeats] = State.REPEAT
    if reconciled:  # from now on, none of these counts as a loss
        states[paired.absent & (states == State.WITHDRAWN)] = State.REMOVED
        states[kept] = states[old[blanked]] = State.KEPT

    changed = int((sides.current[old] & ~blanked).sum())
    return Verdict(
        states,
        added=int((sides.sent & ~sides.current).sum() - blanked.sum()) - changed,
        changed=changed,
        withdrawn=int(withdrawn.sum()),
        fault=_fault(paired, cover, extent, possible.days.is_another_extract),
        notices=_notices(sides, kept, int(blanked.sum())),
        reuses_ids=not paired.pairs.stable_ids if rows["id"].to_numpy()[sides.new].any() else None,
    )


def _real_pairs(possible: Paired, cover: Cover) -> Pairs:
    """The pairs that are two versions of one row, rather than a stored row and a late report like it.

    Within an export all are, since the stored row would otherwise have come too. Elsewhere it takes a lasting
    id or, if there is none, a close likeness and the same day of report.
    """
    sides, pairs, days = possible.sides, possible.pairs, possible.days
    same_id, looks_same = pairs.likeness == Likeness.ID, pairs.likeness <= Likeness.LOOK
    # Whether at least half of the delivered rows on stored dates are stored rows that were sent again.
    mostly_resent = (sides.sent & possible.could_come).sum() + looks_same.sum() >= days.overlap / 2
    if (sides.rows["count"].to_numpy() < 0).any():
        # A source that retracts rows never edits one: it adds a corrected row, and both are needed.
        same_id, is_close = same_id & mostly_resent, looks_same & mostly_resent
    else:
        is_close = looks_same & sides.rows["timed"].to_numpy()[pairs.old]
        is_close |= (pairs.likeness <= Likeness.TIME_AND_PLACE) & mostly_resent
    old, new = (sides.rows["reported"].to_numpy()[side] for side in (pairs.old, pairs.new))
    is_close &= (old == new) | (old == UNDATED) | (new == UNDATED)
    return pairs.only(sides.on(cover.spanned)[pairs.old] | same_id | (is_close & (not pairs.stable_ids)))


def _lost_their_position(paired: Paired, extent: faults.Extent) -> np.ndarray:
    """A mask of the pairs whose old row had a position, and whose new row has none or a stand-in."""
    rows, old, new = paired.sides.rows, paired.pairs.old, paired.pairs.new
    missing = np.isnan(rows["x"].to_numpy()[new])
    far = ~missing & ~extent.holds(new, FAR_WIDTHS)
    # Many different far positions are another CRS instead.
    missing |= far & (len(pd.unique(keys_of(rows, ["place"], new[far]))) <= MAX_STAND_INS)
    # An offence that was reclassified may have had its position withheld on purpose.
    same_offence = rows["offence"].array.codes[old] == rows["offence"].array.codes[new]
    return missing & same_offence & paired.sides.current[old] & extent.holds(old, FAR_WIDTHS)


def _fault(paired: Paired, cover: Cover, extent: faults.Extent, is_another_extract: bool) -> str | None:
    """The first reason to hold the delivery, if any. Only the rows that meet the source's `where` matter."""
    sides, old, new = paired.sides, paired.pairs.old, paired.pairs.new
    rows, wanted = sides.rows, sides.rows["wanted"].to_numpy()
    stored, sent = sides.current & wanted, sides.sent & wanted
    sent[new[sides.accepted_absent[old]]] = False  # new versions whose faults the user has accepted

    changed = stored[old] & ~sides.accepted_absent[old]
    if fault := faults.lost_positions(rows, old[changed], new[changed], stored & sides.sent, extent):
        return fault

    is_report = ~(rows["count"].to_numpy() < 0)  # a retraction often has no position
    if fault := faults.unlike_before(rows, stored & is_report, sent & is_report, extent):
        return fault

    before, now = stored | (sides.states == State.REPEAT), sent | sides.second_halves
    added = now & ~sides.stored
    added[new] = False
    if fault := faults.doubled_rows(rows, before, now, added, extent):
        return fault

    if is_another_extract:
        return "It lacks nearly all stored rows of its dates, and has others in their place"

    # Corrections to a past month also end early, but unlike a file that was cut they bring something new.
    # One row is not enough, since a cut in the middle of a row makes a new one.
    was_cut = not (cover.starts_late and sides.new.sum() > 1)
    expected = sides.on(cover.inside | cover.gap | (cover.tail & was_cut))
    expected &= paired.could_come & ~sides.accepted_absent & wanted
    lost = paired.absent.copy()
    lost[old[~wanted[new]]] = True  # the new version no longer meets `where`
    return faults.lost_rows(rows, expected, lost, extent)


def _notices(sides: Sides, kept: np.ndarray | None = None, blanked: int = 0) -> dict[str, str]:
    """`kept` are the absent rows that stay, and `blanked` counts those that keep their stored position."""
    notices = {}
    if copies := sides.second_halves.sum():
        notices["doubled_delivery"] = (
            f"the delivery was appended to itself. Its {copies:,} repeated rows are left out."
        )
    if kept is not None and kept.sum() >= faults.MIN_ROWS:
        months = np.unique(sides.rows["time"].to_numpy()[kept].astype("datetime64[M]")).astype(str)
        listed = ", ".join(months) if len(months) <= 12 else f"{months[0]} to {months[-1]}"
        notices["months_withdrawn"] = (
            f"the source no longer holds {kept.sum():,} rows of {listed}. The stored rows are kept."
        )
    if blanked >= faults.MIN_ROWS:
        notices["positions_kept"] = (
            f"the source now lacks the positions of {blanked:,} rows. The stored ones are kept."
        )
    return notices
