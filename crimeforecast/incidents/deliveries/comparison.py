"""Compares a delivery with the history, and gives the state that each row has if it is accepted.

1. A delivered row that pairs with a stored row replaces it. Any other is added.
2. A delivery that is sparse on the stored dates is one of new or edited rows, and does nothing more.
3. Otherwise a stored row that is absent is withdrawn, but only if its dates plainly came whole.
4. A delivery with a fault is held.
"""

from dataclasses import dataclass, field
from datetime import date

import numpy as np
import pandas as pd

from crimeforecast.incidents.deliveries import faults
from crimeforecast.incidents.deliveries.cover import Cover, came_whole, cover_of, first_day
from crimeforecast.incidents.deliveries.facts import LOOK, keys_of
from crimeforecast.incidents.deliveries.pairing import Likeness, Pairs, pair
from crimeforecast.incidents.deliveries.sides import Paired, Sides
from crimeforecast.row_states import State

# A position this many of the area's widths away stands for none, like 0, 0, if there are only a few such.
FAR, MAX_STAND_INS = 5, 3


@dataclass(frozen=True)
class Verdict:
    states: np.ndarray  # of each row, should the delivery be accepted
    added: int = 0
    changed: int = 0
    withdrawn: int = 0
    fault: str | None = None  # why it is to be held
    is_empty: bool = False  # there is nothing to accept
    notices: dict[str, str] = field(default_factory=dict)  # by kind; for one that is accepted
    reuses_ids: bool | None = None  # None if it has no new row with an id


def compare(
    rows: pd.DataFrame,
    states: np.ndarray,
    files: list[np.ndarray],
    *,
    today: date,
    since: date | None = None,
    reconciled: bool = False,
) -> Verdict:
    """`rows` are facts, with their `states` so far. Each of the delivery's `files` is positions in them.

    `since` is the first date that was asked for, if not all were. In a `reconciled` delivery, the user has
    said that what is absent from its dates is meant to be.
    """
    sides = Sides(rows, states, files, today, since)
    if not sides.ever_held.any():
        states = np.select([sides.sent, sides.repeats], [np.int8(State.CURRENT), np.int8(State.REPEAT)])
        return Verdict(states, added=int(sides.sent.sum()), notices=_notices(sides))
    if not (sides.sent & sides.dated).any() and (sides.current & sides.dated).any():
        return Verdict(states, fault="None of its rows has a readable date", is_empty=True)
    if not (sides.sent & sides.asked).any():
        return Verdict(states, fault=f"It has no rows since {since}", is_empty=True)

    roughly = Paired(sides, pair(rows, sides.ever_held, sides.sent))
    cover = _cover(roughly)
    paired = Paired(sides, _believable(roughly, cover))
    old, new, extent = (
        paired.pairs.old,
        paired.pairs.new,
        faults.Extent(rows, sides.current & rows["wanted"].to_numpy()),
    )
    blanked = _blanked(paired, extent)

    absent = paired.absent & ~sides.excused
    whole = cover.judged if reconciled else came_whole(paired.days, cover.judged)
    # Rows with no real date are on none of the days, and go only if all of the history came.
    on_whole_dates = sides.on(whole) | (~sides.dated & (whole.any() and not cover.begins_late))
    withdrawn = absent & sides.current & on_whole_dates
    # Corrections to a past month also end early, but unlike a file that was cut they bring something.
    corrects = cover.begins_late and sides.new.any()
    due = paired.stored & ~sides.excused & sides.on(cover.judged | cover.gap | (cover.tail & (not corrects)))
    kept = absent & sides.current & ~withdrawn & (due | sides.on(cover.tail))

    states = np.where(states == State.REPEAT, np.int8(State.UNUSED), states)
    states[sides.sent] = State.CURRENT
    states[old[~blanked]] = states[new[blanked]] = State.UNUSED
    states[paired.surplus & (sides.on(cover.reached) | on_whole_dates)] = State.UNUSED
    states[withdrawn] = State.WITHDRAWN
    states[sides.repeats] = State.REPEAT
    if reconciled:
        states[absent & (states == State.WITHDRAWN)] = State.REMOVED
        states[kept] = states[old[blanked]] = State.KEPT

    changed = int((sides.current[old] & ~blanked).sum())
    return Verdict(
        states,
        added=int((sides.sent & ~sides.current).sum() - blanked.sum()) - changed,
        changed=changed,
        withdrawn=int(withdrawn.sum()),
        fault=_fault(paired, due, extent, roughly.days.is_foreign()),
        notices=_notices(sides, kept, int(blanked.sum())),
        reuses_ids=not paired.pairs.ids_last if rows["id"].to_numpy()[sides.new].any() else None,
    )


def _cover(paired: Paired) -> Cover:
    """The dates for which the delivery speaks: none, if it is one of new or edited rows."""
    sides, pairs, days = paired.sides, paired.pairs, paired.days
    unchanged = int((sides.sent & paired.stored).sum())
    if not pairs.ids_last and sides.rows["id"].to_numpy()[pairs.new].any():
        unchanged += int((pairs.likeness == Likeness.LOOK).sum())  # only their row numbers differ
    edited = (keys_of(sides.rows, LOOK, pairs.old) != keys_of(sides.rows, LOOK, pairs.new)).sum()
    if not days.is_export_of_dates(unchanged, edited=int(edited) * pairs.ids_last):
        return Cover.nothing(len(days.stored))

    first, time = first_day(days), sides.rows["time"].to_numpy()
    if days.is_foreign():  # its times are not the stored ones
        time = time.astype("datetime64[D]")
    export, absent = (
        sides.sent & sides.dated & (sides.day >= sides.first_day + first),
        paired.absent & sides.dated,
    )
    before = absent & (sides.day <= sides.first_day + first) & (time < np.fmin.reduce(time[export]))
    after = absent & (sides.day >= sides.day[export].max()) & (time > np.fmax.reduce(time[export]))
    # A pull that reaches back past the date asked for does not begin late.
    reaches_back = (sides.sent & sides.dated & ~sides.asked).any() and not days.again[:first].any()
    return cover_of(days, first, 0 if reaches_back else int(before.sum()), int(after.sum()))


def _believable(paired: Paired, cover: Cover) -> Pairs:
    """Away from the dates of an export, a row that merely looks like a stored one may be a late report."""
    sides, pairs = paired.sides, paired.pairs
    by_id, looks_same = pairs.likeness == Likeness.ID, pairs.likeness <= Likeness.LOOK
    mostly_known = (sides.sent & paired.stored).sum() + looks_same.sum() >= paired.days.overlap / 2
    if (sides.rows["count"].to_numpy() < 0).any():  # a source that retracts rows corrects by adding them
        by_id, is_alike = by_id & mostly_known, looks_same & mostly_known
    else:
        is_alike = looks_same & sides.rows["timed"].to_numpy()[pairs.old]
        is_alike |= (pairs.likeness <= Likeness.TIME_AND_PLACE) & mostly_known
    return pairs.only(by_id | sides.on(cover.reached)[pairs.old] | (is_alike & (not pairs.ids_last)))


def _blanked(paired: Paired, extent: faults.Extent) -> np.ndarray:
    """The pairs whose new row has lost the position. Many far positions are another CRS instead."""
    rows, old, new = paired.sides.rows, paired.pairs.old, paired.pairs.new
    missing = np.isnan(rows["x"].to_numpy()[new])
    far = ~missing & ~extent.holds(new, FAR)
    missing |= far & (len(pd.unique(keys_of(rows, ["place"], new[far]))) <= MAX_STAND_INS)
    # An offence that was reclassified may have had its position withheld on purpose.
    offences = rows["offence"].array.codes
    return missing & paired.sides.current[old] & extent.holds(old, FAR) & (offences[old] == offences[new])


def _fault(paired: Paired, due: np.ndarray, extent: faults.Extent, is_foreign: bool) -> str | None:
    """Only the rows that meet `where` matter. Those that are `due` should have come again."""
    sides, old, new = paired.sides, paired.pairs.old, paired.pairs.new
    rows, wanted = sides.rows, sides.rows["wanted"].to_numpy()
    stored, sent = sides.current & wanted, sides.sent & wanted
    sent[new[sides.excused[old]]] = False
    added = (sent | sides.copies) & ~sides.ever_held
    added[new] = False
    gone = paired.absent.copy()
    gone[old[~wanted[new]]] = True
    changed = stored[old] & ~sides.excused[old]
    with_repeats = stored | (sides.states == State.REPEAT)
    is_report = ~(rows["count"].to_numpy() < 0)  # a retraction often has no position
    return (
        faults.lost_positions(rows, old[changed], new[changed], stored & sides.sent, extent)
        or faults.unlike_before(rows, stored & is_report, sent & is_report, extent)
        or faults.doubled_rows(rows, with_repeats, sent | sides.copies, added, extent)
        or (
            "It lacks nearly all stored rows of its dates, and has others in their place"
            if is_foreign
            else None
        )
        or faults.lost_rows(rows, due & wanted, gone, extent)
    )


def _notices(sides: Sides, kept: np.ndarray | None = None, blanked: int = 0) -> dict[str, str]:
    notices = {}
    if copies := sides.copies.sum():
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
