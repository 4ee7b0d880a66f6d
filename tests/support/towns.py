"""A small simulated town whose incidents and configuration a test can change."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

import duckdb
import pandas as pd

from crimeforecast.config import load_config
from crimeforecast.pipeline import stages
from crimeforecast.sources.simulation import write_simulated_city

END = date(2025, 1, 1)
RESULTS = ("cell_features", "forecasts", "latest_forecast", "hotspots")


@dataclass
class Town:
    config: Path

    @classmethod
    def make(cls, folder, forecast="hotspots = 8\nbacktest_periods = 1", years=4):
        town = cls(
            write_simulated_city(folder / "town", years=years, incidents_a_year=1500, width_km=3, end=END)
        )
        town.set_forecast(forecast)
        return town

    def set_forecast(self, keys):
        head = self.config.read_text().split("[[forecast]]")[0]
        self.config.write_text(f'{head}[[forecast]]\nname = "all"\n{keys}\n')

    def edit(self, old, new):
        text = self.config.read_text()
        assert old in text
        self.config.write_text(text.replace(old, new))

    @property
    def incidents(self):
        rows = pd.read_parquet(self.config.with_name("incidents.parquet"))
        return rows.assign(occurred=pd.to_datetime(rows.occurred))

    @incidents.setter
    def incidents(self, rows):
        rows.to_parquet(self.config.with_name("incidents.parquet"))

    def run(self, out, as_of=None, **options):
        stages.run(load_config(self.config, out), stages.Options(as_of, **options))
        return Output(out)


@dataclass
class Output:
    folder: Path

    def table(self, query):
        with duckdb.connect(self.folder / "forecasts.duckdb", read_only=True) as store:
            return store.sql(query).df()

    def value(self, query):
        return self.table(query).iloc[0, 0]

    def results(self, views=RESULTS, without=("replay",)):
        kept = f"COLUMNS(lambda name: name NOT IN {list(without)})"
        return {view: self.table(f"SELECT {kept} FROM {view} ORDER BY ALL") for view in views}


def assert_same(first, second):
    for view, rows in first.items():
        assert len(rows), view
        pd.testing.assert_frame_equal(rows, second[view], check_exact=True, obj=view)
