import numpy as np
import pytest
from scipy.stats import chisquare

from crimeforecast.dispersion import dispersion


def test_it_is_the_mean_of_scipys_chi_squared_over_neighbouring_windows():
    random = np.random.default_rng(0)
    exposure = random.uniform(0.7, 1.3, 703)
    counts = 2 * random.poisson(3 * exposure)
    weeks, exposed = (values[3:].reshape(-1, 7).sum(axis=1) for values in (counts, exposure))
    pairs = [(weeks[at : at + 2], exposed[at : at + 2]) for at in range(99)]
    theirs = np.mean([chisquare(seen, due * seen.sum() / due.sum()).statistic for seen, due in pairs])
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
