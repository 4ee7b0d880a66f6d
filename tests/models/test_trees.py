from dataclasses import replace

import cubist
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from crimeforecast.models import model_class
from crimeforecast.models.cubist import MAX_RULES, Cubist
from crimeforecast.models.plug_ins import as_model
from tests.support.studies import small_training, training_of

MODELS = ["nb2", "risk_terrain", "forest", "cubist"]


@pytest.mark.parametrize("neighbours", [0, 5])
def test_cubist_forecasts_as_its_own_package_does(neighbours):
    training, later = small_training(2000), small_training(seed=1).features * 1.5
    ours = Cubist({"committees": 5, "neighbours": neighbours}).fit(training).predict(later)
    reference = cubist.Cubist(MAX_RULES, n_committees=5, neighbors=neighbours or None)
    theirs = reference.fit(training.features.to_numpy(), training.counts).predict(later.to_numpy())
    np.testing.assert_allclose(ours, theirs.clip(0), atol=1e-4)


def test_the_rules_listed_for_a_cell_are_those_whose_conditions_it_meets():
    training = small_training(2000)
    features = training.features.set_axis(["past", "bars", "noise"], axis=1).round(2)
    tables = Cubist().fit(training_of(features, training.counts)).describe(features)
    rules = tables["cubist_rules"].merge(tables["cubist_rule_cells"]).query("conditions != 'always'")
    assert len(rules) > 5
    for rule in rules.itertuples():
        assert list(features.query(rule.conditions).index) == rule.cell_ids
        assert len(rule.cell_ids) == rule.training_rows


@pytest.mark.parametrize("name", ["forest", "cubist"])
def test_importance_finds_the_signal(name):
    training = small_training()
    rows = model_class(name)().fit(training).describe(training.features)["variable_importance"]
    importance = rows.set_index("feature").importance
    assert importance.idxmax() == "past" and importance.sum() == pytest.approx(1)


@pytest.mark.parametrize("name", MODELS)
def test_a_refit_is_identical_and_exposure_scales_the_forecast(name):
    training = small_training()
    first, again, halved = (
        model_class(name)().fit(given).predict(training.features)
        for given in (training, training, replace(training, exposure=training.exposure / 2))
    )
    np.testing.assert_array_equal(first, again)
    assert halved.sum() == pytest.approx(2 * first.sum(), rel=0.05)


def thinned_weeks():
    """Weekly rows, of which one zero in twenty was kept. One week in fifty has an incident."""
    generator = np.random.default_rng(0)
    risk = generator.gamma(0.3, 0.07, 60_000)
    counts = generator.poisson(risk)
    kept = (counts > 0) | (generator.random(len(risk)) < 0.05)
    features = pd.DataFrame({"risk": risk, "noise": generator.normal(size=len(risk))})
    training = training_of(features[kept], counts[kept], weights=np.where(counts[kept], 1.0, 20.0))
    return replace(training, horizon_years=1 / 52), features


def test_the_forest_gets_the_total_of_a_thinned_table_right():
    training, features = thinned_weeks()
    forecast = model_class("forest")().fit(training).predict(features)
    assert forecast.sum() == pytest.approx(features.risk.sum(), rel=0.1)


def test_cubist_still_ranks_a_thinned_table():
    training, features = thinned_weeks()
    highest = np.argsort(-Cubist().fit(training).predict(features), kind="stable")[:600]
    assert features.risk[highest].mean() > 5 * features.risk.mean()


@pytest.mark.parametrize("name", ["nb2", "risk_terrain", "forest"])
def test_a_row_counts_as_often_as_its_weight(name):
    counts = np.tile([0, 4], 200)
    features = pd.DataFrame({"flat": np.ones(400)})
    equal, zeros_heavy = (
        model_class(name)().fit(training_of(features, counts, weights=weights)).predict(features)[0]
        for weights in (None, np.where(counts, 1.0, 7.0))
    )
    assert zeros_heavy <= 0.55 and equal > 1.5


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("counts", [[0] * 9, [1] + [0] * 8, [10**6] * 8 + [0]])
def test_a_tiny_table_gives_a_finite_forecast(name, counts):
    training = replace(small_training(9), counts=np.array(counts, float))
    model = model_class(name)().fit(training)
    forecast = model.predict(training.features)
    assert np.isfinite(forecast).all() and 0 <= forecast.min() <= forecast.max() <= 2 * max(counts) + 1e-3
    assert model.describe(training.features)


def test_cubist_with_neighbours_repeats_itself():
    random = np.random.default_rng(0)
    features = pd.DataFrame(random.lognormal(size=(150, 40))).add_prefix("x")
    training = training_of(features, random.poisson(3 * features.x0).astype(float))
    assert len({Cubist({"committees": 1, "neighbours": 9}).fit(training).text for _ in range(6)}) == 1


def test_a_linear_plug_in_gives_the_outskirts_some_chance():
    features = pd.DataFrame({"km_from_centre": np.linspace(0, 6, 600)})
    training = training_of(features, np.random.default_rng(0).poisson(5 * np.exp(-features.km_from_centre)))
    assert as_model("linear", LinearRegression())().fit(training).predict(features).min() > 0.001
