"""Files of `shared/data/faults` go through `init` and `ingest`, and are held to `expected.json`.

The others are about what is counted, covered or flagged, and are tested with the code that decides that.
"""

import json
import shutil

import pandas as pd
import pytest
from typer.testing import CliRunner

from crimeforecast.cli import app
from crimeforecast.config import load_config
from crimeforecast.errors import InputError
from crimeforecast.pipeline.ingest import ingest
from crimeforecast.store import open_state

FILES = """
    address_and_id_missed.csv addresses_only.csv big5.csv calls_for_service.csv day_number_as_time.csv
    edit_date_as_end.csv feed_after.csv few_times_in_date_column.csv first_of_month.csv house_number_as_id.csv
    id_named_rin.csv inside_wkt_boundary.csv local_epoch_times.csv local_times_marked_utc.csv
    months_of_three_tables.zip offence_abbreviated.csv offence_column_gone_blank.csv offence_in_id_column.csv
    parts_over_timestamp.csv pm_dropped.csv records_under_a_key.json row_per_person.csv shift_jis.csv
    spanish_hour_and_type.csv three_cities_in_sheets.xlsx time_first_dates.csv two_cities_in_sheets.xlsx
    unfounded_status.csv jail_named_by_premises.csv
""".split()  # noqa: SIM905
MORE_COLUMNS = {
    "unfounded_status.csv": {"status": "disposition"},
    "jail_named_by_premises.csv": {"premises": "Location Type"},
    "big5.csv": {"offence": "案類", "encoding": "cp950"},
    "shift_jis.csv": {"date": ["発生年月日（始期）", "発生時（始期）"], "encoding": "cp932"},
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_that_was_once_misread(shared, tmp_path, name):
    faults = shared / "data/faults"
    expected = json.loads((faults / "expected.json").read_text(encoding="utf-8"))[name]
    file = shutil.copy(faults / expected.get("pulled_first", name), tmp_path / name)
    options = [own if own.startswith("--") else str(faults / own) for own in expected["init_options"]]
    command = ["init", str(file), *options, "-o", str(tmp_path / "city.toml")]
    if "refused_naming" in expected:
        with pytest.raises(InputError, match=expected["refused_naming"]):
            CliRunner().invoke(app, command, catch_exceptions=False)
        return
    CliRunner().invoke(app, command, catch_exceptions=False)
    config = load_config(tmp_path / "city.toml")
    for key, value in (expected.get("columns", {}) | MORE_COLUMNS.get(name, {})).items():
        chosen = getattr(config.incidents[0], key)
        assert chosen in (value, (value,)) or list(chosen or ()) == value, key
    with open_state(config.out) as store:
        ingest(config, store)
        if "pulled_first" in expected:
            shutil.copy(faults / name, file)
            ingest(config, store)
        rows, labels = store.read("incidents"), store.read("offences")

    assert len(rows) == expected["usable_rows"]
    found = {
        "median_date": str(rows["occurred_at"].median().date()),
        "share_hour_ge_12": (rows["occurred_at"].dt.hour >= 12).mean(),
        "median_latitude": rows["lat"].median(),
        "precision": rows["precision"].mode()[0],
        "rows_in_default_forecast": pd.Series(rows["offence"]).isin(labels.query("counted")["label"]).sum(),
    }
    for key in found.keys() & expected.keys():
        assert found[key] == pytest.approx(expected[key], abs=1e-4), key
