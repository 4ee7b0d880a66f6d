"""Districts are renamed, ground is annexed, and some codes mean no district at all."""

import numpy as np
import pandas as pd
import pytest

from crimeforecast.features.rates import Bands
from crimeforecast.forecasting.districts import districts_from_rows
from crimeforecast.forecasting.weekly_sheet import YEARS, weekly_sheet
from crimeforecast.incidents.counts import count_by_day
from crimeforecast.models.level import forecast_level
from crimeforecast.periods import YEAR
from tests.support.known import DISTRICTS, END, GRID, known_of, town_rows, without_positions
from tests.support.towns import END as TOWN_END
from tests.support.towns import Town

ROWS = town_rows(season=0)
FEW = town_rows(1.5)


@pytest.mark.parametrize(("rows", "days"), [(ROWS, 20), (ROWS, 300), (FEW, 60)])
def test_abolished_districts_keep_no_ground(rows, days):
    old = np.where(rows.x < 1000, "West", "East")
    new = np.where(rows.y < 1000, "1", "2")
    found = districts_from_rows(known_of(rows.assign(district=np.where(rows.age <= days, new, old))))
    assert set(found) == {"1", "2"}
    assert np.mean(found == np.where(GRID.centroids[:, 1] < 1000, "1", "2")) > 0.9


def test_one_renamed_district_takes_its_ground_along():
    rows = ROWS.assign(district=ROWS.district.mask((ROWS.district == "1") & (ROWS.age <= 15), "9"))
    assert list(districts_from_rows(known_of(rows))) == list(np.where(DISTRICTS == "1", "9", DISTRICTS))


@pytest.mark.parametrize("days", [60, 250])
def test_a_silent_district_keeps_its_ground(days):
    known = known_of(ROWS[(ROWS.district != "1") | (ROWS.age > days)])
    assert list(districts_from_rows(known)) == list(DISTRICTS)


@pytest.mark.parametrize(("name", "placed"), [("0", 0.2), ("99", 1), ("Unknown", 1)])
def test_a_code_for_no_district_gets_no_ground_and_no_row(name, placed):
    none = ROWS.luck < 0.1
    rows = without_positions(ROWS, none & (ROWS.luck > 0.1 * placed))
    known = known_of(rows.assign(district=rows.district.mask(none, name)))
    sheet = weekly_sheet(count_by_day(known.coverage, YEARS)).query(
        "category == 'all_crime' and span == '28 days'"
    )
    assert set(sheet.district.dropna()) == set(districts_from_rows(known)) == set(DISTRICTS)
    assert sheet.incidents[sheet.district.isna()].item() == (ROWS.age <= 28).sum()


@pytest.mark.parametrize("days", [90, 200, 500])
@pytest.mark.parametrize("districts", [None, {"4": "3"}, {"4": None}], ids=["none", "extended", "blank"])
def test_annexed_ground_was_unknown_before_and_not_free_of_crime(days, districts):
    rows = ROWS[(ROWS.district != "4") | (ROWS.age <= days)]
    known = known_of(rows.assign(district=districts and rows.district.replace(districts)))
    [finding] = known.history.findings
    assert (END - finding.period.end).days == pytest.approx(days, abs=7)
    rates = pd.Series(Bands(known.history, END, len(GRID)).rate(0, 3)).groupby(DISTRICTS).sum()
    assert rates.tolist() == pytest.approx([2 * 365] * 4, rel=0.15)
    assert forecast_level(known.history, YEAR.starting(END)).expected == pytest.approx(8 * 365, rel=0.07)


def test_a_list_is_issued_anew_when_its_districts_are_abolished(tmp_path):
    town = Town.make(
        tmp_path, 'hotspots = 8\nbacktest_periods = 0\nmodels = ["kde"]\nreissue = "1 year"', years=2
    )
    town.edit('districts = "districts.geojson"', "")
    town.edit('district_name = "district"', "")
    town.edit('id = "id"', 'id = "id"\ndistrict = "district"')
    rows = town.incidents
    is_new, east = rows.occurred >= pd.Timestamp(TOWN_END) - pd.Timedelta("60D"), rows.lon > rows.lon.median()
    rows["district"] = np.where(is_new, np.where(east, "1", "2"), np.where(east, "East", "West"))
    for delivered, names in ((rows[~is_new], {"East", "West"}), (rows, {"1", "2"})):
        town.incidents = delivered
        output = town.run(tmp_path / "out")
        for view in ("hotspots", "briefing_headlines"):
            assert set(output.table(f"SELECT district FROM {view}").district.dropna()) == names
    assert output.table("SELECT * FROM alerts WHERE kind = 'district'").empty
