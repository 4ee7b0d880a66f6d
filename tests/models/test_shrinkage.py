"""The default models against the exact Bayesian forecast, in a world where that is known."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_poisson_deviance

from crimeforecast.features.rates import BAND_COUNTS, BAND_EDGES, BAND_YEARS
from crimeforecast.models import model_class
from crimeforecast.models.base import Training

CELLS, SHAPE = 20_000, 1.5
YEARS = np.diff(BAND_EDGES) * (BAND_EDGES[1:] <= 2)


def world(seed):
    """Two years of history, the next year's counts, and the posterior mean of each cell's gamma rate."""
    random = np.random.default_rng(seed)
    bars = random.poisson(0.3, CELLS).clip(max=1)
    prior = 0.3 * 3.0**bars
    rates = random.gamma(SHAPE, prior / SHAPE)
    bands = random.poisson(rates[:, None] * YEARS)
    past = bands.sum(axis=1)
    columns = {"bar": bars, "rate_decayed": past / 2, "decayed_rate": past / 2, "kernel_rate": prior.mean()}
    columns |= dict(zip(BAND_COUNTS, bands.T, strict=True)) | dict(zip(BAND_YEARS, YEARS, strict=True))
    return pd.DataFrame(columns, dtype=float), random.poisson(rates), (SHAPE + past) / (SHAPE / prior + 2)


@pytest.mark.parametrize(("name", "slack"), [("gamma_poisson", 1.005), ("boosted", 1.02)])
def test_the_forecast_is_nearly_as_good_as_the_exact_one(name, slack):
    (features, counts, _), (later, actual, exact) = world(0), world(1)
    training = Training(
        features, counts.astype(float), np.ones(CELLS), np.ones(CELLS), ("bar", "rate_decayed")
    )
    expected = model_class(name)().fit(training).predict(later)
    assert mean_poisson_deviance(actual, expected) < slack * mean_poisson_deviance(actual, exact)
    assert expected.sum() == pytest.approx(exact.sum(), rel=0.03)
