from datetime import date, timedelta

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

import crimeforecast
from crimeforecast.errors import InputError
from tests.support.inputs import AREA, EAST, NORTH, SOUTH, WEST, incidents, source, write_shapes
from tests.support.towns import Town

FIRST = date(2022, 6, 29)
DAYS = [FIRST + timedelta(offset) for offset in range(3)]
BOUNDARY = gpd.GeoSeries([shapely.box(WEST, SOUTH, EAST, NORTH)], crs=4326)
SETTINGS = {"models": ["kde"], "hotspots": 5, "backtest_periods": 0, "reissue": "2 days"}


@pytest.fixture(scope="module")
def rows():
    """Burglaries flare up in a corner, and the last comes a day after the first morning."""
    times = pd.Timestamp(FIRST) + pd.to_timedelta([-100, -70, -45, -20, 3], "h")
    where = {"lon": WEST + 0.0002 * np.arange(1, 6), "lat": SOUTH + 0.0004}
    spree = pd.DataFrame({"date": times, "offence": "BURGLARY", "address": "1234 OAK ST"} | where)
    return pd.concat([incidents(rows=2500, days=960), spree], ignore_index=True).drop(columns="id")


def replay(rows, **keywords):
    frame = gpd.GeoDataFrame(rows, geometry=gpd.points_from_xy(rows.lon, rows.lat), crs=4326)
    keywords = {"start": FIRST, "end": DAYS[-1] + timedelta(1), "cell_size": "300 m"} | SETTINGS | keywords
    return crimeforecast.nights(frame, BOUNDARY, **keywords)


@pytest.fixture(scope="module")
def replayed(rows):
    return replay(rows)


def test_a_flare_up_is_new_once_grows_under_its_id_and_gets_a_place(replayed):
    own = replayed.flare_ups.query("label == '1200 block of Oak St'")
    assert own.status.tolist() == ["new", "continuing", "continuing"] and own.flare_up_id.nunique() == 1
    assert own.incidents.tolist() == [4, 5, 5] and (own.area >= 300**2 - 1).all()
    for _, night in replayed.places.groupby("day"):
        assert night.hotspot_id.count() == 5 and night.expected.is_monotonic_decreasing
        assert night.flare_up_id.eq(own.flare_up_id.iloc[0]).any()
        assert night.area.max() < 300**2 + 1 and night.union_all().area == pytest.approx(night.area.sum())


def test_a_replayed_morning_is_what_a_run_on_that_days_rows_publishes(rows, replayed, tmp_path):
    write_shapes(tmp_path / "boundary.geojson", BOUNDARY)
    keys = 'models = ["kde"]\nhotspots = 5\nbacktest_periods = 0\nreissue = "2 days"'
    town = Town(tmp_path / "town.toml")
    town.config.write_text(f'{AREA}{source()}address = "address"\n[[forecast]]\nname = "all"\n{keys}\n')
    columns = {
        "tonight": ["rank", "label", "hotspot_id", "flare_up_id", "expected", "why"],
        "flare_ups": ["flare_up_id", "status", "label", "first_day", "incidents", "usual", "outlook"],
    }
    for day in DAYS:
        rows[rows.date < pd.Timestamp(day)].to_csv(tmp_path / "incidents.csv", index=False)
        out = town.run(tmp_path / "out", day)
        for (view, names), table in zip(columns.items(), (replayed.places, replayed.flare_ups), strict=True):
            ours = pd.DataFrame(table.loc[table.day == pd.Timestamp(day), names]).reset_index(drop=True)
            stored = out.table(f"SELECT * FROM {view} ORDER BY rank")[names]
            pd.testing.assert_frame_equal(ours, stored, check_dtype=False, rtol=1e-4, obj=view)
    history = out.table("FROM flare_up_history ORDER BY day, rank")
    town.edit("hotspots = 5", 'hotspots = 5\noffences = ["THEFT"]')
    again = town.run(tmp_path / "out", DAYS[-1])
    pd.testing.assert_frame_equal(history, again.table("FROM flare_up_history ORDER BY day, rank"))
    assert again.value("SELECT count(flare_up_id) FROM tonight") == 0


def test_nights_without_a_flare_up_still_have_the_columns(rows):
    result = replay(rows, start="2022-05-02", end="2022-05-03", top=2)
    assert result.places["rank"].tolist() == [1, 2]
    assert result.flare_ups.empty and {"day", "flare_up_id", "incidents"} <= set(result.flare_ups)


@pytest.mark.parametrize(
    ("keywords", "said"),
    [
        ({"end": FIRST}, "must be later than 2022-06-29"),
        ({"start": "soon"}, "start 'soon' is no date"),
        ({"top": 0}, "`top` is 0"),
        ({"as_of": FIRST}, "in place of `as_of`"),
        ({"end": "2030-01-01"}, "after the incidents end"),
    ],
)
def test_a_wrong_call_is_explained(rows, keywords, said):
    with pytest.raises(InputError, match=said):
        replay(rows, **keywords)


@pytest.mark.parametrize("offence", ["DOMESTIC ASSAULT", "HOMICIDE"])
def test_a_forecast_with_no_hotspot_or_no_case_to_scan_still_has_its_mornings(offence):
    rare = incidents(rows=14, days=908, addresses=4000).assign(offence=offence)
    result = replay(rare, offences=offence, start="2022-04-01", end="2022-04-02", hotspot_shape="cells")
    assert result.places.empty and result.flare_ups.empty
