"""Writes 0.2.0.tar.xz: the same made-up town as `make.py`, with the histories that release 0.2.0 could hold.

    git worktree add ../released d408396
    PYTHONPATH=../released python tests/store/released/make_0_2_0.py

Its file has rolled on and renamed a column, so its older rows are in the store alone. Rows of the file and of
the portal were erased. Never make it again with later code: it stands for what users have on their disks.
"""

import lzma
import tarfile
import tempfile
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path

import pandas as pd
from typer.testing import CliRunner

from tests.store.released.make import NIGHTS, deliver, invent_town

ARCHIVE = Path(__file__).with_name("0.2.0.tar.xz")
ROLLING_DAYS = 120
ERASED_ADDRESS = "3901 8TH ST"
MISTYPED = "adress = '9 QUINCUNX WAY'"


@contextmanager
def deliver_renamed(folder, night):
    """The last few months, with the file's column `address` now called `location`."""
    with deliver(folder, 25, night, night - timedelta(ROLLING_DAYS)):
        file, config = folder / "file.csv", folder / "town.toml"
        file.write_text(file.read_text().replace("address", "location", 1))
        config.write_text(config.read_text().replace('address = "address"', 'address = "location"', 1))
        yield


def erased_ids(folder):
    """One recent case of each source."""
    rows = pd.read_csv(folder / "truth.csv", parse_dates=["occurred"])
    return rows[rows.occurred.dt.date < NIGHTS[0]].groupby("source").case.last().to_dict()


def make(folder):
    from crimeforecast import __version__
    from crimeforecast.cli import app

    def cli(command, *options):
        return CliRunner().invoke(app, [command, str(folder / "town.toml"), *options]).exit_code

    assert __version__ == "0.2.0"
    invent_town(folder)
    with deliver(folder, 25, NIGHTS[0], date.min):
        assert cli("run", "--no-mail", "--as-of", str(NIGHTS[0])) == 0
        for source, case in erased_ids(folder).items():
            assert cli("forget", "--source", source, "--id", case) == 0
        assert cli("forget", "--source", "file", "--where", f"address = '{ERASED_ADDRESS}'") == 0
        assert cli("forget", "--source", "file", "--where", MISTYPED) != 0
    for night in NIGHTS[1:]:
        with deliver_renamed(folder, night):
            assert cli("ingest") == 0
    kept = ["truth.csv", "town.geojson", "town-output/state.duckdb", "town-output/forecasts.duckdb"]
    with tarfile.open(ARCHIVE, "w:xz", preset=9 | lzma.PRESET_EXTREME) as archive:
        for name in kept:
            archive.add(folder / name, name)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make(Path(scratch))
