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

from crimeforecast.incidents.deliveries import cover, faults
from crimeforecast.incidents.deliveries.facts import LOOK, UNDATED, among, day_numbers, keys_of
from crimeforecast.incidents.deliveries.pairing import Likeness, pair
from crimeforecast.incidents.deliveries.repeats import in_newer_files, second_halves
from crimeforecast.store.row_states import State, is_in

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
    return _Comparison(rows, states, files, today, since).verdict(reconciled)


class _Comparison:
    """Its attributes are masks of the rows, unless they say otherwise."""

    def __init__(
        self, rows: pd.DataFrame, states: np.ndarray, files: list[np.ndarray], today: date, since: date | None
    ) -> None:
        self.rows, self.states, self.since = rows, states, since
        self.day, self.wanted = rows["day"].to_numpy(), rows["wanted"].to_numpy()
        # A mistyped date in the future says nothing of which dates are covered.
        self.dated = (self.day != UNDATED) & (self.day <= day_numbers(np.datetime64(today)))
        self.asked = self.day >= (day_numbers(np.datetime64(since)) if since else UNDATED)
        self.current = is_in(states, State.CURRENT, State.KEPT)
        self.ever_held = self.current | is_in(states, State.WITHDRAWN, State.REMOVED)
        self.excused = is_in(states, State.KEPT, State.REMOVED)

        self.copies = second_halves(rows, files) & ~self.current
        self.repeats = self.copies | in_newer_files(rows, [file[~self.copies[file]] for file in files])
        self.sent = np.zeros(len(rows), bool)
        self.sent[np.concatenate([np.zeros(0, int), *files])] = True
        self.sent &= ~self.repeats

    def verdict(self, reconciled: bool) -> Verdict:
        if not self.ever_held.any():
            states = np.select([self.sent, self.repeats], [np.int8(State.CURRENT), np.int8(State.REPEAT)])
            return Verdict(states, added=int(self.sent.sum()), notices=self._copies_notice())
        if empty := self._why_empty():
            return Verdict(self.states, fault=empty, is_empty=True)
        self._pair_and_cover()
        old, new = self.pairs.old, self.pairs.new
        extent = faults.Extent(self.rows, self.current & self.wanted)
        blanked = self._blanked(extent)  # of the pairs

        expected = self.ever_held & ~self.excused & self.asked & ~self.repeats
        absent = expected & ~self.again & ~self.surplus
        whole = self.cover.judged if reconciled else cover.came_whole(self.days, self.cover.judged)
        # Rows with no real date are on none of the days, and go only if all of the history came.
        on_whole_dates = self._on(whole) | (~self.dated & (whole.any() and not self.cover.begins_late))
        withdrawn = absent & self.current & on_whole_dates
        # Corrections to a past month also end early, but unlike a file that was cut they bring something.
        corrects = self.cover.begins_late and (self.sent & ~self.ever_held).any()
        due = expected & self._on(self.cover.judged | self.cover.gap | (self.cover.tail & (not corrects)))
        kept = absent & self.current & ~withdrawn & (due | self._on(self.cover.tail))

        states = np.where(self.states == State.REPEAT, np.int8(State.UNUSED), self.states)
        states[self.sent] = State.CURRENT
        states[old[~blanked]] = states[new[blanked]] = State.UNUSED
        states[withdrawn] = State.WITHDRAWN
        states[self.surplus & self.current & self._on(self.cover.reached)] = State.UNUSED
        states[self.repeats] = State.REPEAT
        if reconciled:
            states[absent & (states == State.WITHDRAWN)] = State.REMOVED
            states[kept] = states[old[blanked]] = State.KEPT

        replaces = int((self.current[old] & ~blanked).sum())
        return Verdict(
            states,
            added=int((self.sent & ~self.current).sum() - blanked.sum()) - replaces,
            changed=replaces,
            withdrawn=int(withdrawn.sum()),
            fault=self._fault(due, absent, extent),
            notices=self._copies_notice() | self._kept_notices(kept, int(blanked.sum())),
            reuses_ids=not self.pairs.ids_last
            if self.rows["id"].to_numpy()[self.sent & ~self.ever_held].any()
            else None,
        )

    def _why_empty(self) -> str | None:
        if not self.sent.any():
            return "It has no rows"
        if not (self.sent & self.dated).any() and (self.current & self.dated).any():
            return "None of its rows has a readable date"
        return None if (self.sent & self.asked).any() else f"It has no rows since {self.since}"

    def _pair_and_cover(self) -> None:
        """Rows that merely look alike are one incident only in a delivery that repeats the stored rows."""
        self.origin = int(self.day.min(where=self.dated, initial=10**6))
        self.pairs = pairs = pair(self.rows, self.ever_held, self.sent)
        self._count_days()
        self.cover = self._cover()
        known = self.days.again.sum() >= (self.days.delivered * self.days.in_history).sum() / 2
        looks_same = (pairs.likeness == Likeness.LOOK) & self.rows["timed"].to_numpy()[pairs.old]
        is_alike = looks_same | ((pairs.likeness <= Likeness.TIME_AND_PLACE) & known)
        self.pairs = pairs.only(
            (pairs.likeness == Likeness.ID)
            | self._on(self.cover.reached)[pairs.old]
            | (is_alike & (not pairs.ids_last))
        )
        self._count_days()

    def _count_days(self) -> None:
        self.again = self.ever_held & self.sent
        self.again[self.pairs.old] = True
        self.surplus = self._surplus_copies()
        stored = self.ever_held & self.asked & ~self.repeats & ~self.surplus
        excused = stored & self.excused & ~self.again
        self.days = cover.Days(
            *map(self._by_day, (stored & ~excused, stored & self.again, self.sent & self.asked, excused))
        )

    def _surplus_copies(self) -> np.ndarray:
        """Stored copies of rows that now come only once. Their going is no loss."""
        times, surplus = self.rows["time"].to_numpy().view(np.int64), np.zeros(len(self.rows), bool)
        sent, absent = np.flatnonzero(self.sent & self.again), np.flatnonzero(self.current & ~self.again)
        fewer = sent if len(sent) < len(absent) else absent
        near = among(times, times[fewer])
        sent, absent = sent[near[sent]], absent[near[absent]]
        surplus[absent] = among(*(keys_of(self.rows, ["id", *LOOK], at) for at in (absent, sent)))
        return surplus

    def _cover(self) -> cover.Cover:
        """Also sets `is_foreign`: it has many rows of stored dates, but hardly any of the stored rows."""
        days, pairs, self.is_foreign = self.days, self.pairs, False
        overlap = (days.delivered * days.in_history).sum()
        if not overlap:
            return cover.Cover.nothing(len(days.stored))
        older = days.older_half()
        stored, again, delivered = (rows[older].sum() for rows in (days.stored, days.again, days.delivered))
        unchanged = (self.sent & self.ever_held & self.asked).sum() + (
            pairs.likeness == Likeness.LOOK
        ).sum() * (not pairs.ids_last and self.rows["id"].to_numpy()[pairs.new].any())
        is_dense = overlap >= faults.MIN_PART_ROWS and stored / 2 <= delivered <= 4 * stored
        is_old = (
            days.in_history[older.stop :].sum() > cover.LATE_DAYS and stored / 10 <= delivered <= 4 * stored
        )
        self.is_foreign = (
            is_dense or (is_old and overlap >= faults.MIN_PART_ROWS)
        ) and days.again.sum() < overlap / 10
        is_known = days.again.sum() >= min(faults.MIN_ROWS, days.stored.sum() / 2)
        if not (is_dense or (is_known and (unchanged >= overlap / 2 or again >= stored / 3))):
            return cover.Cover.nothing(len(days.stored))

        first, time = cover.first_day(days), self.rows["time"].to_numpy()
        if self.is_foreign:  # its times are not the stored ones
            time = time.astype("datetime64[D]")
        within = self.sent & self.dated & (self.day >= self.origin + first)
        absent = self.ever_held & self.asked & self.dated & ~self.again & ~self.surplus
        before = absent & (self.day <= self.origin + first) & (time < np.nanmin(time[within]))
        after = absent & (self.day >= self.day[within].max()) & (time > np.nanmax(time[within]))
        # A pull that reaches back past the date asked for does not begin late.
        reaches_back = (self.sent & self.dated & ~self.asked).any() and not days.again[:first].any()
        return cover.cover(days, first, 0 if reaches_back else int(before.sum()), int(after.sum()))

    def _blanked(self, extent: faults.Extent) -> np.ndarray:
        """The pairs whose new row has lost the position. Many far positions are another CRS instead."""
        old, new = self.pairs.old, self.pairs.new
        missing = np.isnan(self.rows["x"].to_numpy()[new])
        far = ~missing & ~extent.holds(new, FAR)
        missing |= far & (len(pd.unique(keys_of(self.rows, ["x", "y"], new[far]))) <= MAX_STAND_INS)
        # An offence that was reclassified may have had its position withheld on purpose.
        offences = self.rows["offence"].array.codes
        return missing & self.current[old] & extent.holds(old, FAR) & (offences[old] == offences[new])

    def _fault(self, due: np.ndarray, absent: np.ndarray, extent: faults.Extent) -> str | None:
        rows, wanted, old, new = self.rows, self.wanted, self.pairs.old, self.pairs.new
        stored, sent = self.current & wanted, self.sent & wanted
        sent[new[self.excused[old]]] = False
        added = (sent | self.copies) & ~self.ever_held
        added[new] = False
        gone = absent.copy()
        gone[old[~wanted[new]]] = True  # it no longer meets `where`
        moved = stored[old] & ~self.excused[old]
        same = np.flatnonzero(stored & self.sent) if moved.sum() > faults.MIN_ROWS else np.zeros(0, int)
        with_repeats = stored | (self.states == State.REPEAT)
        return (
            faults.lost_positions(rows, np.append(old[moved], same), np.append(new[moved], same), extent)
            or faults.unlike_before(rows, stored, sent, extent)
            or faults.doubled_rows(rows, with_repeats, sent | self.copies, added, extent)
            or (
                "It lacks nearly all stored rows of its dates, and has others in their place"
                if self.is_foreign
                else None
            )
            or faults.lost_rows(rows, due & wanted, gone, extent)
        )

    def _copies_notice(self) -> dict[str, str]:
        said = f"the delivery was appended to itself. Its {self.copies.sum():,} repeated rows are left out."
        return {"doubled_delivery": said} if self.copies.any() else {}

    def _kept_notices(self, kept: np.ndarray, blanked: int) -> dict[str, str]:
        notices = {}
        if kept.sum() >= faults.MIN_ROWS:
            months = np.unique(self.rows["time"].to_numpy()[kept].astype("datetime64[M]")).astype(str)
            listed = ", ".join(months[:12]) + (", ..." if len(months) > 12 else "")
            notices["months_withdrawn"] = (
                f"the source no longer holds {kept.sum():,} rows of {listed}. The stored rows are kept."
            )
        if blanked >= faults.MIN_ROWS:
            notices["positions_kept"] = (
                f"the source now lacks the positions of {blanked:,} rows. The stored ones are kept."
            )
        return notices

    def _by_day(self, chosen: np.ndarray) -> np.ndarray:
        size = self.day.max(where=self.dated, initial=self.origin) - self.origin + 1
        return np.bincount(self.day[chosen & self.dated] - self.origin, minlength=size)

    def _on(self, days: np.ndarray) -> np.ndarray:
        """The rows of the flagged days."""
        return self.dated & days[np.clip(self.day, self.origin, self.origin + len(days) - 1) - self.origin]
