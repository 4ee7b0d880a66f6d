import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import softmax

from crimeforecast.models.mixture import mixture_weights


def test_the_weights_are_those_that_a_general_optimiser_finds():
    random = np.random.default_rng(0)
    densities = random.dirichlet(np.full(9000, 0.5), 3)
    counts = random.poisson(300 * np.array([0.7, 0.3, 0]) @ densities)

    def loss(scores):
        weights = softmax(scores)
        return -counts @ np.log(weights @ densities + 1e-6) - 2 * np.log(weights).sum()

    theirs = softmax(minimize(loss, np.zeros(3)).x)
    ours = mixture_weights(densities, counts, prior_incidents=2, steps=200, floor=1e-6)
    assert ours == pytest.approx(theirs, abs=1e-4)
