import numpy as np
import pytest

from crimeforecast.errors import InputError
from crimeforecast.models.risk_terrain import RiskTerrain, fit_risk_terrain
from tests.support.studies import (
    PLANTED_ALPHA,
    PLANTED_EFFECTS,
    PLANTED_LOADINGS,
    adam_loss,
    planted_terrain,
    training_of,
)


def test_it_recovers_what_was_planted():
    measures, groups, counts = planted_terrain(side=300)
    fit = fit_risk_terrain(measures, counts, groups)
    assert fit.effects.to_dict() == pytest.approx(PLANTED_EFFECTS, abs=0.1)
    assert fit.alpha == pytest.approx(PLANTED_ALPHA, abs=0.02)
    assert fit.has_effect.to_dict() == {"bar": True, "metro": True, "park": False}
    for group in ("bar", "metro"):
        loadings = fit.loadings[list(groups[group])]
        np.testing.assert_allclose(loadings, PLANTED_LOADINGS[group], atol=0.08)
        assert loadings.min() >= 0 and loadings.sum() == pytest.approx(1)
    assert fit.loadings[list(groups["park"])].isna().all()


def test_its_loss_is_as_low_as_5000_adam_steps_reach():
    measures, groups, counts = planted_terrain(side=35)
    loss = -fit_risk_terrain(measures, counts, groups).log_likelihood / len(counts)
    assert loss <= adam_loss(measures, groups, counts) < loss + 0.02


def test_a_protective_group_gets_no_effect():
    measures, groups, counts = planted_terrain(side=60)
    measures[list(groups["bar"])] *= -1
    fit = fit_risk_terrain(measures, counts, groups)
    assert fit.effects["bar"] == 0 and not fit.has_effect["bar"]


def test_without_groups_the_model_forecasts_the_mean():
    measures, _, counts = planted_terrain(side=40)
    model = RiskTerrain().fit(training_of(measures, counts))
    np.testing.assert_allclose(model.predict(measures), counts.mean(), rtol=1e-4)
    assert model.describe(measures)["terrain_loadings"].empty


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ({"bar": ["bar_within_10m"]}, "Did you mean 'bar_within_100m'"),
        ({"bar": []}, "at least one column"),
        ({"a": ["bar_within_100m"], "b": ["bar_within_100m"]}, "twice"),
    ],
)
def test_bad_groups_are_refused(groups, message):
    measures, _, counts = planted_terrain(side=40)
    with pytest.raises(InputError, match=message):
        fit_risk_terrain(measures, counts, groups)
