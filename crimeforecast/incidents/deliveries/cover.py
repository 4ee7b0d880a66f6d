"""Finds the days that an export covers. Only there can a row's absence mean that the source took it back.

The daily counts of stored and delivered rows go in, and flags for each day come out. Take an export of what
was reported lately, which lacks three days and was cut short:

    stored     9 9 9 9 9 9 9 9 9 9 9 9 9 9 9 9 9 9 9 9 9 9 9 9
    came       0 1 0 0 2 4 9 9 9 9 9 0 0 0 9 9 9 9 9 9 9 4 0 0
    spanned    . . . . . . x x x x x . . . x x x x x x x x . .
    inside     . . . . . . . . x x . . . . . x x x x x x . . .
    gap        . . . . . . . . . . . x x x . . . . . . . . . .
    tail       . . . . . . . . . . . . . . . . . . . . . x x x

It fades in, since of its oldest days it has only the offences that were reported late. Its first days at full
strength are not inside it either: a row that is absent there may have been reported before it begins.
"""

from dataclasses import dataclass

import numpy as np

from crimeforecast.incidents.deliveries.days import Days
from crimeforecast.incidents.deliveries.sides import Paired

# A day came whole if this share of its stored rows came again. It is empty if under a tenth came.
WHOLE_SHARE = 0.9
# An export is at full strength from the first day on which a stretch of this many stored rows came whole.
STRETCH_ROWS = 20
# After that day, and after a gap, this many stored rows must pass before a day is inside the export.
MARGIN_ROWS = 8
# Fewer absent rows than these are ordinary deletions: in a day or month, a run of empty days, and at the end.
MIN_SHORT_ROWS, MIN_GAP_ROWS, MIN_TAIL_ROWS = 10, 5, 3
# A run of absent rows is put down to chance unless it is less likely than this.
CHANCE = 1e-6


@dataclass(frozen=True)
class Cover:
    """Each array has a flag for each day of `Days`.

    The export's start limits `spanned` and `inside` only if it `starts_late`, and its end only if it has a
    `tail`. Otherwise they reach the first or last day of the history, even where no row was delivered.
    """

    spanned: np.ndarray  # from where the export is at full strength to its end, but for the gaps
    inside: np.ndarray  # the spanned days, less the tail and the margins at a late start and around each gap
    gap: np.ndarray  # empty days between its start and end, unless the user has accepted that gap
    tail: np.ndarray  # from its last day on, if more rows are absent after it than deletions would explain
    starts_late: bool  # whether more rows are absent before it than chance would explain


def find_cover(paired: Paired) -> Cover:
    """The days that a delivery covers. A file of new or edited rows covers none."""
    days = paired.days
    day = np.arange(len(days.stored))
    if not days.is_export:
        none = np.zeros(len(day), bool)
        return Cover(none, none, none, none, starts_late=True)

    # 1. Where does it start and end? Stray rows before its last early gap do not count.
    strength, with_rows = _strength(days), np.flatnonzero(days.delivered)
    chance_run = _longest_chance_run(strength)
    empty = _empty_runs(days, least_rows=max(MIN_GAP_ROWS, chance_run))
    full = _first_full_day(days, strength)
    start, end = with_rows[with_rows > day[empty & (day < full)].max(initial=-1)][0], with_rows[-1]

    # 2. Does the history go on beyond either end?
    starts_late = paired.absent_before(start) > chance_run
    ends_early = paired.absent_after() >= max(MIN_TAIL_ROWS, chance_run)

    # 3. Flag the days, and keep a margin at each edge.
    gap, tail = empty & (start < day) & (day < end), ends_early & (day >= end)
    spanned = ~gap & ~(starts_late & (day < full)) & ~(ends_early & (day > end))
    inside = spanned & ~tail & ~np.append(gap[1:], False)
    for after_gap in (np.flatnonzero(gap[:-1] & ~gap[1:]) + 1).tolist():
        inside[after_gap : _day_after_rows(days, after_gap, MARGIN_ROWS)] = False
    if starts_late:
        # The more rows came before its full strength, the more slowly it fades in.
        margin = max(MARGIN_ROWS, 2 * days.again[:full].sum())
        inside[: _day_after_rows(days, full, margin)] = False
    return Cover(spanned, inside, gap & ~_is_accepted(days, gap), tail, starts_late)


def came_whole(days: Days, inside: np.ndarray) -> np.ndarray:
    """Those of the days `inside` an export on which absent rows are withdrawn.

    There are none unless `WHOLE_SHARE` of the stored rows of all those days came again. A day is also left
    out, with its two neighbours, if it or the month around it is below that share and lacks at least
    `MIN_SHORT_ROWS` rows.
    """
    stored, absent = days.stored * inside, (days.stored - days.again) * inside
    # A very small export may lack a row or two.
    if absent.sum() > max((1 - WHOLE_SHARE) * stored.sum(), min(2, stored.sum() / 4)):
        return np.zeros(len(inside), bool)
    short = np.zeros(len(inside), bool)
    for width in (1, 31):
        had, lacks = _sums_around(stored, width), _sums_around(absent, width)
        short |= (lacks >= MIN_SHORT_ROWS) & (lacks > (1 - WHOLE_SHARE) * had)
    return inside & (_sums_around(short, 3) == 0)


def _strength(days: Days) -> float:
    """The share of a day's stored rows that the export usually has: 1, unless it lacks a district or so.

    It is measured on the export's newer half, where it has finished fading in.
    """
    newer = (days.overlapping > 0) & (np.cumsum(days.overlapping) >= days.overlap / 2)
    lacking = np.maximum(days.stored - days.delivered, 0)[newer].sum()
    return float(1 - lacking / (days.stored[newer].sum() + 1))


def _longest_chance_run(strength: float) -> float:
    """How many stored rows in a row a thin export could lack by chance. 0 for one that is whole."""
    return 0.0 if strength >= WHOLE_SHARE else float(np.log(CHANCE) / np.log(1 - strength))


def _empty_runs(days: Days, least_rows: float) -> np.ndarray:
    """Flags the runs of empty days on which the history has at least `least_rows` in all."""
    stored = days.stored + days.accepted_absent
    empty = (days.delivered < (1 - WHOLE_SHARE) * stored) | (days.delivered == 0)
    return empty & (_sums_by_run(stored, empty) >= least_rows)


def _first_full_day(days: Days, strength: float) -> int:
    """The first delivered day from which the next `STRETCH_ROWS` stored rows came at the usual strength."""
    firsts = np.flatnonzero(days.delivered)
    stored, again = (np.append(0, np.cumsum(rows[: firsts[-1] + 1])) for rows in (days.stored, days.again))
    ends = np.minimum(np.searchsorted(stored, stored[firsts] + STRETCH_ROWS), len(stored) - 1)
    had, came = stored[ends] - stored[firsts], again[ends] - again[firsts]
    # If there is no such day, `argmax` gives the first.
    return int(firsts[np.argmax((had > 0) & (came >= WHOLE_SHARE * strength * had))])


def _day_after_rows(days: Days, first: int, rows: float) -> int:
    """The day after the one on which the stored rows from `first` on reach the number `rows`."""
    return first + int(np.searchsorted(np.cumsum(days.stored[first:]), rows)) + 1


def _is_accepted(days: Days, gap: np.ndarray) -> np.ndarray:
    """Flags each gap of which the user has accepted any part.

    A part is enough, because the gap between some old rows and an export of the last days grows every night.
    """
    return _sums_by_run(days.accepted_absent, gap) > 0


def _sums_by_run(rows: np.ndarray, flags: np.ndarray) -> np.ndarray:
    """For each flagged day, the sum of `rows` over its unbroken run of flagged days."""
    run = np.cumsum(~flags)
    return np.bincount(run, rows * flags)[run]


def _sums_around(rows: np.ndarray, width: int) -> np.ndarray:
    """For each day, the sum over the `width` days of which it is the middle."""
    return np.convolve(rows, np.ones(width))[width // 2 :][: len(rows)]
