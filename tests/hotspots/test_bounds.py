import numpy as np
import pandas as pd
import pytest
import shapely

from crimeforecast.hotspots.bounds import bounds_of
from crimeforecast.hotspots.districts import border_districts, district_shares, home_districts
from crimeforecast.hotspots.labels import name_hotspots
from crimeforecast.hotspots.streets import Streets, trace_streets
from tests.support.streets import GRID, SOUTH, WEST, at, scatter

LINES = {
    "N KINGSHIGHWAY BLVD": [(500, 0), (500, 1500)],
    "US Hwy 67": [(500, 0), (500, 1500)],
    "Kensington Ave": [(0, 400), (1000, 400)],
    "Raymond Ave": [(0, 520), (500, 520)],
    "Cates Ave": [(0, 640), (1000, 640)],
    "Far St": [(0, 700), (1000, 700)],
}
STREETS = Streets.given(pd.Series(list(LINES)), shapely.linestrings(np.add([*LINES.values()], [WEST, SOUTH])))


def box(west, south, east, north):
    return shapely.box(WEST + west, SOUTH + south, WEST + east, SOUTH + north)


@pytest.mark.parametrize(
    ("shape", "text"),
    [
        (box(460, 390, 540, 660), "Kingshighway from Kensington to Cates"),
        (box(460, 200, 540, 450), "Kingshighway at Kensington"),
        (box(460, 100, 540, 400), "Along Kingshighway"),
        (box(100, 410, 250, 510), "Between Kensington and Raymond"),
        (box(520, 900, 600, 1100), "Along Kingshighway"),
    ],
)
def test_bounds_name_the_streets_at_a_shape(shape, text):
    assert bounds_of(shape, STREETS, 1.0).text == text


def test_bounds_follow_the_street_of_the_incidents_and_need_one_near():
    assert bounds_of(box(430, 330, 570, 450), STREETS, 1.0, ["Kingshighway"]).text.startswith("Kingshighway")
    assert bounds_of(box(430, 330, 570, 450), STREETS, 1.0, ["Kensington Av"]).text.startswith("Kensington")
    assert bounds_of(box(531, 900, 600, 1100), STREETS, 1.0) is None


def test_streets_name_a_hotspot_that_has_no_addresses():
    rows = pd.DataFrame({"x": [WEST + 500], "y": [SOUTH + 400], "address": [None], "count": [5]})
    places = pd.DataFrame({"name": [], "geometry": []})
    [name] = name_hotspots([box(460, 200, 540, 450)], rows, places, GRID, streets=STREETS)
    assert name.label == "N Kingshighway Blvd near Kensington Ave"


def test_streets_are_traced_from_house_numbers_and_corners():
    along = np.arange(0, 1000, 20.0)
    rows = pd.concat(
        [
            pd.DataFrame(
                {"x": 500 + along % 40 - 10, "y": along, "address": [f"{n:.0f} MAIN ST" for n in along]}
            ),
            *(
                pd.DataFrame(
                    {"x": along, "y": y, "address": [f"{name} / LANE{chr(65 + n)}" for n in range(50)]}
                )
                for name, y in (("OAK AVE", 400), ("ELM AVE", 640))
            ),
            pd.DataFrame({"x": along[:4], "y": 900, "address": "7 LONE RD"}),
        ]
    )
    streets = trace_streets(rows.assign(x=rows.x + WEST, y=rows.y + SOUTH, day=1).reset_index(), 1.0)
    assert sorted(streets.names) == ["Elm Ave", "Main St", "Oak Ave"]
    assert bounds_of(box(460, 390, 540, 660), streets, 1.0).text == "Main from Oak to Elm"
    assert not len(trace_streets(rows.assign(address=None, day=1).reset_index(), 1.0).names)


def test_a_traced_street_keeps_the_number_that_names_it():
    along = np.linspace(100, 900, 50)
    corners = [f"125 ST / LANE{chr(65 + n % 26)}" for n in range(50)]
    rows = pd.DataFrame({"x": WEST + along, "y": SOUTH + 400, "address": corners, "day": 1})
    assert list(trace_streets(rows, 1.0).names) == ["125 St"]


CELL_DISTRICTS = np.where(GRID.columns < 4, "4", "6").astype(object)


def districts(shape, *runs):
    """Of a shape whose cell is in district 6, from runs of (district, rows), the oldest first."""
    names = [name for name, rows in runs for _ in range(rows)]
    rows = pd.DataFrame(
        {"district": names, "x": shape.centroid.x, "y": shape.centroid.y, "count": 1, "day": 1}
    )
    shapes = np.array([shape])
    shares = district_shares(shapes, rows, rows, CELL_DISTRICTS)
    homes = home_districts(shares, np.array(["6"], object))
    return homes[0], border_districts(shapes, shares, homes, CELL_DISTRICTS, GRID)["district"].tolist()


def test_a_hotspot_belongs_to_the_district_of_its_incidents():
    astride, inside = box(540, 0, 690, 150), box(620, 0, 770, 150)
    assert districts(astride, ("4", 33), ("6", 1)) == ("4", ["6"])
    assert districts(inside, ("6", 20), ("4", 7), ("6", 3)) == ("6", ["4"])
    assert districts(inside, ("6", 33), ("4", 1), ("99", 40)) == ("6", [])
    assert districts(inside, ("4", 60), ("6", 20)) == ("6", [])  # redrawn
    assert districts(inside) == ("6", [])


def named(shape, addresses, streets=STREETS):
    rows = pd.DataFrame({"address": list(addresses), "count": list(addresses.values())})
    rows = rows.assign(x=shape.centroid.x, y=shape.centroid.y)
    [name] = name_hotspots([shape], rows, pd.DataFrame({"name": [], "geometry": []}), GRID, streets=streets)
    return name.label, name.bounds and name.bounds.text


def test_name_and_bounds_begin_with_the_street_of_the_incidents_even_if_it_only_crosses():
    lying_along_kingshighway = box(490, 390, 510, 660)
    found = named(lying_along_kingshighway, {"CATES AVE": 35, "KINGSHIGHWAY": 3})
    assert found[0] == "Cates Ave near N Kingshighway Blvd"
    assert found[1] == "Between Cates and Kensington"


def test_no_bounds_are_given_along_a_street_that_the_incidents_are_not_on():
    shape = box(700, 380, 900, 420)
    assert named(shape, {"UNMAPPED CT": 20}) == ("Unmapped Ct near Kensington Ave", None)
    assert named(shape, {"UNMAPPED CT": 20, "KENSINGTON AVE": 2})[1] is None
    assert named(shape, {"UNMAPPED CT": 20, "KENSINGTON AVE": 9})[1] == "Along Kensington"


def test_a_whole_street_gets_its_nearest_corner():
    assert named(box(480, 900, 520, 1000), {"KINGSHIGHWAY": 9}) == (
        "Kingshighway near Far St",
        "Along Kingshighway",
    )


def with_street(name, line):
    lines = shapely.linestrings(np.add([*LINES.values(), line], [WEST, SOUTH]))
    return Streets.given(pd.Series([*LINES, name]), lines)


def test_a_line_that_stops_at_the_kerb_still_makes_a_corner():
    streets = with_street("Page Ave", [(0, 1000), (490, 1000)])
    assert bounds_of(box(480, 900, 520, 1100), streets, 1.0).text == "Kingshighway at Page"


def test_a_staggered_crossing_is_one_corner():
    streets = with_street("Maple Ave", [(500, 535), (1000, 535)])
    assert bounds_of(box(480, 450, 520, 600), streets, 1.0).text == "Kingshighway at Maple"


def test_a_site_set_back_from_its_street_keeps_its_address():
    addresses = {"100 KINGSHIGHWAY": 10, "100 FAR ST": 6, "200 CATES AVE": 6}
    assert named(box(560, 650, 660, 690), addresses)[0] == "100 block of Kingshighway"


def traced(x, y, address="MAIN ST", day=1):
    return trace_streets(pd.DataFrame({"x": WEST + x, "y": SOUTH + y, "address": address, "day": day}), 1.0)


def test_a_renamed_street_is_traced_under_its_new_name():
    along, addresses = np.tile(np.linspace(0, 600, 30), 2), np.repeat(["EASTON AVE", "KING DR"], 30)
    assert list(traced(along, 400, addresses, np.repeat([1, 8 * 365], 30)).names) == ["King Dr"]


def test_the_positions_of_one_building_trace_no_street():
    assert not len(traced(*scatter(30, 500, 515).T).names)


def test_positions_all_over_a_park_trace_no_street():
    assert not len(traced(*scatter(200, 500, 1100).T, "FOREST PARK").names)


def test_a_traced_street_does_not_bridge_a_long_gap():
    along = np.r_[np.linspace(0, 600, 30), np.linspace(2100, 2700, 30)]
    assert shapely.distance(traced(along, 400).lines, at(1350, 400)).min() > 500


def test_incidents_of_long_ago_do_not_decide_a_hotspots_district():
    rows = pd.DataFrame({"district": ["4", "6", "4"], "count": [60, 10, 2], "day": [1, 5 * 365, 5 * 365]})
    rows = rows.assign(x=WEST + 600, y=SOUTH + 75)
    shares = district_shares(np.array([box(540, 0, 690, 150)]), rows, rows, CELL_DISTRICTS)
    assert home_districts(shares, np.array(["4"], object))[0] == "6"
