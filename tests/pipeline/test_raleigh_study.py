"""The study from its raw files, through the command line."""

import subprocess
import sys

import pytest
from markupsafe import escape

from crimeforecast.report.pages.models import model_page
from crimeforecast.store import open_published
from tests.support.studies import PUBLISHED, study_figures


@pytest.fixture(scope="module", params=[2019, 2020])
def replay(request, shared, tmp_path_factory):
    year, out = request.param, tmp_path_factory.mktemp("raleigh")
    command = ["run", shared / "cities/raleigh_study.toml", "--as-of", f"{year}-01-01", "--out", out]
    subprocess.run([sys.executable, "-m", "crimeforecast", *command], check=True)
    with open_published(out) as store:
        yield year, store


def one_row(store, query):
    [row] = store.connection.execute(query).fetchall()
    return row


@pytest.mark.parametrize("model", ["forest", "cubist"])
def test_the_models_do_as_well_as_the_studys(replay, model):
    year, store = replay
    rmse, _, auc, _, _, caught = study_figures(store, model)
    their_rmse, _, their_auc, _, _, their_caught = PUBLISHED[year, model]
    assert caught >= 0.98 * their_caught
    assert rmse <= 1.02 * their_rmse
    assert auc >= their_auc - 0.005


def test_the_views_agree_with_each_other(replay):
    _, store = replay
    rmse, r2, _, _, _, caught = study_figures(store, "forest")
    [errors] = store.records("model_errors", model="forest")
    assert (errors["test_rmse"], errors["test_r2"], errors["cv_rmse"]) == (rmse, r2, None)
    assert store.records("ranking_curves", model="forest", top=200)[0]["caught"] == caught

    [tenth] = store.records("top_hotspots", rank=10)
    totals = one_row(store, "SELECT sum(area_m2), sum(expected) FROM hotspots WHERE rank <= 10")
    assert (tenth["cumulative_area_m2"], tenth["cumulative_expected"]) == pytest.approx(totals)
    assert tenth["cumulative_caught"] == store.records("ranking_curves", model="forest", top=10)[0]["caught"]

    [inside] = store.records("predictor_means", feature="rate_0_6m")
    listed = "SELECT cell_id FROM latest_forecast ORDER BY expected DESC LIMIT 100"
    mean = f"SELECT avg(value) FROM cell_features WHERE feature = 'rate_0_6m' AND cell_id IN ({listed})"
    assert inside["inside"] == pytest.approx(one_row(store, mean)[0])
    assert one_row(store, "SELECT count(DISTINCT cell_id) FROM cubist_cell_rules") == (19_782,)
    assert one_row(store, "SELECT sum(incidents), min(share) FROM geocoding_by_year") == (34_929, 1)


def test_the_model_page_has_every_output(replay):
    _, store = replay
    page = model_page(store, "assault")
    for part in (
        "Recapture rate index",
        "Forecast against actual",
        "Variable importance: forest",
        "Box plot of Cubist",
        "Committee 10, rule 1 ",
        "Inside hotspots",
        "Weighted ROC AUC",
        "Incidents geocoded",
        escape(store.records("hotspots", rank=10)[0]["label"]),
    ):
        assert part in page
    assert ">None<" not in page and ">nan<" not in page
