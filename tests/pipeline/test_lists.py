"""Lists over a series of nightly runs."""

import shutil

import geopandas as gpd
import pandas as pd
import pytest
import shapely

from crimeforecast.config import load_config
from crimeforecast.pipeline import stages
from tests.support.towns import Output, Town, assert_same

MONTHLY = 'horizon = "1 month"\nhotspots = 8\nbacktest_periods = 2\nmodels = ["gamma_poisson"]'


@pytest.fixture(scope="module")
def nights(tmp_path_factory):
    """Copies of one output folder after runs on three nights, and the town."""
    folder = tmp_path_factory.mktemp("nights")
    town = Town.make(folder, MONTHLY)
    rows, copies = town.incidents, []
    for night in ("2024-09-01", "2024-09-20", "2024-10-03"):
        town.incidents = rows[rows.occurred < night]
        town.run(folder / "out", pd.Timestamp(night).date())
        copies.append(Output(shutil.copytree(folder / "out", folder / night)))
    return *copies, town


def test_a_list_stays_in_force_and_counts_what_it_catches(nights):
    first, second, *_ = nights
    unchanged = "SELECT * EXCLUDE caught FROM hotspots"
    pd.testing.assert_frame_equal(first.table(unchanged), second.table(unchanged))
    assert second.value("SELECT period_start FROM latest_forecast") == pd.Timestamp("2024-09-20")
    so_far = second.value("SELECT sum(count) FROM hotspot_incidents WHERE occurred_at >= '2024-09-01'")
    assert (
        second.value("SELECT sum(caught) FROM hotspots")
        == second.value("SELECT caught FROM track_record")
        == so_far
        > 0
    )


def test_a_matured_list_is_scored_beside_the_baseline(nights):
    out = nights[2]
    record = out.table("FROM track_record ORDER BY list_id")
    assert record.matured.tolist() == [True, False]
    rows = out.table("FROM forecast_incidents WHERE year(occurred_at) = 2024 AND month(occurred_at) = 9")
    for table, column in [("hotspot_history", "caught"), ("baseline_history", "baseline_caught")]:
        listed = shapely.union_all(
            shapely.from_wkt(out.table(f"FROM {table} WHERE list_id = 1").wkt.tolist())
        )
        assert record[column][0] == rows["count"][shapely.contains_xy(listed, rows.lon, rows.lat)].sum()


def test_hotspots_keep_their_ids(nights):
    old, new = (nights[night].table("FROM hotspots").set_index("hotspot_id") for night in (0, 2))
    staying = new.index.intersection(old.index)
    assert len(staying) >= 4
    assert set(new.index[new.status == "staying"]) == set(staying)
    assert (new.label[staying] == old.label[staying]).mean() >= 0.5  # a name changes when its shape does
    assert set(nights[2].table("FROM dropped_hotspots").hotspot_id) == set(old.index) - set(staying)


def test_cached_backtests_give_a_fresh_builds_forecast(nights, tmp_path):
    *_, used, town = nights
    views = ("latest_forecast", "metrics")
    assert_same(
        used.results(views), town.run(tmp_path / "fresh", pd.Timestamp("2024-10-03").date()).results(views)
    )


def test_a_backtest_scores_what_a_run_that_day_would_have_published(nights):
    first, _, last, _ = nights
    scored = (
        "SELECT value FROM metrics WHERE period_start = '2024-09-01' AND model = 'hotspots' AND metric = "
        "'caught'"
    )
    assert last.value(scored) == last.value("SELECT caught FROM track_record WHERE list_id = 1")
    assert first.value("SELECT max(period_end) FROM metrics") == pd.Timestamp("2024-09-01")


def test_a_long_backtest_changes_no_forecast(nights, tmp_path):
    *_, last, town = nights
    out = Output(shutil.copytree(last.folder, tmp_path / "moved"))
    stages.run_backtest(load_config(town.config, out.folder), periods=4)
    assert set(out.table("FROM model_gains").periods) == {4}
    assert_same(last.results(), out.results())


def test_quotas_and_exclusions_are_kept(nights, tmp_path):
    top = nights[2].table("FROM hotspots").iloc[0]
    exclude = f'exclude = [{{name = "Hospital", lat = {top.lat}, lon = {top.lon}, radius = "120 m"}}]'
    town = Town.make(tmp_path, f"{MONTHLY}\nhotspots_per_district = 2\n{exclude}")
    out = town.run(tmp_path / "out")
    hotspots = out.table("FROM hotspots")
    assert hotspots.district.value_counts().to_dict() == dict.fromkeys(
        out.table("FROM districts").district, 2
    )
    shapes = gpd.GeoSeries.from_wkt([*hotspots.wkt, f"POINT ({top.lon} {top.lat})"], crs=4326)
    shapes = shapes.to_crs(shapes.estimate_utm_crs())
    assert shapes[:-1].distance(shapes.iloc[-1]).min() > 119
    assert any("Hospital" in page.read_text() for page in (out.folder / "reports").glob("*.html"))


def test_a_renamed_forecasts_lists_run_their_course(nights, tmp_path):
    out = shutil.copytree(nights[1].folder, tmp_path / "out")
    town = Town.make(tmp_path, MONTHLY)
    town.edit('name = "all"', 'name = "renamed"')
    town.incidents = town.incidents[~town.incidents.occurred.between("2024-09-20", "2024-10-05")]
    [old] = town.run(out).table("FROM track_record WHERE forecast = 'all'").itertuples()
    assert old.matured
    assert old.unknown_days == pytest.approx(11, abs=2)


def test_naming_a_default_point_takes_it_off_the_list_at_once(tmp_path):
    town = Town.make(tmp_path, MONTHLY)
    busiest = "SELECT lat, lon, count(*) AS n FROM hotspot_incidents GROUP BY ALL ORDER BY n DESC"
    lat, lon, _ = town.run(tmp_path / "out").table(busiest).iloc[0]
    town.edit("[area]", f"[area]\ndefault_points = [[{lat}, {lon}]]")
    out = town.run(tmp_path / "out")
    assert out.table("SELECT DISTINCT list_id FROM hotspots").list_id.tolist() == [2]
    assert out.value("SELECT count(*) FROM hotspot_incidents WHERE on_default_point") == 0
