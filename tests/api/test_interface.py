import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import crimeforecast
from crimeforecast.errors import InputError
from crimeforecast.sources.simulation import write_simulated_city
from tests.support.towns import Town

QUICK = {"models": "kde", "hotspots": 5, "backtest_periods": 0, "hotspot_shape": "cells"}


def points(table, x, y, crs):
    return gpd.GeoDataFrame(table, geometry=gpd.points_from_xy(table[x], table[y]), crs=crs)


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    return Town.make(tmp_path_factory.mktemp("town"), years=3)


@pytest.fixture(scope="module")
def frames(town):
    incidents = points(town.incidents.rename(columns={"occurred": "date"}), "lon", "lat", 4326)
    return incidents, gpd.read_file(town.config.with_name("boundary.geojson"))


def assert_same_as_run(result, out):
    cells = out.table("SELECT cell_id, expected, lower, upper FROM latest_forecast ORDER BY cell_id")
    pd.testing.assert_frame_equal(pd.DataFrame(result.cells[list(cells)]), cells, check_dtype=False)
    listed = out.table("SELECT rank, label, bounds, district, expected, lower, upper, wkt FROM hotspots")
    apart = shapely.hausdorff_distance(
        shapely.from_wkt(listed.pop("wkt")), result.hotspots.to_crs(4326).geometry
    )
    assert apart.max() < 1e-7
    pd.testing.assert_frame_equal(
        pd.DataFrame(result.hotspots[list(listed)]).fillna(""), listed.fillna(""), check_dtype=False
    )


def test_st_louis_equals_a_run(shared, tmp_path):
    data = shared / "data/st_louis"
    result = crimeforecast.forecast(
        points(pd.read_parquet(data / "incidents.parquet"), "XCoord", "YCoord", "ESRI:102696"),
        gpd.read_file(data / "boundary.geojson"),
        offences="AGG.ASSAULT*",
        columns={"date": "DateOccur", "offence": "Description", "count": "Count"}
        | {"address": "ILEADSStreet", "district": "District"},
        places={"school": gpd.read_file(data / "schools.geojson")},
        demographics=gpd.read_file(data / "tracts.geojson"),
        predictors={"income": "mi16", "poverty_rate": ["povertyTot", "totalPop"]},
    )
    assert_same_as_run(result, Town(shared / "cities/st_louis.toml").run(tmp_path))


def test_chicago_equals_a_run(shared, tmp_path):
    data, config = shared / "data/chicago", tmp_path / "chicago.toml"
    config.write_text(f"""
        area = {{ name = "Chicago", timezone = "America/Chicago", boundary = '{data}/boundary.geojson' }}
        forecast = [{{ name = "all", backtest_periods = 1 }}]
        [[incidents]]
        name = "police"
        path = '{data}/incidents.parquet'
        date = "date"
        district = "district"
        x = "longitude"
        y = "latitude"
        crs = "EPSG:4326"
    """)
    incidents = points(pd.read_parquet(data / "incidents.parquet"), "longitude", "latitude", 4326)
    result = crimeforecast.forecast(incidents, gpd.read_file(data / "boundary.geojson"), backtest_periods=1)
    assert_same_as_run(result, Town(config).run(tmp_path / "out"))


def test_drawn_districts_and_streets_equal_a_runs(town, frames, tmp_path):
    town.set_forecast('models = "kde"\nhotspots_per_district = 2\nbacktest_periods = 0')
    drawn = {
        name: gpd.read_file(town.config.with_name(f"{name}.geojson"))
        for name in ("districts", "streets", "places")
    }
    result = crimeforecast.forecast(
        *frames, models="kde", hotspots_per_district=2, backtest_periods=0, **drawn
    )
    assert_same_as_run(result, town.run(tmp_path))


def test_the_manuals_page_runs_and_the_calls_write_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_simulated_city(
        Path("crimeforecast-demo/simulated-city"), years=4, incidents_a_year=1500, width_km=3
    )
    page = (Path(__file__).parents[2] / "docs/python.md").read_text()
    *calls, whole_run, fits = re.findall(r"(?s)```python\n(.*?)```", page)
    files, names = set(tmp_path.rglob("*")), {}
    exec("".join(calls), names)
    assert set(tmp_path.rglob("*")) == files
    result = names["result"]
    assert result.hotspots.label[0] in str(result)
    titles = [
        title.text for title in ElementTree.fromstring(result.map()._repr_svg_()).findall(".//{*}title")
    ]
    assert sum(" expected" in (title or "") for title in titles) == len(result.hotspots) == 10
    assert {"mine", "blend", "last_year"} <= set(names["scores"].metrics.model)
    exec(whole_run, names)
    assert names["report"].exists()
    exec(fits, names)
    assert names["fit"].coefficients["bar"] > 0
    assert names["effect"].headline.estimate > 0


def test_any_regressor_races_and_joins_the_blend(frames):
    models = {
        "blend": "blend",
        "near": KNeighborsRegressor(),
        "ridge": make_pipeline(StandardScaler(), Ridge()),
    }
    result = crimeforecast.forecast(*frames, **QUICK | {"models": models, "backtest_periods": 1})
    assert set(result.tables["blend_weights"].model) == {"near", "ridge"}
    deviance = result.metrics.query("metric == 'poisson_deviance'").set_index("model").value
    assert deviance["ridge"] < deviance["last_year"]


def test_an_earlier_date_sees_nothing_later_and_is_scored(frames):
    incidents, boundary = frames
    whole = crimeforecast.forecast(incidents, boundary, as_of="2024-01-01", **QUICK)
    cut = crimeforecast.forecast(incidents[incidents.date < "2024"], boundary.geometry, **QUICK)
    np.testing.assert_array_equal(whole.cells.expected, cut.cells.expected)
    assert set(whole.metrics.kind) == {"test"}
    assert cut.metrics.empty


def test_a_frame_as_people_have_it_gives_the_same_forecast(frames):
    incidents, boundary = frames
    plain = crimeforecast.forecast(incidents, boundary, categories="robbery", crs="EPSG:32616", **QUICK)
    theirs = incidents.assign(date=pd.to_datetime(incidents.date), band=pd.cut(incidents.lat, 3), z=1j)
    theirs = theirs.rename(columns={"offence": "Offense"}).set_index("date")
    result = crimeforecast.forecast(theirs, boundary, categories="robbery", crs=32616, **QUICK)
    np.testing.assert_array_equal(result.cells.expected, plain.cells.expected)


def test_rows_that_are_left_out_are_counted_by_reason(frames):
    incidents, boundary = frames
    incidents = incidents[incidents.within(boundary.to_crs(4326).union_all())]
    lost = incidents.set_geometry(incidents.geometry.mask(np.arange(len(incidents)) < 7))
    robberies = lost.offence[7:].str.contains("robbery", case=False).sum()
    result = crimeforecast.forecast(lost, boundary, categories="robbery", **QUICK)
    assert result.rows == {"counted": robberies, "other_offence": len(lost) - 7 - robberies, "no_position": 7}
    assert "7 no position" in str(result)


def test_it_leaves_out_and_warns_of_what_the_command_line_does(tmp_path):
    town = Town.make(tmp_path, 'models = ["kde"]\nhotspots = 5\nbacktest_periods = 0', years=3)
    rows = town.incidents
    piled = np.arange(len(rows)) % 8 == 0
    rows.loc[piled, ["lon", "lat"]] = rows[["lon", "lat"]].median().to_numpy()
    lost = (rows.occurred > "2024-10-01") & (np.arange(len(rows)) % 3 == 0)
    rows.loc[lost, ["lon", "lat", "address"]] = 0, 0, None
    town.incidents = rows
    out = town.run(tmp_path / "out")
    incidents = points(rows.rename(columns={"occurred": "date"}), "lon", "lat", 4326)
    result = crimeforecast.forecast(
        incidents, gpd.read_file(town.config.with_name("boundary.geojson")), **QUICK
    )

    stored = (
        out.table("SELECT kind, message FROM data_warnings WHERE stage = 'ingest'").set_index("kind").message
    )
    for kind, words in {
        "geocoding": "rate has fallen.*before",
        "default_point": "[\\d,]+ incidents lie.*:",
    }.items():
        assert re.search(words, stored[kind]).group() in " ".join(result.warnings)
    assert result.rows["default_point"] == out.value("SELECT count(*) FROM incidents WHERE on_default_point")
    assert result.rows["counted"] == out.value(
        "SELECT count(*) FROM forecast_incidents WHERE NOT on_default_point"
    )
    assert sum(result.rows.values()) == len(rows)


def test_a_table_whose_geometry_is_not_set_is_refused(frames):
    incidents, boundary = frames
    for table in (gpd.GeoDataFrame({"date": ["2024-01-01"]}), incidents.rename(columns={"geometry": "at"})):
        with pytest.raises(InputError, match="no active geometry column"):
            crimeforecast.forecast(table, boundary)


def test_a_drawn_area_can_be_excluded(frames):
    best = crimeforecast.forecast(*frames, exclude=None, **QUICK).hotspots[:1]
    rest = crimeforecast.forecast(*frames, exclude=best, **QUICK).hotspots
    assert rest.intersection(best.geometry[0]).area.sum() < 1


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        (pd.DataFrame, {}, "Give a GeoDataFrame"),
        (lambda rows: rows.set_crs(None, allow_override=True), {}, "no CRS"),
        (lambda rows: rows[:0], {}, "no rows"),
        (lambda rows: rows.drop(columns="date"), {}, "no column 'date'"),
        (lambda rows: rows, {"horizn": "1 week"}, "Did you mean 'horizon'"),
        (lambda rows: rows, {"cell_size": 150}, "\n  cell_size: 150 is no length"),
        (lambda rows: rows, {"as_of": "2001-01-01"}, "^The forecast .* later as_of"),
        (lambda rows: rows, {"columns": "when"}, "which column is which"),
        (lambda rows: rows.drop(columns="offence"), {"categories": "theft"}, "no column 'offence'"),
        (lambda rows: rows, {"models": [LogisticRegression()]}, "is a classifier"),
        (lambda rows: rows, {"as_of": "soon"}, "no date"),
        (lambda rows: rows, {"models": [object()]}, "no scikit-learn regressor"),
    ],
)
def test_wrong_input_is_named(frames, change, settings, message):
    with pytest.raises(InputError, match=message):
        crimeforecast.forecast(change(frames[0]), frames[1], **settings)


def test_importing_the_package_loads_no_library():
    code = "import sys, crimeforecast; print({'numpy', 'pandas', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
