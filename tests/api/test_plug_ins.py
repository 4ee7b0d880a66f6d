"""A model from an installed package, through the command line."""

import os
import subprocess
import sys

from tests.support.towns import Output, Town

PROJECT = """
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
[project]
name = "outside"
version = "1"
entry-points."crimeforecast.models" = { ridge = "outside:make" }
"""
CODE = "from sklearn.linear_model import Ridge\n\ndef make():\n    return Ridge(alpha={})\n"


def test_an_installed_model_races_and_its_backtest_ends_with_a_change_to_it(tmp_path):
    project, site = tmp_path / "project", tmp_path / "site"
    project.mkdir()
    (project / "pyproject.toml").write_text(PROJECT)
    (project / "outside.py").write_text(CODE.format(1))
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "--target", site, project], check=True)
    town = Town.make(
        tmp_path, 'models = ["ridge"]\nbacktest_periods = 1\nhotspots = 5\nhotspot_shape = "cells"'
    )

    def deviance():
        paths = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
        command = [sys.executable, "-m", "crimeforecast", "run", town.config, "--out", tmp_path / "out"]
        subprocess.run(command, env=os.environ | {"PYTHONPATH": paths}, check=True, capture_output=True)
        return Output(tmp_path / "out").value(
            "SELECT value FROM metrics WHERE model = 'ridge' AND metric = 'poisson_deviance'"
        )

    before = deviance()
    (site / "outside.py").write_text(CODE.format(10**9))
    assert deviance() > before
