"""How long incidents take to be reported, and so how much of the newest days is still to come.

The delays are right-truncated: a recent incident is in the data only if its delay was short. So the estimate
uses the reverse-time hazard of each delay k. Among incidents that are at least k days old and were reported
within k days, that is the share that took exactly k. The share reported within d days is the product of
(1 - hazard) over all k above d (Lynden-Bell, 1971; Lawless, 1994, "Adjustments for reporting delays and the
prediction of occurred but not reported events").
"""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from crimeforecast.periods import Period

MAX_DELAY_DAYS = 1461  # a report that comes later is too rare to wait for
MEMORY_DAYS = 364  # habits of reporting change, so only the last year's reports are learnt from
FIRST_REPORT_QUANTILE = 0.002  # a typo must not pass for the day on which the reports begin


@dataclass(frozen=True, eq=False)
class Delays:
    """The distribution of some offences' reporting delays, for data with the reports made before `until`."""

    within: np.ndarray  # the share reported on the day itself, within one day, within two, and so on up to 1
    until: date

    @classmethod
    def learn(cls, day: np.ndarray, reported: np.ndarray, until: date) -> "Delays":
        """Estimate the delays from the ordinal days on which incidents happened and were reported.

        `day` must be in ascending order, and no incident may be reported before its day.
        """
        last = until.toordinal() - 1
        recent = slice(np.searchsorted(day, last - MEMORY_DAYS - MAX_DELAY_DAYS), None)
        day, reported = day[recent], reported[recent]
        known = (reported <= last) & (reported - day <= MAX_DELAY_DAYS)
        if not known.any():
            return cls(np.ones(1), until)
        # Incidents from before the reports begin are in the data only if their delay was long.
        known &= day >= np.quantile(reported[known], FIRST_REPORT_QUANTILE, method="lower")
        delay, age = (reported - day)[known], last - day[known]

        size = MAX_DELAY_DAYS + 2
        # An incident is in the risk set of each k from its delay to its age, if day + k was in the last year.
        first, end = np.maximum(delay, age - MEMORY_DAYS + 1), np.minimum(age, MAX_DELAY_DAYS) + 1
        at_risk = np.cumsum(np.bincount(first, minlength=size) - np.bincount(end.clip(first), minlength=size))
        exactly = np.bincount(delay[first == delay], minlength=size)
        # One prompt report is assumed, so that a handful of slow ones cannot make a day count for nothing.
        hazard = exactly[1:size] / (at_risk[1:size] + 1)
        return cls(np.cumprod(1 - hazard[::-1])[::-1], until)

    def before(self, day: date) -> "Delays":
        """The same distribution, with `until` moved back to `day` if that is earlier."""
        return replace(self, until=min(day, self.until))

    def daily_shares(self, period: Period) -> np.ndarray:
        """The share of each day's incidents that should have been reported before `until`."""
        age = (self.until - period.start).days - 1 - np.arange(period.days)
        return np.where(age >= 0, self.within[age.clip(0, len(self.within) - 1)], 0.0)

    def share(self, period: Period) -> float:
        """The share of a period's incidents that should have been reported before `until`."""
        return float(self.daily_shares(period).mean()) if period.days > 0 else 1.0
