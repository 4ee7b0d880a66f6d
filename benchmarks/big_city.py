"""What a large city costs from the store to the page: seconds, and the peak memory of all processes together.

The rows are simulated, over 24 years. Each night's file is ingested first, so `run` is timed without that.
The baseline is DuckDB reading the same rows once from a CSV file. Keep the machine idle.

Usage: python benchmarks/big_city.py [ROWS]
"""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
from cities import COMMAND, crimeforecast, query
from speed import PYTHON_CALL

from crimeforecast.sources.simulation import write_simulated_city

ROWS, YEARS, WIDTH_KM = 8_400_000, 24, 30
READ_ONCE = "import duckdb; duckdb.connect('once.duckdb').sql(\"CREATE TABLE rows AS FROM 'rows.csv'\")"


def measured(folder: Path, *command: object) -> dict[str, float]:
    """Pages that processes share are counted once."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(list(map(str, command)), cwd=folder, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_full_info().pss for each in family))
        time.sleep(0.1)
    if process.returncode:
        sys.exit(f"failed: {command}")
    return {"seconds": time.perf_counter() - started, "gb": peak / 1e9}


def report(folder: Path, size: int = ROWS) -> None:
    config = write_simulated_city(folder, years=YEARS, incidents_a_year=size // YEARS, width_km=WIDTH_KM)
    config.write_text(config.read_text().split("[[forecast]]")[0] + '[[forecast]]\nname = "all"\n')
    rows = pd.read_parquet(folder / "incidents.parquet")
    rows.to_csv(folder / "rows.csv", index=False)
    days = pd.to_datetime(rows.occurred).dt.normalize()
    steps = {"read once": measured(folder, sys.executable, "-c", READ_ONCE)}
    for night, sent in (("first run", days < days.max()), ("next night", days.notna())):
        rows[sent].to_parquet(folder / "incidents.parquet")
        crimeforecast("ingest", config)
        steps[night] = measured(folder, *COMMAND, "run", config)
    day = query(config, "FROM forecast_summary").as_of[0].date()
    shift = ["--date", day, "--shift", "night", "--cars", 3, "--minutes", 120]
    steps["plan"] = measured(folder, *COMMAND, "plan", config, *shift)
    steps["forecast(), with its input"] = measured(
        folder, sys.executable, "-c", PYTHON_CALL, folder, "forecast"
    )
    table = pd.DataFrame(steps).T
    print(table.assign(readings=table.seconds / table.seconds["read once"]).round(1))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        report(Path(name) / "city", *map(int, sys.argv[1:]))
