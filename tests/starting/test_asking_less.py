"""What `init` works out from a boundary, a reference of addresses or a file's name, and its page."""

import html
import json
import re

import numpy as np
import pandas as pd
import pytest
import shapely

from crimeforecast.config import load_config
from crimeforecast.errors import InputError
from crimeforecast.pipeline.ingest import ingest
from crimeforecast.sources.positions import LON_LAT, project
from crimeforecast.starting import Hints, sample, start_from_source
from crimeforecast.starting.crs import fitting_crs
from crimeforecast.store import open_state
from tests.support.inputs import EAST, NORTH, SOUTH, WEST, incidents
from tests.support.street_grid import centrelines, reports


def started(folder, rows, file="rows.csv", output="city.toml", **hints):
    rows.to_csv(folder / file, index=False)
    said = start_from_source(str(folder / file), folder / output, Hints(**hints), force=True)
    return load_config(folder / output), "\n".join(said)


def usable(config):
    with open_state(config.out) as store:
        ingest(config, store)
        return store.read("incidents")


def boundary(folder, file="boundary.geojson", **properties):
    shape = shapely.geometry.mapping(shapely.box(WEST, SOUTH, EAST, NORTH))
    feature = {"type": "Feature", "properties": properties, "geometry": shape}
    (folder / file).write_text(json.dumps({"type": "FeatureCollection", "features": [feature]}))
    return folder / file


def town(lon, lat, crs):
    """Points in a CRS, and the area that they lie in."""
    spread = np.random.default_rng(0).uniform(-0.05, 0.05, (2, 300))
    return *project(lon + spread[0], lat + spread[1], LON_LAT, crs), shapely.box(
        *np.add([lon, lat] * 2, [-0.05, -0.05, 0.05, 0.05])
    )


@pytest.mark.parametrize(
    ("lon", "lat", "true", "found"),
    [
        (-123.1, 49.25, "EPSG:26910", "EPSG:26910"),
        (-90.25, 38.63, "ESRI:102696", "ESRI:102696"),
        (-93.27, 44.97, "EPSG:3857", "EPSG:3857"),
        (-1.15, 52.95, "EPSG:27700", "EPSG:27700"),
        (-3.7, 40.42, "EPSG:23030", "EPSG:25830"),  # a current datum comes first
    ],
)
def test_the_crs_is_the_one_that_puts_the_rows_inside(lon, lat, true, found):
    assert fitting_crs(*town(lon, lat, true), "rows")[0] == found


def test_the_crs_is_asked_for_where_different_ones_fit_or_none_does():
    x, y, area = town(-123.1, 49.25, "EPSG:26910")
    assert fitting_crs(x + 3e5, y + 2e6, area, "rows") == []
    with pytest.raises(InputError, match=r"several projections: .*EPSG:\d+.*--crs"):
        fitting_crs(*town(-93.27, 44.97, "ESRI:103734")[:2], shapely.box(-96, 43.5, -91, 47), "rows")


def test_projected_rows_need_only_a_boundary_and_a_crs_of_elsewhere_is_refused(tmp_path):
    rows = incidents(100)
    x, y = project(rows["lon"].to_numpy(), rows["lat"].to_numpy(), LON_LAT, "EPSG:26915")
    projected = rows.drop(columns=["lon", "lat"]).assign(x=x, y=y)
    with pytest.raises(InputError, match=r"that CRS is for United States.*North Carolina"):
        started(tmp_path, projected, crs="EPSG:2264")
    projected = projected.rename(columns={"x": "GEOX", "y": "GEOY"})
    config, said = started(tmp_path, projected, boundary=boundary(tmp_path))
    assert "GEOX and GEOY, in EPSG:26915" in said
    assert sorted(usable(config)["lon"]) == pytest.approx(sorted(rows["lon"]), abs=1e-6)


def in_utm(rows, crs):
    x, y = project(rows["lon"].to_numpy(), rows["lat"].to_numpy(), LON_LAT, crs)
    return rows.drop(columns=["lon", "lat"]).assign(x=x, y=y)


@pytest.mark.parametrize("evidence", ["boundary", "addresses"])
def test_an_old_datum_is_noticed_at_the_boundary_or_by_the_addresses(tmp_path, evidence):
    if evidence == "boundary":
        random = np.random.default_rng(0)
        rows = incidents(600).assign(
            lon=random.uniform(WEST, EAST, 600), lat=random.uniform(SOUTH, NORTH, 600)
        )
        hints = {"boundary": boundary(tmp_path)}
    else:
        centrelines().to_file(tmp_path / "lines.gpkg")
        rows, hints = reports(100), {"boundary": boundary(tmp_path), "addresses": (tmp_path / "lines.gpkg",)}
    with pytest.raises(InputError, match=r"old datum.*EPSG:26915.*EPSG:26715 \(NAD27.*--crs"):
        started(tmp_path, in_utm(rows, "EPSG:26715"), **hints)
    assert started(tmp_path, in_utm(rows, "EPSG:26915"), **hints)[0].incidents[0].crs == "EPSG:26915"


@pytest.mark.parametrize(
    ("expected", "output", "file", "outline", "stated", "column"),
    [
        ("St. Louis", "a.toml", "x.csv", "b.geojson", "City of St. Louis", None),
        ("Kansas City", "raleigh.toml", "x.csv", "b.geojson", "Kansas City Police Department", None),
        ("Oakland", "city.toml", "x.csv", "b.geojson", None, "OAKLAND"),
        ("Raleigh", "raleigh.toml", "cobra.csv", "b.geojson", None, None),
        ("New Haven", "city.toml", "x.csv", "new_haven_city_limits.geojson", None, None),
        ("Berkeley", "config.toml", "Berkeley_PD_Crime_Data_2019.csv", "boundary.geojson", None, None),
    ],
)
def test_the_area_is_named_from_the_boundary_or_the_file(
    tmp_path, expected, output, file, outline, stated, column
):
    given = boundary(tmp_path, outline, NAME=stated)
    config, _ = started(tmp_path, incidents(40).assign(City=column), file, output, boundary=given)
    assert config.area.name == expected


def test_rows_with_only_addresses_are_placed_by_a_reference(tmp_path):
    streets = ["Oak St", "Elm Ave", "Ash Rd", "Fir Ln", "Yew Dr", "Bay Ct"]
    points = pd.DataFrame(
        [
            (number, street, WEST + number / 50_000, SOUTH + at / 300)
            for at, street in enumerate(streets)
            for number in range(1, 900, 7)
        ],
        columns=["number", "street", "lon", "lat"],
    )
    points.to_csv(tmp_path / "points.csv", index=False)
    true = points.sample(200, replace=True, random_state=0).reset_index(drop=True)
    rows = incidents(200)[["id", "date", "offence"]].assign(
        HouseNo=true["number"], Street=true["street"].str.upper()
    )
    with pytest.raises(InputError, match=r"has addresses, in 'Street'.*--addresses"):
        started(tmp_path, rows)
    config, said = started(tmp_path, rows, addresses=(tmp_path / "points.csv",))
    assert (config.incidents[0].address, config.area.timezone) == (("HouseNo", "Street"), "America/Chicago")
    assert "200 have a position" in said
    placed = usable(config).set_index("id").loc[rows["id"]]
    assert placed[["lon", "lat"]].to_numpy() == pytest.approx(true[["lon", "lat"]].to_numpy(), abs=1e-5)
    assert "200 can be used" in (config.out / "internal/init.html").read_text()
    with pytest.raises(InputError, match="none of its addresses"):
        started(
            tmp_path,
            rows.assign(Street=rows["Street"].radd("UPPER KINGS ")),
            addresses=(tmp_path / "points.csv",),
        )


def test_a_sample_shows_the_latest_rows_and_the_repeats_of_a_sorted_file(tmp_path, monkeypatch):
    monkeypatch.setattr(sample, "SAMPLE_BYTES", 150_000)
    rows = incidents(15_000, 1500).sort_values("date").rename(columns={"id": "case_no"})
    rows = rows.assign(desc=rows["offence"])
    rows.iloc[-150:, rows.columns.get_loc("offence")] = None
    rows = pd.concat([rows, rows[::50]]).sort_values("date", ascending=False)
    config, said = started(tmp_path, rows)
    assert re.search(r"Looked at [\d,]+ rows of about 15,000", said)
    assert (config.incidents[0].offence, config.incidents[0].one_per) == ("desc", ("case_no", "date"))


@pytest.mark.parametrize(
    ("numbered", "repeats", "one_per"),
    [
        (True, 3, ("case_no", "date", "lon", "lat")),
        (False, 400, ("date", "lon", "lat")),
        (True, 0, None),
        (False, 0, None),
    ],
)
def test_rows_of_one_case_are_found_however_far_apart_in_a_large_file(
    tmp_path, monkeypatch, numbered, repeats, one_per
):
    monkeypatch.setattr(sample, "SAMPLE_BYTES", 50_000)
    rows = incidents(8000, 1500).rename(columns={"id": "case_no"})
    rows = pd.concat([rows, rows[1000 : 1000 + repeats].assign(offence="ROBBERY")])
    config, _ = started(tmp_path, rows if numbered else rows.drop(columns="case_no"))
    assert config.incidents[0].one_per == one_per


def test_the_page_is_closed_and_its_lines_correct_what_it_shows(tmp_path):
    rows = incidents(300)
    rows.loc[:39, ["lon", "lat", "address", "offence"]] = -90.28, 38.61, "1200 Clark Ave", 'Sig "63" <b>'
    rows.loc[299, "date"] = None
    config, said = started(tmp_path, rows)
    page = config.out / "internal/init.html"
    assert str(page) in said and page.stat().st_mode & 0o077 == 0
    text = page.read_text()
    assert "<b>1200 Clark Ave</b>" in text and "Not used: it has no readable date" in text
    assert "63&#34; <b>" not in text
    lines = [html.unescape(line) for line in re.findall("<code>(.*?)</code>", text)]
    point = next(line for line in lines if line.startswith("default_points"))
    label = next(line for line in lines if line.startswith('"Sig'))
    corrected = config.path.read_text().replace("[area]", f"[area]\n{point}") + f"[offences]\n{label}\n"
    config.path.write_text(corrected)
    config = load_config(config.path)
    assert config.area.default_points == ((38.61, -90.28),)
    assert dict(config.offences) == {'Sig "63" <b>': "theft"}
