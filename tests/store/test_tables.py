"""The declarations in sql/tables, held against the migrations, a real run and the manual."""

import tomllib
from datetime import date, datetime

import duckdb
import pytest

from crimeforecast.store import open_published, open_state
from crimeforecast.store.migrations import migrate
from crimeforecast.store.tables import LIFETIMES, SQL, tables, tables_with_lifetime
from tests.support.old_client import rows_by_old_client
from tests.support.towns import Town


@pytest.fixture(scope="module")
def migrated():
    """Each table and view: whether it is a view, and its columns."""
    with duckdb.connect() as connection:
        migrate(connection)
        found = connection.execute(
            "SELECT if(table_schema = 'main', '', table_schema || '.') || table_name, table_type = 'VIEW' "
            "FROM information_schema.tables"
        ).fetchall()
        return {name: (is_view, connection.table(name).columns) for name, is_view in found}


def test_every_table_and_view_is_declared_once(migrated):
    declared = {name: table.lifetime == "view" for name, table in tables().items()}
    assert declared == {name: is_view for name, (is_view, _) in migrated.items()}
    assert {table.lifetime for table in tables().values()} <= LIFETIMES.keys()
    groups = [
        group for file in (SQL / "tables").iterdir() for group in tomllib.loads(file.read_text()).values()
    ]
    assert sum(len(group.pop("private", {})) + len(group) for group in groups) == len(declared)


def test_every_published_column_has_a_meaning_and_every_declared_one_exists(migrated):
    unexplained, invented = [], []
    for name, table in tables().items():
        _, columns = migrated[name]
        unexplained += [(name, c) for c in columns if table.published and c not in table.meanings]
        invented += [(name, c) for c in [*table.key, *table.columns] if c not in columns]
    assert (unexplained, invented) == ([], [])


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """Two forecasts on two nights, so that a table that is not cleared, or a key that is too short, shows."""
    folder = tmp_path_factory.mktemp("tables")
    keys = 'horizon = "4 weeks"\nhotspots = 5\nhotspot_shape = "cells"\nbacktest_periods = 2\n'
    keys += 'models = ["kde", "nb2"]'
    town = Town.make(folder, f'{keys}\n[[forecast]]\nname = "other"\n{keys}', years=3)
    everything = town.incidents
    town.incidents = everything[everything.occurred < datetime(2024, 11, 20)]
    town.run(folder / "out")
    town.incidents = everything
    return town.run(folder / "out").folder


def test_keys_hold_after_two_nights(out):
    with open_state(out) as store:
        assert {row["as_of"] for row in store.records("forecast_summary")} == {date(2025, 1, 1)}
        keyed = {name: store.read(name)[table.key] for name, table in tables().items() if table.key}
    assert [name for name, keys in keyed.items() if keys.duplicated().any()] == []
    assert sum(len(keys) > 1 for keys in keyed.values()) > len(keyed) / 2


def test_all_that_is_public_is_published_and_nothing_else(out):
    public = [name for name, table in tables().items() if table.published]
    with open_state(out) as working, open_published(out) as published:
        assert set(published.read("information_schema.tables").table_name) == set(public)
        assert [name for name in public if len(published.read(name)) != len(working.read(name))] == []


def test_duckdb_1_2_reads_every_table_and_view(out):
    with open_published(out) as store:
        ours = {name: len(store.read(name)) for name, table in tables().items() if table.published}
    assert rows_by_old_client(out / "forecasts.duckdb") == ours


def test_clearing_empties_what_a_run_makes_and_nothing_else(out):
    with open_state(out) as store:
        before = {
            table.name: len(store.read(table.name)) for table in tables_with_lifetime("kept", "input", "log")
        }
        store.connection.begin()
        store.clear_forecasts()
        assert not any(len(store.read(name)) for name in ("forecasts", "metrics", "hotspots"))
        assert before == {name: len(store.read(name)) for name in before}
        assert before["hotspot_lists"] == 4
        store.connection.rollback()
