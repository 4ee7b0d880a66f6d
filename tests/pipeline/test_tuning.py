from concurrent.futures import ThreadPoolExecutor
from datetime import date
from itertools import starmap

import numpy as np
import pytest

from crimeforecast.evaluation.cross_validation import cross_validate
from crimeforecast.forecasting.tuning import tune, tuned_settings
from crimeforecast.models import model_class
from crimeforecast.models.forest import Forest
from tests.support.studies import small_training, training_of
from tests.support.towns import Town

DAY = date(2020, 1, 1)


def in_turn(job, arguments):
    return list(starmap(job, arguments))


def test_a_search_is_reused_and_never_seen_early():
    training, models = small_training(200), {name: model_class(name) for name in ("nb2", "cubist")}
    search = tune(models, training, DAY, None, in_turn)
    assert len(search) == 6 and search.rmse[search.chosen].tolist() == [search.rmse.min()]
    assert set(tuned_settings(search, DAY)["cubist"]) == {"committees", "neighbours"}
    assert tuned_settings(search, date(2019, 12, 31)) == {}

    tune(models, training, DAY, search, lambda *_: pytest.fail("searched again"))
    other = tune(models, small_training(200, seed=1), DAY, search, in_turn)
    assert len(other) == 6
    assert other.rmse.min() != search.rmse.min()


def test_a_search_is_kept_until_the_settings_change(tmp_path):
    town = Town.make(tmp_path, 'models = ["cubist"]\nfeatures = "study"\nbacktest_periods = 0\nhotspots = 3')
    town.edit('"150 m"', '"400 m"')
    with ThreadPoolExecutor(1) as here:
        town.run(tmp_path / "out", tune=True, executor=here)
        assert town.run(tmp_path / "out", executor=here).value("SELECT count(*) FROM tuned_settings") == 1
        town.edit('"400 m"', '"450 m"')
        assert town.run(tmp_path / "out", executor=here).value("SELECT count(*) FROM tuned_settings") == 0


def test_held_out_rows_are_not_learnt():
    features = small_training(150).features
    noise = np.random.default_rng(3).poisson(5, 150)
    training = training_of(features, noise)
    assert len(Forest.candidates(48)) == 6

    class TwoSizes(Forest):
        @classmethod
        def candidates(cls, predictors):
            return [{"node_size": 1}, {"node_size": 200}]

    search = cross_validate(training, {"forest": TwoSizes}, in_turn)
    assert search.chosen.tolist() == [False, True]
    assert search.rmse[1] == pytest.approx(noise.std(), rel=0.05)
