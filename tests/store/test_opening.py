import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

from crimeforecast.errors import CrimeForecastError, InputError
from crimeforecast.operations.backup import back_up
from crimeforecast.store import StoreBusyError, locked, migrations, open_published, open_state
from crimeforecast.store.publish import publish
from tests.support.operations import rows

DIE_AFTER = "import duckdb, os, sys; c = duckdb.connect(sys.argv[1]); c.execute(sys.argv[2]); os._exit(0)"


@pytest.fixture
def out(tmp_path):
    with open_state(tmp_path / "out") as store:
        publish(store, tmp_path / "out")
    return tmp_path / "out"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def change_and_die(file, statement):
    """The change stays in the write-ahead log, which opening for writing would fold into the file."""
    file.chmod(0o644)
    subprocess.run([sys.executable, "-c", DIE_AFTER, file, statement], check=True)
    assert file.with_name(f"{file.name}.wal").exists()


@pytest.mark.parametrize("name", ["state.duckdb", "forecasts.duckdb"])
def test_a_store_from_a_newer_release_is_refused_untouched(out, name):
    change_and_die(out / name, "UPDATE store_version SET version = 999")
    if name == "forecasts.duckdb":
        (out / "state.duckdb").unlink()
        (out / ".lock").unlink(missing_ok=True)
    before = contents(out)
    with pytest.raises(InputError, match="newer crimeforecast"), open_state(out):
        pass
    assert contents(out) == before


def test_history_is_not_published_over_when_the_working_store_is_lost(out):
    (out / "state.duckdb").unlink()
    with pytest.raises(InputError, match="would erase its history"), open_state(out):
        pass
    assert not (out / "state.duckdb").exists()


def test_a_failed_migration_applies_none(out, monkeypatch):
    known = migrations.migrations()
    later = {900: "CREATE TABLE added (x INTEGER)", 901: "SELECT error('broken')"}
    monkeypatch.setattr(migrations, "migrations", lambda: known | later)
    with pytest.raises(duckdb.Error, match="broken"), open_state(out):
        pass
    assert rows(out / "state.duckdb", "SELECT version FROM store_version") == [(max(known),)]
    assert rows(out / "state.duckdb", "FROM duckdb_tables() WHERE table_name = 'added'") == []


def test_a_store_cut_short_at_its_birth_is_made_again(tmp_path):
    (tmp_path / ".work").mkdir()
    (tmp_path / ".work" / "state.duckdb.draft").write_bytes(b"DUCK")
    with open_state(tmp_path) as store:
        assert store.records("runs") == []


def test_a_damaged_working_store_is_named_and_kept(out):
    (out / "state.duckdb").write_bytes(b"nonsense" * 2000)
    with pytest.raises(CrimeForecastError, match="must come from a backup"), open_state(out):
        pass
    assert (out / "state.duckdb").read_bytes() == b"nonsense" * 2000


def test_a_damaged_published_store_is_replaced(out):
    (out / "forecasts.duckdb").unlink()
    (out / "forecasts.duckdb").write_bytes(b"nonsense" * 2000)
    with open_state(out) as store:
        publish(store, out)
    with open_published(out) as store:
        assert store.records("runs") == []


@pytest.mark.skipif(sys.platform == "win32", reason="its helper needs POSIX")
def test_a_client_on_the_working_store_is_named(out):
    from tests.support.faults import held_open

    with (
        held_open(out / "state.duckdb", "write"),
        pytest.raises(CrimeForecastError, match="Another program holds") as refusal,
        open_state(out),
    ):
        pass
    assert refusal.value.exit_status == 1


def test_a_second_run_is_refused(out):
    def second_run():
        with open_state(out, wait_seconds=0):
            pass

    with locked(out), ThreadPoolExecutor(1) as other, pytest.raises(StoreBusyError):
        other.submit(second_run).result()


def test_a_backup_holds_what_a_killed_run_had_committed(out, tmp_path):
    change_and_die(out / "state.duckdb", "INSERT INTO data_warnings VALUES ('pull', NULL, 'kind', 'kept')")
    back_up(out, tmp_path / "backups" / "monday.duckdb")
    assert list(contents(tmp_path / "backups")) == ["monday.duckdb"]
    assert rows(tmp_path / "backups" / "monday.duckdb", "SELECT message FROM data_warnings") == [("kept",)]


def test_a_backup_overwrites_nothing_unasked_and_never_a_store(out, tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(InputError, match="--replace"):
        back_up(out, tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "mine"
    with pytest.raises(InputError, match="the store itself"):
        back_up(out, out / "forecasts.duckdb", replace=True)
    back_up(out, tmp_path / "notes", replace=True)
    assert rows(tmp_path / "notes", "FROM runs") == []


def test_a_killed_runs_log_is_not_replayed_into_a_restored_backup(out, tmp_path):
    back_up(out, tmp_path / "backup.duckdb")
    warn = "INSERT INTO data_warnings VALUES ('pull', NULL, 'kind', '{}')"
    change_and_die(out / "state.duckdb", warn.format("before the restore"))
    shutil.copy(tmp_path / "backup.duckdb", out / "state.duckdb")
    with open_state(out) as store:
        assert store.records("data_warnings") == []
    change_and_die(out / "state.duckdb", warn.format("after it"))
    with open_state(out) as store:
        assert [row["message"] for row in store.records("data_warnings")] == ["after it"]


def test_the_published_store_has_the_format_that_old_clients_read(out):
    for _ in ("copied anew", "refreshed"):
        tags = "SELECT tags['storage_version'] FROM duckdb_databases() WHERE database_name = 'forecasts'"
        assert rows(out / "forecasts.duckdb", tags) == [("v1.0.0+",)]
        with open_state(out) as store:
            publish(store, out)
