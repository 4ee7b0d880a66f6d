import pandas as pd
import pytest

from crimeforecast.incidents.cases import as_counted, merge_cases
from crimeforecast.incidents.offences import Counted
from tests.support.inputs import incidents, ingested, source
from tests.support.towns import Town


def kept(*offences):
    """Of one case, whose rows are an hour apart. A minus retracts."""
    rows = pd.DataFrame({"offence": [label.lstrip("-") for label in offences]}).assign(
        count=[-1 if label.startswith("-") else 1 for label in offences],
        occurred_at=pd.date_range("2024-01-01", periods=len(offences), freq="h"),
        **dict.fromkeys(["case_key", "known_day", "reported_at", "x", "y", "id"], 0),
    )
    merged = merge_cases(rows)
    return rows.take(merged["row"]).assign(other_offences=merged["other_offences"].array)


@pytest.mark.parametrize(
    ("offences", "rows"),
    [
        (["Drug possession", "Robbery", "Lost property", "Robbery"], [1]),
        (["Arrest warrant", "Zzz"], [1]),
        (["Assault", "Domestic battery"], [1]),
        (["Robbery", "-Robbery", "Theft"], [2]),
        (["Theft", "Theft", "-Theft"], [0]),
        (["Theft", "-Theft"], []),
        (["-Robbery", "Theft"], [0, 1]),
    ],
)
def test_the_gravest_offence_that_stands_is_kept(offences, rows):
    assert sorted(kept(*offences).index) == rows


@pytest.mark.parametrize(
    ("offences", "selection", "label"),
    [
        (["Drug possession", "Theft", "Robbery"], Counted(), "Robbery"),
        (["Drug possession", "Theft", "Robbery"], Counted(categories=("theft",)), "Theft"),
        (["Drug possession", "Theft", "Robbery"], Counted(("drug*",)), "Drug possession"),
        (["Drug possession", "Theft", "Robbery"], Counted(("burglary",)), None),
        (["Drug possession", "Zzz"], Counted(corrections=(("zzz", "not_crime"),)), None),
        (["Burglary", "Rape"], Counted(), None),
        (["Burglary", "Rape"], Counted(("*",)), "Rape"),
        (["Burglary", "Zzz"], Counted(corrections=(("zzz", "domestic assault"),)), None),
    ],
)
def test_a_case_counts_once_in_each_forecast_that_counts_any_of_its_offences(offences, selection, label):
    rows = kept(*offences).astype({"offence": "category", "other_offences": "category"})
    seen = as_counted(rows, selection)["offence"].array
    assert list(seen[selection.mask(seen)]) == ([label] if label else [])


def test_rows_without_a_position_count_once_too_and_displace_none_that_has_one(tmp_path):
    rows = incidents(30)
    masked = rows.assign(lon=0, lat=0)
    rows[:20].to_csv(tmp_path / "a.csv")
    pd.concat([masked[10:], masked[25:]]).to_csv(tmp_path / "b.csv")
    masked[28:].to_csv(tmp_path / "c.csv")
    tables = source(path="?.csv") + 'id = "id"\none_per = "id"\n'
    found = ingested(tmp_path, tables, "SELECT reason, count(*) FROM incident_rows GROUP BY 1")
    assert dict(found) == {None: 20, "no_position": 10, "same_case": 15, "duplicate": 2}


def test_a_forecast_is_the_same_whether_or_not_its_cases_have_graver_and_lesser_offences_too(tmp_path):
    town = Town.make(
        tmp_path, 'offences = "Theft"\nmodels = ["kde"]\nbacktest_periods = 0\nhotspots = 5', years=3
    )
    thefts = town.incidents.assign(offence="Theft", case=lambda rows: rows.index)
    town.edit('offence = "offence"', 'offence = "offence"\none_per = "case"')
    query = "SELECT expected, wkt FROM hotspots ORDER BY rank"
    town.incidents = thefts
    alone = town.run(tmp_path / "alone").table(query)
    town.incidents = pd.concat(
        [thefts.assign(offence=label) for label in ("Drug sale", "Robbery", "Theft", "Theft")]
    )
    pd.testing.assert_frame_equal(town.run(tmp_path / "mixed").table(query), alone)
