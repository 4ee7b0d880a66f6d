"""The log only grows, and history is a selection over it."""

from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crimeforecast.config.area import Area
from crimeforecast.config.sources import IncidentSource
from crimeforecast.errors import InputError
from crimeforecast.pipeline.history import judging, reading
from crimeforecast.pipeline.history.reading import SourceHistory
from crimeforecast.pipeline.history.receiving import receive
from crimeforecast.sources import files
from crimeforecast.sources.table import RawTable
from crimeforecast.store.database import Store
from crimeforecast.store.feeds import Mirror
from crimeforecast.store.migrations import migrate
from tests.support.departments import MISHAPS, Department, as_set, command, published, reports

ALL = reports(600, days=200)
OTHER = reports(600, days=200, seed=1).assign(id=lambda rows: "X" + rows.id)
SOURCE = IncidentSource(name="a", path=Path(), date="date", x="lon", y="lat", offence="offence", id="id")
DELIVERIES = MISHAPS | {
    "rolling": lambda rows: rows[-200:],
    "new": lambda rows: rows[-8:],
    "edited": lambda rows: rows.assign(offence=rows.offence.mask(rows.index % 40 == 0, "FRAUD")),
    "deletions": lambda rows: rows[rows.index % 50 != 25],
    "another extract": lambda rows: OTHER,
}


@contextmanager
def new_store(work_folder=None):
    with duckdb.connect() as connection:
        migrate(connection)
        yield Store(connection, work_folder)


@pytest.fixture(scope="module")
def store():
    with new_store() as store:
        yield store


def new_history(store):
    mirror = Mirror(store, f"history_{len(store.records('private.mirrors'))}")
    mirror.note(origin="memory")
    return SourceHistory(mirror, SOURCE, Area.model_construct(timezone="UTC"))


def send(history, rows):
    return receive(history, [[RawTable(pa.Table.from_pandas(rows, preserve_index=False))]], "memory")


def rows_of(history, numbers):
    tables = [history.log.rows.table(*layout).rows for layout in history.log.rows.by_layout(numbers).items()]
    return Counter(repr(row) for table in tables for row in table.to_pylist())


@settings(max_examples=6)
@given(st.lists(st.sampled_from([*DELIVERIES, "reconcile", "undo"]), min_size=3, max_size=6), st.randoms())
def test_no_run_of_deliveries_reconciles_and_undos_takes_a_row_from_the_log(store, steps, random):
    history, logged = new_history(store), Counter()
    for night, step in enumerate(["good", *steps]):
        deliveries = history.log.deliveries()
        if step == "undo":
            judging.undo(history, random.choice(deliveries)["delivery_id"])
        elif step == "reconcile":
            if waiting := judging.awaiting_acceptance(deliveries):
                judging.accept(history, waiting)
        else:
            send(history, rows := DELIVERIES[step](ALL[: 540 + 8 * night]))
            sent = Counter(map(repr, pa.Table.from_pandas(rows, preserve_index=False).to_pylist()))
            logged |= sent
        now = rows_of(history, np.arange(len(history.log.rows)))
        assert logged <= now
        logged = now


@settings(max_examples=4)
@given(st.lists(st.sampled_from(list(DELIVERIES)), min_size=2, max_size=4), st.integers(0, 3))
def test_after_an_undo_history_is_as_if_the_delivery_had_never_come(store, steps, undone):
    nights = [DELIVERIES[step](ALL[: 540 + 8 * night]) for night, step in enumerate(["good", *steps])]
    nights = [
        rows.assign(night=night) if rows is OTHER else rows for night, rows in enumerate(nights) if len(rows)
    ]
    history, without, undone = new_history(store), new_history(store), undone % len(nights)
    delivery_ids = [send(history, rows)["delivery_id"] for rows in nights]
    judging.undo(history, delivery_ids[undone])
    for rows in nights[:undone] + nights[undone + 1 :]:
        send(without, rows)
    assert rows_of(history, history.log.current()) == rows_of(without, without.log.current())


def test_a_held_delivery_can_be_accepted_after_later_ones(store):
    history, backfill = new_history(store), OTHER[100:300:3]
    for rows in (ALL[:-16], backfill, ALL[-16:-8], ALL[-8:]):
        send(history, rows)
    deliveries = history.log.deliveries()
    assert [row["outcome"] for row in deliveries] == ["accepted", "held", "accepted", "accepted"]
    judging.accept(history, judging.awaiting_acceptance(deliveries))
    assert len(history.log.current()) == len(ALL) + len(backfill)
    assert judging.awaiting_acceptance(history.log.deliveries()) == []


def test_a_row_that_came_back_is_dated_by_its_last_withdrawal(store):
    history = new_history(store)
    nights = (ALL, ALL.drop(300), ALL, ALL.drop(300), ALL.drop([300, 400]), ALL.drop([200, 300, 400]))
    ids = [send(history, rows)["delivery_id"] for rows in nights]
    judging.accept(history, history.log.deliveries()[3::2])
    assert history.log.withdrawn_by(np.array([200, 300, 400])).tolist() == [ids[5], ids[3], ids[4]]


@pytest.mark.parametrize("kind", ["file", "database"])
def test_undo_publishes_at_once_and_the_same_rows_are_not_taken_again(kind, tmp_path, monkeypatch):
    town = Department(kind, tmp_path, monkeypatch=monkeypatch)
    town.keys += 'id = "id"\naddress = "address"\n'
    wrong = ALL.drop([570, 580]).assign(offence=ALL.offence.mask(ALL.index == 560, "FRAUD"))
    for rows in (ALL[:-5], wrong):
        town.publish(rows)
        command(town, "ingest")
    counts = "SELECT added, changed, withdrawn, outcome FROM deliveries"
    assert published(town, counts) == [(595, 0, 0, "accepted"), (5, 1, 2, "accepted")]
    assert published(town, "SELECT id, delivery_id FROM withdrawn_incidents ORDER BY 1") == [
        ("C570", 2),
        ("C580", 2),
    ]
    columns = {name for name, *_ in published(town, "DESCRIBE withdrawn_incidents")}
    assert not columns & {"address", "lon", "lat", "x", "y", "cell_id"}

    assert "Delivery 2" in command(town, "undo").output
    stored = "SELECT occurred_at, offence, lon, lat FROM incidents"
    assert Counter(published(town, stored)) == as_set(ALL[:-5])
    assert published(town, "FROM withdrawn_incidents") == []
    command(town, "ingest")
    assert Counter(published(town, stored)) == as_set(ALL[:-5])
    with pytest.raises(InputError, match="there would be no incidents"):
        command(town, "undo")

    for rows in (ALL[:-4], wrong) if kind == "file" else ():
        town.publish(rows)
        command(town, "ingest")
        assert Counter(published(town, stored)) == as_set(ALL[:-4])
    command(town, "ingest", "--reconcile", "--delivery", 4 if kind == "file" else 2)
    assert Counter(published(town, stored)) == as_set(wrong)


def test_a_history_read_in_batches_equals_one_read_whole(tmp_path, monkeypatch):
    """The last night's few rows could be read with the month first, and have their own spelling."""
    rows = ALL[ALL.date < "2020-07-05"].astype({"date": "datetime64[s]"})
    rows.loc[rows.index[-3:], "offence"] = "theft"
    written = rows.assign(date=rows.date.dt.strftime("%d/%m/%Y %H:%M"))
    results = []
    for batch_rows in (10_000, 100):
        for module in (reading, files):
            monkeypatch.setattr(module, "BATCH_ROWS", batch_rows)
        (folder := tmp_path / str(batch_rows)).mkdir()
        with new_store(folder) as store:
            town = Department("file", folder, store)
            for delivery in (written[:-3].drop(200), written[:-3], written[-3:]):
                for lost in sorted(folder.glob("*.arrow"))[::2]:
                    lost.unlink()
                assert not town.deliver(delivery)
            assert bool(store.records("private.log_readings")) == (batch_rows == 100)
            results.append(store.connection.sql("FROM incident_rows ORDER BY ALL").df())
    pd.testing.assert_frame_equal(*results)
    assert sorted(results[1].occurred_at) == sorted(rows.date)


def test_old_rows_keep_their_positions_when_only_one_coordinate_is_renamed(tmp_path):
    town = Department("file", tmp_path)
    town.publish(ALL[:500])
    command(town, "ingest")
    town.keys = town.keys.replace('y = "lat"', 'y = "latitude"')
    town.publish(ALL[300:].rename(columns={"lat": "latitude"}))
    command(town, "ingest")
    assert published(town, "SELECT count(lat) FROM incidents") == [(len(ALL),)]
