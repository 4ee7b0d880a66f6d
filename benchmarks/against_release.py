"""The weekly forecast of St. Louis larceny, side by side with release 0.1.0. Keep the machine idle.

Usage: python benchmarks/against_release.py [ROUNDS]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from cities import COMMAND, query
from speed import st_louis_until

RELEASE = "25ba2ac"
CHECKOUT = Path(__file__).resolve().parents[1]
WEEKLY = 'offences = ["LARC*"]\nhorizon = "1 week"'
NIGHTS = ("2019-06-11", "2019-06-12", "2019-06-13", "2019-06-14")


def seconds(code: Path, folder: Path, day: str) -> float:
    config, started = st_louis_until(folder, day, WEEKLY), time.perf_counter()
    subprocess.run(
        [*COMMAND, "run", config],
        cwd=code,
        env=os.environ | {"PYTHONPATH": str(code)},
        check=True,
        capture_output=True,
    )
    return time.perf_counter() - started


def main(scratch: Path, rounds: int) -> None:
    release = scratch / "release"
    subprocess.run(["git", "clone", "--quiet", CHECKOUT, release], check=True)
    subprocess.run(["git", "checkout", "--quiet", RELEASE], cwd=release, check=True)
    packages = [code / "crimeforecast" for code in (release, CHECKOUT)]
    subprocess.run([sys.executable, "-m", "compileall", "-q", *packages], check=True)
    first: dict[Path, list[float]] = {release: [], CHECKOUT: []}
    later: dict[Path, list[float]] = {release: [], CHECKOUT: []}
    for number in range(rounds):
        for night in NIGHTS:
            for side, code in enumerate(first):
                took = seconds(code, scratch / f"{number}-{side}", night)
                (first if night == NIGHTS[0] else later)[code].append(took)
    for name, times in (("From an empty folder", first), ("One more day", later)):
        old, new = map(median, times.values())
        print(f"{name}: {new:.1f} s against {old:.1f} s, {old / new:.2f} times as fast")
    seconds(CHECKOUT, scratch / "fresh", NIGHTS[-1])
    used, fresh = (
        query(scratch / name / "city.toml", "FROM latest_forecast ORDER BY cell_id")
        for name in ("0-1", "fresh")
    )
    print(f"The last night equals a fresh build: {used.equals(fresh)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name), int(sys.argv[1]) if sys.argv[1:] else 1)
