import json

import pandas as pd
import pytest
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
        crs = ["--crs", "EPSG:2913"] if name.endswith(".xlsx") else []
        config = init(exports / name, *crs, "-o", tmp_path / f"{at}.toml")
        with open_state(config.out) as store:
            ingest(config, store)
            rows = store.read("incident_rows")
        assert len(rows) == expected["rows"], name
        assert rows["reason"].isna().sum() >= 0.98 * expected["usable_coordinates"], name
        assert config.incidents[0].offence == expected["offence"], name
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


@pytest.mark.parametrize(("days", "horizon"), [(60, "1 week"), (400, "1 month"), (1500, "1 year")])
def test_the_horizon_suits_the_history_and_strays_stay_outside(tmp_path, days, horizon):
    rows = incidents(500, days).assign(offence='Say "hi"\n[area]')
    rows.loc[:3, ["lon", "lat"]] = -91.7, 36.6
    rows.to_csv(tmp_path / "a.csv")
    config = init(tmp_path / "a.csv", "-o", tmp_path / "a.toml")
    assert str(config.forecasts[0].horizon) == horizon
    with open_state(config.out) as store:
        ingest(config, store)
        assert len(store.read("rejected_incidents")) == 4
