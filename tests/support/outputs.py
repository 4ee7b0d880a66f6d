"""A small simulated city that has been run, and the command line to use on it."""

import shutil
from datetime import date

import pandas as pd
from typer.testing import CliRunner

from crimeforecast.cli import app
from crimeforecast.config import load_config
from crimeforecast.pipeline import stages
from crimeforecast.sources.simulation import write_simulated_city
from crimeforecast.store import open_published


class City:
    def __init__(self, folder):
        self.path, self.out = folder / "city.toml", folder / "city-output"

    @classmethod
    def simulate(cls, folder, end=date(2025, 1, 1)):
        write_simulated_city(folder, years=4, incidents_a_year=1500, width_km=2.5, end=end)
        return cls(folder).configure(
            'models = "kde"\npublish = "kde"\nhotspot_shape = "cells"\nbacktest_periods = 1'
        )

    def copy(self, folder):
        return City(shutil.copytree(self.path.parent, folder))

    @property
    def config(self):
        return load_config(self.path)

    def configure(self, text, instead_of=None):
        """Add to the end of the configuration, which is its forecast's table, or replace some of it."""
        old = self.path.read_text(encoding="utf-8")
        self.path.write_text(
            old.replace(instead_of, text) if instead_of else f"{old}{text}\n", encoding="utf-8"
        )
        return self

    @property
    def incidents(self):
        return pd.read_parquet(self.path.with_name("incidents.parquet"))

    @incidents.setter
    def incidents(self, rows):
        rows.to_parquet(self.path.with_name("incidents.parquet"), index=False)

    def run(self, **options):
        stages.run(self.config, stages.Options(**options))
        return self

    def cli(self, command, *arguments):
        """What the command prints. Expected failures are raised."""
        result = CliRunner().invoke(
            app, [command, str(self.path), *map(str, arguments)], catch_exceptions=False
        )
        assert result.exit_code == 0, result.output
        return result.stdout

    def sql(self, query):
        with open_published(self.out) as store:
            return store.connection.sql(query).df()
