from datetime import date

import pytest
import shapely

from tests.support.inputs import AREA, incidents, ingested, source, write_shapes

KINDS = "SELECT kind FROM data_warnings ORDER BY 1"
FLAGGED = "SELECT count(*) FROM incidents WHERE on_default_point"
ADDRESS = 'address = "address"\n'
SPOT, CENTRE = (-90.29, 38.605), (-90.28, 38.615)


def check(folder, rows, tables, **options):
    rows.to_csv(folder / "incidents.csv", index=False)
    kinds, [(flagged,)] = ingested(folder, tables, KINDS, FLAGGED, **options)
    return [kind for (kind,) in kinds], flagged


def piled(at=SPOT, **same):
    rows = incidents(3000)
    rows.loc[::15, ["lon", "lat", *same]] = [*at, *same.values()]
    return rows


def test_a_steady_feed_raises_nothing(tmp_path):
    assert check(tmp_path, incidents(3000), source() + ADDRESS) == ([], 0)


@pytest.mark.parametrize(
    ("column", "value", "kind"),
    [
        ("lon", None, "geocoding"),
        ("offence", "LARCENY", "offence_labels"),
        ("address", None, "renamed_column"),
    ],
)
def test_a_recent_change_is_noticed_but_not_ahead_of_time(tmp_path, column, value, kind):
    rows = incidents(3000)
    rows.loc[(rows["date"] >= "2021-09-01") & (rows["offence"] != "ROBBERY"), column] = value
    assert check(tmp_path, rows, source() + ADDRESS)[0] == [kind]
    assert check(tmp_path, rows, source() + ADDRESS, as_of=date(2021, 9, 1))[0] == []


NO_OFFENCE = source().replace('offence = "offence"\n', "")


@pytest.mark.parametrize(
    ("rows", "tables"),
    [
        (piled(), source() + ADDRESS),
        (piled(address="UNKNOWN"), source() + ADDRESS),
        (piled(), source()),
        (piled(CENTRE), NO_OFFENCE),
    ],
)
def test_a_default_point_is_flagged(tmp_path, rows, tables):
    assert check(tmp_path, rows, tables) == (["default_point"], 200)


@pytest.mark.parametrize(
    ("rows", "tables"),
    [
        (piled(address="1 POLICE PLAZA"), source() + ADDRESS),
        (piled(), NO_OFFENCE + '[[places]]\nname = "police"\npath = "police.geojson"\n'),
    ],
)
def test_a_known_station_is_flagged_and_needs_no_warning(tmp_path, rows, tables):
    write_shapes(tmp_path / "police.geojson", [shapely.Point(SPOT)])
    assert check(tmp_path, rows, tables) == ([], 200)


@pytest.mark.parametrize(
    ("rows", "tables"),
    [
        (piled(address="5 MARKET ST"), source() + ADDRESS),
        (piled(offence="THEFT"), source()),
        (piled(), NO_OFFENCE),
    ],
)
def test_a_repeat_address_is_not(tmp_path, rows, tables):
    assert check(tmp_path, rows, tables) == (["busy_point"], 0)


def test_the_configuration_has_the_last_word(tmp_path):
    spot = f"[[{SPOT[1]}, {SPOT[0]}]]\n"
    assert check(tmp_path, piled(), source(), area=f"{AREA}real_points = {spot}") == ([], 0)
    assert check(tmp_path, piled(), NO_OFFENCE, area=f"{AREA}default_points = {spot}") == ([], 200)


def test_later_rows_make_no_default_point(tmp_path):
    rows = incidents(3000)
    rows.loc[2800:, ["lon", "lat"]] = SPOT
    assert check(tmp_path, rows, source() + ADDRESS)[1] == 200
    assert check(tmp_path, rows, source() + ADDRESS, as_of=rows["date"][2800].date()) == ([], 0)
