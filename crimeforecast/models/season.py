"""Estimates a seasonal factor for each day, by weekday and time of year, from a history of daily counts.

The factors are sums of sine waves, times a step for each stretch of dates that begins and ends abruptly every
year, such as a college town's summer, which waves would blur into the months beside it.
"""

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import kl_div

from crimeforecast.dispersion import dispersion
from crimeforecast.periods import YEAR_DAYS

HARMONICS = np.array([1, 2, 3])  # all that a week has, and enough for a year's summer and its holidays
DAYS_FOR_WEEK, DAYS_FOR_YEAR = 28, 330  # a few weeks show the week, and only most of a year the season
# A wave needs this power, in units of the noise. Chance gives 4, and days are not independent.
NOISE_MARGIN = 6
LOWEST_SEASON = 0.1  # a sum of waves can go below zero
DATES = 365
STEP_DAYS = np.arange(10, 183)  # the lengths that are tried
MOST_STEPS = 3
# The fall in Poisson deviance, over the dispersion, that a step must bring. By chance alone, the best of all
# stretches gains about 12.
STEP_COST = 20.0


def seasonal_factors(
    days: np.ndarray, counts: np.ndarray, covered: np.ndarray, wanted: np.ndarray
) -> np.ndarray:
    """The factors of the `wanted` days, which average about 1 over a year. Days are ordinals.

    `days` are consecutive. For each, `counts` has its recorded incidents, and `covered` the share of its
    incidents that the records are taken to hold. With too little history, every factor is 1.
    """
    seen, exposed = (uniform_filter1d(values, 365, mode="constant") for values in (counts, covered))
    mean_year = seen / np.maximum(exposed, 1e-9)
    half = min(182, (len(days) - 1) // 2)
    trend = mean_year[np.clip(np.arange(len(days)), half, len(days) - 1 - half)]
    usable = (covered > 0) & (trend > 1e-6)
    if usable.sum() < DAYS_FOR_WEEK:
        return np.ones(len(wanted))
    fit = _Fit(days[usable], counts[usable], (covered * trend)[usable], covered[usable])
    steps = fit.steps() if usable.sum() >= DAYS_FOR_YEAR else np.ones(DATES)
    return steps[_date(wanted)] * np.maximum(1 + fit.design(wanted) @ fit.amplitudes(steps), LOWEST_SEASON)


class _Fit:
    """Fits waves and steps to daily counts. `unseasonal` is each day's expected count without any season.

    `steps` always has a factor for each of the 365 dates.
    """

    def __init__(
        self, days: np.ndarray, counts: np.ndarray, unseasonal: np.ndarray, covered: np.ndarray
    ) -> None:
        self.counts, self.unseasonal, self.covered, self.date = counts, unseasonal, covered, _date(days)
        self.days = days
        self.lengths = [7, YEAR_DAYS] if len(days) >= DAYS_FOR_YEAR else [7]
        self.basis = self.design(days)

    def design(self, days: np.ndarray) -> np.ndarray:
        angles = np.column_stack(
            [2 * np.pi * k * days / length for length in self.lengths for k in HARMONICS]
        )
        return np.hstack([np.cos(angles), np.sin(angles)])

    def amplitudes(self, steps: np.ndarray) -> np.ndarray:
        """The amplitudes of the waves, each shrunk by how much of it could be noise."""
        # A day of which little is recorded says little, and so does one of a quiet stretch.
        weight = np.sqrt(np.minimum(self.covered, 1) * steps[self.date])
        basis = self.basis * weight[:, None]
        excess = (self.counts / (self.unseasonal * steps[self.date]) - 1) * weight
        amplitudes = np.linalg.lstsq(basis, excess)[0]
        noise = NOISE_MARGIN * np.var(excess - basis @ amplitudes) / len(excess)
        power = (amplitudes.reshape(2, -1) ** 2).sum(0)
        return amplitudes * np.tile(np.maximum(1 - noise / np.maximum(power, 1e-12), 0), 2)

    def expected(self, steps: np.ndarray) -> np.ndarray:
        return (
            self.unseasonal
            * steps[self.date]
            * np.maximum(1 + self.basis @ self.amplitudes(steps), LOWEST_SEASON)
        )

    def steps(self) -> np.ndarray:
        """Adds the best step for as long as one explains the counts clearly better than waves alone."""
        steps = np.ones(DATES)
        for _ in range(MOST_STEPS):
            before = self.expected(steps)
            # Waves can hide where a long stretch begins, and a short one shows only beside them.
            tried = [
                self._with_step(steps, unseasonal)
                for unseasonal in (self.unseasonal * steps[self.date], before)
            ]
            gains = [self._gain(before, self.expected(candidate), first) for candidate, first in tried]
            if max(gains) < STEP_COST:
                break
            steps = tried[int(np.argmax(gains))][0]
        return steps

    def _with_step(self, steps: np.ndarray, unseasonal: np.ndarray) -> tuple[np.ndarray, int]:
        """`steps` with one more, for the dates whose counts differ most from expected, and its first date."""
        seen, predicted = (np.bincount(self.date, values, DATES) for values in (self.counts, unseasonal))
        predicted *= seen.sum() / predicted.sum()
        ends = np.arange(DATES)[:, None] + STEP_DAYS
        totals = (np.cumsum(np.concatenate([[0], values, values])) for values in (seen, predicted))
        seen_in, predicted_in = (total.take(ends) - total[:DATES, None] + 0.5 for total in totals)
        seen_out, predicted_out = seen.sum() + 1 - seen_in, seen.sum() + 1 - predicted_in
        likelihood = seen_in * np.log(seen_in / predicted_in) + seen_out * np.log(seen_out / predicted_out)
        best = np.unravel_index(likelihood.argmax(), likelihood.shape)
        inside = (np.arange(DATES) - best[0]) % DATES < STEP_DAYS[best[1]]
        steps = steps * np.where(inside, (seen_in / predicted_in)[best], (seen_out / predicted_out)[best])
        return steps / steps.mean(), int(best[0])

    def _gain(self, before: np.ndarray, after: np.ndarray, first_date: int) -> float:
        """The fall in deviance, or 0 if one year has all of it: what happened only once is no season."""
        year = ((self.days - first_date + 30) // YEAR_DAYS).astype(int)
        gain = np.bincount(year - year[0], 2 * (kl_div(self.counts, before) - kl_div(self.counts, after)))
        # Over four weeks, since a run of busy days is one accident of weather or events.
        ratio = dispersion(self.counts, after, window=28).ratio
        return float(gain.sum() / ratio) if gain.sum() > gain.max() else 0.0


def _date(days: np.ndarray) -> np.ndarray:
    """Each day's position in its year, from 0, with 29 February taken as the 28th."""
    dates = np.datetime64("0001-01-01") + (days - 1)
    years = dates.astype("datetime64[Y]")
    position, length = ((day - years).astype(int) for day in (dates, (years + 1).astype("datetime64[D]")))
    return position - ((length > DATES) & (position >= 59))
