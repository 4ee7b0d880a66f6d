"""The promises that hold for every run."""

from datetime import date

import geopandas as gpd
import pandas as pd
import pytest

from crimeforecast.config import load_config
from crimeforecast.errors import InputError
from crimeforecast.pipeline import stages
from tests.support.towns import END, Output, Town, assert_same

AS_OF = date(2024, 3, 13)
LIST_HISTORY = ("replay", "list_id", "hotspot_id", "label", "status")


@pytest.fixture
def town(tmp_path):
    return Town.make(tmp_path)


@pytest.mark.parametrize("horizon", ["1 year", "4 weeks"])
def test_rows_on_or_after_the_as_of_date_change_nothing(town, tmp_path, horizon):
    town.set_forecast(f'hotspots = 8\nbacktest_periods = 1\nhorizon = "{horizon}"')
    rows = town.incidents
    whole = town.run(tmp_path / "whole", AS_OF).results()

    town.incidents = rows[rows.occurred < pd.Timestamp(AS_OF)]
    assert_same(whole, town.run(tmp_path / "cut", AS_OF).results())

    pile = (
        rows.dropna(subset="lon")
        .iloc[[0] * 900]
        .assign(occurred=pd.Timestamp(AS_OF), ended=None, offence="NEW")
    )
    town.incidents = pd.concat([rows, pile])
    assert_same(whole, town.run(tmp_path / "more", AS_OF).results())


def test_a_changed_configuration_gives_a_fresh_builds_forecast(town, tmp_path):
    def shrink_boundary():
        path = town.config.with_name("boundary.geojson")
        boundary = gpd.read_file(path)
        boundary.to_crs(boundary.estimate_utm_crs()).buffer(-150).to_crs(4326).to_file(path)

    first_list = town.run(tmp_path / "used").table("FROM hotspot_history")
    changes = [
        lambda: town.edit('"150 m"', '"120 m"'),
        shrink_boundary,
        lambda: town.edit('name = "all"', 'name = "all"\noffences = ["*assault"]'),
    ]
    for number, change in enumerate(changes):
        change()
        used, fresh = town.run(tmp_path / "used"), town.run(tmp_path / f"fresh{number}")
        assert_same(used.results(without=LIST_HISTORY), fresh.results(without=LIST_HISTORY))
    pd.testing.assert_frame_equal(used.table("FROM hotspot_history WHERE list_id = 1"), first_list)
    assert used.value("SELECT count(*) FROM hotspot_lists") == 4


def test_working_everything_out_again_duplicates_nothing(town, tmp_path):
    town.set_forecast(
        'hotspots = 8\nbacktest_periods = 1\nmodels = ["blend", "nb2", "forest", "risk_terrain"]'
    )
    out = town.run(tmp_path / "out")
    # A shuffled file is another delivery, though it adds nothing.
    tables = set(out.table("SHOW TABLES").name) - {"runs", "deliveries", "delivery_log"}

    def sizes():
        return {name: out.value(f"SELECT count(*) FROM {name}") for name in tables}

    before, results = sizes(), out.results()
    town.incidents = town.incidents.sample(frac=1, random_state=0)
    town.run(out.folder)
    assert sizes() == before
    assert out.value("SELECT added + withdrawn FROM deliveries WHERE delivery_id = 2") == 0
    assert_same(results, out.results())
    assert out.table("SELECT outcome FROM runs").outcome.tolist() == ["succeeded"] * 2


def test_an_outage_a_lag_and_a_typo_do_not_lower_the_forecast(town, tmp_path):
    total = "SELECT expected FROM forecast_summary"
    whole, rows = town.run(tmp_path / "whole").value(total), town.incidents
    lost = rows.occurred.between("2024-04-01", "2024-08-01") | (rows.occurred >= "2024-11-15")
    typos = (
        rows.dropna(subset="lon")
        .head(2)
        .assign(occurred=pd.to_datetime(["1924-05-05", "2026-02-02"]), ended=None)
    )
    town.incidents = pd.concat([rows[~lost], typos])

    out = town.run(tmp_path / "gaps", END)
    assert out.value(total) == pytest.approx(whole, rel=0.08)
    assert not out.value("SELECT replay FROM forecast_summary")
    assert "unknown" in out.value("SELECT message FROM data_warnings WHERE kind = 'missing_days'")
    assert town.run(tmp_path / "default").value("SELECT as_of FROM forecast_summary") == pd.Timestamp(
        "2024-11-15"
    )


def test_a_replay_is_scored_and_kept_apart(town, tmp_path):
    out = town.run(tmp_path / "out", date(2024, 1, 1))
    caught = out.value(
        "SELECT value FROM metrics WHERE kind = 'test' AND model = 'hotspots' AND metric = 'caught'"
    )
    assert caught == out.value("SELECT sum(count) FROM hotspot_incidents WHERE year(occurred_at) = 2024") > 0
    ratio = out.value(
        "SELECT value FROM metrics WHERE kind = 'test' AND model = 'hotspots' AND metric = 'rri'"
    )
    assert ratio == pytest.approx(out.value("SELECT sum(expected) FROM hotspots") / caught)
    assert out.value("SELECT replay FROM runs")
    assert out.table("FROM track_record").empty
    with pytest.raises(InputError, match="later list"):
        town.run(out.folder, date(2023, 12, 1))


@pytest.mark.parametrize(
    ("old", "new", "as_of", "message"),
    [
        ("incidents.parquet", "absent.parquet", None, "absent.parquet"),
        ('date = "occurred"', 'date = "ocurred"', None, "ocurred"),
        ('crs = "EPSG:4326"', 'crs = "EPSG:2264"', None, "crs"),
        ('name = "all"', 'name = "all"\noffences = ["piracy"]', None, "match no incident"),
        ('"kde"', '"forrest"', None, "Did you mean 'forest'"),
        ('"150 m"', '"9 km"', None, "cell_size"),
        ('name = "all"', 'name = "all"\nhorizon = "1 year"', date(2030, 1, 1), "as-of"),
    ],
)
def test_bad_input_leaves_the_last_good_output(town, tmp_path, old, new, as_of, message):
    town.set_forecast('models = ["kde"]\nhotspot_shape = "cells"\nhotspots = 8')
    out = town.run(tmp_path / "out").folder

    def visible():
        return {path: path.read_bytes() for path in [out / "forecasts.duckdb", *out.rglob("*.html")]}

    before = visible()
    town.edit(old, new)
    with pytest.raises(InputError, match=message):
        town.run(out, as_of)
    assert visible() == before


@pytest.mark.parametrize("as_of", [date(2020, 1, 1), date(2021, 6, 1), date(2026, 6, 1)])
def test_too_little_history_is_refused(town, tmp_path, as_of):
    with pytest.raises(InputError, match="too little history"):
        town.run(tmp_path / "out", as_of)


@pytest.mark.parametrize(("days", "horizon", "share_of_year"), [(366, "1 year", 1), (45, "1 week", 7 / 365)])
def test_a_short_history_makes_do(town, tmp_path, days, horizon, share_of_year):
    rows = town.incidents
    town.incidents = rows[rows.occurred >= pd.Timestamp(END) - pd.Timedelta(days=days)]
    town.set_forecast(f'hotspots = 5\nhorizon = "{horizon}"')
    out = town.run(tmp_path / "out")
    yearly = out.value("SELECT sum(count) FROM forecast_incidents") * 365 / days
    assert out.value("SELECT sum(expected) FROM latest_forecast") == pytest.approx(
        yearly * share_of_year, rel=0.25
    )


def test_ingesting_another_grid_withdraws_the_cell_forecast(town, tmp_path):
    town.set_forecast('models = ["kde"]\nhotspots = 8')
    town.run(tmp_path / "out")
    town.edit('"150 m"', '"200 m"')
    stages.run_ingest(load_config(town.config, tmp_path / "out"))
    out = Output(tmp_path / "out")
    assert (len(out.table("FROM latest_forecast")), len(out.table("FROM hotspot_history"))) == (0, 8)
    assert stages.run_report(load_config(town.config, out.folder)).exists()


@pytest.mark.parametrize("horizon", ["1 year", "1 month"])
def test_a_rare_offence_gets_a_short_list_even_after_a_quiet_year(town, tmp_path, horizon):
    rows = town.incidents
    rows.loc[rows[rows.occurred < "2023-12-01"].sample(30, random_state=0).index, "offence"] = "Homicide"
    town.incidents = rows
    town.set_forecast(f'offences = ["homicide"]\nhorizon = "{horizon}"\nbacktest_periods = 2')
    out = town.run(tmp_path / "out")
    assert 0 < out.value("SELECT sum(expected) FROM latest_forecast") < 12
    assert out.value("SELECT count(*) FROM hotspots") < 10
    assert out.value("SELECT note FROM hotspot_lists")


def test_a_backtest_does_not_see_the_weeks_that_the_feed_lags(town, tmp_path):
    town.set_forecast('horizon = "1 month"\nmodels = ["gamma_poisson"]\nbacktest_periods = 2\nhotspots = 8')
    rows = town.incidents[town.incidents.occurred < "2024-12-04"]
    town.incidents = rows
    november = "FROM metrics WHERE period_start = '2024-11-01' ORDER BY ALL"
    before = town.run(tmp_path / "before", date(2024, 12, 19)).table(november)
    hidden = rows.occurred.between("2024-10-18", "2024-11-01", inclusive="left")
    rows.loc[hidden, ["lon", "lat"]] = (
        rows.loc[~hidden, ["lon", "lat"]].dropna().head(hidden.sum()).to_numpy()
    )
    town.incidents = rows
    after = town.run(tmp_path / "after", date(2024, 12, 19)).table(november)
    assert len(before)
    pd.testing.assert_frame_equal(before, after)


def test_a_feed_that_is_back_after_a_long_outage_can_be_forecast(town, tmp_path):
    rows = town.incidents
    town.incidents = rows[~rows.occurred.between("2023-10-01", "2024-11-20")]
    out = town.run(tmp_path / "out")
    usual = out.value("SELECT sum(count) FROM forecast_incidents WHERE year(occurred_at) = 2022")
    assert out.value("SELECT expected FROM forecast_summary") == pytest.approx(usual, rel=0.2)
