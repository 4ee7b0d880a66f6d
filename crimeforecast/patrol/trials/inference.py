"""Randomisation inference for the ratio of two rates, from pairs in which a coin chose the patrolled half.

If patrols multiply incidents by some ratio, then each pair's `patrolled - ratio * other` was as likely to
be negative as positive. Tossing the coins again turns over a random set of pairs, and makes the sum larger
just when that set's own ratio lies below the one under test. So the ratios of random halves of the pairs give
the p-value of every ratio at once, and their quantiles are the interval (Hartigan, 1969, "Using subsample
values as typical values"). Halves that expected different numbers are weighted as by Mantel and Haenszel.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betainc, betaincinv

PERMUTATIONS = 9999
PERMUTATIONS_AT_ONCE = 1111
TAIL = 0.025  # the probability on each side of the 95% interval
# With fewer on one side the randomisation interval is too narrow, so an exact one widens it.
FEW_INCIDENTS = 10


@dataclass(frozen=True, kw_only=True)
class TrialEstimate:
    """The effect of patrols on one outcome, with 95% intervals.

    Changes are shares: -0.2 is a fifth fewer. A bound that the data does not give is infinite. The last five
    fields are numbers of incidents.
    """

    relative_change: float
    ci_low: float
    ci_high: float
    p_value: float
    verdict: str  # fell, rose, unclear
    with_patrols: float
    without_patrols: float
    prevented: float
    prevented_low: float
    prevented_high: float


def estimate(
    observed: tuple[np.ndarray, np.ndarray],
    exposure: tuple[np.ndarray, np.ndarray],
    *,
    attenuation: float = 1.0,
    unit: float = 1.0,
    seed: int = 0,
) -> TrialEstimate | None:
    """The effect of patrols, from the counts of a trial's pairs. None if no pair can be compared.

    `observed` and `exposure` each hold two arrays with an entry for each pair: the patrolled halves, and then
    the others. `exposure` is in proportion to what a half would have had without patrols. `attenuation` is
    the share of a true difference that shows in `observed`; it is under 1 where incidents cannot be put on
    one day. `unit` is what one incident adds to `observed`, if incidents are weighted.
    """
    usable = (exposure[0] > 0) & (exposure[1] > 0)
    patrolled, other = (side[usable].clip(0) for side in observed)
    share = exposure[0][usable] / (exposure[0] + exposure[1])[usable]
    sides = 2 * np.column_stack([patrolled * (1 - share), other * share])
    sides = sides[sides.any(axis=1)]
    if not len(sides):
        return None

    low, high, p_value = _randomisation_test(sides, seed)
    if (incidents := sides.sum(axis=0) / unit).min() < FEW_INCIDENTS:
        exact_low, exact_high, exact_p = _exact_test(*incidents)
        low, high, p_value = min(low, exact_low), max(high, exact_high), max(p_value, exact_p)
    contrasts = np.clip(np.array([_contrast(sides.sum(axis=0)), low, high]) / attenuation, -1, 1)
    with np.errstate(divide="ignore"):
        changes = (1 + contrasts) / (1 - contrasts) - 1
    # The incidents prevented are what the patrolled halves would have had without patrols, less what they
    # had.
    part = share @ (patrolled + other) / (patrolled + other).sum()
    prevented = (patrolled + other).sum() * part * -2 * contrasts / (1 + (2 * part - 1) * contrasts)
    return TrialEstimate(
        relative_change=float(changes[0]),
        ci_low=float(changes[1]),
        ci_high=float(changes[2]),
        p_value=p_value,
        verdict="fell" if high < 0 else "rose" if low > 0 else "unclear",
        with_patrols=float(patrolled.sum()),
        without_patrols=float(other.sum()),
        prevented=float(prevented[0]),
        prevented_low=float(prevented[2]),
        prevented_high=float(prevented[1]),
    )


def _contrast(sums: np.ndarray) -> np.ndarray:
    """The difference over the total: a ratio on a scale from -1 to 1. NaN where there is no incident."""
    with np.errstate(invalid="ignore"):
        return ((sums[..., 0] - sums[..., 1]) / sums.sum(axis=-1)).round(12)


def _randomisation_test(sides: np.ndarray, seed: int) -> tuple[float, float, float]:
    """The contrast's lower and upper bounds and the p-value of no effect, from random sets of the pairs."""
    random = np.random.default_rng([seed, 1])  # not the stream that made the assignment
    halves = [
        random.integers(2, size=(PERMUTATIONS_AT_ONCE, len(sides)), dtype=bool) @ sides
        for _ in range(PERMUTATIONS // PERMUTATIONS_AT_ONCE)
    ]
    # The actual assignment is the empty set of pairs. It counts in both tails, as does a set with no
    # incident.
    contrasts = np.append(_contrast(np.vstack(halves)), np.nan)
    lows, highs = (np.sort(np.nan_to_num(contrasts, nan=end)) for end in (-1, 1))
    outside = int(TAIL * len(contrasts))
    p_value = min(1.0, 2 * min((lows <= 0).mean(), (highs >= 0).mean()))
    return lows[outside], highs[-1 - outside], float(p_value)


def _exact_test(patrolled: float, other: float) -> tuple[float, float, float]:
    """Bounds and p-value as from `_randomisation_test`, by Clopper and Pearson's method for two counts."""
    tiny = 1e-12
    low = betaincinv(patrolled + tiny, other + 1, TAIL)
    high = betaincinv(patrolled + 1, other + tiny, 1 - TAIL)
    tails = betainc(patrolled + tiny, other + 1, 0.5), betainc(other + tiny, patrolled + 1, 0.5)
    return 2 * low - 1, 2 * high - 1, float(min(1, 2 * min(tails)))
