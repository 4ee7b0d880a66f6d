"""The current rate of any place: its standing forecast, moved by its last months and weeks.

How far is learnt by replaying the area's busiest cells over two years, once for each length of time ahead:
what a burglary says of the next week, it does not say of the next quarter.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from crimeforecast.grid import Grid
from crimeforecast.incidents.history import History
from crimeforecast.models.recent import AGES_DAYS, LONG_RUN, OWN, Evidence, Recent
from crimeforecast.models.trust import Trust
from crimeforecast.periods import Period

WEEK_DAYS, QUARTER_DAYS = 7, 91  # the nearest and the farthest that a current rate looks ahead
PAST_WEEKS, BUSIEST_CELLS = 104, 250
DAYS_READ = PAST_WEEKS * WEEK_DAYS + AGES_DAYS[-1]
MOST_INCIDENTS_READ = 10_000_000  # a large area learns as much from fewer mornings
WARM_UP_DAYS = 56  # before this a long-run share means nothing
# In square roots of a faded count, whose standard deviation is about 0.35 by chance alone.
CLEAR_CHANGE = 1.0
NOTABLE_RATIO = 1.5
PLACES_COMPARED = 50


@dataclass(frozen=True, eq=False)
class PastMorning:
    day: date
    cells: np.ndarray
    evidence: Evidence

    def following(self, history: History, grid: Grid, days: int) -> tuple[np.ndarray, np.ndarray]:
        """What the standing shares give of the next days' incidents in each cell, and what happened there."""
        period = Period(self.day, self.day + timedelta(days))
        counts = history.events.during(period).per_cell(len(grid))
        recorded = np.broadcast_to(history.recorded_shares(period), len(grid))[self.cells]
        expected = (
            self.evidence.standing * counts.sum() * recorded / max(history.recorded_share(period), 1e-9)
        )
        return expected, counts[self.cells] * (expected > 0)


def changes(evidence: Evidence, factor: np.ndarray) -> np.ndarray:
    """1 or -1 where a place's own count is clearly above or below its due, and its rate follows; else 0."""
    gaps = np.sqrt(evidence.seen[OWN]) - np.sqrt(evidence.due[OWN])
    rising = (gaps.max(axis=0) > CLEAR_CHANGE) & (factor >= NOTABLE_RATIO)
    falling = (gaps.min(axis=0) < -CLEAR_CHANGE) & (factor <= 1 / NOTABLE_RATIO)
    return rising.astype(int) - falling


def past_mornings(history: History, grid: Grid, end: date) -> list[PastMorning]:
    """A morning a week before `end`, oldest first, each with the cells that were then the busiest."""
    step = 1 + len(Recent(history, len(grid), end).events.day) * PAST_WEEKS // MOST_INCIDENTS_READ
    mornings = []
    for weeks in reversed(range(1, PAST_WEEKS + 1, step)):
        recent = Recent(history, len(grid), end - timedelta(weeks=weeks))
        if history.covered_days(Period(history.start, recent.day)) >= WARM_UP_DAYS:
            long_run = recent.by_cell[LONG_RUN]
            cells = np.flatnonzero(long_run)
            cells = cells[np.argsort(-long_run[cells], kind="stable")[:BUSIEST_CELLS]]
            evidence = recent.evidence(grid, recent.by_cell[:, cells], grid.centroids[cells], cells)
            mornings.append(PastMorning(recent.day, cells, evidence))
    return mornings


def learn_trust(
    mornings: Iterable[PastMorning], history: History, grid: Grid, end: date, days_ahead: int
) -> Trust:
    """From the mornings whose `days_ahead` were over by `end`."""
    over = [morning for morning in mornings if morning.day + timedelta(days_ahead) <= end]
    if not over:
        return Trust.fit(np.ones((4, 0)), np.ones((4, 0)), np.ones(0), np.zeros(0))
    seen, due = (np.hstack([getattr(each.evidence, name) for each in over]) for name in ("seen", "due"))
    expected, actual = np.hstack([morning.following(history, grid, days_ahead) for morning in over])
    apart = (over[1].day - over[0].day).days if len(over) > 1 else days_ahead
    return Trust.fit(seen, due, expected, actual, weight=min(apart / days_ahead, 1))


def replayed_catch(mornings: list[PastMorning], history: History, grid: Grid, end: date) -> np.ndarray:
    """How picking cells each week did in the year before `end`, with the trust learnt before that year.

    Returns the weeks, their incidents, and those in the top cells by the current rate and by the long run.
    """
    start = end - timedelta(weeks=PAST_WEEKS // 2)
    trust, totals = learn_trust(mornings, history, grid, start, WEEK_DAYS), np.zeros(4)
    for morning in mornings:
        if morning.day >= start:
            _, actual = morning.following(history, grid, WEEK_DAYS)
            standing, week = (
                morning.evidence.standing,
                Period(morning.day, morning.day + timedelta(WEEK_DAYS)),
            )
            current = standing * trust.factors(morning.evidence.seen, morning.evidence.due)
            picks = [np.argsort(-rate, kind="stable")[:PLACES_COMPARED] for rate in (current, standing)]
            totals += [1, history.events.during(week).count.sum(), *(actual[top].sum() for top in picks)]
    return totals
