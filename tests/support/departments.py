"""A department that delivers the same rows as a file, a glob, a portal or a database."""

import sqlite3
from collections import Counter
from contextlib import closing

import numpy as np
import pandas as pd
import shapely
from typer.testing import CliRunner

from crimeforecast.cli import app
from crimeforecast.config import load_config
from crimeforecast.pipeline.ingest import ingest
from crimeforecast.pipeline.pull import pull
from tests.support import operations
from tests.support.inputs import AREA, EAST, NORTH, SOUTH, WEST, incidents, write_shapes
from tests.support.portals import Socrata

KEYS = 'date = "date"\nx = "lon"\ny = "lat"\noffence = "offence"\ndistrict = "district"\n'
COLUMNS = ["date", "offence", "lon", "lat"]
MISHAPS = {
    "good": lambda rows: rows,
    "cut by district": lambda rows: rows.sort_values("district")[: len(rows) // 2],
    "cut by date": lambda rows: rows[: len(rows) // 2],
    "cut, newest first": lambda rows: rows[::-1][: len(rows) // 2],
    "doubled": lambda rows: pd.concat([rows, rows]),
    "empty": lambda rows: rows[:0],
    "blanked": lambda rows: rows.assign(lon=np.nan, lat=np.nan),
}


def reports(rows=1500, days=600, seed=0):
    """In order of date, in four districts from west to east."""
    table = incidents(rows, days, seed)
    return table.assign(district=np.array([*"ABCD"])[((table["lon"] - WEST) / (EAST - WEST) * 4).astype(int)])


def as_set(rows):
    return Counter(rows[COLUMNS].itertuples(index=False, name=None))


def command(department, name, *options):
    config = department.config
    result = CliRunner().invoke(app, [name, str(config.path), "--out", str(config.out), *map(str, options)])
    if not isinstance(result.exception, SystemExit | None):
        raise result.exception
    return result


def published(department, query="SELECT count(*) FROM incidents"):
    return operations.rows(department.config.out / "forecasts.duckdb", query)


class Department:
    def __init__(self, kind, folder, store=None, serve=None, monkeypatch=None):
        self.kind, self.folder, self.store = kind, folder, store
        self.name, self.area, self.keys, self.tables = "police", AREA, KEYS, ""
        self.origin = {"file": 'path = "export.csv"\n', "glob": 'path = "export-*.csv"\n'}.get(kind)
        if kind == "portal":
            self.portal = Socrata(self._records(reports(1)))
            self.portal.page_cap = 5000
            self.origin = f'url = "{serve(self.portal).url}{self.portal.path}"\n'
        if kind == "database":
            monkeypatch.setenv("RECORDS", f"sqlite:///{folder / 'records.db'}")
            self.origin = 'database_env = "RECORDS"\nquery = "SELECT * FROM reports"\n'
        write_shapes(folder / "boundary.geojson", [shapely.box(WEST, SOUTH, EAST, NORTH)])

    @property
    def config(self):
        source = f'[[incidents]]\nname = "{self.name}"\n{self.origin}{self.keys}'
        (self.folder / "town.toml").write_text(self.area + source + self.tables)
        return load_config(self.folder / "town.toml", self.folder / "out")

    def publish(self, rows):
        if self.kind == "file":
            rows.to_csv(self.folder / "export.csv", index=False)
        elif self.kind == "glob":
            for district in "ABCD":
                (file := self.folder / f"export-{district}.csv").unlink(missing_ok=True)
                if len(own := rows[rows["district"] == district]) or district == "A":
                    own.to_csv(file, index=False)
        elif self.kind == "portal":
            self.portal.rows = self._records(rows)
        else:
            with closing(sqlite3.connect(self.folder / "records.db")) as connection:
                rows.to_sql("reports", connection, if_exists="replace", index=False)

    def deliver(self, rows=None, reconcile=False, whole=False):
        """Returns the kinds of warning about the delivery, with their messages."""
        if rows is not None:
            self.publish(rows)
        pull(config := self.config, self.store, reconcile, whole)
        with self.store.transaction():
            ingest(config, self.store, reconcile=reconcile)
        kinds = ("held_delivery", "pull_failed", "months_withdrawn", "positions_kept", "doubled_delivery")
        return {
            row["kind"]: row["message"] for row in self.store.records("data_warnings") if row["kind"] in kinds
        }

    def stored(self):
        return as_set(self.store.read("incidents").rename(columns={"occurred_at": "date"}))

    @staticmethod
    def _records(rows):
        records = rows.astype(object).where(rows.notna(), None).to_dict("records")
        return [record | {"date": record["date"].to_pydatetime()} for record in records]
