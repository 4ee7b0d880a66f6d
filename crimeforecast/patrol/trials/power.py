"""Power calculations: how small a drop a trial could detect, and how long it would have to run.

The hotspots' expected rates and past daily counts go in. A trial by days has a formula, and a trial by places
is simulated on the past counts.
"""

from bisect import bisect_left
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
from scipy.special import ndtr, ndtri

from crimeforecast.dispersion import dispersion
from crimeforecast.incidents.history import History
from crimeforecast.patrol.trials.inference import TAIL
from crimeforecast.periods import YEAR, Period

WANTED_POWER = 0.8
LONGEST_WEEKS = 104
SEASON_YEARS, SEASON_MARGIN = 3, timedelta(14)  # a single week of the year is too noisy a guide
SIMULATED_SPANS, SIMULATIONS, PERMUTATIONS = 13, 200, 999


@dataclass(frozen=True, kw_only=True)
class Power:
    """The power of a trial of given hotspots, for any drop and length."""

    by_places: bool
    rates: np.ndarray  # countable incidents a day in each randomised unit: a neighbourhood and any partner
    past: np.ndarray  # past counts, with a row for each neighbourhood and a column for each day
    dispersion: float  # a day's variance over its mean
    # The share of a true drop that will show, given vague times and stops that no car can make.
    attenuation: float

    @classmethod
    def of(
        cls, rates: np.ndarray, past: np.ndarray, *, by_places: bool, on_day: float, served: float
    ) -> "Power":
        """From `rates` and `past` as in the fields, except that `past` has NaN where the feed missed a day.

        `on_day` is the share of an incident that is counted on the day when it happened, and `served` the
        share of patrols that cars can make.
        """
        by_week = dispersion(past, ~np.isnan(past), window=7).ratio
        # An incident that is shared among days adds less to their variance, by the same `on_day`.
        by_day = on_day * float(np.average(by_week, weights=np.nansum(past, axis=1).clip(1)))
        past = np.nan_to_num(past[:, ~np.isnan(past).all(axis=0)]).clip(0)
        return cls(
            by_places=by_places, rates=rates, past=past, dispersion=by_day, attenuation=on_day * served
        )

    def chance(self, drop: float, days: int) -> float:
        """The chance that a trial this long says "fell", if patrols cut incidents by the share `drop`."""
        if self.by_places:
            return self._simulated_power(drop * self.attenuation, days)
        weight, repeats = self.rates / 2, days // 2
        difference, variance = weight * drop * self.attenuation, self.dispersion * weight * (1 - drop / 2)
        # The effect itself widens the randomisation distribution, and so raises the critical value.
        needed = ndtri(1 - TAIL) * np.sqrt(repeats * (variance + difference**2).sum())
        return float(ndtr((repeats * difference.sum() - needed) / np.sqrt(repeats * variance.sum() + 1e-12)))

    def detectable_drop(self, days: int) -> float | None:
        """The smallest drop that a trial this long finds four times in five, or None if there is none."""
        drops = [percent / 100 for percent in range(1, 100)]
        at = bisect_left(drops, True, key=lambda drop: self.chance(drop, days) >= WANTED_POWER)
        return drops[at] if at < len(drops) else None

    def weeks_needed(self, drop: float) -> int | None:
        """The fewest weeks that find `drop` four times in five, or None if the longest trial would not."""
        lengths = range(2, LONGEST_WEEKS + 1, 2)
        at = bisect_left(lengths, True, key=lambda weeks: self.chance(drop, 7 * weeks) >= WANTED_POWER)
        return lengths[at] if at < len(lengths) else None

    def _simulated_power(self, drop: float, days: int) -> float:
        """The share of trials by places that find the drop, when they are run on stretches of the past.

        A few large places that rise or fall by themselves decide such a trial, and no formula allows for
        them. Each stretch is paired and forecast from the longer part of the past beside it.
        """
        random, known, pairs = np.random.default_rng(0), self.past.shape[1], len(self.past) // 2
        length, found = min(days, known // 2), []
        signs = random.choice([-1.0, 1.0], (pairs, PERMUTATIONS))
        for start in np.linspace(0, known - length, SIMULATED_SPANS).astype(int):
            before, during, after = np.split(self.past, [start, start + length], axis=1)
            forecast = max(before, after, key=np.size).sum(axis=1) + 1
            counts = during.sum(axis=1) * days * self.rates.sum() / max(during.sum(), 1)
            paired = np.argsort(-forecast, kind="stable")[: 2 * pairs].reshape(pairs, 2)
            coins = random.integers(2, size=(SIMULATIONS, pairs))
            treated, other = paired[np.arange(pairs), coins], paired[np.arange(pairs), 1 - coins]
            left = random.binomial(counts.round().astype(int)[treated], 1 - drop)
            differences = (left * forecast[other] - counts.round()[other] * forecast[treated]) / forecast[
                paired
            ].sum(axis=1)
            found.append((differences @ signs <= differences.sum(axis=1, keepdims=True)).mean(axis=1) < TAIL)
        return float(np.mean(found))


def seasonal_ratio(history: History, period: Period, over: Period) -> float:
    """The area's daily incidents at the time of year of `period`, divided by those at that of `over`."""
    first = max((YEAR.shift(history.until, -SEASON_YEARS) - history.start).days, 0)
    days = first + np.flatnonzero(history.covered[first:])
    totals, levels = history.daily_totals()[days], []
    for each in (period, over):
        since = (days - (each.start - SEASON_MARGIN - history.start).days) % YEAR.mean_days
        alike = since < each.days + 2 * SEASON_MARGIN.days
        # The days of a month at the mean stand in for a season that the history lacks.
        levels.append((totals[alike].sum() + 30 * totals.mean()) / (alike.sum() + 30))
    return levels[0] / levels[1] if levels[1] else 1.0
