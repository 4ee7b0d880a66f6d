import numpy as np
import pytest

from crimeforecast.models.blend import blend, blend_weights


def test_planted_weights_are_recovered():
    random = np.random.default_rng(0)
    forecasts = {name: random.gamma(0.5, 1, 5000) for name in "abc"}
    actual = random.poisson(blend(forecasts, {"a": 0.7, "b": 0.3}, 20_000))
    assert blend_weights("abc", [(forecasts, actual)]) == pytest.approx(
        {"a": 0.7, "b": 0.3, "c": 0}, abs=0.02
    )


def test_weights_are_equal_without_evidence():
    assert blend_weights("ab", []) == {"a": 0.5, "b": 0.5}
