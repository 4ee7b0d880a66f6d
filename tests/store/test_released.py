"""What release 0.1.0 stored opens whole, and goes on."""

import gzip
import shutil
import tarfile
from datetime import timedelta

import duckdb
import pandas as pd
import pyarrow.compute as pc
import pytest
from typer.testing import CliRunner

from crimeforecast.cli import app
from crimeforecast.config import load_config
from crimeforecast.pipeline import stages
from crimeforecast.report.mail.due import all_mailings, still_due
from crimeforecast.store import open_published, open_state
from tests.store.released.make import ARCHIVE, NEXT_NIGHT, NIGHTS, deliver
from tests.support.old_client import rows_by_old_client
from tests.support.smtp import mail_server

HISTORY = {
    "incident_rows": "source, id, occurred_at, offence, address, count, lon, lat",
    "hotspot_lists": "* EXCLUDE (offences)",  # the old default is now spelt out
    "hotspot_history": "*",
    "baseline_history": "*",
    "track_record": "*",
    "mail_log": "*",
    "runs": "*",
}


@pytest.fixture
def town(tmp_path, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def as_released(town):
    """Read without any of our code."""
    with duckdb.connect(town / "town-output/state.duckdb", read_only=True) as released:
        assert released.sql("SELECT version FROM store_version").fetchall() == [(9,)]
        tables = {
            name: released.sql(f"SELECT {columns} FROM {name}").to_arrow_table()
            for name, columns in HISTORY.items()
        }
        return tables, dict(released.sql("SELECT path, content FROM private.kept_reports").fetchall())


def assert_kept(tables, store):
    for name, old in tables.items():
        now = store.connection.sql(f"SELECT {', '.join(old.column_names)} FROM {name}").to_arrow_table()
        assert len(old) > 1, name
        assert set(map(repr, old.to_pylist())) - set(map(repr, now.to_pylist())) == set(), name


def test_the_working_store_opens_whole_and_owes_no_mail(town):
    tables, _ = as_released(town)
    with deliver(town, 25, NIGHTS[-1]), open_state(town / "town-output") as store:
        assert_kept(tables, store)
        config = load_config(town / "town.toml")
        [mailing], _ = all_mailings(config, config.email, store)
        assert len(mailing.readers) == 1
        assert still_due(config.email, store, mailing, retry_unknown=True).readers == []


def test_commands_that_only_read_work_before_the_first_new_run(town):
    out, (tables, _) = town / "town-output", as_released(town)
    before = {store: store.read_bytes() for store in out.glob("*.duckdb")}
    top = tables["hotspot_history"].filter(pc.field("list_id") == 3).sort_by("rank").to_pylist()[0]

    def cli(command, *arguments):
        line = [command, str(town / "town.toml"), *map(str, arguments)]
        return CliRunner().invoke(app, line, catch_exceptions=False).stdout

    with deliver(town, 25, NIGHTS[-1]):
        assert top["label"] in cli("lookup", top["lat"], top["lon"])
        assert "hotspots-all.csv" in cli("export", "--format", "csv")
        assert "2025-03-03  succeeded" in cli("status")
    assert top["label"] in (out / "exports/hotspots-all.csv").read_text(encoding="utf-8")
    with open_published(out) as store:
        assert_kept(tables, store)
    assert before == {store: store.read_bytes() for store in before}


@pytest.mark.parametrize("command", ["report", "email", "backup"])
def test_commands_that_store_work_before_the_first_new_run(town, command):
    extra = {"email": ["--dry-run"], "backup": [str(town / "new.duckdb")]}.get(command, [])
    with deliver(town, 25, NIGHTS[-1]):
        result = CliRunner().invoke(app, [command, str(town / "town.toml"), *extra], catch_exceptions=False)
    assert result.exit_code == 0


@pytest.mark.parametrize("start", ["its folder", "its backup", "its folder, with only recent rows to read"])
def test_another_night_finds_everything_whole(town, start):
    (tables, pages), out = as_released(town), town / "town-output"
    if start == "its backup":
        shutil.rmtree(out)
        out.mkdir()
        shutil.copy(town / "backup.duckdb", out / "state.duckdb")
    since = NEXT_NIGHT - timedelta(120 if "recent" in start else 9999)

    with mail_server(town, "none") as inbox, deliver(town, inbox.port, NEXT_NIGHT, since):
        stages.run(load_config(town / "town.toml"), stages.Options(as_of=NEXT_NIGHT))

    tables["track_record"] = tables["track_record"].filter(pc.field("matured"))
    with open_published(out) as store:
        assert_kept(tables, store)
        assert sorted(store.read("incident_rows").id) == sorted(pd.read_csv(town / "truth.csv").case)
        record = store.read("track_record").sort_values("list_id")
        assert record.period_start.dt.date.tolist() == [*NIGHTS, NEXT_NIGHT]
        assert record.matured.tolist() == [True, True, True, False]
    assert rows_by_old_client(out / "forecasts.duckdb")["hotspot_incidents"] > 0
    assert len(pages) == len(NIGHTS)
    for path, content in pages.items():
        assert (out / "reports" / path).read_bytes() == gzip.decompress(content)
        assert path in (out / "reports/index.html").read_text(encoding="utf-8")
    assert [message for _, message in inbox.messages if "hotspots for" in message["Subject"]] == []
