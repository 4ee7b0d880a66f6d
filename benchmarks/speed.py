"""The speed table in docs/speed.md. Whole processes, in turn with their baselines; keep the machine idle.

Usage: python benchmarks/speed.py [raleigh] [commands] [scale] [year]
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import geopandas as gpd
import pandas as pd
from cities import COMMAND, SHARED, configure, query

from crimeforecast.config import load_config
from crimeforecast.sources.simulation import write_simulated_city

ROUNDS = 3
EMAIL = '[email]\nhost = "localhost"\nsender = "a@example.org"\nto = "b@example.org"\n'
PYTHON_CALL = """
import sys, geopandas as gpd, pandas as pd, crimeforecast
town, call = sys.argv[1:]
rows = pd.read_parquet(f"{town}/incidents.parquet").rename(columns={"occurred": "date"})
rows = gpd.GeoDataFrame(rows, geometry=gpd.points_from_xy(rows.lon, rows.lat), crs=4326)
getattr(crimeforecast, call)(rows, gpd.read_file(f"{town}/boundary.geojson"))
"""
ST_LOUIS = SHARED / "data/st_louis/incidents.parquet"


def timed(*command: object) -> tuple[float, float]:
    """Seconds, and the peak memory of the largest process in GB."""
    started = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return time.perf_counter() - started, usage.ru_maxrss / 2**20


def seconds(*arguments: object) -> float:
    return timed(*COMMAND, *arguments)[0]


def raleigh(folder: Path) -> None:
    rounds = []
    for number in range(ROUNDS):
        run = [
            "run",
            SHARED / "cities/raleigh_study.toml",
            "--as-of",
            "2019-01-01",
            "--out",
            folder / str(number),
        ]
        rounds.append(
            (timed(sys.executable, SHARED / "reference/plain_pipeline.py")[0], seconds(*run), seconds(*run))
        )
    plain, first, again = map(median, zip(*rounds, strict=True))
    print(
        f"plain script {plain:.1f} s; from empty {first:.1f} s, {plain / first:.2f}x; again {again:.2f} s, "
        f"{plain / again:.1f}x"
    )


def st_louis_until(folder: Path, day: str, forecast: str | None = None) -> Path:
    """St. Louis as its file would have stood on a morning."""
    config, rows = configure(folder, "st_louis", forecast), pd.read_parquet(ST_LOUIS)
    rows[pd.to_datetime(rows.DateOccur, format="%m/%d/%Y %H:%M") < day].to_parquet(
        folder / "incidents.parquet"
    )
    config.write_text(config.read_text().replace(ST_LOUIS.as_posix(), "incidents.parquet"))
    return config


def last_year_on_hotspots(config: Path) -> list[object]:
    shapes = gpd.GeoSeries.from_wkt(query(config, "FROM hotspots").wkt, crs=4326)
    shapes.to_file(config.with_name("areas.geojson"))
    end = query(config, "FROM forecast_summary").as_of[0]
    return [
        "--areas",
        config.with_name("areas.geojson"),
        "--start",
        (end - pd.DateOffset(years=1)).date(),
        "--end",
        end.date(),
    ]


def patrol_commands(config: Path) -> dict[str, float]:
    start = query(config, "FROM forecast_summary").as_of[0]
    trial = ["--start", start.date(), "--end", (start + pd.Timedelta(weeks=26)).date(), "--dry-run"]
    shift = ["--date", start.date(), "--shift", "night", "--cars", 3, "--minutes", 120]
    return {
        "plan": seconds("plan", config, *shift),
        "trial start": seconds("trial", "start", config, *trial),
        "impact": seconds("impact", config, *last_year_on_hotspots(config)),
    }


def python_calls(town: Path) -> dict[str, float]:
    """On a simulated town, each in a process of its own."""
    return {
        f"{call}()": timed(sys.executable, "-c", PYTHON_CALL, town, call)[0]
        for call in ("forecast", "backtest")
    }


def commands(folder: Path) -> None:
    cities = {
        "small": write_simulated_city(folder / "small", years=5, incidents_a_year=1500, width_km=3),
        "St. Louis": configure(folder / "st_louis", "st_louis"),
        "Chicago": configure(folder / "chicago", "chicago", ""),
    }
    table = {}
    for name, config in cities.items():
        times = {"--help": median(seconds("--help") for _ in range(ROUNDS))}
        times |= {
            command: seconds(command, config)
            for command in ("ingest", "run", "report", "status", "export", "backtest")
        }
        point = query(config, "SELECT lat, lon FROM hotspots").iloc[0]
        times["sql"] = seconds("sql", config, "SELECT offence, sum(count) FROM incidents GROUP BY ALL")
        times["lookup"] = seconds("lookup", config, *point)
        times["backup"] = seconds("backup", config, config.with_name("backup.duckdb"))
        times["effect"] = seconds("effect", config, "--treatment", "poverty_rate")
        times |= patrol_commands(config)
        config.write_text(config.read_text() + EMAIL)
        times["email --dry-run"] = seconds("email", config, "--dry-run")
        source = load_config(config).incidents[0]
        times["init"] = seconds("init", source.path, "--crs", source.crs, "-o", config.with_name("new.toml"))
        table[name] = times
    table["small"] |= python_calls(cities["small"].parent)
    print(pd.DataFrame(table).round(2))


def scale(folder: Path) -> None:
    times = []
    for incidents, width_km in ((1_000_000, 30.5), (10_000_000, 96.5)):
        config = write_simulated_city(
            folder / "city", years=10, incidents_a_year=incidents // 10, width_km=width_km
        )
        config.write_text(config.read_text().split("[[forecast]]")[0] + '[[forecast]]\nname = "all"\n')
        took, memory = timed(*COMMAND, "run", config)
        rows, cells = query(config, "SELECT count(*), (SELECT count(*) FROM cells) FROM incidents").iloc[0]
        print(f"{rows:,} incidents on {cells:,} cells: {took:.0f} s, {memory:.1f} GB")
        print(pd.Series(patrol_commands(config) | python_calls(config.parent)).round(1).to_string())
        times.append(took)
        shutil.rmtree(folder / "city")
    print(f"ten times the size takes {times[1] / times[0]:.1f} times as long")


def year(folder: Path) -> None:
    """Two nights of each month: one that issues a list and one that does not."""
    for month in pd.date_range("2018-12-01", "2019-12-01", freq="MS"):
        took = [seconds("run", st_louis_until(folder, f"{month:%Y-%m}-{day}")) for day in (10, 11)]
        size = sum(file.stat().st_size for file in (folder / "city-output").rglob("*") if file.is_file())
        lists = len(query(folder / "city.toml", "FROM track_record"))
        print(
            f"{month:%Y-%m}: issuing {took[0]:.1f} s, ordinary {took[1]:.1f} s, {size / 1e6:.0f} MB, "
            f"{lists} lists"
        )


if __name__ == "__main__":
    checks = {check.__name__: check for check in (raleigh, commands, scale, year)}
    for name in sys.argv[1:] or checks:
        with tempfile.TemporaryDirectory() as scratch:
            checks[name](Path(scratch))
