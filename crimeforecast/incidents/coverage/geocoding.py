"""Stretches in which fewer rows than usual were given a position.

In go the rows and the findings so far; out come more findings. The change-point fit is given the rows without
a position as its count, and all rows as its exposure.
"""

from collections.abc import Iterator
from itertools import groupby, pairwise

import numpy as np

from crimeforecast.arrays import group_sums, take_in_batches
from crimeforecast.incidents.coverage.change_points import change_points, penalty_for
from crimeforecast.incidents.coverage.daily import DailyRows
from crimeforecast.incidents.coverage.days import LASTING_DAYS
from crimeforecast.incidents.coverage.dips import SILENT_SHARE, rounded
from crimeforecast.incidents.coverage.findings import Finding, Kind, daily_shares

MASKED_SHARE = 0.2  # a label with fewer of its rows placed has its positions withheld on purpose
NOTABLE_LOSS, NOTABLE_DAYS = 0.05, 7  # a smaller loss, or a shorter one that has ended, changes no forecast


def geocoding_findings(rows: DailyRows, exposure: np.ndarray, earlier: list[Finding]) -> Iterator[Finding]:
    """The losses of positions that the `earlier` findings do not explain."""
    judged = rows.chosen & ~_is_masked(rows)
    # A district may be silent because its rows have lost their positions, and that is allowed for already.
    silent = [finding for finding in earlier if finding.kind == Kind.SILENT_DISTRICT]
    days = (exposure > 0) & (daily_shares(silent, rows.days) == 1)
    unplaced, every = rows.per_day(judged & ~rows.located) * days, rows.per_day(judged) * days
    for share, stretches in groupby(_placed_shares(unplaced, every), key=lambda stretch: stretch[0]):
        _, starts, ends = zip(*stretches, strict=True)
        if share < 1 and (ends[-1] - starts[0] >= NOTABLE_DAYS or ends[-1] == len(every)):
            yield Finding(Kind.GEOCODING, rows.period(starts[0], ends[-1]), share)


def _is_masked(rows: DailyRows) -> np.ndarray:
    """Whether each row is of a label that seldom has a position, as sexual offences often have none."""
    label, labels = rows.offence.codes, len(rows.offence.categories) + 1
    # Rows with no label have the code -1, and so come last.
    every, lost = (np.roll(group_sums(own + 1, None, labels), -1) for own in (label, label[~rows.located]))
    masked = every - lost < MASKED_SHARE * every
    return take_in_batches(masked, label) if masked.any() else np.zeros(len(label), bool)


def _placed_shares(unplaced: np.ndarray, every: np.ndarray) -> Iterator[tuple[float, int, int]]:
    """For each fitted stretch: its rate of positions as a share of the usual rate, its start and its end."""
    if not 0 < unplaced.sum() < every.sum():
        return
    # A stretch has two ends, and each must be clear by itself, since batches of rows fail together.
    starts = change_points(unplaced, every, 2 * penalty_for(unplaced, every))[:-1]
    edges, totals = [*starts, len(every)], np.add.reduceat(every, starts)
    rates = 1 - np.add.reduceat(unplaced, starts) / totals
    # The usual rate is the best that was kept up for long.
    usual = rates[(np.diff(edges) > LASTING_DAYS) | (totals >= totals.max() / 2)].max()
    for rate, (start, end) in zip(rates, pairwise(edges), strict=True):
        if rate >= (1 - NOTABLE_LOSS) * usual:
            yield 1.0, start, end
        else:
            yield rounded(rate / usual) if rate > SILENT_SHARE * usual else 0.0, start, end
