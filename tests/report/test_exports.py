import json
import re
from datetime import date

import geopandas as gpd
import pandas as pd
import pyogrio
import pytest
import shapely

from crimeforecast.errors import InputError
from crimeforecast.report.exports import files
from crimeforecast.store import open_state
from tests.support.outputs import City


@pytest.fixture(scope="module")
def city(tmp_path_factory):
    """With lists issued on 1 January and 10 February 2025."""
    city = City.simulate(tmp_path_factory.mktemp("city"), end=date(2025, 2, 10))
    rows = city.incidents
    city.incidents = rows[rows.occurred < "2025-01-01"]
    city.run().incidents = rows
    return city.configure("hotspots = 6", instead_of="hotspots = 5").run()


def read(path):
    if path.suffix == ".csv":
        return pyogrio.read_dataframe(path, AUTODETECT_TYPE="YES").set_crs(4326)
    return gpd.read_parquet(path) if path.suffix == ".parquet" else gpd.read_file(path)


@pytest.mark.parametrize("suffix", files.WRITERS)
def test_each_format_holds_what_is_published(city, tmp_path, suffix):
    city.cli("export", "--format", suffix, "--to", tmp_path)
    for name, key, query in (
        ("hotspots", "hotspot_id", "FROM hotspots ORDER BY rank"),
        ("cells", "cell_id", "FROM latest_forecast JOIN cells USING (cell_id) ORDER BY cell_id"),
    ):
        exported, stored = read(tmp_path / f"{name}-violence.{suffix}"), city.sql(query)
        assert exported.crs.to_epsg() == 4326
        for column in (key, "lower", "upper"):
            assert exported[column].tolist() == stored[column].tolist()
        assert exported.expected.tolist() == pytest.approx(stored.expected.tolist(), abs=1e-4)
        assert str(exported.period_start[0]).startswith("2025-02-10")
        assert shapely.hausdorff_distance(exported.geometry, shapely.from_wkt(stored.wkt)).max() < 1e-7


def test_by_default_everything_is_written_again_and_again(city):
    assert city.cli("export") == city.cli("export")
    folder = city.out / "exports"
    assert len(list(folder.iterdir())) == 11
    assert pyogrio.list_layers(folder / "cells-violence.gpkg").tolist() == [
        ["cells_violence", "MultiPolygon"]
    ]
    assert len(pd.read_csv(folder / "metrics-violence.csv")) == len(city.sql("FROM metrics"))
    collection = json.loads((folder / "hotspots-violence.geojson").read_text())
    assert "crs" not in collection
    assert all(shapely.geometry.shape(row["geometry"]).exterior.is_ccw for row in collection["features"])


@pytest.mark.parametrize(("day", "hotspots"), [("2025-01-01", 5), ("2025-02-09", 5), ("2025-02-10", 6)])
def test_on_gives_the_list_in_force_that_day(city, tmp_path, day, hotspots):
    [path] = city.cli("export", "--on", day, "--format", "csv", "--to", tmp_path).splitlines()
    assert len(pd.read_csv(path)) == hotspots


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["--on", "2024-12-31"], "first was issued on 2025-01-01"),
        (["--on", "2025-01-05", "--what", "cells"], "lists only"),
        (["--what", "metrics", "--format", "gpkg"], "CSV only"),
        (["--forecast", "violent"], "Did you mean 'violence'"),
    ],
)
def test_an_impossible_export_says_why(city, arguments, problem):
    with pytest.raises(InputError, match=problem):
        city.cli("export", *arguments)


def test_a_spreadsheet_gets_no_formula_and_no_overlong_cell(city, tmp_path):
    labels = ["=1+1", " +A1", "-2", "@SUM(A1)", "Elm;=1+1", "Ávila - Café"]
    outline = shapely.Point(-87, 47.6).buffer(0.01, quad_segs=2000).wkt
    with open_state(city.copy(tmp_path / "city").out) as store:
        store.connection.execute("UPDATE hotspot_history SET label = ?[rank], wkt = ?", [labels, outline])
        table, layer = files.export(store, tmp_path, formats=["csv", "gpkg"], contents=["hotspots"])
    rows = pd.read_csv(table)
    assert table.read_bytes().startswith(b"\xef\xbb\xbf")
    assert rows.label.tolist() == ["'=1+1", "' +A1", "'-2", "'@SUM(A1)", "Elm;'=1+1", "Ávila - Café"]
    assert (rows.lon < 0).all()
    assert rows.wkt.str.len().max() <= files.EXCEL_CELL_LIMIT
    assert read(layer).label.tolist() == labels


def test_an_empty_list_is_an_empty_layer(city, tmp_path):
    with open_state(city.copy(tmp_path / "city").out) as store:
        store.delete("hotspot_history")
        assert [len(read(path)) for path in files.export(store, tmp_path, contents=["hotspots"])] == [0] * 4


@pytest.mark.parametrize(("model", "years"), [("last_year", 1), ("three_years", 3)])
def test_published_plain_counts_show_no_single_incident(city, tmp_path, model, years):
    plain = city.copy(tmp_path / "city").configure(f'"{model}"', instead_of='"kde"').run()
    cells = pd.read_csv(
        plain.cli("export", "--what", "cells", "--format", "csv").strip(), index_col="cell_id"
    )
    stored = plain.sql("FROM latest_forecast").set_index("cell_id").expected
    few = cells[stored.between(0, 4.5 / years) & (cells.area_m2 > 22_000)]
    assert stored[few.index].nunique() >= 4
    assert (few.expected / few.area_m2).std() < 1e-9
    assert len(few[["lower", "upper", "p_any"]].drop_duplicates()) == 1
    assert cells.expected.sum() == pytest.approx(stored.sum())
    assert cells.expected.max() == pytest.approx(stored.max())


def test_lookup_agrees_with_the_store_and_with_geopandas(city):
    hotspots = city.sql("FROM hotspots")
    shapes = gpd.GeoSeries.from_wkt(hotspots.wkt, crs=4326).to_crs(32616)
    points = city.sql("FROM incidents JOIN latest_forecast USING (cell_id) ORDER BY id LIMIT 15")
    inside = set()
    for point in points.itertuples():
        [answer] = json.loads(city.cli("lookup", point.lat, point.lon, "--json"))
        distances = shapes.distance(gpd.points_from_xy([point.lon], [point.lat], crs=4326).to_crs(32616)[0])
        assert (answer["cell_id"], answer["expected"]) == (point.cell_id, pytest.approx(point.expected))
        assert answer["nearest_hotspot"]["hotspot_id"] == hotspots.hotspot_id[distances.idxmin()]
        assert answer["nearest_hotspot"]["distance_m"] == pytest.approx(distances.min(), rel=1e-3, abs=0.1)
        inside.add(answer["nearest_hotspot"]["inside"])
    assert inside == {True, False}


def test_lookup_in_words(city):
    top = city.sql("FROM hotspots ORDER BY lat DESC").iloc[0]
    assert f"Inside the hotspot ranked {top['rank']}, {top.label}" in city.cli(
        "lookup", f"{top.lat},", top.lon
    )
    assert re.search(r"\d+ m to the south is", city.cli("lookup", top.lat + 0.001, top.lon))


@pytest.mark.parametrize(
    ("lat", "lon", "advice"),
    [
        (-87.001, 47.603, "mean 47.603 -87.001"),
        (47.603, 87.001, "mean 47.603 -87.001"),
        (400, "nan", "within"),
    ],
)
def test_lookup_outside_the_area_helps(city, lat, lon, advice):
    with pytest.raises(InputError, match=f"outside Alder Bay.*{advice}"):
        city.cli("lookup", lat, lon)
