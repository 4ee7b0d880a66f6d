"""Exports in which the wrong rows were once counted, from `init` to the store."""

import json
import re

import pytest
from typer.testing import CliRunner

from crimeforecast.cli import app
from crimeforecast.config import load_config
from crimeforecast.incidents.counted import unexplained_notice
from crimeforecast.incidents.offences import Counted
from tests.support.towns import Output, Town

# Each file with the columns that a user might name by hand. A broad offence column must do no harm.
FILES = {
    "domestic_only_in_description.csv": {"offence": "CrimeType"},
    "unfounded_status.csv": {"status": "disposition"},
    "jail_named_by_premises.csv": {"premises": "Location Type"},
    "neighbourhood_centroid.csv": {},
    "labels_of_new_cities.csv": {},
    "non_crimes.csv": {},
    "police_activity_spellings.csv": {},
}


@pytest.mark.parametrize("name", FILES)
def test_the_right_rows_are_counted(name, shared, tmp_path):
    faults, path = shared / "data/faults", tmp_path / "city.toml"
    right = json.loads((faults / "expected.json").read_text(encoding="utf-8"))[name]
    CliRunner().invoke(app, ["init", str(faults / name), "-o", str(path)], catch_exceptions=False)
    text = path.read_text(encoding="utf-8")
    for key, column in FILES[name].items():
        text = re.sub(rf"(?m)^{key} = .*\n", "", text).replace(
            "[[incidents]]\n", f'[[incidents]]\n{key} = "{column}"\n'
        )
    path.write_text(text, encoding="utf-8")
    CliRunner().invoke(app, ["ingest", str(path)], catch_exceptions=False)
    out = Output(load_config(path).out)

    read = out.table("FROM offences").set_index("label")
    assert read.located.sum() == right["usable_rows"]
    if "rows_in_default_forecast" in right:
        assert read.located[read.counted].sum() == right["rows_in_default_forecast"]
    assert not read.counted[right.get("labels_left_out", [])].any()
    assert read.counted[right.get("labels_kept", [])].all()
    assert read.category[list(right.get("categories", {}))].to_dict() == right.get("categories", {})
    assert out.table("FROM default_points")[["lat", "lon"]].round(4).to_numpy().tolist() == right.get(
        "default_points", []
    )


def test_a_briefing_opens_by_saying_that_its_labels_are_bare_codes(tmp_path):
    town = Town.make(tmp_path, 'hotspots = 5\nbacktest_periods = 0\nmodels = ["kde"]', years=2)
    rows = town.incidents
    town.incidents = rows.assign(offence="Q" + rows.offence.str.len().astype(str))
    pages = [file.read_text(encoding="utf-8") for file in town.run(tmp_path / "out").folder.rglob("*.html")]
    page = next(page for page in pages if 'class="explorer' in page)
    assert page.index("100% of reports have a code or label that nothing explains") < page.index("<h1>")


def test_codes_that_the_user_has_explained_or_picked_need_no_notice():
    rows = {"Q7": 60, "Theft": 40, None: 500}
    assert unexplained_notice(rows, Counted()).startswith("60% of reports")
    assert unexplained_notice(rows, Counted(corrections=(("Q7", "theft"),))) is None
    assert unexplained_notice(rows, Counted(patterns=("Q7",))) is None
