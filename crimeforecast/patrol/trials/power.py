"""What a trial could detect, judging by how its hotspots' counts have varied."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np
from scipy.special import ndtr, ndtri

from crimeforecast.incidents.history import History
from crimeforecast.patrol.trials.inference import TAIL
from crimeforecast.periods import YEAR, Period

WANTED_POWER = 0.8
LONGEST_WEEKS = 104
POISSON_INCIDENTS = 20  # a few incidents say little about dispersion, so this many steady ones are added
SEASON_YEARS, SEASON_MARGIN = 3, timedelta(14)  # a single week of the year is too noisy a guide
STRETCH_DAYS = 182
LEAST_DRIFT = 0.02  # no forecast of a place is better than about 15%


@dataclass(frozen=True, kw_only=True)
class Power:
    by_places: bool
    rates: np.ndarray  # incidents a day that can be counted, in each neighbourhood
    dispersion: float  # a day's variance over its mean
    drift: float  # a place's relative variance around its forecast, which only a trial by places feels
    sharpness: float

    @classmethod
    def of(cls, rates: np.ndarray, past: np.ndarray, *, by_places: bool, sharpness: float) -> "Power":
        """`past` has a row a neighbourhood and a column a day, with NaN where the feed did not cover it."""
        earlier, later = past[:, :-7], past[:, 7:]
        dispersion = (np.nansum((later - earlier) ** 2) + POISSON_INCIDENTS) / (
            np.nansum(later + earlier).clip(0) + POISSON_INCIDENTS
        )
        drift = _drift(np.nan_to_num(past), dispersion) if by_places else 0
        return cls(by_places=by_places, rates=rates, dispersion=dispersion, drift=drift, sharpness=sharpness)

    def chance(self, drop: float, days: int) -> float:
        """That the trial says "fell", if patrols cut incidents by this share."""
        if self.by_places:
            rates = np.sort(self.rates)[::-1][: len(self.rates) // 2 * 2].clip(1e-9)
            weight, repeats = days / (1 / rates[::2] + 1 / rates[1::2]), 1
        else:
            weight, repeats = self.rates / 2, days // 2
        difference = weight * drop * self.sharpness
        variance = self.dispersion * weight * (1 - drop / 2) + self.drift * weight**2 * (1 + (1 - drop) ** 2)
        # Tossing the coins again scatters the effect itself, so it adds to what must be exceeded.
        needed = ndtri(1 - TAIL) * np.sqrt(repeats * (variance + difference**2).sum())
        return float(ndtr((repeats * difference.sum() - needed) / np.sqrt(repeats * variance.sum() + 1e-12)))

    def detectable_drop(self, days: int) -> float | None:
        """The smallest that is found four times in five."""
        drops = (percent / 100 for percent in range(1, 100))
        return next((drop for drop in drops if self.chance(drop, days) >= WANTED_POWER), None)

    def weeks_needed(self, drop: float) -> int | None:
        """To find it four times in five; None if the longest trial would not."""
        lengths = range(2, LONGEST_WEEKS + 1, 2)
        return next((weeks for weeks in lengths if self.chance(drop, 7 * weeks) >= WANTED_POWER), None)


def season(history: History, period: Period, over: Period) -> float:
    """The area's incidents a day at one time of year, over those at another, in the last few years."""
    first = max((YEAR.shift(history.until, -SEASON_YEARS) - history.start).days, 0)
    days = first + np.flatnonzero(history.covered[first:])
    totals, levels = history.daily_totals()[days], []
    for each in (period, over):
        since = (days - (each.start - SEASON_MARGIN - history.start).days) % YEAR.mean_days
        alike = since < each.days + 2 * SEASON_MARGIN.days
        # The days of a month at the mean stand in for a season that the history lacks.
        levels.append((totals[alike].sum() + 30 * totals.mean()) / (alike.sum() + 30))
    return levels[0] / levels[1] if levels[1] else 1.0


def _drift(past: np.ndarray, dispersion: float) -> float:
    """From how far each place's share moved between one half-year and the next, beyond chance."""
    stretches = max(past.shape[1] // STRETCH_DAYS, 2)
    counts = np.column_stack([part.sum(axis=1) for part in np.array_split(past, stretches, axis=1)]).clip(0)
    counts = counts[:, counts.any(axis=0)]
    if counts.shape[1] < 2:
        return LEAST_DRIFT
    counts = counts * counts.sum(axis=0).mean() / counts.sum(axis=0)
    earlier, later = counts[:, :-1], counts[:, 1:]
    excess = ((later - earlier) ** 2 - dispersion * (later + earlier)).sum()
    return max(excess / max((later * earlier).sum(), 1), LEAST_DRIFT)
