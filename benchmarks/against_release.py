"""St. Louis's forecasts, side by side with earlier releases. Keep the machine idle.

The weekly forecast of larceny is timed against 0.1.0, and the yearly one of assault against 0.2.0.

Usage: python benchmarks/against_release.py [ROUNDS] [weekly] [yearly]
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

CHECKOUT = Path(__file__).resolve().parents[1]
# The commit of each case's release, and its forecast's keys; None keeps those of the city's own file.
CASES = {"weekly": ("25ba2ac", 'offences = ["LARC*"]\nhorizon = "1 week"'), "yearly": ("d408396", None)}
NIGHTS = ("2019-06-11", "2019-06-12", "2019-06-13", "2019-06-14")


def seconds(code: Path, config: Path) -> float:
    started = time.perf_counter()
    subprocess.run(
        [*COMMAND, "run", config],
        cwd=code,
        env=os.environ | {"PYTHONPATH": str(code)},
        check=True,
        capture_output=True,
    )
    return time.perf_counter() - started


def compare(scratch: Path, case: str, rounds: int) -> None:
    release, (commit, forecast) = scratch / "release", CASES[case]
    subprocess.run(["git", "clone", "--quiet", CHECKOUT, release], check=True)
    subprocess.run(["git", "checkout", "--quiet", commit], cwd=release, check=True)
    packages = [code / "crimeforecast" for code in (release, CHECKOUT)]
    subprocess.run([sys.executable, "-m", "compileall", "-q", *packages], check=True)
    first: dict[Path, list[float]] = {release: [], CHECKOUT: []}
    later: dict[Path, list[float]] = {release: [], CHECKOUT: []}
    for number in range(rounds):
        for night in NIGHTS:
            for side, code in enumerate(first):
                took = seconds(code, st_louis_until(scratch / f"{number}-{side}", night, forecast))
                (first if night == NIGHTS[0] else later)[code].append(took)
    print(f"The {case} forecast, against {commit}")
    for name, times in (("From an empty folder", first), ("One more day", later)):
        old, new = map(median, times.values())
        print(f"{name}: {new:.1f} s against {old:.1f} s, {old / new:.2f} times as fast")
    seconds(CHECKOUT, st_louis_until(scratch / "fresh", NIGHTS[-1], forecast))
    used, fresh = (
        query(scratch / name / "city.toml", "FROM latest_forecast ORDER BY cell_id")
        for name in ("0-1", "fresh")
    )
    print(f"The last night equals a fresh build: {used.equals(fresh)}")


if __name__ == "__main__":
    rounds = next((int(word) for word in sys.argv[1:] if word.isdigit()), 1)
    for case in [word for word in sys.argv[1:] if not word.isdigit()] or CASES:
        with tempfile.TemporaryDirectory() as name:
            compare(Path(name), case, rounds)
