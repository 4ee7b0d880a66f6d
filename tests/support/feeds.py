"""A small town's feed, and a configuration and store to pull it into."""

import json
import random
from collections import Counter
from datetime import datetime, timedelta

import shapely

from crimeforecast.config import load_config
from crimeforecast.pipeline.pull import pull
from crimeforecast.store.sources import pulled_table
from tests.support.portals import PoliceUk

START = datetime(2022, 1, 1)
TOWN = shapely.box(-90.25, 38.6, -90.2, 38.65)
OFFENCES = ("ASSAULT", "BURGLARY", "THEFT", 'O\'Hare "fraud"')


def incident(rng, day):
    """Case numbers repeat, and some incidents have no position."""
    point = (round(rng.uniform(-90.249, -90.201), 4), round(rng.uniform(38.601, 38.649), 4))
    return {
        "case": f"C{rng.randrange(300)}",
        "occurred": START + timedelta(days=day, minutes=rng.randrange(1440)),
        "offence": rng.choice(OFFENCES),
        "x": point[0],
        "y": point[1],
        "point": point if rng.random() < 0.95 else None,
    }


def incidents(days=300, daily=1, seed=0):
    rng = random.Random(seed)
    return [incident(rng, day) for day in range(days) for _ in range(daily)]


def write_config(folder, tables, boundary='"town.geojson"'):
    folder.mkdir(exist_ok=True)
    (folder / "town.geojson").write_text(shapely.to_geojson(TOWN))
    area = f'[area]\nname = "Town"\ntimezone = "America/Chicago"\nboundary = {boundary}\n'
    (folder / "town.toml").write_text(area + tables)
    return load_config(folder / "town.toml")


class Town:
    """One source, named "police", on one portal."""

    def __init__(self, portal, server, folder, store):
        self.portal, self.server, self.folder, self.store = portal, server, folder, store
        self.keys = {
            "name": "police",
            "url": server.url + portal.path,
            "date": "occurred",
            "offence": "offence",
        }
        if isinstance(portal, PoliceUk):
            self.keys |= {"date": "month", "offence": "category"}

    def pull(self, reconcile=False):
        keys = "".join(f"{name} = {json.dumps(value)}\n" for name, value in self.keys.items())
        pull(write_config(self.folder, f"[[incidents]]\n{keys}"), self.store, reconcile)

    def table(self):
        return pulled_table(self.store, self.keys["name"])

    def rows(self):
        """The stored rows as a multiset, without the keys that the server numbers anew."""
        rows = self.table().rows
        rows = rows.drop_columns([name for name in ("ESRI_OID", "id") if name in rows.column_names])
        return Counter(tuple(sorted(row.items())) for row in rows.to_pylist())

    def warnings(self):
        return {row["kind"]: row["message"] for row in self.store.records("data_warnings", stage="pull")}
