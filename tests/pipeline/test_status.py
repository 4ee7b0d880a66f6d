import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from typer.testing import CliRunner

from crimeforecast.cli import app
from crimeforecast.cli.forecasting import _print_summary
from crimeforecast.config import load_config
from crimeforecast.errors import CrimeForecastError, InputError
from crimeforecast.operations.status import Status, missed_run, problems, read_status
from crimeforecast.pipeline import stages
from crimeforecast.pipeline.commands import command
from crimeforecast.store import open_state
from crimeforecast.workers import Workers
from tests.support.operations import copy_of, email_table, rows, write_city

NOW = datetime(2025, 6, 10, 12, tzinfo=UTC)


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    config = load_config(write_city(tmp_path_factory.mktemp("city")))
    stages.run(config)
    return config


@pytest.fixture
def config(first_run, tmp_path):
    return load_config(first_run.path, copy_of(first_run.out, tmp_path / "out"))


def status(config):
    result = CliRunner().invoke(app, ["status", str(config.path), "--out", str(config.out)])
    return result.exit_code, result.output


def run(hours_ago, outcome="succeeded", name="run", replay=False):
    started = (NOW - timedelta(hours=hours_ago)).replace(tzinfo=None)
    return {"command": name, "started_at": started, "outcome": outcome, "replay": replay, "message": None}


def test_status_shows_runs_feeds_and_warnings(config):
    with open_state(config.out) as store:
        store.insert("data_warnings", stage="pull", kind="down", message="police is \x1b[2Jdown")
        store.insert("feeds", source="calls", origin="portal", error="refused")
    code, output = status(config)
    assert code == 0
    lines = {line.split()[0]: line for line in output.splitlines() if line}
    assert lines["1"].endswith("2025-01-01  succeeded")
    assert "2024-12-31" in lines["police"]
    assert "never; failed since" in lines["calls"]
    assert lines["Warning:"] == "Warning: police is  [2Jdown"


def test_a_warning_printed_after_a_run_cannot_control_the_terminal(config, capsys):
    with command(config, "ingest") as store:
        store.insert("data_warnings", stage="pull", kind="down", message="police is \x1b[2Jdown")
    _print_summary(config.out, "ingest")
    assert "Warning: police is  [2Jdown" in capsys.readouterr().out.splitlines()


def test_status_sees_a_failure_that_published_nothing(config):
    with pytest.raises(InputError), command(config, "run"):
        raise InputError("no such column")
    assert rows(config.out / "forecasts.duckdb", "SELECT outcome FROM runs") == [("succeeded",)]
    code, output = status(config)
    assert code == 1
    assert "The last run failed. no such column" in output


def test_an_open_run_is_in_progress_while_it_has_the_lock_and_interrupted_after(config):
    with open_state(config.out) as store, ThreadPoolExecutor(1) as other:
        store.execute("runs/start", command="run", now=datetime(2100, 1, 1), version="", configuration=None)
        meanwhile = other.submit(read_status, config.out).result()
    assert meanwhile.in_progress
    assert [run["outcome"] for run in meanwhile.runs] == ["succeeded"]
    code, output = status(config)
    assert code == 1
    assert "was interrupted" in output


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ([run(25.5)], []),
        ([run(27)], ["overdue"]),
        ([run(1, name="ingest"), run(27)], ["overdue"]),
        ([run(1, name="ingest"), run(2, "failed")], ["run failed"]),
        ([run(1, "failed", "ingest"), run(2)], ["ingest failed"]),
        ([run(1, "failed", "effect"), run(2)], []),
        ([run(1, name="annual"), run(30, "failed")], []),
        ([run(900, replay=True)], []),
        ([], ["No run"]),
    ],
)
def test_problems(first_run, runs, expected):
    found = problems(first_run, Status(runs, [], [], False), NOW)
    assert len(found) == len(expected)
    assert all(words in problem for words, problem in zip(expected, found, strict=True))


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ([], None),
        ([run(3), run(27)], None),
        ([run(3, "failed"), run(27)], None),
        ([run(3, "interrupted"), run(27)], ("nightly", datetime(2025, 6, 10, 8, 30, tzinfo=UTC))),
        ([run(24 * 9)], ("nightly", datetime(2025, 6, 10, 8, 30, tzinfo=UTC))),
        ([run(24 * 200)], ("annual", datetime(2025, 1, 15, 11, tzinfo=UTC))),
        ([run(3), run(24 * 100, name="annual"), run(24 * 200)], None),
    ],
)
def test_any_downtime_is_owed_one_run(first_run, runs, expected):
    assert missed_run(first_run, runs, NOW) == expected


def test_a_failure_is_recorded_without_secrets(config, monkeypatch):
    with_mail = config.path.with_name("with_mail.toml")
    with_mail.write_text(config.path.read_text() + email_table(25))
    monkeypatch.setenv("CRIMEFORECAST_SMTP_PASSWORD", "correct horse")
    with pytest.raises(ValueError), command(load_config(with_mail, config.out), "run"):
        raise ValueError("sent correct horse as correct+horse")
    assert read_status(config.out).runs[0]["message"] == "ValueError: sent [secret] as [secret]"


def test_a_dead_worker_is_a_short_message(config):
    with (
        pytest.raises(CrimeForecastError, match="worker process was killed"),
        command(config, "run"),
        closing(Workers()) as workers,
    ):
        workers.submit(os._exit, 1)()
