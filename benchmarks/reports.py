"""The figures in docs/speed.md: what St. Louis's reports cost in time and on disk.

Usage: python benchmarks/reports.py
"""

import gzip
import os
import tempfile
from pathlib import Path

from cities import configure, crimeforecast

TARGET_SECONDS, TARGET_MB = 5, 3


def child_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def main(folder: Path) -> None:
    config = configure(folder, "st_louis")
    crimeforecast("run", config, "--as-of", "2019-01-01")
    before = child_seconds()
    crimeforecast("report", config)
    seconds = child_seconds() - before
    print(f"crimeforecast report: {seconds:.1f} s of CPU, {seconds / TARGET_SECONDS:.2f} of the target")

    reports = folder / "city-output" / "reports"
    megabytes = (reports / "briefing-assault.html").stat().st_size / 1e6
    print(f"The briefing: {megabytes:.2f} MB, {megabytes / TARGET_MB:.2f} of the target")
    kept = [path.read_bytes() for path in (reports / "archive").rglob("*.html")]
    on_disk, in_store = sum(map(len, kept)) / 1e6, sum(len(gzip.compress(page, 6)) for page in kept) / 1e6
    print(f"One list, {len(kept)} kept briefings: {on_disk:.2f} MB of files, {in_store:.2f} MB in the store")
    a_list = on_disk + in_store
    print(f"A year of lists: {12 * a_list:.0f} MB monthly, {52 * a_list:.0f} MB weekly")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
