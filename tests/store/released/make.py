"""Writes 0.1.0.tar.xz: a made-up town's output folder and backup, as release 0.1.0 left them.

    git worktree add ../released 25ba2ac
    PYTHONPATH=../released python tests/store/released/make.py

Never make it again with later code: it stands for what users have on their disks.
"""

import lzma
import tarfile
import tempfile
from contextlib import closing
from datetime import date
from http.server import ThreadingHTTPServer
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import shapely

from tests.support import portal_server
from tests.support.portals import Socrata
from tests.support.smtp import mail_server

ARCHIVE = Path(__file__).with_name("0.1.0.tar.xz")
NIGHTS = [date(2025, 1, 6), date(2025, 2, 3), date(2025, 3, 3)]
NEXT_NIGHT = date(2025, 3, 31)
PORT = 21873  # stored rows belong to their portal's address
CONFIGURATION = f"""\
[area]
name = "Town"
timezone = "America/Chicago"
boundary = "town.geojson"

[[incidents]]
name = "file"
path = "file.csv"
id = "case"
date = "occurred"
offence = "offence"
address = "address"
x = "x"
y = "y"
crs = "EPSG:4326"

[[incidents]]
name = "portal"
url = "http://127.0.0.1:{PORT}{Socrata.path}"
id = "case"
date = "occurred"
offence = "offence"
address = "address"

[[forecast]]
name = "all"
horizon = "4 weeks"
hotspots = 4
models = ["kde"]
backtest_periods = 2

[email]
host = "127.0.0.1"
port = SMTP_PORT
security = "none"
sender = "analysis@example.org"
to = "chief@example.org"
"""


def deliver(folder, smtp_port, until, since=date.min):
    """Write the configuration and the file as on one night, and return the portal's server, to be closed."""
    rows = pd.read_csv(folder / "truth.csv", parse_dates=["occurred"])
    rows = rows[rows.occurred.dt.date.between(since, until, inclusive="left")]
    (folder / "town.toml").write_text(CONFIGURATION.replace("SMTP_PORT", str(smtp_port)))
    rows[rows.source == "file"].drop(columns="source").to_csv(folder / "file.csv", index=False)
    served = [
        row | {"occurred": row["occurred"].to_pydatetime(), "point": (row["x"], row["y"])}
        for row in rows[rows.source == "portal"].drop(columns="source").to_dict("records")
    ]
    portal = Socrata(
        [{name: value for name, value in row.items() if name not in ("x", "y")} for row in served]
    )
    portal.page_cap = 5000
    with mock.patch.object(
        portal_server,
        "ThreadingHTTPServer",
        lambda _, handler: ThreadingHTTPServer(("127.0.0.1", PORT), handler),
    ):
        return closing(portal_server.Server(portal))


def invent_town(folder, count=2000, days=820):
    rng = np.random.default_rng(0)
    corner = rng.choice(40, count, p=(weights := 1 / np.arange(3, 43)) / weights.sum())
    corners = rng.uniform((-90.249, 38.601), (-90.236, 38.611), (40, 2))
    x, y = (corners[corner] + rng.normal(0, 0.0002, (count, 2))).round(4).T
    source = rng.choice(["file", "portal"], count)
    theirs = rng.choice(["ASSAULT", "ROBBERY"], count)
    rows = {
        "source": source,
        "case": [f"C{number}" for number in range(count)],
        "occurred": pd.Timestamp(NEXT_NIGHT)
        - pd.to_timedelta(np.sort(rng.integers(1, days * 24, count))[::-1], "h"),
        "offence": np.where(
            source == "file", rng.choice(["THEFT", "BURGLARY", "FOUND PROPERTY"], count), theirs
        ),
        "address": [f"{100 * number + 1} {number % 7 + 4}TH ST" for number in corner],
    }
    pd.DataFrame(rows).assign(x=x, y=y).to_csv(folder / "truth.csv", index=False)
    (folder / "town.geojson").write_text(shapely.to_geojson(shapely.box(-90.25, 38.6, -90.235, 38.612)))


def make(folder):
    from crimeforecast import __version__
    from crimeforecast.config import load_config
    from crimeforecast.operations.backup import back_up
    from crimeforecast.pipeline import stages

    assert __version__ == "0.1.0"
    invent_town(folder)
    with mail_server(folder, "none") as inbox:
        for night in NIGHTS:
            with (
                deliver(folder, inbox.port, night),
                mock.patch("crimeforecast.pipeline.feed_days.today", return_value=night),
            ):
                stages.run(load_config(folder / "town.toml"))
    back_up(folder / "town-output", folder / "backup.duckdb")
    kept = ["truth.csv", "town.geojson", "backup.duckdb"]
    kept += [f"town-output/{name}" for name in ("state.duckdb", "forecasts.duckdb", "mail/journal.jsonl")]
    with tarfile.open(ARCHIVE, "w:xz", preset=9 | lzma.PRESET_EXTREME) as archive:
        for name in kept:
            archive.add(folder / name, name)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make(Path(scratch))
