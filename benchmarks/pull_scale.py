"""Nightly pulls beside the first, for a feed of Chicago's size: `python benchmarks/pull_scale.py [ROWS]`.

The feed is made in memory, so this times the mirror and not the network or the parsing of JSON.
"""

import resource
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa

from crimeforecast.config import Config
from crimeforecast.config.area import Area
from crimeforecast.config.sources import IncidentSource
from crimeforecast.pipeline.pull.mirror import Refresh
from crimeforecast.sources.feed import Feed, Page, Window
from crimeforecast.sources.table import RawTable
from crimeforecast.store import STATE_FILE, open_state
from crimeforecast.store.feeds import Mirror

START = np.datetime64("2001-01-01", "s")
SECONDS_APART = 95
PAGE_ROWS = 50_000


class SteadyFeed(Feed):
    def __init__(self, rows: int) -> None:
        self.rows, self.rows_sent = rows, 0
        self.columns = ["id", "date", "offence", "block", "longitude", "latitude"]

    def can_filter(self, column: str) -> bool:
        return True

    def count(self, window: Window | None) -> int:
        return len(self._ids(window))

    def page(self, window: Window | None, cursor: int | None) -> Page:
        offset = cursor or 0
        ids = np.array(self._ids(window)[offset : offset + PAGE_ROWS])
        self.rows_sent += len(ids)
        mixed = ids * 2654435761 % 1_000_003
        values = [
            ids,
            START + ids * SECONDS_APART,
            mixed % 35,
            mixed % 60_000,
            -87 - mixed / 1e6,
            mixed / 1e6,
        ]
        rows = pa.table([pa.array(column).cast(pa.string()) for column in values], self.columns)
        next_cursor = offset + PAGE_ROWS if offset + PAGE_ROWS < self.count(window) else None
        return Page(RawTable(rows), next_cursor, ids.tolist())

    def _ids(self, window: Window | None) -> range:
        days = (window.start, window.end) if window else (None, None)
        first, last = (
            day and -int((START - np.datetime64(day)).astype(int) // SECONDS_APART) for day in days
        )
        return range(self.rows)[first:last]


def main(rows: int) -> None:
    source = IncidentSource(name="crimes", url="http://127.0.0.1/unused", date=("date",))
    area = Area.model_construct(timezone="America/Chicago")
    config = Config.model_construct(area=area)
    with TemporaryDirectory() as folder:
        first = None
        for night, name in enumerate(("first pull", "night 1", "night 2", "night 3", "reconcile")):
            feed, start = SteadyFeed(rows + 900 * night), time.process_time()
            with open_state(Path(folder)) as store:
                mirror = Mirror(store, "benchmark")
                mirror.note(origin="benchmark")
                Refresh(config, mirror, feed, [source]).run(whole=name == "reconcile")
                assert mirror.state["rows"] == feed.rows
            seconds = time.process_time() - start
            first = first or seconds
            print(
                f"{name:10} {feed.rows_sent:>10,} rows, {seconds:5.1f} s of CPU ({seconds / first:4.0%}), "
                f"store {Path(folder, STATE_FILE).stat().st_size / 1e6:.0f} MB, "
                f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB",
                flush=True,
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 8_000_000)
