"""Which hours of the week are busy at the listed places, and how each place's day differs from theirs.

It takes each hotspot's incidents by hour, and gives what a plan needs to time its stops: a store that is the
best place of the evening is no place to be at three in the morning.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage

OWN_SAY = 50  # incidents; a place counts for no more in the usual week, or one store would speak for all
# In incidents. An hour of the week needs about 20 to be told from that hour on other days.
USUAL_DAY = 20 * 7 * 24
PRIOR = 3  # incidents' worth of a plainer day, added to each hour's
NEAR_HOURS = 5


@dataclass(frozen=True, eq=False)
class Hours:
    usual: np.ndarray  # the share of incidents in each of the 168 hours from Monday 00:00
    own: np.ndarray  # places by the 24 hours of the day: incidents over those of a usual place as busy

    @classmethod
    def of(cls, incidents: np.ndarray) -> Self:
        """From places by hours of the week. A place with no timed incident has the usual day."""
        totals = incidents.sum(axis=1, keepdims=True)
        week = (incidents * OWN_SAY / np.maximum(totals, OWN_SAY)).sum(axis=0)
        day = week.reshape(7, 24).sum(axis=0) + 1e-9
        day /= day.sum()
        # Or two incidents at five on Thursday mornings would draw a small town's cars into the dead of night.
        usual = week + USUAL_DAY * np.tile(day, 7) / 7
        seen, expected = incidents.reshape(-1, 7, 24).sum(axis=1), totals * day
        seen_near, expected_near = (
            ndimage.convolve1d(counts, np.ones(NEAR_HOURS), axis=1, mode="wrap")
            for counts in (seen, expected)
        )
        near = (seen_near + PRIOR) / (expected_near + PRIOR)
        return cls(usual / usual.sum(), (seen + PRIOR * near) / (expected + PRIOR))
