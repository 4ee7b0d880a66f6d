import json
from datetime import date

import numpy as np
import pandas as pd
import pytest
import xlwt
from typer.testing import CliRunner

from crimeforecast.cli import app
from crimeforecast.config import load_config
from crimeforecast.errors import InputError
from crimeforecast.pipeline.ingest import ingest
from crimeforecast.store import open_state
from tests.support.inputs import incidents


def init(*arguments):
    CliRunner().invoke(app, ["init", *map(str, arguments)], catch_exceptions=False)
    return load_config(arguments[-1])


def test_every_real_export_is_configured_and_ingested(shared, tmp_path):
    exports = shared / "data/exports"
    for at, (name, expected) in enumerate(json.loads((exports / "expected.json").read_text()).items()):
        area = ["--boundary", shared / "data/portland/boundary.geojson"] if name.endswith(".xlsx") else []
        config = init(exports / name, *area, "-o", tmp_path / f"{at}.toml")
        with open_state(config.out) as store:
            ingest(config, store)
            rows = store.read("incident_rows")
        assert len(rows) == expected["rows"], name
        placed = rows["reason"].isna() | (rows["reason"] == "same_case")
        assert placed.sum() >= 0.98 * expected["usable_coordinates"], name
        # There a third of the rows have the category MISCELLANEOUS, and only the description says "no crime".
        offence = "crime_description" if name == "arcgis_rest_raleigh_2020.json" else expected["offence"]
        assert config.incidents[0].offence == offence, name
        assert not config.incidents[0].ignore_zone, name
        # The expected dates are as written, so some are in UTC; Washington's are those of the reports.
        ends = {"max_date": rows["occurred_at"].max()} | (
            {} if "_dc_" in name else {"min_date": rows["occurred_at"].min()}
        )
        for key, found in ends.items():
            assert 0 <= (pd.Timestamp(expected[key]) - found.normalize()).days <= 1, name


def test_init_says_which_option_it_needs_and_overwrites_nothing(tmp_path):
    rows, file, output = incidents(), tmp_path / "a.csv", tmp_path / "a.toml"
    rows.assign(x=700_000 + rows.index, y=4_200_000).drop(columns=["lon", "lat"]).to_csv(file)
    with pytest.raises(InputError, match="--crs"):
        init(file, "-o", output)
    rows.assign(lon=rows["lon"] + 90, lat=rows["lat"] + 13, date="01/02/2024").to_csv(file)
    with pytest.raises(InputError, match="--date-format"):
        init(file, "-o", output)
    assert not output.exists()
    assert init(file, "--date-format", "%d/%m/%Y", "-o", output).area.timezone == "Europe/London"
    with pytest.raises(InputError, match="--force"):
        init("--city", "raleigh", "-o", output)
    assert init("--city", "raleigh", "--force", "-o", output).area.name == "Raleigh"


@pytest.mark.parametrize(
    ("days", "horizon", "start"), [(60, "1 week", 13), (400, "1 month", 1), (1500, "1 year", 1)]
)
def test_the_horizon_suits_the_history_and_strays_stay_outside(tmp_path, days, horizon, start):
    rows = incidents(500, days).assign(offence='Say "hi"\n[area]')
    rows.loc[:3, ["lon", "lat"]] = -91.7, 36.6
    rows.loc[4:19, "date"] += pd.DateOffset(years=90)
    rows.to_csv(tmp_path / "a.csv")
    config = init(tmp_path / "a.csv", "-o", tmp_path / "a.toml")
    assert str(config.forecasts[0].horizon) == horizon
    assert config.forecasts[0].list_start(date(2024, 5, 16)) == date(2024, 5, start)
    with open_state(config.out) as store:
        ingest(config, store)
        assert len(store.read("rejected_incidents")) == 4


def usable(config):
    with open_state(config.out) as store:
        ingest(config, store)
        return store.read("incidents")


def test_init_merges_the_rows_of_a_case_and_says_what_it_counts(tmp_path):
    rows = incidents(100).rename(columns={"id": "report_no"})
    pd.concat([rows, rows[:40].assign(offence="Drug possession")]).to_csv(tmp_path / "a.csv", index=False)
    said = CliRunner().invoke(app, ["init", str(tmp_path / "a.csv"), "-o", str(tmp_path / "a.toml")]).output
    assert "merges 40 of the 140 rows" in said
    assert "Left out: police activity" in said
    kept = usable(load_config(tmp_path / "a.toml")).set_index("id")
    assert kept["offence"].to_dict() == rows.set_index("report_no")["offence"].to_dict()
    assert kept["other_offences"].value_counts().to_dict() == {"Drug possession": 40}


def test_cities_far_apart_are_refused_until_one_is_picked(tmp_path):
    book = xlwt.Workbook()
    for name, rows in {"West": incidents(80), "East": incidents(30).eval("lon = lon + 6")}.items():
        sheet = book.add_sheet(name)
        for (row, column), value in np.ndenumerate(np.vstack([rows.columns, rows.astype(str)])):
            sheet.write(row, column, value)
    book.save(tmp_path / "a.xls")
    with pytest.raises(InputError, match=r"far apart.*--layer"):
        init(tmp_path / "a.xls", "-o", tmp_path / "a.toml")
    assert len(usable(init(tmp_path / "a.xls", "--layer", "East", "-o", tmp_path / "a.toml"))) == 30


def test_points_that_straddle_180_degrees_make_one_small_area(tmp_path):
    rows = incidents(200).eval("lon = (lon + 450.28) % 360 - 180").eval("lat = lat - 55.42")
    assert (rows["lon"] > 179).any() and (rows["lon"] < -179).any()
    rows.to_csv(tmp_path / "a.csv")
    config = init(tmp_path / "a.csv", "-o", tmp_path / "a.toml")
    assert (config.area.timezone, str(config.area.cell_size)) == ("Pacific/Fiji", "150 m")
    assert len(usable(config)) == 200


def test_a_busy_outpost_is_inside_the_outline_and_a_far_default_point_is_not(tmp_path):
    rows = incidents(3000, addresses=3000)
    rows.loc[:59, ["lon", "lat"]] = [(-90.2 + at % 6 / 10_000, 38.615) for at in range(60)]
    rows.loc[60:119, ["lon", "lat"]] = -90.36, 38.615
    rows.to_csv(tmp_path / "a.csv")
    lon = usable(init(tmp_path / "a.csv", "-o", tmp_path / "a.toml"))["lon"]
    assert (sum(lon > -90.21), sum(lon < -90.35)) == (60, 0)
