"""The same troubles, through a file, a glob, a portal and a database."""

import pandas as pd
import pytest
import shapely

from crimeforecast.errors import InputError
from crimeforecast.sources.positions import LON_LAT, project
from tests.support.departments import Department, as_set, reports
from tests.support.inputs import AREA, write_shapes

ALL = reports()
OLD = ALL[:-30]
KINDS = ["file", "glob", "portal", "database"]


@pytest.fixture
def new_department(tmp_path, new_store, serve, monkeypatch):
    return lambda kind: Department(kind, tmp_path, new_store(), serve, monkeypatch)


@pytest.fixture(params=KINDS)
def department(request, new_department):
    department = new_department(request.param)
    assert not department.deliver(OLD)
    return department


def last_days(rows, days):
    return rows[rows["date"] > rows["date"].max() - pd.Timedelta(days=days)]


def test_a_rolling_export_builds_history_that_new_settings_apply_to(department):
    for end in (-29, -15, None):
        assert not department.deliver(last_days(ALL[:end], 90))
    assert department.stored() == as_set(ALL)

    department.name, department.area = "renamed", AREA + 'buffer = "500 m"\n'
    department.keys += 'where = "address LIKE \'1%\'"\naddress = "address"\n'
    assert not department.deliver()
    assert department.stored() == as_set(ALL[ALL["address"].str.startswith("1")])
    department.keys = department.keys.replace("address LIKE", "adress LIKE")
    with pytest.raises(InputError, match="cannot be evaluated"):
        department.deliver()


def test_a_broken_delivery_is_held_until_a_good_one_comes(department):
    broken = {
        "lacks": ALL.sort_values("district")[: len(ALL) // 2],
        "lacks ": ALL[ALL["district"] != "C"],
        "repeats": pd.concat([ALL, ALL]),
        "no rows": ALL[:0],
        "positions": ALL.assign(lon=0.0, lat=0.0),
        "misplaces": ALL.assign(lon=ALL["lon"] + 3),
    }
    for word, rows in broken.items():
        assert word in department.deliver(rows)["held_delivery"]
        assert department.stored() == as_set(OLD)
    assert not department.deliver(ALL)
    assert department.stored() == as_set(ALL)


def test_only_reconcile_accepts_a_loss_and_it_keeps_blanked_positions(department):
    fewer = ALL[ALL["district"] != "C"]
    assert "held_delivery" in department.deliver(fewer, whole=True)
    assert not department.deliver(reconcile=True)
    assert department.stored() == as_set(fewer)

    blank = fewer.assign(lon=0.0, lat=0.0)
    assert list(department.deliver(blank, reconcile=True)) == ["positions_kept"]
    assert "held_delivery" not in department.deliver(blank[::-1].replace("105 ELM5 ST", "5 OAK ST"))
    assert department.stored() == as_set(fewer)


@pytest.mark.parametrize("kind", ["portal", "database", "file"])
def test_rows_redated_across_the_lookback_are_there_once(kind, new_department):
    department, rows = new_department(kind), ALL.copy()
    department.deliver(rows)
    for moves in ({1480: -100}, {1200: 90}, {1470: -70, 1250: 80}, {1460: -500}, {100: 540}):
        for row, days in moves.items():
            rows.loc[row, "date"] += pd.Timedelta(days=days)
        assert not department.deliver(rows)
        assert department.stored() == as_set(rows)


def test_a_first_delivery_that_holds_itself_twice_counts_once(new_department):
    for kind in ("file", "database"):
        department = new_department(kind)
        assert "1,500 repeated" in department.deliver(pd.concat([ALL, ALL]))["doubled_delivery"]
        assert department.stored() == as_set(ALL)


def test_history_follows_a_file_that_is_renamed_and_changes_its_columns(new_department, tmp_path):
    department = new_department("file")
    department.deliver(OLD)
    department.deliver(last_days(OLD, 90))
    (tmp_path / "moved").mkdir()
    (tmp_path / "export.csv").rename(tmp_path / "moved/new.csv")
    department.name, department.origin = "renamed", 'path = "moved/new.csv"\n'
    assert not department.deliver() and department.stored() == as_set(OLD)

    rows = last_days(ALL, 90).rename(columns={"offence": "type", "lon": "east"})
    rows.to_csv(tmp_path / "moved/new.csv", index=False, date_format="%m/%d/%Y %I:%M %p")
    with pytest.raises(InputError, match="no column"):
        department.deliver()
    department.keys = department.keys.replace('"offence"', '"type"').replace('"lon"', '"east"')
    assert not department.deliver() and department.stored() == as_set(ALL)

    (tmp_path / "moved/new.csv").write_text("")
    assert "is empty" in department.deliver()["held_delivery"] and department.stored() == as_set(ALL)


@pytest.mark.parametrize("kind", ["file", "database"])
def test_a_source_may_move_to_another_crs(kind, new_department):
    department = new_department(kind)
    department.deliver(OLD)
    x, y = project(ALL["lon"], ALL["lat"], LON_LAT, "EPSG:32615")
    department.keys += 'crs = "EPSG:32615"\n'
    assert not department.deliver(ALL.assign(lon=x, lat=y), reconcile=True)
    assert department.stored().total() == len(ALL)


def test_another_city_is_refused_the_folder(new_department, tmp_path):
    department = new_department("file")
    department.deliver(OLD)
    write_shapes(tmp_path / "boundary.geojson", [shapely.box(-87.3, 38.6, -87.26, 38.63)])
    with pytest.raises(InputError, match="holds the history of Town"):
        department.deliver(ALL.assign(lon=ALL["lon"] + 3))
    assert department.stored() == as_set(OLD)


def test_one_new_row_rewrites_only_its_week(new_department):
    department = new_department("file")
    places = "SELECT rowid, occurred_at FROM incident_rows"
    department.deliver(ALL[:-1])
    before = set(department.store.connection.sql(places).fetchall())
    department.deliver(ALL)
    assert 0 < len(set(department.store.connection.sql(places).fetchall()) - before) < 40


def test_the_feed_that_zeroes_its_coordinates_keeps_its_300_rows(shared, new_department, tmp_path):
    department = new_department("file")
    write_shapes(tmp_path / "boundary.geojson", [shapely.box(-94.7, 39, -94.5, 39.2)])
    department.keys = 'date = "occurred"\nx = "lon"\ny = "lat"\noffence = "offence"\nid = "id"\n'
    for name, reconcile in (("before", False), ("after", False), ("after", True)):
        department.origin = f'path = "{shared}/data/faults/feed_{name}.csv"\n'
        department.deliver(reconcile=reconcile)
        rows = department.store.read("incidents")
        assert (len(rows), rows["lat"].median()) == (300, pytest.approx(39.10101, abs=1e-5))


def test_a_first_pull_outlives_a_mistyped_setting(new_department):
    department = new_department("portal")
    keys, department.keys = department.keys, department.keys + "where = \"ofence <> 'TEST'\"\n"
    with pytest.raises(InputError, match="cannot be evaluated"):
        department.deliver(ALL)
    department.keys = keys
    assert not department.deliver(last_days(ALL, 90))
    assert department.stored() == as_set(ALL)


def test_a_feed_of_dated_places_may_begin_empty_and_builds_up_history(new_department):
    department = new_department("database")
    places = department.origin.replace("reports", "reports WHERE offence = 'HOLE'")
    department.tables = f'[[places]]\nname = "holes"\n{places}date = "date"\nx = "lon"\ny = "lat"\n'
    rows = ALL.assign(offence=ALL["offence"].mask(ALL.index >= 1400, "HOLE"))
    for delivery, holes in ((rows[:1390], 0), (rows[:1400], 0), (rows[:1480], 80), (rows[1420:], 100)):
        department.deliver(delivery)
        assert len(department.store.read("places")) == holes
