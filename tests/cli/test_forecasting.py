import json
import subprocess
import sys

import pytest

from tests.support.towns import Town


def crimeforecast(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "crimeforecast", *map(str, arguments)], capture_output=True, text=True
    )


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    town = Town.make(tmp_path_factory.mktemp("cli"), 'models = ["kde"]\nhotspots = 5')
    assert "usable" in crimeforecast("ingest", town.config).stdout
    done = crimeforecast("run", town.config)
    assert done.stdout.splitlines()[-1] == f"Report: {town.config.parent}/city-output/reports/index.html", (
        done.stderr
    )
    return town.config


def test_sql_prints_rows(config):
    query = "SELECT count(*) AS hotspots, max(period_start) AS start FROM hotspots"
    assert json.loads(crimeforecast("sql", config, query, "--format", "json").stdout) == [
        {"hotspots": 5, "start": "2025-01-01"}
    ]
    assert crimeforecast("sql", config, query).stdout.split() == ["hotspots", "start", "5", "2025-01-01"]


def test_an_ascii_terminal_is_no_failure(config, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert crimeforecast("sql", config, "SELECT chr(225) AS letter").stdout.split() == ["letter", "\\xe1"]


def test_backtest_gives_a_verdict(config):
    assert "90% interval" in crimeforecast("backtest", config, "--periods", 2).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["sql", "FROM hotspot"], "hotspots"),
        (["sql", "DELETE FROM runs"], "read-only"),
        (["run", "--as-of", "2022-06-01"], "later list"),
        (["report", "--out", "nowhere"], "Nothing is stored"),
    ],
)
def test_a_mistake_exits_with_2_and_no_traceback(config, arguments, message):
    done = crimeforecast(arguments[0], config, *arguments[1:])
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert message in done.stderr


def test_help_loads_no_heavy_library():
    code = (
        "import sys, crimeforecast.cli; print({'numpy', 'duckdb', 'pydantic', 'prefect'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
