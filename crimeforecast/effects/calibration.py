"""Corrects an impact estimate for bias, and sets its variance, from the method's errors in earlier periods.

In each of those "self-tests" nothing was done, so observed and expected incidents should agree. Their
`Outcome`s go in, and a `Calibration` comes out. Variance is estimated from blocks, of which there are many,
and is then scaled to fit the tests' totals, of which there are few. A block is a large square of the map,
of side `predictors.BLOCK_M`, and not a street block.
"""

from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np

from crimeforecast.dispersion import Spread, fit_spread, pooled_outcomes
from crimeforecast.effects.predictors import PlaceCounts
from crimeforecast.incidents.history import History
from crimeforecast.periods import Period

MOST_TESTS = 20
# The least and most days between tests. Closer ones would repeat each other, and 20 of the widest steps span
# five years.
STEP_DAYS = (15, 91)
LEARNING_DAYS = 365  # the history that the earliest test needs before it, or else a third of all there is
BIAS_PRIOR_SD = 0.06  # the prior standard deviation of the method's relative bias in a city
# The variance from the blocks is given the weight of this many tests. In the cities tried, the totals of
# twenty tests differ from it by little more than chance.
NOISE_MODEL_TESTS = 20


@dataclass(frozen=True)
class Outcome:
    """Observed and expected incidents, by block of the city."""

    observed: np.ndarray
    expected: np.ndarray
    shared_variance: float = 0  # the relative variance of an error that moves all blocks together

    @classmethod
    def of(
        cls, places: list[PlaceCounts], expected: list[np.ndarray], shared_variance: float = 0
    ) -> "Outcome":
        """Sums places by block. `expected` has an array for each of `places`."""
        block = np.unique(np.concatenate([each.blocks for each in places]), return_inverse=True)[1]
        observed = np.concatenate([each.counts for each in places])
        return cls(
            np.bincount(block, observed), np.bincount(block, np.concatenate(expected)), shared_variance
        )

    def variance(self, spread: Spread) -> float:
        """The variance of the total, if each block has this spread."""
        return spread.variance(self.expected).sum() + self.shared_variance * self.expected.sum() ** 2

    @property
    def empirical_variance(self) -> float:
        """The variance of the total that the blocks themselves show, around their common change."""
        shares = self.expected / self.expected.sum()
        residuals = self.observed - shares * self.observed.sum()
        return (residuals**2 / np.maximum(1 - shares, 0.1)).sum()


@dataclass(frozen=True)
class Calibration:
    """What the self-tests show about the method's bias and variance in one zone.

    A zone is the treated areas, the ring around them, or both together.
    """

    correction: float  # multiplies what is expected
    correction_variance: float
    spread: Spread  # of a block's count
    scale: float  # the variance of the tests' totals, over the variance that their blocks imply
    degrees_of_freedom: float  # of `scale`

    def variance(self, outcome: Outcome) -> float:
        """The variance of the observed total less the corrected expected one, if nothing was done."""
        corrected = replace(outcome, expected=outcome.expected * self.correction)
        noise = self.scale * corrected.variance(self.spread)
        # A surge at one shop or car park shows in the period's own blocks, though no test had its like.
        noise = max(noise, outcome.empirical_variance, corrected.variance(Spread(0, 0)))
        return noise + self.correction_variance * outcome.expected.sum() ** 2


def earlier_periods(history: History, period: Period) -> list[Period]:
    """The periods for self-tests, newest first. They may overlap.

    They are as long as `period` where the history allows.
    """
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
    """Estimates bias and variance from the self-tests, and from the real period's `controls`.

    The bias is the tests' observed total over their expected one, shrunk toward 1 as far as it is uncertain.
    The `controls` only help to fit the spread of a block's count.
    """
    outcomes = [*tests.values(), controls]
    observed = np.concatenate([outcome.observed for outcome in outcomes])
    expected = np.concatenate([outcome.expected for outcome in outcomes])
    spread = fit_spread([pooled_outcomes(expected, observed)], Spread())
    if not tests:
        return Calibration(1, BIAS_PRIOR_SD**2, spread, scale=1, degrees_of_freedom=NOISE_MODEL_TESTS)

    # Tests that overlap count for the days that they span.
    days = {day for period in tests for day in range(period.start.toordinal(), period.end.toordinal())}
    effective_tests = len(days) / next(iter(tests)).days
    observed_totals, expected_totals = np.array(
        [(test.observed.sum(), test.expected.sum()) for test in tests.values()]
    ).T
    modelled = np.array([test.variance(spread) for test in tests.values()])
    bias_variance = modelled.sum() / expected_totals.sum() ** 2 * len(tests) / effective_tests
    reliability = BIAS_PRIOR_SD**2 / (BIAS_PRIOR_SD**2 + bias_variance)
    correction = 1 + reliability * (observed_totals.sum() / expected_totals.sum() - 1)
    degrees_of_freedom = effective_tests + NOISE_MODEL_TESTS
    variance_ratio = np.mean((observed_totals - correction * expected_totals) ** 2 / modelled)
    # If the tests vary far more than the blocks imply, use their variance less one standard error.
    scale = max(
        (effective_tests * variance_ratio + NOISE_MODEL_TESTS) / degrees_of_freedom,
        variance_ratio / (1 + np.sqrt(2 / effective_tests)),
    )
    return Calibration(
        correction,
        reliability * bias_variance * scale,
        spread,
        scale=scale,
        degrees_of_freedom=degrees_of_freedom,
    )
