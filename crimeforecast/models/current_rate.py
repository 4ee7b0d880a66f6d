"""Fits the weights behind a place's current rate: its usual forecast, moved by its last months and weeks.

The area's history goes in, and a `Credibility` comes out. It is fitted by replaying the busiest cells week by
week over two years. Each length of time ahead gets its own fit, since a burglary says more about the next
week than about the next quarter.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from crimeforecast.grid import Grid
from crimeforecast.incidents.history import History
from crimeforecast.models.credibility import Credibility
from crimeforecast.models.recent import AGES_DAYS, LONG_RUN, OWN, Evidence, Recent
from crimeforecast.periods import Period

WEEK_DAYS, QUARTER_DAYS = 7, 91  # the nearest and the farthest that a current rate looks ahead
PAST_WEEKS, BUSIEST_CELLS = 104, 250
DAYS_READ = PAST_WEEKS * WEEK_DAYS + AGES_DAYS[-1]
MOST_INCIDENTS_READ = 10_000_000  # over all mornings; a large area skips weeks to stay within it
WARM_UP_DAYS = 56  # with a shorter history, a long-run share means nothing
# A gap between square roots of decayed counts, whose standard deviation by chance is about 0.35.
CLEAR_CHANGE = 1.0
NOTABLE_RATIO = 1.5
PLACES_COMPARED = 50


@dataclass(frozen=True, eq=False)
class PastMorning:
    """The evidence on one past morning, for the `cells` that were then the busiest."""

    day: date
    cells: np.ndarray
    evidence: Evidence

    def following(self, history: History, grid: Grid, days: int) -> tuple[np.ndarray, np.ndarray]:
        """The count that each cell's usual share predicts for the next `days` days, and its real count."""
        period = Period(self.day, self.day + timedelta(days))
        counts = history.events.during(period).per_cell(len(grid))
        recorded = np.broadcast_to(history.recorded_shares(period), len(grid))[self.cells]
        expected = (
            self.evidence.standing * counts.sum() * recorded / max(history.recorded_share(period), 1e-9)
        )
        return expected, counts[self.cells] * (expected > 0)


def changes(evidence: Evidence, factor: np.ndarray) -> np.ndarray:
    """For each place, 1 if it has clearly risen, -1 if it has clearly fallen, and otherwise 0.

    Its own count must be far from the prediction, and its `factor` from `Credibility` must agree.
    """
    gaps = np.sqrt(evidence.observed[OWN]) - np.sqrt(evidence.predicted[OWN])
    rising = (gaps.max(axis=0) > CLEAR_CHANGE) & (factor >= NOTABLE_RATIO)
    falling = (gaps.min(axis=0) < -CLEAR_CHANGE) & (factor <= 1 / NOTABLE_RATIO)
    return rising.astype(int) - falling


def past_mornings(history: History, grid: Grid, end: date) -> list[PastMorning]:
    """A morning for each week of the two years before `end`, oldest first.

    A large area skips weeks. So does a short history, until `WARM_UP_DAYS` of it are covered.
    """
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


def learn_credibility(
    mornings: Iterable[PastMorning], history: History, grid: Grid, end: date, days_ahead: int
) -> Credibility:
    """Fits the weights that best predict the `days_ahead` days from each morning.

    Only mornings for which those days were over by `end` are used. With none, the weights are the prior's.
    """
    over = [morning for morning in mornings if morning.day + timedelta(days_ahead) <= end]
    if not over:
        return Credibility.fit(np.ones((4, 0)), np.ones((4, 0)), np.ones(0), np.zeros(0))
    evidence = Evidence.joined([morning.evidence for morning in over])
    expected, actual = np.hstack([morning.following(history, grid, days_ahead) for morning in over])
    apart = (over[1].day - over[0].day).days if len(over) > 1 else days_ahead
    return Credibility.fit(
        evidence.observed, evidence.predicted, expected, actual, weight=min(apart / days_ahead, 1)
    )


def replayed_catch(mornings: list[PastMorning], history: History, grid: Grid, end: date) -> np.ndarray:
    """Backtests picking the best cells each week, over the year before `end`, with a fit from before it.

    Returns four totals: the weeks, their incidents, and the incidents in the cells that were picked by the
    current rate and by the long-run share.
    """
    start = end - timedelta(weeks=PAST_WEEKS // 2)
    credibility, totals = learn_credibility(mornings, history, grid, start, WEEK_DAYS), np.zeros(4)
    for morning in mornings:
        if morning.day >= start:
            _, actual = morning.following(history, grid, WEEK_DAYS)
            standing, week = (
                morning.evidence.standing,
                Period(morning.day, morning.day + timedelta(WEEK_DAYS)),
            )
            current = standing * credibility.factors(morning.evidence.observed, morning.evidence.predicted)
            picks = [np.argsort(-rate, kind="stable")[:PLACES_COMPARED] for rate in (current, standing)]
            totals += [1, history.events.during(week).count.sum(), *(actual[top].sum() for top in picks)]
    return totals
