from datetime import date

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from crimeforecast.evaluation.diagnostics import Scored, diagnostics, predictor_means
from crimeforecast.periods import YEAR
from tests.support.studies import nb2_counts

PERIOD = YEAR.starting(date(2020, 1, 1))


def test_calibration_and_losses_match_scipy_with_alpha_from_the_training_rows():
    generator = np.random.default_rng(0)
    mean = generator.gamma(0.7, 3, 5000) + 0.01
    before, after = nb2_counts(generator, mean, 0.5), nb2_counts(generator, mean, 2)
    scored = [Scored("m", "out", PERIOD, mean, after), Scored("m", "in", PERIOD, mean, before)]
    tables = diagnostics(scored, np.ones(5000))

    fit = tables["model_fit"].set_index("sample").loc["out"]
    assert fit.alpha == pytest.approx(0.5, abs=0.05)
    table = tables["count_calibration"].query("sample == 'out'")
    np.testing.assert_array_equal(table.observed_cells, np.bincount(after.clip(max=11)))
    families = {
        "nb2": stats.nbinom(1 / fit.alpha, 1 / (1 + fit.alpha * mean)),
        "poisson": stats.poisson(mean),
    }
    for name, family in families.items():
        assert fit[f"{name}_loss"] == pytest.approx(-family.logpmf(after).mean(), rel=1e-5)
        cells = [*(family.pmf(count).sum() for count in range(11)), family.sf(10).sum()]
        np.testing.assert_allclose(table[f"{name}_cells"], cells, rtol=1e-4)

    pools = tables["forecast_against_actual"]
    assert (pools.cells @ pools.expected, pools.cells @ pools.actual) == pytest.approx(
        (mean.sum(), after.sum())
    )
    curves = tables["ranking_curves"]
    assert list(curves.top[:1000]) == list(range(1, 1001)) and curves.caught.iloc[-1] == after.sum()


def test_weighted_rows_count_as_repeated_ones():
    mean, actual, weights = np.array([0.1, 0, 2, 3]), np.array([0, 1, 0, 9]), np.array([5, 1, 2, 1])
    weighted = diagnostics([Scored("m", "in", PERIOD, mean, actual, weights)], np.ones(4))
    repeated = diagnostics(
        [Scored("m", "in", PERIOD, mean.repeat(weights), actual.repeat(weights))], np.ones(4)
    )
    for table in ("model_fit", "count_calibration"):
        pd.testing.assert_frame_equal(weighted[table], repeated[table])


def test_predictor_means_inside_and_outside():
    features = pd.DataFrame({"bars": [4.0, 2, 0, 1]})
    [row] = predictor_means(features, np.array([True, True, False, False])).itertuples()
    assert (row.inside, row.outside) == (3, 0.5)
    assert predictor_means(features, np.zeros(4, bool)).inside.isna().all()
