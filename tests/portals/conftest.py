from contextlib import ExitStack

import duckdb
import pytest

from crimeforecast.sources import http, osm
from crimeforecast.sources.portals import opendatasoft
from crimeforecast.store.database import Store
from crimeforecast.store.migrations import migrate
from tests.support.feeds import Town, incidents
from tests.support.portal_server import Reply, Server


@pytest.fixture
def serve():
    with ExitStack() as servers:

        def start(answer):
            server = Server(answer)
            servers.callback(server.close)
            return server

        yield start


@pytest.fixture(autouse=True)
def services(monkeypatch, serve):
    """Every service with a fixed address is one loopback server, and nothing waits."""
    server = serve(lambda request: Reply(status=404))
    for name in http.SERVICES:
        monkeypatch.setenv(f"CRIMEFORECAST_{name}_URL", f"{server.url}/{name.lower()}")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr(http, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(http, "FIRST_WAIT_SECONDS", 0)
    monkeypatch.setattr(osm, "BUSY_WAIT_SECONDS", 0)
    monkeypatch.setattr(opendatasoft, "PAGE_ROWS", 120)
    return server


@pytest.fixture
def new_store():
    with ExitStack() as connections:

        def create():
            connection = connections.enter_context(duckdb.connect())
            migrate(connection)
            return Store(connection)

        yield create


@pytest.fixture
def new_town(serve, new_store, tmp_path):
    def create(kind, rows=None):
        portal = kind(rows or incidents())
        return Town(portal, serve(portal), tmp_path, new_store())

    return create
