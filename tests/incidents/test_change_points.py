from itertools import pairwise

import numpy as np
import pytest
from scipy.stats import poisson

from crimeforecast.incidents.coverage.change_points import PENALTY, change_points, penalty_for


def score(counts, exposure, start, end):
    """The log-likelihood of one stretch at its own rate, less the penalty."""
    counts, exposure = counts[start:end], exposure[start:end]
    return poisson.logpmf(counts, exposure * counts.sum() / exposure.sum()).sum() - PENALTY


@pytest.mark.parametrize("seed", range(3))
def test_the_fit_is_as_good_as_one_that_tries_every_day(seed):
    rng = np.random.default_rng(seed)
    exposure = rng.uniform(0.5, 1.5, 70)
    counts = rng.poisson(exposure * np.repeat([20, 0, 20, 6, 30], [20, 3, 17, 22, 8])).astype(float)
    best = [0.0]
    for end in range(1, 71):
        best.append(max(best[start] + score(counts, exposure, start, end) for start in range(end)))
    edges = change_points(counts, exposure, PENALTY)
    assert sum(score(counts, exposure, *stretch) for stretch in pairwise(edges)) == pytest.approx(best[-1])


def test_a_change_of_exposure_is_no_change_of_rate():
    exposure = np.repeat([0, 1, 0.2, 0, 5], 200)
    counts = np.random.default_rng(0).poisson(10 * exposure).astype(float)
    assert change_points(counts, exposure, penalty_for(counts, exposure)) == [200, 1000]


def test_clumps_raise_the_penalty_and_missing_days_do_not():
    rng, exposure = np.random.default_rng(0), np.ones(1000)
    clumped, flaky = 4.0 * rng.poisson(1, 1000), rng.poisson(50, 1000) * (rng.random(1000) > 0.05)
    assert penalty_for(clumped, exposure) == pytest.approx(2 * PENALTY, rel=0.1)
    assert penalty_for(flaky, exposure) == pytest.approx(PENALTY, rel=0.1)
