import numpy as np
import pytest
from scipy.stats import binom, false_discovery_control

from crimeforecast.evaluation.changes import dispersions, p_values, significant_changes


def test_p_values_agree_with_the_binomial():
    now, then, chance = np.array([0, 30, 5, 7]), np.array([9, 12, 0, 7]), np.array([0.5, 0.4, 0.5, 0.5])
    law = binom(now + then, chance)
    expected = np.minimum(2 * np.minimum(law.cdf(now), law.sf(now - 1)), 1)
    assert p_values(now, then, chance, np.ones(4)) == pytest.approx(expected)


def test_marks_agree_with_scipy():
    p = np.random.default_rng(0).random(60) ** 4
    assert significant_changes(np.append(p, np.nan)).tolist() == [
        *(false_discovery_control(p) <= 0.05),
        False,
    ]


def test_a_planted_dispersion_is_recovered():
    counts = 3 * np.random.default_rng(0).poisson(2, (20, 1095))
    assert dispersions(counts, np.ones(counts.shape), 7).mean() == pytest.approx(3, rel=0.1)
