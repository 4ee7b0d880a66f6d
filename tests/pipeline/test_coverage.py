"""Feeds that thin out or fall silent, from the file to the briefing."""

import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from crimeforecast.cli import app
from crimeforecast.config import load_config
from crimeforecast.pipeline import stages
from tests.support.towns import END, Output, Town

QUICK = 'horizon = "3 months"\nmodels = ["gamma_poisson"]\nbacktest_periods = 1\nhotspot_shape = "cells"'
EXPECTED = "SELECT expected FROM forecast_summary"
WARNINGS = "SELECT kind FROM data_warnings WHERE kind <> 'busy_point' ORDER BY 1"


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    return Town.make(folder, QUICK).run(folder / "out")


def ages(rows):
    return (pd.Timestamp(END) - rows.occurred).dt.days


@pytest.mark.parametrize("days", [150, 400])
def test_a_feed_that_fell_to_a_fifth_for_good_is_forecast_at_its_new_level(sound, tmp_path, days):
    town = Town.make(tmp_path, QUICK)
    rows = town.incidents
    town.incidents = rows[(ages(rows) >= days) | (np.arange(len(rows)) % 5 == 0)]
    out = town.run(tmp_path / "out")
    assert out.value(EXPECTED) == pytest.approx(sound.value(EXPECTED) / 5, rel=0.15)
    assert out.table(WARNINGS).kind.tolist() == ["new_level"]
    assert "taken as the new level" in (out.folder / "reports/data.html").read_text()


def test_a_silent_districts_briefing_expects_its_true_level_and_warns(sound, tmp_path):
    town = Town.make(tmp_path, QUICK)
    placed = sound.table("SELECT id, district FROM incidents")
    district = placed.district.mode()[0]
    rows = town.incidents
    town.incidents = rows[
        (ages(rows) >= 120) | ~rows.id.astype(str).isin(placed.id[placed.district == district])
    ]
    out = town.run(tmp_path / "out")

    expected = "SELECT area_expected FROM briefing_headlines ORDER BY district"
    assert out.table(expected).area_expected.tolist() == pytest.approx(
        sound.table(expected).area_expected.tolist(), rel=0.15
    )
    found = out.table("SELECT kind, district FROM coverage")
    assert found.to_numpy().tolist() == [["silent_district", district]]
    assert out.table("SELECT * FROM alerts").empty
    assert (
        f"{district} is missing from the data since" in (out.folder / "reports/briefing-all.html").read_text()
    )


def test_the_configuration_overrules_a_conclusion_in_a_folder_that_has_run(tmp_path):
    town = Town.make(tmp_path, QUICK)
    before = town.run(tmp_path / "out").value(EXPECTED)
    town.edit("[[forecast]]", '[[coverage]]\ntreat_as = "missing"\nfirst_day = 2024-11-01\n\n[[forecast]]')
    out = town.run(tmp_path / "out")
    assert out.table("SELECT kind, configured FROM coverage").to_numpy().tolist() == [["outage", True]]
    assert out.value(EXPECTED) != before
    assert out.value("SELECT count(*) FROM hotspot_lists") == 2


def run_fault(shared, folder, name, horizon):
    faults, path = shared / "data/faults", folder / "city.toml"
    CliRunner().invoke(app, ["init", str(faults / name), "-o", str(path)], catch_exceptions=False)
    head = path.read_text().split("[[forecast]]")[0]
    path.write_text(f'{head}[[forecast]]\nname = "all"\n' + QUICK.replace("3 months", horizon))
    config = load_config(path)
    stages.run(config)
    return Output(config.out), json.loads((faults / "expected.json").read_text())[name]


def test_quiet_winters_are_a_season(shared, tmp_path):
    out, right = run_fault(shared, tmp_path, "quiet_winters.csv", "1 year")
    assert out.table("SELECT * FROM coverage").empty
    assert out.value(EXPECTED) == pytest.approx(right["true_count_next_year"], rel=0.05)


def test_two_partial_months_are_both_unknown(shared, tmp_path):
    out, right = run_fault(shared, tmp_path, "two_partial_months.csv", "1 month")
    [(start, end)] = out.table("SELECT period_start, period_end FROM coverage").itertuples(index=False)
    assert (
        list(pd.date_range(start, end, freq="MS", inclusive="left").strftime("%Y-%m"))
        == right["months_unknown"]
    )
    assert out.value(EXPECTED) == pytest.approx(right["true_count_next_month"], rel=0.1)


def test_one_month_of_labels_raises_no_alarm(shared, tmp_path):
    out, right = run_fault(shared, tmp_path, "one_month_label_alarm.csv", "1 week")
    assert out.table(WARNINGS).kind.tolist() == right["warnings"]
