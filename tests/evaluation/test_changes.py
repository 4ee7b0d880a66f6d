import numpy as np
import pytest
from scipy.stats import binom, false_discovery_control

from crimeforecast.dispersion import Dispersion
from crimeforecast.evaluation.changes import dispersions, p_values, significant_changes


def test_p_values_agree_with_the_binomial():
    now, then, chance = np.array([0, 30, 5, 7]), np.array([9, 12, 0, 7]), np.array([0.5, 0.4, 0.5, 0.5])
    law = binom(now + then, chance)
    expected = np.minimum(2 * np.minimum(law.cdf(now), law.sf(now - 1)), 1)
    assert p_values(now, then, chance, Dispersion(np.ones(4), np.inf)) == pytest.approx(expected)


def test_marks_agree_with_scipy():
    p = np.random.default_rng(0).random(60) ** 4
    assert significant_changes(np.append(p, np.nan)).tolist() == [
        *(false_discovery_control(p) <= 0.05),
        False,
    ]


@pytest.mark.parametrize("days", [7, 28])
def test_clumped_counts_pass_each_level_no_more_often_than_it_says(days):
    random = np.random.default_rng(0)
    counts = random.negative_binomial(10, 0.3, (4000, 1, 364))
    earlier, later = counts[..., -2 * days : -days].sum(-1), counts[..., -days:].sum(-1)
    p = p_values(later, earlier, np.array(0.5), dispersions(counts, np.ones(counts.shape), days))
    assert 0.025 < (p < 0.05).mean() < 0.055 and (p < 0.005).mean() < 0.006
