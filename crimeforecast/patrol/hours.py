"""Estimates which hours of the week are busy at the listed places, and how each place differs from the rest.

Each place's incidents by hour go in, and `Hours` comes out. Plans use it to time their stops: a shop that is
the best place of the evening may have no incidents at three in the morning.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage

# A place counts for no more than this in the usual week, so that one shop cannot dominate it.
MOST_INCIDENTS = 50
# The pseudo-count that shrinks the usual week toward seven equal days: about 20 incidents for each hour.
DAY_PRIOR = 20 * 7 * 24
PRIOR = 3  # the pseudo-count that shrinks a place's hour toward the hours around it, and those toward 1
NEAR_HOURS = 5  # the width of that window of hours


@dataclass(frozen=True, eq=False)
class Hours:
    """The usual weekly pattern of a set of places, and each one's departure from it."""

    usual: np.ndarray  # the share of incidents in each of the 168 hours from Monday 00:00
    # For each place (rows) and hour of the day (columns), its incidents over those that the usual pattern
    # would give it. 1 is usual.
    own: np.ndarray

    @classmethod
    def of(cls, incidents: np.ndarray) -> Self:
        """From counts by place (rows) and hour of the week. A place with none gets the usual pattern."""
        totals = incidents.sum(axis=1, keepdims=True)
        week = (incidents * MOST_INCIDENTS / np.maximum(totals, MOST_INCIDENTS)).sum(axis=0)
        day = week.reshape(7, 24).sum(axis=0) + 1e-9
        day /= day.sum()
        # Unshrunk, two incidents at five on Thursday mornings would send a small town's cars out then.
        usual = week + DAY_PRIOR * np.tile(day, 7) / 7
        seen, expected = incidents.reshape(-1, 7, 24).sum(axis=1), totals * day
        seen_near, expected_near = (
            ndimage.convolve1d(counts, np.ones(NEAR_HOURS), axis=1, mode="wrap")
            for counts in (seen, expected)
        )
        near = (seen_near + PRIOR) / (expected_near + PRIOR)
        return cls(usual / usual.sum(), (seen + PRIOR * near) / (expected + PRIOR))
