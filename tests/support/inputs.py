"""A small square town, written as files and ingested."""

import json

import numpy as np
import pandas as pd
import shapely

from crimeforecast.config import load_config
from crimeforecast.pipeline.ingest import ingest
from crimeforecast.store import open_state

WEST, SOUTH, EAST, NORTH = -90.30, 38.60, -90.26, 38.63
AREA = """[area]
name = "Town"
timezone = "America/Chicago"
boundary = "boundary.geojson"
cell_size = "300 m"
"""


def source(name="reports", path="incidents.csv"):
    return (
        f'[[incidents]]\nname = "{name}"\npath = "{path}"\n'
        'date = "date"\nx = "lon"\ny = "lat"\noffence = "offence"\n'
    )


def write_shapes(path, shapes, **columns):
    features = [
        {
            "type": "Feature",
            "geometry": shapely.geometry.mapping(shape),
            "properties": {name: values[at] for name, values in columns.items()},
        }
        for at, shape in enumerate(shapes)
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))


def incidents(rows=200, days=700, seed=0, addresses=400):
    """Incidents at repeat addresses, from 2020 on."""
    random = np.random.default_rng(seed)
    spots = random.uniform(
        [WEST + 0.001, SOUTH + 0.001], [EAST - 0.001, NORTH - 0.001], (addresses, 2)
    ).round(6)
    at = random.integers(0, addresses, rows)
    minutes = np.sort(random.integers(0, days * 1440, rows))
    return pd.DataFrame(
        {
            "id": [f"C{number}" for number in range(rows)],
            "date": pd.Timestamp("2020-01-01") + pd.to_timedelta(minutes, "min"),
            "offence": random.choice(
                ["THEFT", "ASSAULT", "BURGLARY", "ROBBERY"], rows, p=[0.4, 0.3, 0.2, 0.1]
            ),
            "lon": spots[at, 0],
            "lat": spots[at, 1],
            "address": [f"{100 + spot} ELM{spot} ST" for spot in at],
        }
    )


def ingested(folder, tables, *queries, as_of=None, area=AREA, out="out"):
    """Ingest the town with these configuration tables, and answer the queries."""
    write_shapes(folder / "boundary.geojson", [shapely.box(WEST, SOUTH, EAST, NORTH)])
    (folder / "town.toml").write_text(area + tables)
    config = load_config(folder / "town.toml", folder / out)
    with open_state(config.out) as store:
        with store.transaction():
            ingest(config, store, as_of)
        answers = [store.connection.sql(query).fetchall() for query in queries]
    return answers[0] if len(answers) == 1 else answers
