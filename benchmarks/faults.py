"""Kills, full disks, double starts and open clients: `python -m benchmarks.faults`. Stops at any loss."""

import argparse
import os
import random
import tempfile
from collections import Counter
from pathlib import Path

from tests.support.faults import Night
from tests.support.smtp import mail_server

# Cubist is fitted in worker processes, which a kill must not leave behind.
SETTINGS = 'models = ["kde", "cubist"]\nbacktest_periods = 1\n'
LIGHT_SETTINGS = 'models = ["kde"]\nbacktest_periods = 1\n'
LARGEST_NEED = 24 * 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--kills-with-workers", type=int, default=6)
    parser.add_argument("--disks", type=int, default=10)
    asked, rng, tally = parser.parse_args(), random.Random(0), Counter[tuple[str, ...]]()

    def note(fault: str, detail: str, outcome: tuple[str, ...]) -> None:
        print(f"{fault}, {detail}: {', '.join(outcome)}", flush=True)
        tally[fault, *outcome] += 1

    def kill(night: Night, fault: str, lines: list[str], count: int) -> None:
        """Every step gets its turn, so that short ones such as publishing are hit as often as long ones."""
        for turn in range(count):
            line, share = lines[turn % len(lines)], rng.random()
            note(fault, f"{share:.0%} through {line[:30]!r}", night.kill(line, share))

    with tempfile.TemporaryDirectory() as scratch, mail_server(Path(scratch), "none") as inbox:
        night = Night(Path(scratch, "light"), inbox, LIGHT_SETTINGS)
        for step in range(asked.disks):
            size = int(LARGEST_NEED * ((step + rng.random()) / asked.disks) ** 2)
            if os.geteuid() == 0:
                note("full tmpfs", f"{size:,} bytes free", night.fill_disk(size))
            else:
                note("RLIMIT_FSIZE", f"{size:,} bytes", night.limit_file_size(size))
        for turn in range(2):
            note("two at once", f"turn {turn + 1}", night.run_twice_at_once())
        for mode in ("read", "write"):
            note("held open", f"to {mode}", night.hold_published(mode))
        lines = [line for line, _ in night.timeline]
        last = next(number for number, line in enumerate(lines) if line.startswith("Mailed"))
        kill(night, "SIGKILL", lines[: last + 1], asked.kills)

        night = Night(Path(scratch, "workers"), inbox, SETTINGS)
        fitting = ["violence: train", "violence: score", "publish"]
        kill(night, "SIGKILL with workers", fitting, asked.kills_with_workers)

    print("\nfault | the run | what users saw | after the next run | times")
    for outcome, times in sorted(tally.items()):
        print(*outcome, times, sep=" | ")


if __name__ == "__main__":
    main()
