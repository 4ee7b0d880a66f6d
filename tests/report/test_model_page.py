from dataclasses import replace
from datetime import date
from itertools import starmap

import pandas as pd
import pytest

from crimeforecast.forecasting.tuning import tune
from crimeforecast.models import model_class
from crimeforecast.report.pages.models import model_page
from crimeforecast.store import open_state
from tests.support.studies import small_training

DAY = date(2020, 1, 1)


@pytest.fixture
def store(tmp_path):
    with open_state(tmp_path) as store:
        period = {"as_of": DAY, "period_start": DAY, "period_end": date(2021, 1, 1)}
        published = {"published_model": "nb2", "published_reason": "The configuration names it."}
        store.insert("forecast_summary", forecast="all", list_id=1, **published, **period)
        store.insert("hotspot_lists", forecast="all", list_id=1, shape="cells")
        yield store


def test_with_nothing_scored_the_page_says_why(store):
    assert "No period has been scored" in model_page(store, "all")


def test_cross_validated_error_appears_only_once_tuning_is_in_force(store):
    for day, shown in ((date(2020, 1, 2), False), (DAY, True)):
        models = {"cubist": model_class("cubist")}
        search = tune(models, small_training(60), day, None, lambda job, each: list(starmap(job, each)))
        store.append("tuning_results", search, forecast="all")
        page = model_page(store, "all")
        assert ("Cross-validated RMSE" in page) == ("(chosen)" in page) == shown


def test_names_stay_text_and_a_group_without_effect_has_no_loadings(store):
    training = small_training()
    features = training.features.set_axis(["<i>_past", "<u>_bars", "noise_near"], axis=1)
    groups = {"<i>": ("<i>_past",), "noise": ("noise_near",)}
    training = replace(training, features=features, predictors=tuple(features), terrain=groups)
    for name in ("nb2", "risk_terrain", "forest", "cubist"):
        for table, rows in model_class(name)().fit(training).describe(features).items():
            store.append(table, rows, forecast="all", model=name)
    loadings = {row["place_group"]: row["loading"] for row in store.records("terrain_loadings")}
    assert loadings == {"<i>": 1, "noise": None}
    page = model_page(store, "all")
    assert "no loadings: noise." in page and "&lt;i&gt;" in page
    assert "<i>" not in page and "<u>" not in page


def test_geocoding_counts_rows_without_a_true_position(store):
    reasons = [None] * 6 + ["outside_area", "no_position", "no_position", "filtered", "duplicate", None]
    rows = pd.DataFrame({"reason": reasons, "x": [1.0] * 11 + [2.0], "y": 1.0})
    store.append("incident_rows", rows, source="police", occurred_at=date(2019, 5, 1))
    store.insert("default_points", x=2.0, y=1.0)
    [year] = store.records("geocoding_by_year")
    assert (year["year"], year["incidents"], year["geocoded"], year["meets_rule"]) == (2019, 10, 7, False)
    assert "70.0%" in model_page(store, "all")
