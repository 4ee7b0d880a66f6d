import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from crimeforecast.dispersion import Spread, dispersion, fit_spread, pooled_outcomes

MEANS = np.geomspace(1e-6, 1e5, 200)


def test_it_is_the_mean_of_scipys_chi_squared_over_neighbouring_windows():
    random = np.random.default_rng(0)
    exposure = random.uniform(0.7, 1.3, 703)
    counts = 2 * random.poisson(3 * exposure)
    fortnights = [slice(end - 14, end) for end in range(703, 13, -2)]
    pairs = [[values[days].reshape(2, 7).sum(axis=1) for values in (counts, exposure)] for days in fortnights]
    theirs = np.mean([stats.chisquare(seen, due * seen.sum() / due.sum()).statistic for seen, due in pairs])
    assert dispersion(counts, exposure, window=7).ratio == pytest.approx(theirs, rel=0.002)


@pytest.mark.parametrize("records_an_event", [1, 3])
def test_a_season_a_lasting_fall_and_a_gap_do_not_pass_for_dispersion(records_an_event):
    days = np.arange(3000)
    rate = 10 * (1 + 0.4 * np.sin(days / 58)) * np.where(days < 2000, 1, 0.5)
    covered = (days // 100 != 7) * 1.0
    counts = records_an_event * np.random.default_rng(1).poisson(rate * covered)
    assert dispersion(counts, covered).ratio == pytest.approx(records_an_event, rel=0.08)


def test_a_series_with_no_incidents_gets_its_neighbours_value_and_alone_is_poisson():
    counts = 4 * np.random.default_rng(2).poisson(5, (3, 2000)) * np.array([[1], [1], [0]])
    assert dispersion(counts).ratio == pytest.approx([4, 4, 4], rel=0.1)
    assert dispersion(counts[2]).ratio == dispersion(counts[0, :3], window=7).ratio == 1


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
    found = fit_spread([pooled_outcomes(means, counts)], Spread())
    assert (found.clumping, found.relative) == pytest.approx((0.6, 0.25), rel=0.05)


def test_the_spread_maximises_scipys_likelihood():
    random = np.random.default_rng(0)
    means = random.gamma(1, 6, 5000) + 0.01
    counts = random.poisson(means * random.lognormal(-0.125, 0.5, 5000) / 2) * 2

    def loss(logs):
        variance = means * (1 + np.exp(logs[0]) + np.exp(logs[1]) * means)
        return -stats.nbinom.logpmf(counts, means**2 / (variance - means), means / variance).sum()

    theirs = np.exp(optimize.minimize(loss, [0, 0], method="Nelder-Mead").x)
    found = fit_spread([pooled_outcomes(means, counts)], Spread())
    assert (found.clumping, found.relative) == pytest.approx(theirs, rel=0.02)
