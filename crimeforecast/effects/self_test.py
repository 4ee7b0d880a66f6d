"""The estimator's errors in earlier periods, and the correction and the margin that they call for."""

from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np

from crimeforecast.dispersion import Spread, fit_spread, pooled_outcomes
from crimeforecast.effects.pasts import PastPlaces
from crimeforecast.incidents.history import History
from crimeforecast.periods import Period

MOST_TESTS = 20
STEP_DAYS = (15, 91)  # between tests: closer ones repeat each other, and 20 of the widest span five years
LEARNING_DAYS = 365  # of history before the first test, or a third of all there is
LIKELY_LEAN = 0.06  # how far the estimator leans in a city, as a standard deviation; noisy tests move it less
# How many tests the noise seen block by block is worth. From city to city, the totals of twenty tests stray
# from it little more than chance would have them.
NOISE_MODEL_TESTS = 20


@dataclass(frozen=True)
class Outcome:
    """Observed and expected incidents, by block of the city."""

    observed: np.ndarray
    expected: np.ndarray
    shared_variance: float = 0  # relative, of the errors that all blocks have in common

    @classmethod
    def of(
        cls, places: list[PastPlaces], expected: list[np.ndarray], shared_variance: float = 0
    ) -> "Outcome":
        block = np.unique(np.concatenate([each.blocks for each in places]), return_inverse=True)[1]
        observed = np.concatenate([each.counts for each in places])
        return cls(
            np.bincount(block, observed), np.bincount(block, np.concatenate(expected)), shared_variance
        )

    def variance(self, spread: Spread) -> float:
        """The variance of the total, if each block has this spread."""
        return spread.variance(self.expected).sum() + self.shared_variance * self.expected.sum() ** 2

    @property
    def scatter(self) -> float:
        """The variance of the total that the blocks themselves show, around their common change."""
        shares = self.expected / self.expected.sum()
        residuals = self.observed - shares * self.observed.sum()
        return (residuals**2 / np.maximum(1 - shares, 0.1)).sum()


@dataclass(frozen=True)
class Calibration:
    correction: float  # multiplies what is expected
    correction_variance: float
    spread: Spread  # of a block's count
    scale: float  # the variance of the tests' totals, over what their blocks would have it
    freedom: float  # the degrees of freedom of that

    def variance(self, outcome: Outcome) -> float:
        """Of the observed total less the corrected expected one, if nothing was done."""
        corrected = replace(outcome, expected=outcome.expected * self.correction)
        chance = self.scale * corrected.variance(self.spread)
        # A surge at one shop or car park shows as scatter, though no earlier period had its like.
        chance = max(chance, outcome.scatter, corrected.variance(Spread(0, 0)))
        return chance + self.correction_variance * outcome.expected.sum() ** 2


def earlier_periods(history: History, period: Period) -> list[Period]:
    """Newest first. They are as long as `period` where the history allows, and may overlap."""
    known = (period.start - history.start).days
    days = min(period.days, known // 5)  # so that each test has others to learn from
    room = known - days - min(LEARNING_DAYS, known // 3)
    step = int(np.clip(room // MOST_TESTS, *STEP_DAYS))
    ends = [period.start - timedelta(back) for back in range(0, room + 1, step)]
    periods = [Period(end - timedelta(days), end) for end in ends]
    return [
        each
        for each in periods
        if history.covered_share(each) >= 0.5 and history.covered_days(Period(history.start, each.start))
    ][:MOST_TESTS]


def calibrate(tests: dict[Period, Outcome], controls: Outcome) -> Calibration:
    """Blocks, of tests and controls, show the noise. The tests' totals scale it, and show the lean."""
    outcomes = [*tests.values(), controls]
    observed = np.concatenate([outcome.observed for outcome in outcomes])
    expected = np.concatenate([outcome.expected for outcome in outcomes])
    spread = fit_spread([pooled_outcomes(expected, observed)], Spread())
    if not tests:
        return Calibration(1, LIKELY_LEAN**2, spread, scale=1, freedom=NOISE_MODEL_TESTS)

    # Tests that overlap count for the days that they span.
    days = {day for period in tests for day in range(period.start.toordinal(), period.end.toordinal())}
    independent = len(days) / next(iter(tests)).days
    had, due = np.array([(test.observed.sum(), test.expected.sum()) for test in tests.values()]).T
    modelled = np.array([test.variance(spread) for test in tests.values()])
    lean_variance = modelled.sum() / due.sum() ** 2 * len(tests) / independent
    trust = LIKELY_LEAN**2 / (LIKELY_LEAN**2 + lean_variance)
    correction = 1 + trust * (had.sum() / due.sum() - 1)
    freedom = independent + NOISE_MODEL_TESTS
    seen = np.mean((had - correction * due) ** 2 / modelled)
    # Where the tests are plainly wider than the blocks, they are believed to within their standard error.
    scale = max((independent * seen + NOISE_MODEL_TESTS) / freedom, seen / (1 + np.sqrt(2 / independent)))
    return Calibration(correction, trust * lean_variance * scale, spread, scale=scale, freedom=freedom)
