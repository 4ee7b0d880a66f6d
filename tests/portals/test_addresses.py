"""From the address in a browser to rows."""

import pytest
import shapely

from crimeforecast.errors import InputError
from crimeforecast.sources import portals
from crimeforecast.sources.portals import portal_of, sample_url
from tests.support.feeds import incidents
from tests.support.portal_server import Reply
from tests.support.portals import KINDS, RESOURCE, ArcGis, Carto, Ckan, CsvFile, PoliceUk, Socrata

ITEM = "24c0b37fa9bb4e16ba8bcaa7e806c615"
ADDRESSES = {
    "arcgis": [
        "/x/arcgis/rest/services/Police_Incidents/FeatureServer/0/query?outFields=*&where=1%3D1",
        "/dcgis/rest/services/FEEDS/MPD/MapServer",
    ],
    "hub": [
        "/datasets/ral::raleigh-police-incidents-nibrs/explore?location=35.8%2C-78.6",
        "/datasets/ral%3A%3Acityworks-potholes",
        f"/datasets/{ITEM}_0/about",
        f"/home/item.html?id={ITEM}#overview",
    ],
    "socrata": [
        "/Public-Safety/Crimes-2001-to-Present/ijzp-q8t2/about_data",
        "/dataset/Crimes/ijzp-q8t2",
        "/d/ijzp-q8t2",
        "/Safety/Crimes/ijzp-q8t2/explore/query/SELECT%0A%20%60id%60%0A/page/filter",
        "/resource/ijzp-q8t2.json?$limit=5",
        "/api/views/ijzp-q8t2/rows.csv?accessType=DOWNLOAD",
    ],
    "ckan": [
        "/dataset/fire-data",
        f"/en/dataset/crime/resource/{RESOURCE}",
        f"/datastore/dump/{RESOURCE}?bom=True",
    ],
    "carto": ["/api/v2/sql?filename=a&format=csv&q=SELECT%20*%20FROM%20incidents"],
    "opendatasoft": ["/explore/dataset/cpd-incidents/map/", "/api/explore/v2.1/catalog/datasets/cpd/records"],
    "police_uk": ["/api/crimes-street/all-crime?lat=52.6&lng=-1.1"],
    "download": [
        "/open-data/2020-2021/crime.csv",
        f"/dataset/crime/resource/{RESOURCE}/download/2024.csv",
        f"/datasets/{ITEM}_0.csv",
        f"/api/download/v1/items/{ITEM}/csv?layers=0",
    ],
}


@pytest.mark.parametrize(("kind", "path"), [(kind, path) for kind in ADDRESSES for path in ADDRESSES[kind]])
def test_the_kind_is_recognised(kind, path):
    assert portal_of(f"https://data.example{path}").__name__.endswith(kind)


FILTERED = [
    "/rest/services/Crime/FeatureServer/0/query?outFields=*&where=agency%3D%27PD%27",
    "/rest/services/Crime/FeatureServer/0/query?where=1%3D1+AND+year%3E2020",
    "/datasets/ral::crime/explore?filters=eyJ5ZWFyIjpbMjAyNF19&location=35.8%2C-78.6",
    "/resource/ijzp-q8t2.json?%24where=year%3E2020",
    "/resource/ijzp-q8t2.json?$limit=5&primary_type=THEFT",
    "/Safety/Crimes/ijzp-q8t2/explore/query/SELECT%0A%20%60id%60%0AWHERE%20%60year%60%3D2024/page/filter",
    f"/datastore/dump/{RESOURCE}?filters=%7B%22district%22%3A%22B2%22%7D",
    "/api/v2/sql?q=SELECT+*+FROM+incidents+where+dc_dist='12'",
    "/explore/dataset/crimes/table/?refine.agency=PD",
]


@pytest.mark.parametrize("path", FILTERED)
def test_an_address_with_a_filter_is_refused_rather_than_read_whole(path, serve):
    with pytest.raises(InputError, match=r"has a filter.*`where`"):
        sample_url(serve(Socrata(incidents(days=5))).url + path)


@pytest.mark.parametrize(("kind", "path"), [(kind, path) for kind in ADDRESSES for path in ADDRESSES[kind]])
def test_an_address_of_a_whole_dataset_is_not_taken_for_a_filter(kind, path, monkeypatch):
    monkeypatch.setattr(getattr(portals, kind), "connect", lambda *_: "connected")
    assert portals.open_feed(f"https://data.example{path}", None, None) == "connected"


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind is not PoliceUk])
def test_a_sample_has_the_portals_own_columns_and_points(kind, serve):
    rows = incidents(days=50)
    table = sample_url(serve(kind(rows)).url + kind.path)
    assert table.column("case").to_pylist() == [row["case"] for row in rows]
    assert table.column("occurred")[0].as_py().replace("T", " ").startswith(str(rows[0]["occurred"]))
    if not issubclass(kind, Ckan | CsvFile):
        points = shapely.from_wkb(table.rows[table.geometry].to_numpy())
        assert [point and point.coords[0] for point in points] == [row["point"] for row in rows]


@pytest.mark.parametrize("kind", [ArcGis, Socrata, Ckan, Carto])
def test_a_sample_is_drawn_from_all_over_a_large_feed(kind, serve, monkeypatch):
    monkeypatch.setattr(portals, "SAMPLE_ROWS", 100)
    dates = sample_url(serve(kind(incidents(days=1000))).url + kind.path).column("occurred").to_pylist()
    assert len(dates) == 100
    assert {date[:4] for date in dates} == {"2022", "2023", "2024"}


@pytest.mark.parametrize(
    "page",
    ["/datasets/ral::crime/about", "/datasets/crime", f"/datasets/{ITEM}_3", f"/home/item.html?id={ITEM}"],
)
def test_a_hub_page_leads_to_its_layer(page, serve, services):
    layer = serve(ArcGis(incidents(days=5))).url + ArcGis.path
    services.answer = lambda request: {
        ("/hub/api/v3/domains/127.0.0.1", None): {"orgKey": "ral"},
        ("/hub/api/v3/datasets", "ral::crime"): {"data": [{"attributes": {"url": layer}}]},
        (f"/arcgis/sharing/rest/content/items/{ITEM}", None): {"url": layer.removesuffix("/3")},
    }[request.path, request.query.get("filter[slug]")]
    assert len(sample_url(services.url + page).rows) == 5


def test_a_service_with_several_layers_lists_them(serve):
    server = serve(lambda request: {"layers": [{"id": 7, "name": "2025"}, {"id": 41, "name": "2026"}]})
    with pytest.raises(InputError, match=r"/41 \(2026\)"):
        sample_url(f"{server.url}/rest/services/MPD/FeatureServer")


def test_a_ckan_resource_without_a_datastore_is_downloaded(serve):
    file = serve(CsvFile(incidents(days=5)))
    site = serve(lambda request: {"success": True, "result": {"resources": [{"id": "a", "url": file.url}]}})
    assert len(sample_url(f"{site.url}/dataset/crime").rows) == 5


def test_an_ordinary_web_page_is_refused(serve):
    server = serve(lambda request: Reply(b"<html>", headers={"Content-Type": "text/html; charset=utf-8"}))
    with pytest.raises(InputError, match="is a web page"):
        sample_url(f"{server.url}/crime-statistics")


def test_police_uk_splits_a_crowded_area_and_counts_its_edges_once(new_town):
    rows = incidents(days=28, daily=5)
    for index, row in enumerate(rows[:20]):
        row["point"] = (-90.225, 38.605 + index / 500)
    town = new_town(PoliceUk, rows)
    town.pull()
    assert len(town.table().rows) == sum(row["point"] is not None for row in rows)
