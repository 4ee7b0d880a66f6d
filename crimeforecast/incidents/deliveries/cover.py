"""Which dates a delivery holds whole. Only there does a row's absence mean that the source took it back.

Everything here is a count or a flag for each day. An export may begin after the history does (the last 90
days), fade in (what was reported in the last 30 days), lack a stretch of days, or end early.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

# Dates came whole if this share of their stored rows came again, and were left out if under a tenth came.
WHOLE_SHARE = 0.9
# So many rows in a row are needed to tell that an export has begun. The first few are a margin of safety.
STRETCH_ROWS, MARGIN_ROWS = 20, 8
# Fewer rows than these were deleted one by one: from a day or month, in a run of empty days, and at the end.
MIN_SHORT_ROWS, MIN_GAP_ROWS, MIN_TAIL_ROWS = 10, 5, 3
# Most late reports and edits come within this many days.
LATE_DAYS = 90
# In a delivery that is thin all over, so unlikely a run of empty days is still put down to chance.
CHANCE = 1e-6


@dataclass(frozen=True)
class Days:
    """Rows a day, from the first day of either side to the last."""

    stored: np.ndarray  # all that were ever held, but those whose absence the user has accepted
    again: np.ndarray  # those of them that came again, perhaps changed
    delivered: np.ndarray
    excused: np.ndarray  # those whose absence the user has accepted

    @cached_property
    def in_history(self) -> np.ndarray:
        """From the first stored day to the last."""
        return (np.cumsum(self.stored) > 0) & (np.cumsum(self.stored[::-1])[::-1] > 0)

    @cached_property
    def overlap(self) -> int:
        """How many delivered rows are of stored dates."""
        return int(self.delivered[self.in_history].sum())

    def is_export_of_dates(self, unchanged: int, edited: int) -> bool:
        """Rather than of new or edited rows, which are sparse on older dates, and never come `unchanged`.

        `edited` rows have kept an id that lasts, but have another time, place or offence.
        """
        older = self._older_half
        if edited > WHOLE_SHARE * self.overlap:
            return bool(self.again[older].sum() >= WHOLE_SHARE * self.stored[older].sum())
        is_known = self.again.sum() >= max(1, min(MIN_SHORT_ROWS, self.stored.sum() / 2))
        repeats = unchanged >= self.overlap / 2 or self.again[older].sum() >= self.stored[older].sum() / 3
        return self._is_dense(1 / 2) or bool(is_known and repeats and self.overlap)

    def is_foreign(self) -> bool:
        """Whether it has too many rows of stored dates to be late reports, but hardly any stored row."""
        is_old = self.in_history[self._older_half.stop :].sum() > LATE_DAYS
        return self._is_dense(1 / 10 if is_old else 1 / 2) and bool(self.again.sum() < self.overlap / 10)

    def _is_dense(self, share: float) -> bool:
        """With far more rows than are stored, it fills a hole in the history instead."""
        stored, delivered = self.stored[self._older_half].sum(), self.delivered[self._older_half].sum()
        return self.overlap >= STRETCH_ROWS and bool(share * stored <= delivered <= 4 * stored)

    @cached_property
    def _older_half(self) -> slice:
        """The stored dates that hold the older half of the delivery's rows, strays apart; a week at least."""
        first, middle = np.searchsorted(
            np.cumsum(self.delivered * self.in_history), [self.overlap / 10, self.overlap / 2]
        )
        return slice(max(0, min(first, middle - 6)), middle + 1)


@dataclass(frozen=True)
class Cover:
    """Flags for each day."""

    reached: np.ndarray  # the delivery has begun, and has rows of these dates
    judged: np.ndarray  # those of them that are clear of its edges, where absent rows count as lost
    gap: np.ndarray  # left out amid its dates
    tail: np.ndarray  # after its end
    begins_late: bool  # than the history

    @classmethod
    def nothing(cls, days: int) -> "Cover":
        none = np.zeros(days, bool)
        return cls(none, none, none, none, begins_late=True)


def first_day(days: Days) -> int:
    """Where the export begins in earnest. Before that it has only old offences that were reported late."""
    rows = np.flatnonzero(days.delivered)
    stored, again = (np.append(0, np.cumsum(counts[: rows[-1] + 1])) for counts in (days.stored, days.again))
    ends = np.minimum(np.searchsorted(stored, stored[rows] + STRETCH_ROWS), len(stored) - 1)
    had, came = stored[ends] - stored[rows], again[ends] - again[rows]
    whole = rows[(came >= WHOLE_SHARE * had) & (had >= max(1, min(STRETCH_ROWS, again[-1] / 4)))]
    if len(whole):
        first, long_before = int(whole[0]), max(whole[0] - LATE_DAYS, 0)
        if (
            again[first] <= stored[first] / 2
            and again[long_before] <= (1 - WHOLE_SHARE) * stored[long_before]
        ):
            return first
    # It is thin from the start, so it begins after the last gap among its first twentieth.
    early = np.cumsum(days.delivered) <= days.delivered.sum() / 20
    return int(rows[rows > np.flatnonzero(_gaps(days) & early).max(initial=-1)][0])


def cover_of(days: Days, first: int, absent_before: int, absent_after: int) -> Cover:
    """`first` is from `first_day`. The others count absent rows before the export, and after it."""
    number, last = np.arange(len(days.stored)), np.flatnonzero(days.delivered)[-1]
    begins_late = absent_before > _by_chance(days)
    ends_early = absent_after >= max(MIN_TAIL_ROWS, _by_chance(days))
    begun = (number >= first) | (not begins_late)
    tail = (number >= last) & ends_early
    gap = _gaps(days) & (number > first) & (number < last)
    reached = begun & ~gap & ~(tail & (number > last))

    # Just inside an edge, an absent row may have been reported before the export begins, or be cut off.
    edge = np.append(gap[1:], False) | tail
    starts = [(int(day), STRETCH_ROWS) for day in np.flatnonzero(gap[:-1] & ~gap[1:]) + 1]
    if begins_late:
        fade = max(MARGIN_ROWS, 2 * days.again[:first].sum())
        starts.append((first, min(fade, days.again[first:].sum() / 2)))
    for day, margin in starts:
        edge[day : day + np.searchsorted(np.cumsum(days.stored[day:]), margin) + 1] = True

    # Between an archive and a rolling export, a gap that was once accepted grows each night.
    run = np.cumsum(~gap)
    accepted = np.bincount(run, days.excused * gap)[run] > 0
    return Cover(reached, reached & ~edge, gap & ~accepted, tail, begins_late)


def came_whole(days: Days, judged: np.ndarray) -> np.ndarray:
    """The judged days where nine tenths of the stored rows came again: in all, that month and that day."""
    stored, lost = days.stored * judged, (days.stored - days.again) * judged
    if lost.sum() > max((1 - WHOLE_SHARE) * stored.sum(), min(2, stored.sum() / 4)):
        return np.zeros(len(judged), bool)
    whole = judged.copy()
    for length in (1, 31):
        had, lacks = (
            np.convolve(rows, np.ones(length))[length // 2 :][: len(rows)] for rows in (stored, lost)
        )
        short = (lacks >= MIN_SHORT_ROWS) & (lacks > (1 - WHOLE_SHARE) * had)
        whole &= np.convolve(short, np.ones(3))[1:-1] == 0  # a loss may begin on the day before
    return whole


def _gaps(days: Days) -> np.ndarray:
    stored = days.stored + days.excused
    empty = (days.delivered < (1 - WHOLE_SHARE) * stored) | (days.delivered == 0)
    run = np.cumsum(~empty)
    return empty & (np.bincount(run, stored * empty)[run] >= max(MIN_GAP_ROWS, _by_chance(days)))


def _by_chance(days: Days) -> float:
    """How many stored rows in a row could all be absent by chance. None, unless the delivery is thin."""
    served = (days.delivered > 0) & days.in_history
    served &= np.cumsum(days.delivered * served) >= (days.delivered * served).sum() / 2  # past any fade
    short = np.maximum(days.stored - days.delivered, 0)[served].sum() / (days.stored[served].sum() + 1)
    return float(np.log(CHANCE) / np.log(short)) if short > 1 - WHOLE_SHARE else 0.0
