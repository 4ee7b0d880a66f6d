import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from crimeforecast.evaluation.intervals import Spread, fit_spread, tally

MEANS = np.geomspace(1e-6, 1e5, 200)


@given(st.floats(1e-3, 5), st.floats(1e-3, 5))
def test_intervals_match_scipy(clumping, relative):
    variance = MEANS + clumping * MEANS + relative * MEANS**2
    counts = stats.nbinom(MEANS**2 / (variance - MEANS), MEANS / variance)
    ours = Spread(clumping, relative).intervals(MEANS)
    assert np.array_equal([ours.lower, ours.upper], [counts.ppf(0.05), counts.ppf(0.95)])
    assert ours.p_any.to_numpy() == pytest.approx(counts.sf(0), abs=1e-9)
    assert ours.promised.to_numpy() == pytest.approx(counts.cdf(ours.upper) - counts.cdf(ours.lower - 1))


def test_a_planted_spread_is_recovered():
    random = np.random.default_rng(0)
    means = random.gamma(0.5, 6, 100_000)
    counts = random.negative_binomial(*Spread(0.6, 0.25).parameters(means))
    found = fit_spread([tally(means, counts)], Spread())
    assert (found.clumping, found.relative) == pytest.approx((0.6, 0.25), rel=0.05)
