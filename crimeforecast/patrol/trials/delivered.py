"""The effect of a patrol that really came, by instrumental variables, with the draw as the instrument.

Let a patrol multiply a day's incidents by `1 + effect`. If cars came on a share `on` of the patrol days and
on a share `off` of the others, the ratio that the trial measures is `(1 + effect * on) / (1 + effect * off)`.
Solving that for the effect is two-stage least squares. Solving it at the ends of the ratio's randomisation
interval gives Anderson and Rubin's interval, which holds however few patrols came.

In those shares, each day is weighted by the incidents that are usual at its place and weekday, never by its
own: cars are called to incidents, so days with a visit have more of them whatever patrols do.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from crimeforecast.patrol.trials.assignment import UNPAIRED, Assignment
from crimeforecast.patrol.trials.inference import TrialEstimate

LEAST_CONTRAST = 0.05  # if `on - off` is smaller, the assignment changed too few patrols to show their effect


@dataclass(frozen=True)
class Compliance:
    """The share of the patrol days (`on`), and of the other days (`off`), on which a car really came."""

    on: float
    off: float

    @classmethod
    def of(cls, came: np.ndarray, counts: np.ndarray, recorded: np.ndarray, assignment: Assignment) -> Self:
        """The weighted shares, from arrays with a row for each hotspot and a column for each day.

        `came` is whether a car came. `counts` are the incidents, which a retraction can make negative.
        `recorded` is the share of a day's incidents that the data should hold, and must be 0 where it is not
        known whether a car came. Days with 0 are left out, as is a pair if either half has no other days.
        """
        recorded_on, recorded_off = assignment.by_pair(recorded)
        compared = (assignment.pair != UNPAIRED) & ((recorded_on > 0) & (recorded_off > 0))[assignment.pair]
        recorded, counts = recorded * compared, counts.clip(0) * compared * (recorded > 0)
        weekday = np.arange(counts.shape[1]) % 7
        place_rate = counts.sum(axis=1) / recorded.sum(axis=1).clip(1e-9)
        weekday_factor = np.bincount(weekday, counts.sum(axis=0)) / np.bincount(
            weekday, place_rate @ recorded
        ).clip(1e-9)
        usual = place_rate[:, None] * weekday_factor[weekday] * recorded
        on, off = (
            (usual * came)[side].sum() / max(usual[side].sum(), 1e-9)
            for side in (assignment.patrol, ~assignment.patrol)
        )
        return cls(float(on), float(off))

    def effect(self, change: float) -> float:
        """The effect of a patrol, given the relative `change` on patrol days. Infinite if none fits."""
        denominator = self.on - (1 + change) * self.off if np.isfinite(change) else 0
        return max(change / denominator, -1.0) if denominator > 0 else np.inf


def effect_of_a_patrol(assigned: TrialEstimate, compliance: Compliance) -> TrialEstimate | None:
    """Rescales the effect of being `assigned` patrols to that of getting one. None if too few came.

    The p-value and verdict stay the same, since either effect is zero exactly when the other is.
    """
    if compliance.on - compliance.off < LEAST_CONTRAST:
        return None
    change, low, high = map(compliance.effect, (assigned.relative_change, assigned.ci_low, assigned.ci_high))
    return replace(assigned, relative_change=change, ci_low=low, ci_high=high)
