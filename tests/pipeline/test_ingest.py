from datetime import date

import pandas as pd
import pytest
import shapely

from crimeforecast.config import load_config
from crimeforecast.errors import InputError
from crimeforecast.pipeline.ingest import ingest
from crimeforecast.pipeline.inputs import load_places
from crimeforecast.store import open_state
from crimeforecast.store.layers import load_grid
from tests.support.inputs import AREA, EAST, NORTH, SOUTH, WEST, incidents, ingested, source, write_shapes

REASONS = "SELECT coalesce(reason, 'usable'), count(*) FROM incident_rows GROUP BY ALL"
MIDDLE = (WEST + EAST) / 2
HALVES = [shapely.box(WEST, SOUTH, MIDDLE, NORTH), shapely.box(MIDDLE, SOUTH, EAST, NORTH)]
CENSUS = '[[demographics]]\nname = "census"\npath = "tracts.geojson"\n'


@pytest.fixture
def town(tmp_path):
    incidents().to_csv(tmp_path / "incidents.csv", index=False)
    return tmp_path


def test_every_row_is_usable_or_rejected_for_one_reason(tmp_path):
    rows = incidents(10).astype(str).assign(n="1")
    rows.loc[0, "offence"], rows.loc[1, "date"], rows.loc[2, "lon"] = "TEST", "unknown", ""
    rows.loc[3, "lat"], rows.loc[4, "n"], rows.loc[5, "n"] = "39.1", "many", "-1"
    rows.loc[7, "id"] = rows.loc[6, "id"]
    rows.to_csv(tmp_path / "incidents.csv", index=False)
    keys = 'count = "n"\none_per = "id"\nwhere = "offence <> \'TEST\'"\n'
    reasons, net = ingested(tmp_path, source() + keys, REASONS, "SELECT sum(count) FROM incidents")
    rejected = ["filtered", "no_date", "no_position", "outside_area", "no_count", "same_case"]
    assert (dict(reasons), net) == (dict.fromkeys(rejected, 1) | {"usable": 4}, [(2,)])


@pytest.mark.parametrize("ids", ["", 'id = "id"\n'])
@pytest.mark.parametrize("form", ["%Y-%m-%d", "%Y-%m-%d %H:%M"])
def test_overlap_counts_once_and_identical_rows_twice(tmp_path, ids, form):
    rows = incidents(100)
    rows.iloc[51] = rows.iloc[50]
    for name, part in {"a": rows[:51], "b": rows[40:80], "other": rows[45:]}.items():
        part.to_csv(tmp_path / f"{name}.csv", index=False, date_format=form)
    tables = source("files", "?.csv") + ids + source("more", "other.csv") + ids
    assert dict(ingested(tmp_path, tables, REASONS)) == {"usable": 100, "duplicate": 46}


def test_the_newer_file_corrects_the_older(tmp_path):
    incidents(30).to_csv(tmp_path / "2020.csv", index=False)
    incidents(30).assign(offence="FRAUD").to_csv(tmp_path / "2021.csv", index=False)
    tables = source(path="20*.csv") + 'id = "id"\n'
    assert ingested(tmp_path, tables, "SELECT offence, count(*) FROM incidents GROUP BY 1") == [("FRAUD", 30)]


def test_after_any_change_the_tables_equal_a_fresh_build(town):
    write_shapes(town / "tracts.geojson", HALVES, name=["West", "East"], people=[100, 300])
    places = '[[places]]\nname = "park"\npath = "tracts.geojson"\n'
    names = (
        "area",
        "cells",
        "districts",
        "sources",
        "incident_rows",
        "places",
        "cell_demographics",
        "data_warnings",
    )
    everything = [f"FROM {name} ORDER BY ALL" for name in (*names, "private.fingerprints")]
    changes = [
        (AREA + 'districts = "tracts.geojson"\n', source() + places + CENSUS + 'population = "people"\n'),
        (AREA.replace("300", "400"), source("renamed")),
    ]
    for at, (area, tables) in enumerate(changes):
        kept = ingested(town, tables, *everything, area=area)
        assert kept == ingested(town, tables, *everything, area=area, out=f"fresh{at}")
    incidents().drop([50, 51]).to_csv(town / "incidents.csv", index=False)
    assert ingested(town, tables, REASONS, area=area) == [("usable", 198)]


def test_unchanged_content_is_not_read_again(town, monkeypatch):
    ingested(town, source())
    incidents().to_csv(town / "incidents.csv", index=False)
    monkeypatch.delattr("crimeforecast.pipeline.ingest.incidents.store_incidents")
    assert ingested(town, source(), REASONS) == [("usable", 200)]


def test_districts_come_from_polygons(town):
    write_shapes(town / "districts.geojson", HALVES, name=["West", "East"])
    query = f"SELECT DISTINCT district, lon > {MIDDLE} FROM incidents ORDER BY 2"
    area = AREA + 'districts = "districts.geojson"\n'
    assert ingested(town, source(), query, area=area) == [("West", False), ("East", True)]


def test_a_row_with_no_position_keeps_a_district_that_is_drawn(tmp_path):
    rows = incidents(40).assign(beat="WEST")
    rows.loc[:2, "lon"], rows.loc[0, "beat"] = None, "Harbour"
    rows.to_csv(tmp_path / "incidents.csv", index=False)
    write_shapes(tmp_path / "districts.geojson", HALVES, name=["West", "East"])
    query = "SELECT district FROM incident_rows WHERE reason = 'no_position' ORDER BY 1"
    found = ingested(
        tmp_path, source() + 'district = "beat"\n', query, area=AREA + 'districts = "districts.geojson"\n'
    )
    assert found == [("West",), ("West",), (None,)]


@pytest.mark.parametrize(
    ("area", "tables", "message"),
    [
        (AREA, source().replace('x = "lon"\ny = "lat"', 'x = "lat"\ny = "lon"'), "swapped"),
        (AREA, source() + 'crs = "EPSG:2264"\n', "look like degrees"),
        (AREA, source() + 'crs = "EPSG:0"\n', "no known CRS"),
        (AREA, source() + 'address = "adress"\n', "Did you mean 'address'"),
        (AREA, source().replace('date = "date"', 'date = "address"'), "not read as a date"),
        (AREA, source(path="absent.csv"), "no file"),
        (AREA, source() + 'where = "false"\n', "filtered out"),
        (AREA + 'crs = "EPSG:4326"\n', source(), "metres or feet"),
        (AREA + 'crs = "EPSG:3857"\n', source(), "distorts"),
        (AREA, source() + CENSUS + 'predictors = {a = ["g", "all"]}\ngroups = {b = "G"}\n', "never a model"),
    ],
)
def test_bad_input_names_its_cause(town, area, tables, message):
    write_shapes(town / "tracts.geojson", HALVES)
    with pytest.raises(InputError, match=message):
        ingested(town, tables, area=area)


def test_demographics_are_weighted_by_area_without_missing_values(town):
    write_shapes(town / "tracts.geojson", HALVES, income=[10, -666666666], poor=[10, 90], people=[100, 300])
    keys = 'population = "people"\npredictors = {income = "income", poverty = ["poor", "people"]}\n'
    query = (
        "SELECT name, min(value), max(value), sum(value), sum(value * area_m2) / sum(area_m2), count(*) "
        "FROM cell_demographics JOIN cells USING (cell_id) GROUP BY 1 ORDER BY 1"
    )
    income, people, poverty = ingested(town, source() + CENSUS + keys, query)
    assert income[1:3] == pytest.approx((10, 10)) and income[5] < 0.7 * people[5]
    assert (people[3], poverty[4]) == pytest.approx((400, 0.2), rel=1e-3)
    write_shapes(town / "tracts.geojson", [*HALVES, HALVES[0]], income=[1] * 3, poor=[1] * 3, people=[1] * 3)
    with pytest.raises(InputError, match="overlap"):
        ingested(town, source() + CENSUS + keys)


def test_dated_places_count_for_the_twelve_months_before(town):
    days = ["2019-12-31", "2020-01-01", "2020-12-31", "2021-01-01"]
    pd.DataFrame({"day": days, "kind": ["Pothole"] * 3 + ["bin"], "x": MIDDLE, "y": 38.61}).to_csv(
        town / "p.csv"
    )
    places = '[[places]]\nname = "calls"\npath = "p.csv"\nx = "x"\ny = "y"\ndate = "day"\nclass = "kind"\n'
    ingested(town, source() + places, as_of=date(2021, 1, 1))
    with open_state(town / "out") as store:
        assert load_places(store).counts(load_grid(store), date(2021, 1, 1)).sum().to_dict() == {"Pothole": 2}


def test_raleigh_has_the_study_s_features_in_every_cell(shared, tmp_path):
    study = pd.read_parquet(shared / "data/raleigh/paper_features.parquet").query("period == 2019")
    study = study.sort_values("id_grid").rename(columns={"num_potholes": "pothole"})
    with open_state(tmp_path) as store:
        ingest(load_config(shared / "cities/raleigh_study.toml"), store)
        counts = load_places(store).counts(load_grid(store), date(2019, 1, 1))
        income = store.read("cell_demographics", name="income").sort_values("cell_id")
    assert counts.shape == (19_782, 38) and (counts.to_numpy() == study[counts.columns].to_numpy()).all()
    assert abs(income["value"].to_numpy() - study["income"].to_numpy()).max() < 1e-6


def test_st_louis_is_accounted_for_and_its_busy_shops_are_real(shared, tmp_path):
    with open_state(tmp_path) as store:
        ingest(load_config(shared / "cities/st_louis.toml"), store)
        reasons = dict(store.connection.sql(REASONS).fetchall())
        net = (
            "SELECT sum(count) FROM incidents WHERE offence LIKE 'AGG.ASSAULT%' AND year(occurred_at) = 2018"
        )
        assert store.connection.sql(net).fetchall() == [(2447,)]
        flagged = store.read("default_points")
    # Barnes-Jewish Hospital, and none of the shops that are busier.
    assert set(flagged.evidence) == {"its address is that of a hospital"}
    assert set(zip(flagged.lat.round(3), flagged.lon.round(3), strict=True)) == {(38.635, -90.265)}
    assert reasons == {"usable": 586_502, "no_position": 7_170, "outside_area": 462, "same_case": 6_472}
