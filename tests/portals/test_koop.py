"""Against Koop, an ArcGIS server written by others."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import duckdb
import pandas as pd
import pyproj
import pytest
import requests

from crimeforecast.config import load_config
from crimeforecast.pipeline.stages import Options, run, run_ingest
from tests.support.portal_server import Reply

KOOP = Path(__file__).parents[1] / "koop"
CONFIG = """
[area]
name = "St. Louis"
timezone = "America/Chicago"
boundary = {boundary}
cell_size = "300 m"

[[incidents]]
name = "slmpd"
{origin}
date = "DateOccur"
offence = "Description"
count = "Count"
x = "XCoord"
y = "YCoord"
crs = "ESRI:102696"

[[forecast]]
name = "assault"
models = ["kde"]
hotspots = 20
backtest_periods = 0
"""


@pytest.fixture
def koop(tmp_path):
    if not (shutil.which("node") and (KOOP / "node_modules").is_dir()):
        refuse = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        refuse("Koop is not installed: npm install --prefix tests/koop --no-package-lock")
    with subprocess.Popen(["node", KOOP / "serve.js"], cwd=tmp_path, stdout=subprocess.PIPE) as process:
        try:
            yield next(f"http://127.0.0.1:{int(line)}" for line in process.stdout if line.strip().isdigit())
        finally:
            process.kill()


def write_assaults(shared, folder):
    """Four years of them, as the department's file and as GeoJSON with times in UTC."""
    columns = ["DateOccur", "Description", "Count", "XCoord", "YCoord"]
    rows = pd.read_parquet(shared / "data/st_louis/incidents.parquet", columns=columns)
    rows = rows[rows["Description"].str.startswith("AGG.ASSAULT")]
    times = pd.to_datetime(rows["DateOccur"], format="%m/%d/%Y %H:%M")
    times = times.dt.tz_localize("America/Chicago", ambiguous=True, nonexistent="NaT")
    rows = rows[times.dt.year >= 2016]
    rows.to_parquet(folder / "assaults.parquet", index=False)
    rows = rows.assign(DateOccur=times.dt.tz_convert("UTC").dt.strftime("%Y-%m-%dT%H:%M:%S.000Z"))
    to_degrees = pyproj.Transformer.from_crs("ESRI:102696", 4326, always_xy=True)
    features = [
        {
            "type": "Feature",
            "properties": {"OBJECTID": number, **row},
            "geometry": {"type": "Point", "coordinates": to_degrees.transform(row["XCoord"], row["YCoord"])},
        }
        for number, row in enumerate(rows.to_dict("records"), 1)
    ]
    collection = {"type": "FeatureCollection", "features": features, "metadata": {"idField": "OBJECTID"}}
    (folder / "assaults.geojson").write_text(json.dumps(collection))


def query(config, sql):
    with duckdb.connect(config.out / "forecasts.duckdb", read_only=True) as connection:
        return connection.execute(sql).fetchall()


def test_st_louis_through_koop_equals_the_file(shared, koop, serve, tmp_path):
    def relay(request):
        return Reply(requests.get(koop + request.path, request.query, timeout=120).content)

    meter = serve(relay)
    write_assaults(shared, tmp_path)
    layer = f"{meter.url}/file-geojson/rest/services/assaults/FeatureServer/0"
    configs = []
    for name, origin in (("file", 'path = "assaults.parquet"'), ("koop", f'url = "{layer}"')):
        boundary = json.dumps(str(shared / "data/st_louis/boundary.geojson"))
        (tmp_path / f"{name}.toml").write_text(CONFIG.format(boundary=boundary, origin=origin))
        configs.append(load_config(tmp_path / f"{name}.toml"))
        run(configs[-1], Options(as_of=pd.Timestamp("2020-01-01").date()))
    from_file, from_koop = configs
    first = meter.bytes_sent
    run_ingest(from_koop)
    print(f"The second pull transferred {meter.bytes_sent / first - 1:.1%} of the first's {first:,} bytes")

    assert meter.bytes_sent - first < 0.1 * first
    assert query(from_koop, "SELECT error FROM feeds") == [(None,)]
    for sql, least in (
        ("SELECT occurred_at, offence, count, cell_id FROM incidents ORDER BY ALL", 10_000),
        ("SELECT rank, wkt, expected FROM hotspots ORDER BY rank", 20),
    ):
        assert len(query(from_file, sql)) >= least
        assert query(from_koop, sql) == query(from_file, sql)
