"""Which days a delivery covers. On the others its rows are added to the stored ones, and replace none."""

from dataclasses import dataclass

import numpy as np

# A day has been dropped from the source when under a tenth of its stored rows still come.
DROPPED_RATIO = 10
# Fewer rows than this, gone from amid others, were deleted one by one.
MIN_GAP_ROWS = 10
# The newest row or two may really have been deleted; more than that, and the delivery ends early.
MIN_TAIL_ROWS = 3
# So large a share of a rolling export may be dated before its start: old offences that were reported late.
STRAY_SHARE = 0.05
# Early rows are such strays if this many empty days follow. Longer than the step of a feed dated by month.
LULL_DAYS = 62
# An export chosen by report date fades in: a day is covered once this share of its stored rows comes.
FULL_SHARE = 0.97
MAX_FADE_DAYS = 90
# Below this share of its stored rows a delivery is thin all over, and has empty days by chance.
THIN_SHARE = 0.8
# A stretch without rows is put down to chance unless it is less likely than this.
CHANCE = 0.001


@dataclass(frozen=True)
class Uncovered:
    """A value for each day."""

    rolled_off: np.ndarray  # before the delivery begins
    gap: np.ndarray  # amid its days
    tail: np.ndarray  # after it ends

    @property
    def any(self) -> np.ndarray:
        return self.rolled_off | self.gap | self.tail


def first_day(delivered: np.ndarray) -> int:
    """Where a delivery's rows a day begin, strays apart."""
    days = np.flatnonzero(delivered)
    early = (np.cumsum(delivered) - delivered)[days] <= STRAY_SHARE * delivered.sum()
    return int(days[early & (np.diff(days, prepend=-2 * LULL_DAYS) > LULL_DAYS)][-1])


def uncovered_days(stored: np.ndarray, delivered: np.ndarray, rolled_off: np.ndarray) -> Uncovered:
    """Each is rows a day. `rolled_off` are stored before the delivery's first row, and are not in it."""
    days = np.arange(len(stored))
    first, last = first_day(delivered), int(np.flatnonzero(delivered)[-1])
    dropped = ((stored > DROPPED_RATIO * delivered) | (delivered == 0)) & (days > first) & (days < last)
    share = _newest_share(stored, delivered, ~_large_runs(dropped, stored, MIN_GAP_ROWS), first, last)
    thin = share < THIN_SHARE
    by_chance = np.log(CHANCE) / np.log1p(-share) if thin else 0
    # There are many places for a gap, and one for each end.
    gap = _large_runs(dropped, stored, max(MIN_GAP_ROWS, 2.5 * by_chance))

    # One row from long before is a mistyped date that has been corrected.
    lately = rolled_off[max(first - LULL_DAYS, 0) :].sum()
    rolls = lately > by_chance or rolled_off.sum() >= max(MIN_GAP_ROWS, by_chance)
    early = np.cumsum(delivered) <= STRAY_SHARE * delivered.sum()
    start = int(max(np.flatnonzero(gap & early), default=first if rolls else -1))
    end = last if stored[last + 1 :].sum() >= max(MIN_TAIL_ROWS, by_chance) else len(days)
    if not thin:
        start = start if start < 0 else _faded(stored, delivered, start)
        for edge in np.flatnonzero(gap[:-1] & ~gap[1:]).tolist():
            gap[edge : _faded(stored, delivered, edge) + 1] = True
        # A file may be cut in the middle of a day.
        gap[:-1] |= gap[1:] & (delivered < stored)[:-1]
    return Uncovered(days <= start, gap & (days > start) & (days < end), (days >= end) & (days > start))


def _newest_share(
    stored: np.ndarray, delivered: np.ndarray, served: np.ndarray, first: int, last: int
) -> float:
    """How much of the stored rows comes, in the last third of the days that both have."""
    days = first + np.flatnonzero((served & (stored > 0))[first : last + 1])
    newest = days[len(days) * 2 // 3 :]
    return (delivered[newest].sum() + 1) / (stored[newest].sum() + 1)


def _large_runs(chosen: np.ndarray, rows: np.ndarray, least: float) -> np.ndarray:
    run = np.cumsum(~chosen)
    return chosen & (np.bincount(run, rows * chosen)[run] >= least)


def _faded(stored: np.ndarray, delivered: np.ndarray, edge: int) -> int:
    """The last day of the shortfall that follows an edge. It takes in half of the delivery at most."""
    after = slice(edge + 1, edge + 1 + MAX_FADE_DAYS)
    opening = slice(np.searchsorted(np.cumsum(stored[after]), MIN_GAP_ROWS) + 1)
    if delivered[after][opening].sum() >= THIN_SHARE * stored[after][opening].sum():
        return edge  # a sharp edge: what is missing after it was deleted
    shortfall = np.cumsum(FULL_SHARE * stored[after] - delivered[after])
    within = np.cumsum(delivered[after]) <= delivered.sum() / 2
    return edge + int(np.argmax([0, *shortfall[within]]))
