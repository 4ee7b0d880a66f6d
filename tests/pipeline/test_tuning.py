from datetime import date
from itertools import starmap

import numpy as np
import pytest

from crimeforecast.evaluation.cross_validation import cross_validate
from crimeforecast.models.forest import Forest
from crimeforecast.pipeline.forecast.tuning import drop_stale_tuning, tune, tuned_settings
from crimeforecast.store import open_state
from tests.support.studies import small_training, training_of

DAY = date(2020, 1, 1)


def in_turn(job, arguments):
    return list(starmap(job, arguments))


def test_tuning_is_stored_reused_and_never_seen_early(tmp_path):
    training = small_training(200)
    with open_state(tmp_path) as store:
        drop_stale_tuning(store, "all", "150 m")
        tune(store, "all", DAY, training, ["nb2", "cubist"], in_turn)
        search = store.read("tuning_results")
        assert len(search) == 6 and search.rmse[search.chosen].tolist() == [search.rmse.min()]
        assert set(tuned_settings(store, "all", DAY)["cubist"]) == {"committees", "neighbours"}
        assert tuned_settings(store, "all", date(2019, 12, 31)) == tuned_settings(store, "other", DAY) == {}

        tune(store, "all", DAY, training, ["cubist"], lambda *_: pytest.fail("searched again"))
        tune(store, "all", DAY, small_training(200, seed=1), ["cubist"], in_turn)
        assert len(store.read("tuning_results")) == 6
        assert store.read("tuning_results").rmse.min() != search.rmse.min()

        drop_stale_tuning(store, "all", "150 m")
        assert tuned_settings(store, "all", date(2020, 6, 1))
        drop_stale_tuning(store, "all", "300 m")
        assert not tuned_settings(store, "all", date(2020, 6, 1))


def test_held_out_rows_are_not_learnt():
    features = small_training(150).features
    noise = np.random.default_rng(3).poisson(5, 150)
    training = training_of(features, noise)
    assert len(Forest.candidates(48)) == 6
    search = cross_validate(training, {"forest": [{"node_size": 1}, {"node_size": 200}]}, in_turn)
    assert search.chosen.tolist() == [False, True]
    assert search.rmse[1] == pytest.approx(noise.std(), rel=0.05)
