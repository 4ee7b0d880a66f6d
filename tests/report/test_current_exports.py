"""The files that `run` keeps current, and CSV from `sql`."""

import csv
import shutil
from datetime import date

import geopandas as gpd
import pandas as pd
import pytest

from crimeforecast.errors import CrimeForecastError, InputError
from tests.support.operations import YESTERDAY, email_table
from tests.support.outputs import City
from tests.support.smtp import mail_server

EXPORTS = """
[[export]]
path = "gis/hotspots.gpkg"
[[export]]
path = "dashboard/Cells.CSV"
what = "cells"
forecast = "violence"
[[export]]
path = "dashboard/record.csv"
what = "track_record"
"""


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    return City.simulate(tmp_path_factory.mktemp("city"), end=YESTERDAY).configure(EXPORTS).run()


@pytest.fixture
def city(published, tmp_path):
    return published.copy(tmp_path / "city")


def test_a_run_replaces_each_file_in_one_step_and_only_when_it_must(city):
    layer = city.path.parent / "gis/hotspots.gpkg"
    before = layer.read_bytes()
    with layer.open("rb") as reader:
        city.configure("hotspots = 6", instead_of="hotspots = 5").run()
        assert reader.read() == before
    assert gpd.read_file(layer, layer="hotspots").label.tolist() == city.sql("FROM hotspots").label.tolist()
    assert len(pd.read_csv(city.path.parent / "dashboard/Cells.CSV")) == len(city.sql("FROM cells"))
    assert pd.read_csv(city.path.parent / "dashboard/record.csv").list_id.tolist() == [1, 2]

    written = layer.stat().st_mtime_ns
    (city.path.parent / "dashboard/record.csv").unlink()
    city.run()
    assert layer.stat().st_mtime_ns == written
    assert (city.path.parent / "dashboard/record.csv").exists()
    assert list(layer.parent.iterdir()) == [layer]


def test_a_replay_leaves_the_live_files_alone(city):
    before = (city.path.parent / "gis/hotspots.gpkg").read_bytes()
    shutil.rmtree(city.out)
    city.run(as_of=date(YESTERDAY.year - 1, 1, 1))
    assert (city.path.parent / "gis/hotspots.gpkg").read_bytes() == before


def test_a_file_that_cannot_be_replaced_fails_the_run_but_stops_nothing_else(city):
    shutil.rmtree(city.path.parent / "dashboard")
    (city.path.parent / "gis/hotspots.gpkg").unlink()
    (city.path.parent / "gis/hotspots.gpkg").mkdir()
    with mail_server(city.path.parent, "none") as inbox:
        city.configure(email_table(inbox.port))
        with pytest.raises(CrimeForecastError, match=r"out of date:\n.*hotspots.gpkg"):
            city.run()
    assert inbox.recipients == ["chief@example.org"]
    assert (city.path.parent / "dashboard/record.csv").exists()


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("hotspots.gpkg", "hotspots.shp", "must end in .geojson"),
        ("record.csv", "record.gpkg", "must end in .csv"),
        ("dashboard/record.csv", "dashboard/Cells.CSV", "would write over"),
        ("gis/hotspots.gpkg", "gis/../incidents.parquet", "would write over"),
        ("gis/hotspots.gpkg", "boundary.geojson", "would write over"),
        ('forecast = "violence"', 'forecast = "violent"', "Did you mean 'violence'"),
    ],
)
def test_a_wrong_export_is_named(city, old, new, problem):
    with pytest.raises(InputError, match=problem):
        city.configure(new, instead_of=old).run()


def test_csv_from_sql_holds_no_formula(published):
    query = """SELECT '=1+1' AS "@a", 'x;-2' AS b, -1 AS c, -1.5 AS d, NULL AS e, ['a;=b'] AS f, 'a-b' AS g"""
    header, row = csv.reader(published.cli("sql", query, "--format", "csv").splitlines())
    assert header[0] == "'@a"
    assert row == ["'=1+1", "x;'-2", "-1", "-1.5", "", "['a;'=b']", "a-b"]
