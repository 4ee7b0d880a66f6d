"""What a backtest may know, and what it must not do twice."""

from dataclasses import replace
from datetime import date, timedelta

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest

from crimeforecast.api.frames import question_from
from crimeforecast.forecasting.backtest import run_backtest
from crimeforecast.forecasting.backtest.cells import YEARS_READ
from crimeforecast.forecasting.engine import backtest_tables, make_forecast
from crimeforecast.forecasting.inputs import EarlierRuns
from crimeforecast.forecasting.lineup import Lineup
from crimeforecast.store import fingerprints, open_state
from crimeforecast.store.cache import StoredCache
from crimeforecast.workers import Workers
from tests.support.towns import Town


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    return Town.make(tmp_path_factory.mktemp("town"), years=3)


def question_of(town, rows, **settings):
    incidents = gpd.GeoDataFrame(rows, geometry=gpd.points_from_xy(rows.lon, rows.lat), crs=4326)
    boundary = gpd.read_file(town.config.with_name("boundary.geojson"))
    settings = {"columns": {"date": "occurred"}, "models": "kde", "hotspots": 4} | settings
    return question_from(incidents, boundary, **settings)[0]


def test_a_lag_that_comes_and_goes_fits_nothing_twice(town):
    rows, cache, sizes = town.incidents[town.incidents.occurred < "2024-11-06"], {}, []
    for late in (0, 4, 8, 11, 3):
        as_of = date(2024, 11, 6) + timedelta(late)
        question = question_of(town, rows, as_of=as_of, horizon="1 week", backtest_periods=6)
        make_forecast(question, EarlierRuns(), cache=cache, workers=Workers())
        sizes.append(sum("kde" in arrays or "wkb" in arrays for arrays in cache.values()))
    assert sizes[0] > 6
    assert sizes[-1] <= sizes[0] + 2  # a week's forecast and its list, at the far end


def test_a_lagged_month_is_not_weighted_on_days_after_its_forecast(town):
    # Two weeks behind, March is forecast on 16 February, and the month before runs from 18 January.
    rows = town.incidents[town.incidents.occurred < "2024-04-04"]
    moved, later = rows.copy(), rows.occurred.between("2024-02-16", "2024-02-18", inclusive="left")
    moved.loc[later, ["lon", "lat"]] = rows[["lon", "lat"]].dropna().head(later.sum()).to_numpy()
    settings = {"as_of": date(2024, 4, 19), "horizon": "1 month", "models": "blend"}
    weights = []
    for given in (rows, moved):
        question = question_of(town, given, hotspot_shape="cells", **settings)
        backtest = run_backtest(question, 1, cache={}, workers=Workers(), quick=True)
        assert backtest.lag.days == 14
        weights.append(backtest.scored[-1].cells.weights)
    assert weights[0] == weights[1]


def test_past_dates_leave_out_only_years_that_no_model_reads(tmp_path, monkeypatch):
    old_town = Town.make(tmp_path, years=16)
    question = question_of(old_town, old_town.incidents, horizon="6 months", models="gamma_poisson")

    def scores(years_read):
        monkeypatch.setattr("crimeforecast.forecasting.backtest.cells.YEARS_READ", years_read)
        return backtest_tables(question, 1, cache={}, workers=Workers())["metrics"]

    with_all_years = scores(100)
    assert scores(YEARS_READ).equals(with_all_years)
    assert not scores(YEARS_READ - 2).equals(with_all_years)


def test_a_desk_found_later_changes_no_earlier_period(town):
    rows = town.incidents
    lon, lat = rows.groupby(["lon", "lat"]).size().idxmax()
    december = rows[rows.occurred >= "2024-12-01"].sample(90, replace=True, random_state=0)
    streets = [f"{number} Street{number % 50} St" for number in range(len(december))]
    pile = december.assign(lon=lon, lat=lat, address=streets, id=np.arange(len(december)) + 10**6)
    scores = []
    for given in (rows, pd.concat([rows, pile])):
        question = question_of(town, given, horizon="1 month")
        metrics = backtest_tables(question, 3, cache={}, workers=Workers())["metrics"]
        scores.append((len(question.known.desk_points), metrics[metrics.period_start < date(2024, 12, 1)]))
    assert scores[1][0] > scores[0][0]
    pd.testing.assert_frame_equal(scores[0][1], scores[1][1])


@pytest.mark.parametrize("reached", ["publish", "annual"])
def test_risk_terrain_gets_its_places_with_the_studys_features(town, reached):
    places = gpd.read_file(town.config.with_name("places.geojson"))
    settings = {"features": "study", "places": places, "terrain": {"min_places": 3}, "backtest_periods": 0}
    question = question_of(
        town, town.incidents, publish="risk_terrain" if reached == "publish" else "auto", **settings
    )
    if reached == "annual":
        lineup = Lineup.of(question.spec, slow_models=True)
        assert "risk_terrain" in lineup.extra
        question = replace(question, lineup=replace(lineup, extra=("risk_terrain",)))
    cells = make_forecast(question, EarlierRuns(), cache={}, workers=Workers()).tables["forecasts"]
    assert cells.expected[cells.model == "risk_terrain"].nunique() > 10


def test_cached_periods_end_with_an_upgrade_of_a_numerical_library(tmp_path, monkeypatch):
    with open_state(tmp_path) as store:
        StoredCache(store, "all", fingerprints.fingerprint())["key"] = {"kde": np.ones(3)}
        assert "key" in StoredCache(store, "all", fingerprints.fingerprint())
        monkeypatch.setattr(fingerprints, "version", lambda name: "99" if name == "torch" else "1")
        monkeypatch.setattr(fingerprints, "_program", fingerprints._program.__wrapped__)
        assert "key" not in StoredCache(store, "all", fingerprints.fingerprint())
