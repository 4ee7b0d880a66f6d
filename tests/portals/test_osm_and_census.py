from datetime import datetime

import numpy as np
import pytest
import shapely

from crimeforecast.errors import CrimeForecastError, InputError
from crimeforecast.pipeline.ingest import ingest
from crimeforecast.pipeline.inputs import load_places
from crimeforecast.pipeline.pull import pull
from crimeforecast.sources import BOUNDARY, STREETS, census, osm
from crimeforecast.store.sources import pulled_table
from tests.support.feeds import TOWN, write_config
from tests.support.inputs import incidents, source
from tests.support.map_services import Overpass, census_services, relation, way
from tests.support.portal_server import Reply

INCIDENTS = '[[incidents]]\nname = "file"\npath = "none.csv"\ndate = "date"\n'
PLACES = '[[places]]\nname = "osm"\nosm = true\n'
CENSUS = '[[demographics]]\nname = "acs"\ncensus = { year = 2023 }\n'


def shapes_of(table):
    return shapely.from_wkb(table.rows[table.geometry].to_numpy())


def test_local_files_send_nothing_anywhere(services, new_store, tmp_path):
    pull(write_config(tmp_path, INCIDENTS), new_store())
    assert not services.requests


def test_places_streets_and_boundary(services, new_store, tmp_path):
    services.answer, store = Overpass(TOWN), new_store()
    pull(write_config(tmp_path, INCIDENTS + PLACES, '{ osm = "Town \\"A\\", Missouri" }'), store)
    places = pulled_table(store, "osm")
    assert places.column("class").to_pylist() == ["bar", "hotel", "park", "swimming_pool"]
    assert [shape.geom_type for shape in shapes_of(places)] == ["Point", "Point", "Polygon", "Polygon"]
    assert len(shapes_of(places)[3].interiors) == 1
    assert shapes_of(pulled_table(store, BOUNDARY))[0].equals(TOWN)
    assert pulled_table(store, STREETS).column("major").to_pylist() == [True, False]
    assert '["name"="Town \\"A\\""](area.a0)' in services.requests[0].query["data"]
    assert len(osm.CLASS_TAGS) == 37


def test_places_are_refreshed_monthly_and_a_timeout_erases_none(services, new_store, tmp_path):
    services.answer, store, config = Overpass(TOWN), new_store(), write_config(tmp_path, INCIDENTS + PLACES)
    pull(config, store)
    pull(config, store)
    assert len(services.requests) == 3
    pull(config, store, reconcile=True)
    assert len(services.requests) == 6
    store.connection.execute("UPDATE private.mirrors SET last_success = ?", [datetime(2020, 1, 1)])
    services.fault = lambda request, reply: Reply(
        {"elements": reply.body["elements"][:1], "remark": "runtime error: Query timed out"}
    )
    pull(config, store)
    assert len(pulled_table(store, "osm").rows) == 4
    assert "timed out" in store.records("data_warnings", source="osm")[0]["message"]


def test_a_run_goes_on_without_streets(services, new_store, tmp_path):
    services.answer, store = Overpass(TOWN), new_store()
    services.fault = lambda request, reply: (
        Reply(b"busy", 504) if "highway" in request.query["data"] else None
    )
    pull(write_config(tmp_path, INCIDENTS + PLACES), store)
    assert store.pulled_version(STREETS) is None
    assert "no streets" in store.records("data_warnings")[0]["message"]


def ingested_with_a_pile(new_store, folder):
    rows = incidents(300).assign(lon=TOWN.centroid.x + np.arange(300) // 30 / 1000, lat=TOWN.centroid.y)
    rows.to_csv(folder / "incidents.csv", index=False)
    config, store = write_config(folder, source() + PLACES), new_store()
    pull(config, store)
    ingest(config, store)
    return store


def test_a_police_station_is_flagged_and_is_no_predictor(services, new_store, tmp_path):
    services.answer = Overpass(TOWN)
    store = ingested_with_a_pile(new_store, tmp_path)
    assert [(row["evidence"], row["incidents"]) for row in store.records("default_points")] == [
        ("it is at a police station", 30)
    ]
    assert load_places(store).classes == ["bar", "hotel", "park", "swimming_pool"]


def test_a_busy_overpass_stops_no_first_run_but_a_typo_does(services, new_store, tmp_path):
    services.answer = lambda request: Reply(b"busy", 504)
    store = ingested_with_a_pile(new_store, tmp_path)
    assert len(store.records("incidents")) == 300
    assert "without these places" in store.records("data_warnings", source="osm")[0]["message"]
    with pytest.raises(InputError, match="Did you mean 'nightclub'"):
        pull(write_config(tmp_path, INCIDENTS + PLACES + 'classes = ["night_club"]\n'), store)


def test_a_class_may_be_any_tag_and_a_typo_is_caught(services):
    services.answer = Overpass(TOWN)
    assert osm.places(TOWN.bounds, ["tourism=hotel"]).column("class").to_pylist() == ["tourism=hotel"]
    with pytest.raises(InputError, match="Did you mean 'nightclub'"):
        osm.places(TOWN.bounds, ["night_club"])


def test_an_ambiguous_boundary_lists_the_candidates(services):
    services.answer = lambda request: {"elements": [relation(1, TOWN), relation(2, shapely.box(0, 0, 1, 1))]}
    with pytest.raises(InputError, match=r"relation/2: .* around 0\.50, 0\.50"):
        osm.boundary("Springfield")
    services.answer = lambda request: {"elements": [relation(1, TOWN), relation(2, TOWN)]}
    assert shapes_of(osm.boundary("City and county"))[0].equals(TOWN)
    services.answer = lambda request: {"elements": []}
    with pytest.raises(InputError, match="no administrative boundary"):
        osm.boundary("Nowhere")


def test_a_boundary_can_leave_out_the_sea_and_far_islands(services):
    limits, island = shapely.box(0, 0, 8, 1), shapely.box(6.2, 0.2, 6.4, 0.4)
    # Going south, the land is to the east.
    coast = [way([(7, 2), (7, 0.5)]), way([(7, 0.5), (7, -1)]), way(island.exterior.coords)]
    far_island = way(shapely.box(1, 0.2, 2, 0.4).exterior.coords)

    def area(ways, **options):
        services.answer = lambda request: {
            "elements": ways if "coastline" in request.query["data"] else [relation(1, limits)]
        }
        return shapes_of(osm.boundary("Port", **options))[0].area

    assert area([*coast, far_island], land=True) == pytest.approx(1.24, abs=0.01)
    assert area(coast, land=True, within=(6, 0, 9, 1)) == pytest.approx(1.04, abs=0.01)
    assert area(coast[:1], land=True) == pytest.approx(8)  # a broken coast cuts nothing
    with pytest.raises(InputError, match="west, south, east, north"):
        area([], within=(20, 20, 21, 21))


def test_census_joins_two_counties_and_reads_sentinels_as_missing(services, new_store, tmp_path, monkeypatch):
    monkeypatch.setenv(census.KEY_VARIABLE, "good")
    services.answer, store = census_services(TOWN), new_store()
    config = write_config(tmp_path, INCIDENTS + CENSUS)
    pull(config, store)
    table = pulled_table(store, "acs")
    assert table.column("geoid").to_pylist() == ["010010201001", "010030201001"]
    assert table.column("median_income").to_pylist() == [50000, None]
    assert table.column("land_square_miles").to_pylist() == pytest.approx([2, 2])
    assert shapely.union_all(shapes_of(table)).equals(TOWN)
    assert config.demographics[0].predictors["unemployment_rate"] == ("unemployed", "labour_force")
    assert set(config.demographics[0].named_columns()) <= set(table.rows.column_names)
    assert all(
        ("key" in request.query) == request.path.startswith("/census") for request in services.requests
    )


def test_a_refused_census_key_is_called_by_the_variable_that_holds_it(services, monkeypatch):
    monkeypatch.setenv("COUNTY_CENSUS_KEY", "bad")
    services.answer = census_services(TOWN)
    with pytest.raises(InputError, match="refused the key in COUNTY_CENSUS_KEY"):
        census.block_groups(2023, TOWN.bounds, "COUNTY_CENSUS_KEY")


@pytest.mark.parametrize("key", ["", "bad"])
def test_census_needs_a_good_key(key, services, new_store, tmp_path, monkeypatch):
    monkeypatch.setenv(census.KEY_VARIABLE, key)
    services.answer = census_services(TOWN)
    with pytest.raises(CrimeForecastError, match=census.KEY_VARIABLE):
        pull(write_config(tmp_path, INCIDENTS + CENSUS), new_store())
