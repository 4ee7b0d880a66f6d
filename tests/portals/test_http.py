import gzip
import logging
import traceback

import pytest

from crimeforecast.errors import CrimeForecastError, InputError
from crimeforecast.sources import http
from crimeforecast.sources.http import Client, PortalError, Token
from crimeforecast.sources.portals import arcgis, download, sample_url
from tests.support.feeds import write_config
from tests.support.portal_server import Reply
from tests.support.portals import ArcGis, Carto, Ckan, Opendatasoft, Socrata

SECRET = "s3cret/Value+1"


@pytest.fixture
def waits(monkeypatch):
    seconds = []
    monkeypatch.setattr(http.time, "sleep", lambda wait: wait and seconds.append(wait))
    monkeypatch.setattr(http, "FIRST_WAIT_SECONDS", 1)
    return seconds


def in_turn(*replies):
    queue = list(replies)
    return lambda request: queue.pop(0)


def test_it_names_itself_and_honours_retry_after(serve, waits):
    server = serve(in_turn(Reply(status=429, headers={"Retry-After": 7}), Reply([], 202), [1]))
    assert Client().json(server.url) == [1]
    assert waits == [7, 2]
    assert server.requests[0].headers["User-Agent"].startswith("crimeforecast/")


def test_retries_are_bounded(serve, waits):
    server = serve(lambda request: Reply(status=500, headers={"Retry-After": -1}))
    with pytest.raises(PortalError, match="500"):
        Client().json(server.url)
    assert waits == [1, 2, 4]


def test_it_does_not_wait_for_tomorrow(serve, waits):
    server = serve(lambda request: Reply(status=429, headers={"Retry-After": 86400}))
    with pytest.raises(PortalError, match="429"):
        Client().json(server.url)
    assert (waits, len(server.requests)) == ([], 1)


def test_arcgis_gives_its_wait_inside_http_200(serve, waits):
    error = {"code": 429, "message": "Too many requests.", "details": ["Retry after 60 sec."]}
    assert arcgis.ask(Client(), serve(in_turn({"error": error}, {"count": 1})).url) == {"count": 1}
    assert waits == [60]


def test_a_download_that_breaks_off_is_not_taken_for_the_file(serve):
    server = serve(lambda request: Reply(b"a,b\n" + b"1,2\n" * 99, cut_short=True))
    with pytest.raises(PortalError, match="No whole answer"):
        sample_url(f"{server.url}/rows.csv")


@pytest.mark.parametrize("packed", [False, True])
def test_size_limits_count_unpacked_bytes(packed, serve, monkeypatch):
    monkeypatch.setattr(http, "MAX_REPLY_BYTES", 10**6)
    monkeypatch.setattr(download, "MAX_DOWNLOAD_BYTES", 10**6)
    body = b" " * 3 * 10**6
    reply = Reply(gzip.compress(body), headers={"Content-Encoding": "gzip"}) if packed else Reply(body)
    server = serve(lambda request: reply)
    for fetch in (Client().json, sample_url):
        with pytest.raises(PortalError, match="limit of 1 MB"):
            fetch(server.url)


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (ArcGis, "token"),
        (Socrata, "X-App-Token"),
        (Ckan, "Authorization"),
        (Carto, "api_key"),
        (Opendatasoft, "apikey"),
    ],
)
def test_a_token_reaches_its_portal_and_no_log_or_table(kind, name, new_town, monkeypatch, caplog):
    monkeypatch.setenv("TOWN_TOKEN", SECRET)
    caplog.set_level(logging.DEBUG)
    town = new_town(kind)
    town.keys["token_env"] = "TOWN_TOKEN"
    town.pull()
    assert all((request.query | request.headers)[name] == SECRET for request in town.server.requests)
    town.server.fault = lambda request, reply: Reply({"message": f"Bad token {SECRET}"}, 403)
    town.pull()
    assert "Bad token" in town.warnings()["pull_failed"]
    stored = [town.store.records(table) for table in ("feeds", "data_warnings", "private.mirrors")]
    assert "s3cret" not in caplog.text + str(stored)


@pytest.mark.parametrize("carrier", [{"header": "X-App-Token"}, {"parameter": "token"}])
def test_a_token_follows_no_redirect_to_another_site(carrier, serve):
    other = serve(lambda request: [1])
    moved = {"/old": "/new?page=2", "/new": f"{other.url}/?page=2&token=s3cret%2FValue%2B1"}
    portal = serve(lambda request: Reply(status=301, headers={"Location": moved[request.path]}))
    assert Client(Token(SECRET, portal.url, **carrier)).json(f"{portal.url}/old") == [1]
    assert SECRET in str(portal.requests[1])
    assert other.requests[0].query == {"page": "2"} and "s3cret" not in str(other.requests)


def test_a_failed_connection_does_not_show_the_token(serve):
    server = serve(lambda request: Reply([1] * 9, cut_short=True))
    with pytest.raises(CrimeForecastError) as caught:
        Client(Token(SECRET, server.url, parameter="key")).json(server.url)
    assert "s3cret" not in "".join(traceback.format_exception(caught.value))


def test_a_missing_token_is_named(services, monkeypatch):
    monkeypatch.delenv("TOWN_TOKEN", raising=False)
    with pytest.raises(InputError, match="TOWN_TOKEN"):
        sample_url(f"{services.url}/d/ijzp-q8t2", "TOWN_TOKEN")


def test_a_token_is_not_made_for_an_unencrypted_address(monkeypatch):
    monkeypatch.setenv("TOWN_TOKEN", SECRET)
    with pytest.raises(InputError, match="unencrypted"):
        Token.from_environment("TOWN_TOKEN", "http://data.example/d/ijzp-q8t2", header="X-App-Token")


@pytest.mark.parametrize(
    "keys",
    [
        'url = "https://data.example/FeatureServer/0/query?token=s3cret"',
        'url = "https://data.example/resource/ijzp-q8t2.json?$$app_token=s3cret"',
        'url = "https://data.example/api/v2/sql?q=x&api_key=s3cret"',
        'url = "https://data.example/a.csv?X-Amz-Signature=s3cret"',
        'url = "https://me:s3cret@data.example/a.csv"',
        'url = "ftp://data.example/a.csv?key=s3cret"',
        'url = "https://data.example/a.csv"\ntoken_env = "s3cret"',
    ],
)
def test_a_secret_in_the_configuration_is_refused_and_not_repeated(keys, tmp_path):
    with pytest.raises(InputError, match=r"incidents\[1\]\.(url|token_env)") as caught:
        write_config(tmp_path, f'[[incidents]]\nname = "a"\ndate = "d"\n{keys}')
    assert "s3cret" not in str(caught.value)
