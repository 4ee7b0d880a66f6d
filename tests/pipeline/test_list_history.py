"""What becomes of issued lists and their scores when the data or the settings change."""

import shutil
from contextlib import suppress
from datetime import date, timedelta

import geopandas as gpd
import pandas as pd
import pytest

from crimeforecast.config import load_config
from crimeforecast.errors import InputError
from crimeforecast.pipeline import stages
from crimeforecast.sources.simulation import write_simulated_city
from tests.support.towns import Output, Town

QUICK = 'hotspots = 6\nbacktest_periods = 0\nmodels = ["kde"]\nhotspot_shape = "cells"\n'
MONTHLY = f'{QUICK}horizon = "1 month"'
SCORES = (
    "SELECT list_id, incidents, caught, baseline_caught, matured, final FROM track_record ORDER BY list_id"
)


def run_until(town, rows, day, out, **options):
    town.incidents = rows[rows.occurred < pd.Timestamp(day)]
    return town.run(out, **options)


@pytest.fixture(scope="module")
def issued(tmp_path_factory):
    """A list that is final, one that has matured and one under way; and all of the town's rows."""
    folder = tmp_path_factory.mktemp("issued")
    town = Town.make(folder, MONTHLY)
    rows = town.incidents
    for day in ("2023-06-01", "2024-09-01", "2024-10-01", "2024-10-15"):
        run_until(town, rows, day, folder / "out")
    return folder, rows


@pytest.fixture
def copy(issued, tmp_path):
    shutil.copytree(issued[0], tmp_path, dirs_exist_ok=True)
    return Town(tmp_path / "town/city.toml"), issued[1], Output(tmp_path / "out")


def shrink_boundary(town):
    path = town.config.with_name("boundary.geojson")
    boundary = gpd.read_file(path)
    boundary.to_crs(boundary.estimate_utm_crs()).buffer(-500).to_crs(4326).to_file(path)


CHANGES = {
    "where": lambda town: town.edit('id = "id"', """id = "id"\nwhere = "offence <> 'Robbery'" """),
    "boundary": shrink_boundary,
    "offences": lambda town: town.edit('name = "all"', 'name = "all"\noffences = ["robbery"]'),
    "corrections": lambda town: town.edit("[area]", '[offences]\n"Robbery" = "not_crime"\n[area]'),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_list_is_scored_under_the_settings_that_it_was_issued_with(copy, tmp_path, change):
    town, rows, out = copy
    unchanged = shutil.copytree(out.folder, tmp_path / "unchanged")
    expected = run_until(town, rows, "2024-11-01", unchanged).table(SCORES)
    assert expected.matured.tolist() == [True, True, True, False]
    CHANGES[change](town)
    pd.testing.assert_frame_equal(town.run(out.folder).table(SCORES)[:3], expected[:3])
    assert out.value("SELECT area_expected FROM hotspot_lists WHERE list_id = 4") < Output(unchanged).value(
        "SELECT area_expected FROM hotspot_lists WHERE list_id = 4"
    )


def test_late_rows_move_a_score_for_a_year_and_then_no_more(copy):
    town, rows, out = copy
    before = out.table(SCORES)
    assert before.final.tolist() == [True, False, False]
    placed = rows[rows.offence.eq("Robbery") & rows.lon.notna()]
    late = pd.concat(
        placed[placed.occurred.dt.to_period("M") == month][:3] for month in ("2023-06", "2024-09")
    )
    late = late.assign(id=late.id + 10**6, occurred=late.occurred + pd.Timedelta(minutes=1), ended=None)
    after = run_until(town, pd.concat([rows, late]), "2024-10-15", out.folder).table(SCORES)
    assert (after.incidents - before.incidents).tolist() == [0, 3, 0]
    assert out.value("SELECT count(withdrawn_on) FROM hotspot_lists") == 0


def test_another_city_in_the_folder_moves_no_score(copy):
    town, rows, out = copy
    before = out.table(SCORES)
    for name in ("boundary", "districts", "streets", "places", "tracts"):
        shapes = gpd.read_file(path := town.config.with_name(f"{name}.geojson"))
        shapes.set_geometry(shapes.translate(3, -5)).to_file(path)
    town.incidents = rows.assign(lon=rows.lon + 3, lat=rows.lat - 5)
    with suppress(InputError):
        stages.run_ingest(load_config(town.config, out.folder), reconcile=True)
        town.run(out.folder)
    pd.testing.assert_frame_equal(out.table(SCORES)[:3], before)


@pytest.mark.parametrize("fault", ["half of the town", "doubled"])
def test_a_list_made_from_bad_data_is_withdrawn_and_replaced(tmp_path, fault):
    town = Town.make(tmp_path, MONTHLY)
    rows = town.incidents
    twins = rows.assign(id=rows.id + 10**6, occurred=rows.occurred.dt.normalize(), ended=None)
    town.incidents = (
        rows[rows.lon < rows.lon.median()] if fault == "half of the town" else pd.concat([rows, twins])
    )
    out = town.run(tmp_path / "out")
    town.incidents = rows
    stages.run_ingest(load_config(town.config, out.folder), reconcile=True)
    lists = town.run(out.folder).table("FROM hotspot_lists ORDER BY list_id")
    assert lists.withdrawn_on.notna().tolist() == [True, False]
    assert "where the data now holds" in lists.withdrawn_because[0]
    assert out.table("FROM track_record").list_id.tolist() == [2]
    listed = "SELECT rank, wkt, expected FROM hotspots"
    pd.testing.assert_frame_equal(out.table(listed), town.run(tmp_path / "fresh").table(listed))


def test_a_late_load_keeps_the_lists_on_their_weekday_and_sees_nothing_of_their_week(tmp_path):
    town = Town.make(tmp_path, f'{QUICK}horizon = "1 week"\nstarts = "monday"')
    rows = town.incidents
    for day in ("2024-09-02", "2024-09-14", "2024-09-16"):
        out = run_until(town, rows, day, tmp_path / "out")
    starts = out.table("SELECT period_start::TEXT AS day FROM hotspot_lists ORDER BY list_id").day
    assert starts.tolist() == ["2024-09-02", "2024-09-09", "2024-09-16"]
    second = "SELECT rank, wkt, expected FROM hotspot_history WHERE period_start = '2024-09-09' ORDER BY rank"
    on_time = run_until(town, rows, "2024-09-09", tmp_path / "on time")
    pd.testing.assert_frame_equal(out.table(second), on_time.table(second))


def test_a_file_that_runs_a_little_behind_gets_its_list_on_the_day(tmp_path):
    town = Town(
        write_simulated_city(
            tmp_path, years=2, incidents_a_year=1500, width_km=2, end=date.today() - timedelta(4)
        )
    )
    begins = date.today() - timedelta(2)
    town.set_forecast(f'{QUICK}horizon = "1 week"\nstarts = "{begins:%A}"')
    assert town.run(tmp_path / "out").value("SELECT period_start FROM hotspots").date() == begins


def test_a_run_dated_ahead_does_not_pin_the_next(copy):
    town, _, out = copy
    town.run(out.folder, date(2024, 11, 5))
    summary = town.run(out.folder).table("FROM forecast_summary")
    assert (summary.as_of[0], summary.list_id[0]) == (pd.Timestamp("2024-10-15"), 3)
