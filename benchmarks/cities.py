"""Configurations for the real cities in ../shared/data, written into a scratch folder."""

import subprocess
import sys
from pathlib import Path

import duckdb
import pandas as pd

SHARED = Path(__file__).resolve().parents[2] / "shared"
COMMAND = [sys.executable, "-m", "crimeforecast"]

PORTLAND = """\
[area]
name = "Portland"
timezone = "America/Los_Angeles"
boundary = "../data/portland/boundary.geojson"

[[incidents]]
name = "calls"
path = "../data/portland/incidents.parquet"
date = "occ_date"
offence = "CATEGORY"
x = "x_coordina"
y = "y_coordina"
crs = "EPSG:2913"
"""
CHICAGO = """\
[area]
name = "Chicago"
timezone = "America/Chicago"
boundary = "../data/chicago/boundary.geojson"

[[incidents]]
name = "assaults"
path = "../data/chicago/incidents.parquet"
date = "date"
x = "longitude"
y = "latitude"
crs = "EPSG:4326"

[[demographics]]
name = "census"
path = "../data/chicago/community_areas.geojson"
predictors = { poverty_rate = ["Pov14", "PPop14"] }
"""


def configure(folder: Path, city: str, forecast: str | None = None) -> Path:
    """`city` is portland, chicago, or a file in ../shared/cities. `forecast` replaces its forecast's keys."""
    text = {"portland": PORTLAND, "chicago": CHICAGO}.get(city) or (
        SHARED / f"cities/{city}.toml"
    ).read_text()
    if forecast is not None:
        text = f'{text.split("[[forecast]]")[0]}[[forecast]]\nname = "case"\n{forecast}\n'
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "city.toml").write_text(text.replace("../data", (SHARED / "data").as_posix()))
    return folder / "city.toml"


def crimeforecast(*arguments: object) -> None:
    subprocess.run([*COMMAND, *map(str, arguments)], check=True, capture_output=True)


def query(config: Path, sql: str) -> pd.DataFrame:
    with duckdb.connect(
        config.with_name(f"{config.stem}-output") / "forecasts.duckdb", read_only=True
    ) as store:
        return store.sql(sql).df()
