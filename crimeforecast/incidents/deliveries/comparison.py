"""Stored and delivered rows side by side: which of each stay, and whether anything is amiss."""

from dataclasses import dataclass, field
from datetime import date

import numpy as np
import pandas as pd

from crimeforecast.incidents.deliveries import faults
from crimeforecast.incidents.deliveries.cover import MAX_FADE_DAYS, Uncovered, first_day, uncovered_days
from crimeforecast.incidents.deliveries.pairing import SAME_INCIDENT, Pairs, pair
from crimeforecast.incidents.deliveries.particulars import UNDATED, copy_numbers, keys_of

# A position this many of the area's widths away stands for none, like 0, 0, if there are only a few such.
FAR = 5
MAX_STAND_INS = 3
# A delivery only adds rows if, on stored dates, under half of its rows are known and it has far fewer.
MAX_KNOWN_SHARE, MAX_ADDED_SHARE = 0.5, 0.75
# The newest stored days of any export may still lack many of their rows.
FILLING_DAYS = 14
# With fewer of its rows known than this, a delivery has new times, ids and positions throughout.
REWRITTEN_SHARE = 0.1


@dataclass(frozen=True)
class Excused:
    """What was accepted once is no reason to hold the next delivery: faults on days up to these."""

    gaps_until: date | None = None
    blanks_until: date | None = None


@dataclass(frozen=True)
class Verdict:
    keep: np.ndarray  # a mask of the stored rows, should the delivery be accepted
    take: np.ndarray  # a mask of the delivered rows
    fault: str | None = None  # why it is to be held
    notices: dict[str, str] = field(default_factory=dict)  # by kind; for one that is accepted
    excused: Excused = field(default_factory=Excused)
    is_empty: bool = False  # there is nothing to accept


def copies_notice(copies: np.ndarray) -> dict[str, str]:
    said = f"the delivery was appended to itself. Its {copies.sum():,} repeated rows are left out."
    return {"doubled_delivery": said} if copies.any() else {}


class Comparison:
    """Both tables come from one call of `particulars`. Stored rows `outside` the dates asked for stay."""

    def __init__(
        self,
        old: pd.DataFrame,
        new: pd.DataFrame,
        *,
        outside: np.ndarray,
        today: date,
        excused: Excused,
        lacks_repeats: bool,
    ) -> None:
        self.old, self.new, self.excused, self.outside = old, new, excused, outside
        self.lacks_repeats = lacks_repeats
        self.old_day, self.new_day = old["day"].to_numpy(), new["day"].to_numpy()
        # A mistyped date in the future says nothing of which days are covered.
        self.old_dated = (self.old_day != UNDATED) & (self.old_day <= today.toordinal()) & ~outside
        self.new_dated = (self.new_day != UNDATED) & (self.new_day <= today.toordinal())
        self.extent = faults.Extent(old[old["wanted"]])

    def verdict(self) -> Verdict:
        if not self.new_dated.any():
            fault = "None of its rows has a readable date" if self.old_dated.any() else None
            return Verdict(
                self.outside | self.old_dated, np.full(len(self.new), not fault), fault, is_empty=bool(fault)
            )
        pairs = pair(self.old, self.new)
        adds = self._only_adds(pairs)
        # On a day that mostly does not come again, a row that merely looks alike is a late report.
        comes_again = pd.Series(pairs.partner >= 0).groupby(self.old_day).transform("mean").to_numpy() > 0.5
        partner = np.where(pairs.sure | (comes_again & ~(adds | self.outside)), pairs.partner, -1)
        paired = partner >= 0
        nowhere = np.zeros(len(self.old), bool)
        beyond = Uncovered(~nowhere, nowhere, nowhere) if adds else self._uncovered(paired)

        blanked = paired & self.extent.holds(self.old, FAR) & self._without_position()[partner]
        # An offence that was reclassified may have had its position withheld on purpose.
        blanked &= (
            self.old["offence"].cat.codes.to_numpy() == self.new["offence"].cat.codes.to_numpy()[partner]
        )
        copies = faults.plain_copies(self.new)
        copies[partner[paired]] = False
        take = ~copies
        take[partner[blanked]] = False
        keep = ((beyond.any | self.outside) & ~paired) | blanked

        gaps, early_end = beyond.gap & ~paired, beyond.tail & ~paired
        notices = copies_notice(copies) | self._kept_notices(gaps | early_end, blanked)
        fault = self._fault(partner, beyond)
        excused = Excused(
            self._latest(gaps, self.excused.gaps_until),
            self._latest(blanked if fault else nowhere, self.excused.blanks_until),
        )
        return Verdict(keep, take, fault=fault, notices=notices, excused=excused)

    def _without_position(self) -> np.ndarray:
        """Of the delivered rows. Many different far positions are no blanks, but another CRS."""
        missing = self.new["x"].isna().to_numpy()
        far = ~missing & ~self.extent.holds(self.new, FAR)
        return missing | (far & (len(self.new.loc[far, ["x", "y"]].drop_duplicates()) <= MAX_STAND_INS))

    def _only_adds(self, pairs: Pairs) -> bool:
        """An export of what was reported since the last one holds late reports, but no stored row."""
        if not self.old_dated.any():
            return False
        days, end = self.new_day[self.new_dated], self.old_day[self.old_dated].max()
        late = days[days <= end]
        if not len(late) or np.median(days) <= end - MAX_FADE_DAYS:
            return False
        # After long delays the newest stored days are nearly empty, so the earlier ones are tried alone too.
        start, middle = np.quantile(late, [0.1, 0.5], method="lower")
        stored = self.old_day[self.old_dated & (self.old_day >= start)]
        has_far_fewer = any(
            ((late >= start) & (late <= stop)).sum() < MAX_ADDED_SHARE * (stored <= stop).sum()
            for stop in (middle, end)
        )
        is_new = (pairs.partner >= 0).sum() < MAX_KNOWN_SHARE * len(late) and days.max() >= end
        return bool(is_new and (has_far_fewer or end - start < FILLING_DAYS))

    def _uncovered(self, paired: np.ndarray) -> Uncovered:
        """As for days, but with a value for each stored row."""
        origin = min(self.new_day[self.new_dated].min(), self.old_day[self.old_dated].min(initial=10**9))
        last = max(self.new_day[self.new_dated].max(), self.old_day[self.old_dated].max(initial=0))
        size = last - origin + 1
        old_day, new_day = np.clip(self.old_day - origin, 0, size - 1), self.new_day - origin
        delivered = np.bincount(new_day[self.new_dated & self._in_one_file(self.new)], minlength=size)
        stored = np.bincount(old_day[self.old_dated & self._in_one_file(self.old)], minlength=size)
        begins = self.new["time"][new_day == first_day(delivered)].min()
        earlier = self.old_dated & ~paired & (self.old["time"] < begins).to_numpy()
        days = uncovered_days(stored, delivered, np.bincount(old_day[earlier], minlength=size))

        rolled_off, gap, tail = (
            self.old_dated & kind[old_day] for kind in (days.rolled_off, days.gap, days.tail)
        )
        # If every row has been rewritten, none can be told from its stored self, so no day may hold both.
        if paired.sum() < REWRITTEN_SHARE * np.minimum(stored, delivered).sum():
            rolled_off &= delivered[old_day] < MAX_KNOWN_SHARE * stored[old_day]
        if days.rolled_off.any():
            rolled_off |= self.old_day == UNDATED
        # An export chosen by report date also leaves out recent offences that were reported before it begins.
        reported_before = self.old_dated & (self.old["reported"] < self.new["reported"].min()).to_numpy()
        if reported_before.sum() > faults.MIN_ROWS:
            rolled_off |= reported_before
        return Uncovered(rolled_off, gap & ~rolled_off, tail & ~rolled_off)

    def _fault(self, partner: np.ndarray, beyond: Uncovered) -> str | None:
        old, new, paired = self.old, self.new, partner >= 0
        old_wanted, new_wanted = old["wanted"].to_numpy() & ~self.outside, new["wanted"].to_numpy()
        again = np.flatnonzero(paired & old_wanted & (self.old_day > _ordinal(self.excused.blanks_until)))
        added = new_wanted & ~pd.Series(keys_of(new, SAME_INCIDENT)).duplicated().to_numpy()
        added[partner[paired & old_wanted]] = False

        due = old_wanted & ~beyond.rolled_off & ~self._excused_gaps(beyond.gap)
        # Corrections to a past month also end early, but unlike a file that was cut they bring something.
        if beyond.rolled_off.any() and not self._is_all_known(partner):
            due &= ~beyond.tail
        # Rows of new dates make up for nothing, and copies that go are no loss.
        added &= (self.new_day >= self.old_day[due & self.old_dated].min(initial=10**9)) | ~self.new_dated
        added &= self.new_day <= self.old_day[due].max(initial=0)
        added &= self.new_dated | bool((due & ~self.old_dated).any())
        is_copy = pd.Series(keys_of(old, SAME_INCIDENT)).duplicated().to_numpy()
        gone = ~(paired & new_wanted[partner]) & ~is_copy
        before, after = old[old_wanted], new[new_wanted]
        return (
            faults.lost_positions(old.iloc[again], new.iloc[partner[again]], self.extent)
            or (None if self.excused.blanks_until else faults.elsewhere(before, after, self.extent))
            or faults.lost_times(before, after)
            or (None if self.lacks_repeats else faults.doubled_rows(before, after, self.extent))
            or faults.lost_rows(old.assign(gone=gone)[due], new[added], self.extent)
        )

    def _is_all_known(self, partner: np.ndarray) -> bool:
        columns = ["id", "district", *SAME_INCIDENT]
        return bool(np.isin(keys_of(self.new, columns), keys_of(self.old[partner >= 0], columns)).all())

    def _excused_gaps(self, gap: np.ndarray) -> np.ndarray:
        """Between an archive and a rolling export, one gap grows each night."""
        until = _ordinal(self.excused.gaps_until)
        if not until:
            return np.zeros_like(gap)
        return gap & (self.old_day < self.old_day[~gap & (self.old_day > until)].min(initial=10**9))

    def _kept_notices(self, missing: np.ndarray, blanked: np.ndarray) -> dict[str, str]:
        notices = {}
        if missing.sum() >= faults.MIN_ROWS:
            months = np.unique(self.old["time"].to_numpy()[missing].astype("datetime64[M]")).astype(str)
            listed = ", ".join(months[:12]) + (", ..." if len(months) > 12 else "")
            notices["months_withdrawn"] = (
                f"the source no longer holds {missing.sum():,} rows of {listed}. The stored rows are kept."
            )
        if blanked.sum() >= faults.MIN_ROWS:
            notices["positions_kept"] = (
                f"the source now lacks the positions of {blanked.sum():,} rows. The stored ones are kept."
            )
        return notices

    def _latest(self, chosen: np.ndarray, before: date | None) -> date | None:
        day = self.old_day[chosen].max(initial=_ordinal(before))
        return date.fromordinal(day) if day > 0 else None

    @staticmethod
    def _in_one_file(rows: pd.DataFrame) -> np.ndarray:
        """Each row once, however many overlapping files hold it."""
        if rows["part"].nunique() < 2:
            return np.ones(len(rows), bool)
        copies = copy_numbers(keys_of(rows, ["part", *SAME_INCIDENT]))
        return ~pd.Series(keys_of(rows.assign(copy=copies), ["copy", *SAME_INCIDENT])).duplicated().to_numpy()


def _ordinal(day: date | None) -> int:
    return day.toordinal() if day else 0
