"""The histories that releases 0.1.0 and 0.2.0 stored go into the log whole."""

import tarfile

import duckdb
import pandas as pd
import pytest

from crimeforecast.config import load_config
from crimeforecast.operations.choosing_rows import Request
from crimeforecast.operations.forget import forget
from crimeforecast.pipeline import stages
from crimeforecast.store import open_state
from tests.store.released import make, make_0_2_0
from tests.store.released.make import NEXT_NIGHT, NIGHTS
from tests.store.released.make_0_2_0 import ERASED_ADDRESS, deliver_renamed, erased_ids
from tests.support.operations import rows

INCIDENTS = "SELECT source, id, occurred_at, offence, address, lon, lat FROM incidents ORDER BY ALL"


@pytest.fixture
def unpack(tmp_path, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")

    def into_folder(archive):
        with tarfile.open(archive) as packed:
            packed.extractall(tmp_path, filter="data")
        return tmp_path

    return into_folder


def published(town, query):
    return rows(town / "town-output/forecasts.duckdb", query)


def test_format_19_keeps_every_row_and_keeps_erased_rows_out(unpack):
    town = unpack(make_0_2_0.ARCHIVE)
    with duckdb.connect(town / "town-output/state.duckdb", read_only=True) as released:
        assert released.sql("SELECT version FROM store_version").fetchall() == [(19,)]
        assert released.sql("FROM runs WHERE message LIKE '%QUINCUNX%'").fetchall()
        before = released.sql(INCIDENTS).fetchall()
    with deliver_renamed(town, NIGHTS[-1]):
        stages.run_ingest(load_config(town / "town.toml"))
    assert published(town, INCIDENTS) == before
    assert published(town, "FROM runs WHERE message LIKE '%QUINCUNX%'") == []

    # Both sources now send all that they ever had, the erased rows too.
    with make.deliver(town, 25, NEXT_NIGHT):
        stages.run_ingest(load_config(town / "town.toml"), reconcile=True)
    truth = pd.read_csv(town / "truth.csv", parse_dates=["occurred"])
    at_address = (truth.source == "file") & (truth.address == ERASED_ADDRESS)
    erased = truth.case.isin(erased_ids(town).values()) | (at_address & (truth.occurred.dt.date < NIGHTS[0]))
    assert erased.sum() > 4
    assert sorted(case for (case,) in published(town, "SELECT id FROM incidents")) == sorted(
        truth.case[~erased]
    )
    assert published(town, "SELECT DISTINCT outcome, withdrawn FROM deliveries") == [("accepted", 0)]


@pytest.mark.parametrize(
    ("archive", "name"),
    [(make.ARCHIVE, "address"), (make.ARCHIVE, "location"), (make_0_2_0.ARCHIVE, "address")],
)
def test_forget_finds_upgraded_rows_by_either_name_of_a_column(unpack, archive, name):
    town = unpack(archive)
    at_address = "FROM incidents WHERE source = 'file' AND address = '1 4TH ST'"
    if (archive, name) == (make.ARCHIVE, "address"):
        with make.deliver(town, 25, NIGHTS[-1]):
            pass  # only the configuration is needed: nothing has run since the upgrade
    else:
        with deliver_renamed(town, NEXT_NIGHT):
            stages.run_ingest(load_config(town / "town.toml"))
    with open_state(town / "town-output") as store:
        [(cases,)], total = (
            store.connection.sql(f"SELECT count(*) {at_address}").fetchall(),
            len(store.read("incidents")),
        )
    said = forget(load_config(town / "town.toml"), "file", Request(where=f"{name} = '1 4TH ST'"))
    assert cases > 50 and said[0].startswith(f"file: erased {cases} rows")
    assert published(town, "SELECT count(*) FROM incidents") == [(total - cases,)]
    assert published(town, at_address) == []
