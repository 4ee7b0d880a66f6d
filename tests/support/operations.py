"""A small city on two successive days, real processes to run it, and checks on what they leave."""

import os
import shutil
import socket
import subprocess
import sys
import time
from datetime import date, datetime, timedelta

import duckdb
import pyarrow.compute as pc
import pyarrow.parquet as pq

from crimeforecast.sources.simulation import write_simulated_city
from crimeforecast.store.tables import tables_with_lifetime

ENVIRONMENT = {"OMP_NUM_THREADS": "1"}
PATIENCE_SECONDS = 300
YESTERDAY = date.today() - timedelta(1)  # where a feed must end for its list to be mailed


def write_city(folder, settings='models = ["kde"]\n', before=None, end=date(2025, 1, 1)):
    """`settings` continue the [[forecast]] table. With `before`, the incidents stop early."""
    config = write_simulated_city(folder, years=4, incidents_a_year=1500, width_km=2, end=end)
    config.write_text(config.read_text() + settings)
    if before:
        rows = pq.read_table(folder / "incidents.parquet")
        pq.write_table(rows.filter(pc.field("occurred") < before), folder / "incidents.parquet")
    return config


def two_nights(folder, settings):
    """Return a configuration, and an output folder that is a month behind it: the next run issues a list."""
    config = write_city(
        folder, settings, before=datetime.fromordinal(YESTERDAY.toordinal() - 31), end=YESTERDAY
    )
    succeed("run", config, "--out", folder / "before")
    return write_city(folder, settings, end=YESTERDAY), folder / "before"


def copy_of(out, target):
    shutil.copytree(out, target, dirs_exist_ok=True)
    return target


def email_table(port):
    return (
        f'\n[email]\nhost = "127.0.0.1"\nport = {port}\nsecurity = "none"\nsender = "forecast@example.org"\n'
        'to = "chief@example.org"\noperator = "operator@example.org"\n'
    )


def start(*arguments, module="crimeforecast", env=None, **options):
    """In a process group of its own, by which its children can be found."""
    return subprocess.Popen(
        [sys.executable, "-m", module, *map(str, arguments)],
        env=os.environ | ENVIRONMENT | (env or {}),
        text=True,
        start_new_session=True,
        **{"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT} | options,
    )


def finish(process):
    output, _ = process.communicate(timeout=PATIENCE_SECONDS)
    return process.returncode, output


def succeed(*arguments):
    status, output = finish(start(*arguments))
    assert status == 0, output
    return output


def wait_for(condition, what, seconds=PATIENCE_SECONDS):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.3)
    return found


def group_members(process):
    """The command lines of the living processes that `process` is or started, by process id."""
    import psutil

    members = {}
    for other in psutil.process_iter(["status", "cmdline"]):
        try:
            if os.getpgid(other.pid) == process.pid and other.info["status"] != psutil.STATUS_ZOMBIE:
                members[other.pid] = " ".join(other.info["cmdline"] or [])
        except ProcessLookupError:
            continue
    return members


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def rows(file, query):
    with duckdb.connect(file, read_only=True) as connection:
        return connection.execute(query).fetchall()


def results(out):
    """Every published table but the logs, without the columns that say which run made it."""
    with duckdb.connect(out / "forecasts.duckdb", read_only=True) as connection:
        tables = connection.execute("SELECT table_name FROM duckdb_tables()").fetchall()
        columns = "COLUMNS(lambda name: name NOT IN ('run_id', 'revision'))"
        return {
            table: sorted(map(repr, connection.execute(f"SELECT {columns} FROM {table}").fetchall()))
            for (table,) in tables
            if table not in [log.name for log in tables_with_lifetime("log")]
        }


def whole_pages(out):
    """The names of the reports, each checked to be complete."""
    pages = sorted((out / "reports").rglob("*.html"))
    for page in pages:
        assert page.read_text(encoding="utf-8").rstrip().endswith("</html>"), page
    return [page.relative_to(out).as_posix() for page in pages]


def leftovers(out):
    return [path.name for path in out.rglob("*") if path.suffix in (".draft", ".tmp", ".wal")]
