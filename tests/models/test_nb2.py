import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import torch
from scipy import stats

from crimeforecast.errors import CrimeForecastError, InputError
from crimeforecast.models import likelihood
from crimeforecast.models.likelihood import nb2_log_likelihood, tensor
from crimeforecast.models.nb2 import NB2, fit_nb2
from crimeforecast.models.risk_terrain import fit_risk_terrain
from tests.support.studies import DC_COEFFICIENTS, dc_street_units, nb2_counts, small_training, training_of

COUNTS, MEANS = np.array([0, 1, 7, 0, 4000]), np.array([0.2, 3, 5, 80, 3500])


@pytest.mark.parametrize("alpha", [0.7, np.array([0.01, 1, 30, 2, 0.5])])
def test_the_likelihood_matches_scipy_and_its_gradient_finite_differences(alpha):
    inputs = tensor(np.log(MEANS)).requires_grad_(), tensor(alpha).requires_grad_()
    ours = nb2_log_likelihood(tensor(COUNTS), *inputs).detach()
    np.testing.assert_allclose(ours, stats.nbinom.logpmf(COUNTS, 1 / alpha, 1 / (1 + alpha * MEANS)))
    assert torch.autograd.gradcheck(lambda *given: nb2_log_likelihood(tensor(COUNTS), *given), inputs)


def test_the_likelihood_tends_to_poisson_and_stays_finite():
    limit = nb2_log_likelihood(tensor(COUNTS), tensor(np.log(MEANS)), tensor(0))
    np.testing.assert_allclose(limit, stats.poisson.logpmf(COUNTS, MEANS), rtol=5e-3)
    assert nb2_log_likelihood(tensor([0, 1e12, 1]), tensor([1e4, -1e4, 1e4]), tensor(1)).isfinite().all()


def test_the_dc_street_units_match_statsmodels(shared):
    table, counts = dc_street_units(shared)
    fit = fit_nb2(table, counts)
    reference = sm.NegativeBinomial(counts, sm.add_constant(table)).fit(maxiter=500, gtol=1e-8, disp=False)
    np.testing.assert_allclose([fit.intercept, *fit.coefficients, fit.alpha], reference.params, atol=1e-4)
    assert fit.coefficients.to_dict() == pytest.approx(DC_COEFFICIENTS, abs=1e-4)
    assert fit.log_likelihood == pytest.approx(-29441.14, abs=0.01)


def test_exposure_and_weights_match_statsmodels_on_repeated_rows():
    generator = np.random.default_rng(1)
    table = pd.DataFrame(generator.normal(size=(400, 2)), columns=["a", "b"])
    exposure, weights = generator.uniform(0.2, 2, 400), generator.integers(1, 4, 400)
    counts = nb2_counts(generator, exposure * np.exp(table.a.to_numpy()), 0.8)
    fit = fit_nb2(table, counts, exposure=exposure, weights=weights)
    rows = np.arange(400).repeat(weights)
    model = sm.NegativeBinomial(
        counts[rows], sm.add_constant(table.to_numpy()[rows]), exposure=exposure[rows]
    )
    reference = model.fit(maxiter=200, gtol=1e-8, disp=False).params
    np.testing.assert_allclose([fit.intercept, *fit.coefficients, fit.alpha], reference, atol=1e-4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["zero", "constant", "under-dispersed", "huge", "single"])
@pytest.mark.parametrize("fit_table", [fit_nb2, lambda t, c: fit_risk_terrain(t, c, {n: [n] for n in t})])
def test_awkward_counts_on_collinear_and_constant_predictors(kind, fit_table):
    generator = np.random.default_rng(2)
    x = generator.uniform(size=300)
    table = pd.DataFrame({"x": x, "twice": 2 * x, "constant": 0.1, "empty": 0.0})
    counts = {
        "zero": np.zeros(300),
        "constant": np.full(300, 3),
        "under-dispersed": generator.binomial(4, 0.5 + x / 3),
        "huge": nb2_counts(generator, 1e9 * np.exp(x), 0.1),
        "single": x == x.max(),
    }[kind]
    fit = fit_table(table, counts)
    assert np.isfinite([fit.intercept, *fit.coefficients, fit.alpha, fit.log_likelihood]).all()
    assert fit.predict(table).mean() == pytest.approx(counts.mean(), rel=0.01, abs=1e-6)
    assert fit.coefficients["constant"] == fit.coefficients["empty"] == 0
    if kind == "under-dispersed":
        assert fit.alpha < 1e-3


@pytest.mark.parametrize(
    ("column", "counts", "message"),
    [
        ([1, np.nan], [1, 2], "'a' has missing"),
        (["x", "y"], [1, 2], "'a' must hold numbers"),
        ([1, 2], [1, -1], "whole numbers"),
        ([1, 2], [1, 0.5], "whole numbers"),
        ([1, 2], [1], "one value for each"),
        ([], [], "no rows"),
    ],
)
def test_a_bad_table_is_refused_by_name(column, counts, message):
    with pytest.raises(InputError, match=message):
        fit_nb2(pd.DataFrame({"a": column}), counts)


def test_the_model_cannot_explode_out_of_sample():
    training = small_training()
    model = NB2().fit(training)
    assert model.predict(training.features).sum() == pytest.approx(training.counts.sum(), rel=0.05)
    assert model.predict(training.features * 1e6).max() <= 2 * training.counts.max()


def test_the_fit_does_not_depend_on_the_number_of_threads():
    training, threads = small_training(rows=40_000), torch.get_num_threads()
    forecasts = []
    for count in (1, 3):
        torch.set_num_threads(count)
        forecasts.append(NB2().fit(training).predict(training.features))
    torch.set_num_threads(threads)
    np.testing.assert_array_equal(*forecasts)


def test_a_fit_that_stops_short_of_its_minimum_is_refused(monkeypatch):
    def valley(at):
        return 100 * (at[1] - at[0] ** 2) ** 2 + (1 - at[0]) ** 2

    assert likelihood.minimise(valley, np.array([-1.2, 1])) == pytest.approx([1, 1], abs=1e-4)
    monkeypatch.setattr(likelihood, "MAX_STEPS", 3)
    with pytest.raises(CrimeForecastError, match="did not converge"):
        likelihood.minimise(valley, np.array([-1.2, 1]))


def test_a_small_towns_rate_ratios_are_finite_though_its_longitude_is_far_from_zero():
    generator = np.random.default_rng(0)
    features = pd.DataFrame({"lon": generator.uniform(-90.32, -90.28, 600)})
    model = NB2().fit(training_of(features, generator.poisson(np.exp(20 * (features.lon + 90.3)))))
    assert np.isfinite(model.describe(features)["model_coefficients"].rate_ratio).all()


def test_the_busiest_cells_keep_their_order_after_a_crackdown_on_them():
    generator = np.random.default_rng(0)
    past = np.sort(generator.gamma(0.5, 4, 2000))
    features, counts = pd.DataFrame({"past": past}), generator.poisson(np.where(past > 8, 3, past))
    assert (np.diff(NB2().fit(training_of(features, counts)).predict(features)) >= 0).all()
