"""What a trial could detect, judging by how its hotspots' counts have varied."""

from bisect import bisect_left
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
REHEARSED_STRETCHES, REHEARSALS, REHEARSAL_TOSSES = 13, 200, 999


@dataclass(frozen=True, kw_only=True)
class Power:
    by_places: bool
    rates: np.ndarray  # incidents a day that can be counted, for each coin: a neighbourhood and any partner
    past: np.ndarray  # incidents, with a row a neighbourhood and a column a day
    dispersion: float  # a day's variance over its mean
    sharpness: float  # the part of a drop that will show, for blurred times and stops that no car can make

    @classmethod
    def of(cls, rates: np.ndarray, past: np.ndarray, *, by_places: bool, sharpness: float) -> "Power":
        """`past` has NaN where the feed did not cover the day."""
        earlier, later = past[:, :-7], past[:, 7:]
        dispersion = (np.nansum((later - earlier) ** 2) + POISSON_INCIDENTS) / (
            np.nansum(later + earlier).clip(0) + POISSON_INCIDENTS
        )
        past = np.nan_to_num(past[:, ~np.isnan(past).all(axis=0)]).clip(0)
        return cls(by_places=by_places, rates=rates, past=past, dispersion=dispersion, sharpness=sharpness)

    def chance(self, drop: float, days: int) -> float:
        """That the trial says "fell", if patrols cut incidents by this share."""
        if self.by_places:
            return self._rehearsed(drop * self.sharpness, days)
        weight, repeats = self.rates / 2, days // 2
        difference, variance = weight * drop * self.sharpness, self.dispersion * weight * (1 - drop / 2)
        # Tossing the coins again scatters the effect itself, so it adds to what must be exceeded.
        needed = ndtri(1 - TAIL) * np.sqrt(repeats * (variance + difference**2).sum())
        return float(ndtr((repeats * difference.sum() - needed) / np.sqrt(repeats * variance.sum() + 1e-12)))

    def detectable_drop(self, days: int) -> float | None:
        """The smallest that is found four times in five."""
        drops = [percent / 100 for percent in range(1, 100)]
        at = bisect_left(drops, True, key=lambda drop: self.chance(drop, days) >= WANTED_POWER)
        return drops[at] if at < len(drops) else None

    def weeks_needed(self, drop: float) -> int | None:
        """To find it four times in five; None if the longest trial would not."""
        lengths = range(2, LONGEST_WEEKS + 1, 2)
        at = bisect_left(lengths, True, key=lambda weeks: self.chance(drop, 7 * weeks) >= WANTED_POWER)
        return lengths[at] if at < len(lengths) else None

    def _rehearsed(self, drop: float, days: int) -> float:
        """The share of trials by places that find the drop, when they are run on stretches of the past.

        A few large places that rise or fall by themselves decide such a trial, and no formula allows for
        them. Each stretch is paired and forecast from the longer part of the past beside it.
        """
        random, known, pairs = np.random.default_rng(0), self.past.shape[1], len(self.past) // 2
        length, found = min(days, known // 2), []
        tosses = random.choice([-1.0, 1.0], (pairs, REHEARSAL_TOSSES))
        for start in np.linspace(0, known - length, REHEARSED_STRETCHES).astype(int):
            before, during, after = np.split(self.past, [start, start + length], axis=1)
            forecast = max(before, after, key=np.size).sum(axis=1) + 1
            counts = during.sum(axis=1) * days * self.rates.sum() / max(during.sum(), 1)
            paired = np.argsort(-forecast, kind="stable")[: 2 * pairs].reshape(pairs, 2)
            coins = random.integers(2, size=(REHEARSALS, pairs))
            treated, other = paired[np.arange(pairs), coins], paired[np.arange(pairs), 1 - coins]
            left = random.binomial(counts.round().astype(int)[treated], 1 - drop)
            differences = (left * forecast[other] - counts.round()[other] * forecast[treated]) / forecast[
                paired
            ].sum(axis=1)
            found.append((differences @ tosses <= differences.sum(axis=1, keepdims=True)).mean(axis=1) < TAIL)
        return float(np.mean(found))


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
