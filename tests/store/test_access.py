"""What holds addresses is closed to other accounts; reports are not. And a swap that is refused."""

import os
import shutil
import sys
from datetime import date
from pathlib import Path

import pytest

from crimeforecast.errors import InputError
from crimeforecast.pipeline import stages
from tests.support.operations import rows
from tests.support.outputs import City

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes")


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    return City.simulate(tmp_path_factory.mktemp("city"), end=date(2025, 1, 1)).run()


@pytest.fixture
def city(published, tmp_path):
    usual = os.umask(0o022)
    yield published.copy(tmp_path / "city")
    os.umask(usual)


def open_to(bits, out):
    """The files outside reports/ and plans/ that the group (0o070) or others (0o007) can reach and read."""
    return {
        file.name
        for file in out.rglob("*")
        if file.is_file()
        and file.stat().st_size
        and file.relative_to(out).parts[0] not in ("reports", "plans")
        if file.stat().st_mode & bits and file.parent.stat().st_mode & bits
    }


def test_an_open_folder_is_closed_and_stays_so_during_a_run(city, tmp_path):
    (city.out / "mail").mkdir(exist_ok=True)
    (city.out / "mail/journal.jsonl").write_text("\n")
    for name in ("state.duckdb", "forecasts.duckdb", "mail/journal.jsonl"):
        (city.out / name).chmod(0o644)
    seen, open_files = set(), set()

    def watched(stage, forecast, work):
        result = work()
        seen.update(file.name for file in city.out.iterdir() if file.stat().st_size)
        open_files.update(open_to(0o007, city.out))
        return result

    city.configure("hotspots = 6", instead_of="hotspots = 5")
    stages.run(city.config, stage=watched)
    assert "state.duckdb.wal" in seen
    assert open_files | open_to(0o077, city.out) == set()
    assert (city.out / "reports" / "index.html").stat().st_mode & 0o777 == 0o644
    city.cli("backup", tmp_path / "backup.duckdb")
    assert (tmp_path / "backup.duckdb").stat().st_mode & 0o777 == 0o600


def test_what_others_read_is_made_in_no_folder_that_windows_would_close(city, monkeypatch):
    """There, mode 0o700 gives a folder's files an owner-only access list, which they keep when moved out."""
    closed, moved, mkdir, replace = set(), {}, os.mkdir, os.replace

    def making(path, mode=0o777, **options):
        mkdir(path, mode, **options)
        if mode == 0o700:
            closed.add(Path(path))

    def moving(source, target):
        replace(source, target)
        moved[Path(target).name] = Path(source).parent

    shutil.rmtree(city.out / ".work")
    monkeypatch.setattr(os, "mkdir", making)
    monkeypatch.setattr(os, "replace", moving)
    city.configure('[[export]]\npath = "gis/live.csv"').run().cli("export", "--format", "csv")
    assert {"forecasts.duckdb", "live.csv"} < moved.keys()
    assert any(name.startswith("cells-") for name in moved)
    assert closed & set(moved.values()) == set()


def test_a_named_group_may_read_the_published_store_alone(city):
    import grp

    own = grp.getgrall() if os.geteuid() == 0 else map(grp.getgrgid, [os.getegid(), *os.getgroups()])
    group = max(own, key=lambda group: group.gr_gid)
    table = f'[output]\nsql_readers = "{group.gr_name}"'
    city.configure(table).run()
    assert (open_to(0o070, city.out), open_to(0o007, city.out)) == ({"forecasts.duckdb"}, set())
    assert (city.out / "forecasts.duckdb").stat().st_gid == group.gr_gid
    with pytest.raises(InputError, match="'no such group' is not a group"):
        city.configure('"no such group"', instead_of=f'"{group.gr_name}"').run()
    city.configure("", instead_of='[output]\nsql_readers = "no such group"').run()
    assert open_to(0o077, city.out) == set()


def test_where_the_swap_is_refused_every_command_gives_the_new_list(city, monkeypatch, caplog):
    def as_on_windows(source, target, replace=Path.replace):
        if Path(target).name == "forecasts.duckdb":
            raise PermissionError(13, "Access is denied")
        return replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", as_on_windows)
        city.configure("hotspots = 6", instead_of="hotspots = 5").run()
        printed = city.configure("hotspots = 7", instead_of="hotspots = 6").cli("run")
    assert rows(city.out / "forecasts.duckdb", "SELECT count(*) FROM hotspots") == [(5,)]
    assert " 7  2025-01-01" in printed
    assert "forecasts.duckdb is out of date" in caplog.text
    [exported] = city.cli("export", "--what", "hotspots", "--format", "csv").splitlines()
    assert len(Path(exported).read_text().splitlines()) == 1 + 7
    last = city.sql("FROM hotspots").iloc[-1]
    assert "ranked 7" in city.cli("lookup", last.lat, last.lon)
    assert open_to(0o077, city.out) == {Path(exported).name}

    city.run()
    assert rows(city.out / "forecasts.duckdb", "SELECT count(*) FROM hotspots") == [(7,)]
    assert not (city.out / "forecasts-pending.duckdb").exists()
