import shutil
import sys
from pathlib import Path

import pytest

from crimeforecast.config import load_config
from crimeforecast.operations.status import read_status
from crimeforecast.pipeline import stages
from tests.support.operations import (
    finish,
    group_members,
    results,
    rows,
    start,
    succeed,
    wait_for,
    whole_pages,
)
from tests.support.smtp import mail_server

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    from tests.support.faults import Night

    folder = tmp_path_factory.mktemp("night")
    with mail_server(folder, "none") as inbox:
        yield Night(folder, inbox, 'models = ["kde"]\nbacktest_periods = 1\n')


@pytest.mark.parametrize("line", ["violence: score", "publish", "report"])
def test_a_killed_run_loses_nothing(night, line):
    assert night.kill(line, 0.3)[0] == "killed"


def test_a_run_that_cannot_write_ends_in_a_short_message(night):
    assert night.limit_file_size(100_000) == ("failed", "old", "mailed once")


def test_two_runs_at_once_issue_and_mail_one_list(night):
    assert night.run_twice_at_once()[2] == "mailed once"


def test_a_client_on_the_published_store_blocks_no_run(night):
    assert night.hold_published("read") == ("succeeded", "new", "mailed once")


def test_a_published_store_that_cannot_be_replaced_stops_neither_report_nor_mail(night, monkeypatch):
    def as_on_windows(source, target, replace=Path.replace):
        if Path(target).name == "forecasts.duckdb":
            raise PermissionError(13, "Access is denied")
        return replace(source, target)

    out = night.fresh()
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", as_on_windows)
        index = stages.run(load_config(night.config, out))
    assert results(out) == night.old
    assert "could not be replaced" in index.read_text()
    assert night.inbox.recipients == ["chief@example.org"]
    status = read_status(out)
    assert status.runs[0]["outcome"] == "succeeded"
    assert "not_published" in [warning["kind"] for warning in status.warnings]
    assert night.check_recovery(out) == "mailed once"


def test_a_backup_restored_elsewhere_keeps_all_history_and_resends_nothing(night, tmp_path):
    out = night.fresh()
    stages.run(load_config(night.config, out))
    succeed("backup", night.config, tmp_path / "backup.duckdb", "--out", out)
    restored = tmp_path / "restored"
    restored.mkdir()
    shutil.copy(tmp_path / "backup.duckdb", restored / "state.duckdb")
    moved = shutil.copytree(night.folder, tmp_path / "city", ignore=shutil.ignore_patterns("out", "before"))

    stages.run(load_config(moved / "city.toml", restored))

    assert results(restored) == night.new
    assert whole_pages(restored) == night.new_pages
    assert rows(restored / "forecasts.duckdb", "SELECT count(*) FROM runs") == [(3,)]
    assert night.inbox.recipients == ["chief@example.org"]


def test_cron_users_can_have_a_failure_mailed(night):
    out, broken = night.fresh(), night.folder / "broken.toml"
    broken.write_text(night.config.read_text().replace("incidents.parquet", "gone.parquet"))
    assert finish(start("run", broken, "--out", out))[0] == 2
    assert night.inbox.messages == []
    assert finish(start("run", broken, "--out", out, "--mail-failure"))[0] == 2
    [(recipient, notice)] = night.inbox.messages
    assert recipient == "operator@example.org"
    assert "gone.parquet" in notice.get_content()


def test_workers_end_with_a_killed_parent(tmp_path):
    (tmp_path / "parent.py").write_text(
        "import time\nfrom crimeforecast.workers import Workers\nworkers = Workers()\n"
        "print(workers.submit(abs, -1)(), flush=True)\nworkers.submit(time.sleep, 600)()\n"
    )
    parent = start(module="parent", cwd=tmp_path)
    assert parent.stdout.readline() == "1\n"
    assert len(group_members(parent)) > 1
    parent.kill()
    parent.wait()
    assert wait_for(lambda: not group_members(parent), "the workers to end", seconds=45)
