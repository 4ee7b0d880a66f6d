"""A delivery and the history as rows a day, from which it can be told what kind of delivery it is.

An *export* holds all the rows of some dates, such as everything or the last 90 days, so it repeats most of
the stored rows of those dates. A file of new or edited rows has only a sprinkling of older dates. *Another
extract* is as dense as an export, but has other rows than the stored ones, as another town's file would.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

MIN_AGAIN_ROWS = 10  # so many stored rows must come again before that shows a delivery to be an export
MIN_OVERLAP_ROWS = 20  # so many delivered rows must lie on stored dates before their density is judged
# Most late reports come within this many days.
LATE_DAYS = 90
# With so many times the stored rows, a delivery is filling a hole in the history.
MAX_DENSITY = 4


@dataclass(frozen=True)
class Days:
    """Each array counts rows by day, from the first day of either side to the last."""

    stored: np.ndarray  # rows that have ever been in the history, but for those of `accepted_absent`
    again: np.ndarray  # those of them that came again, perhaps as a new version
    delivered: np.ndarray  # all of the delivery's rows
    accepted_absent: np.ndarray  # stored rows that are absent, as the user has accepted with `--reconcile`
    unchanged: int  # how many stored rows came again just as they were
    edited: int  # how many came with the same stable id, but with another time, place or offence

    @cached_property
    def overlapping(self) -> np.ndarray:
        """The delivered rows of each day, or 0 before the history's first day and after its last."""
        return self.delivered * ((np.cumsum(self.stored) > 0) & (np.cumsum(self.stored[::-1])[::-1] > 0))

    @cached_property
    def overlap(self) -> int:
        """How many delivered rows are dated within the history."""
        return int(self.overlapping.sum())

    @property
    def is_export(self) -> bool:
        """Whether it repeats the history's rows, or at least has half as many on the same dates."""
        if self.edited > 0.9 * self.overlap:  # such as every theft, sent again under a new label
            return False
        enough_again = self.again.sum() >= min(MIN_AGAIN_ROWS, self.stored.sum() / 2)
        return bool(enough_again and self.unchanged >= self.overlap / 2) or self._density >= 1 / 2

    @property
    def is_another_extract(self) -> bool:
        """Whether it has too many rows of stored dates to be late reports, yet hardly any stored row."""
        days_ago = np.flatnonzero(self.stored).max(initial=0) - self._older_half.stop
        # Late reports are rare on old dates, so there a far lower density is already too much for them.
        is_dense = self._density >= (1 / 10 if days_ago >= LATE_DAYS else 1 / 2)
        return is_dense and bool(self.again.sum() < self.overlap / 10)

    @cached_property
    def _density(self) -> float:
        """Delivered rows for each stored row in `_older_half`; 0 if that says nothing."""
        density = self.delivered[self._older_half].sum() / max(self.stored[self._older_half].sum(), 1)
        return float(density) if self.overlap >= MIN_OVERLAP_ROWS and density <= MAX_DENSITY else 0.0

    @cached_property
    def _older_half(self) -> slice:
        """The days with the older half of the overlapping rows, where a file of new reports is sparse.

        The oldest tenth are left out, since they may be mistyped dates. It is a week long at least.
        """
        first, middle = np.searchsorted(np.cumsum(self.overlapping), [self.overlap / 10, self.overlap / 2])
        return slice(max(0, min(first, middle - 6)), middle + 1)
