import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crimeforecast.addresses.parsing import parse_address
from crimeforecast.hotspots.labels import label_hotspots, name_hotspots
from tests.support.streets import GRID, SOUTH, WEST, at

STYLES = [
    "{} Main St",
    "{}B Main St",
    "{}-A Main St",
    "{}Main St",
    "{} 1/2 Main St",
    "#{} Main St",
    "No. {} Main St",
    "{}, rue de la Paix",
    "{} Avenue N",
    "{} W 5th St",
    "5/{} George St",
    "Flat {0}, {0} High Street, London",
    "Rose Court, {} High Street",
    "900 Main St Apt {}",
    "900 Main St #{}",
    "900 Main St {}",
    "900 Highway 9 Lot {}",
    "Hauptstr.{}a, 10115 Berlin",
    "Via Roma, {}",
    "Calle 9 # {}-5",
    "In front of {} Main St",
    "Main St & {} Oak Ave",
    "Walmart - {} Main St",
    "Walmart @ {} Avenue N",
]


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("1234 Main St", "1200 block of Main St"),
        ("1234 Main St Apt 4B", "1200 block of Main St"),
        ("1234 MAIN ST B", "1200 block of Main St"),
        ("1234 Main St Apt B", "1200 block of Main St"),
        ("1234 Main St Apt-B Springfield", "1200 block of Main St"),
        ("1234 Main St Ste A-B", "1200 block of Main St"),
        ("1234 Main St NW B", "1200 block of Main St NW"),
        ("1234 Broadway Unit Rear", "1200 block of Broadway"),
        ("1234 Main St Apt B & Oak Ave", "Main St & Oak Ave"),
        ("1234 N Ste Marie Ave", "1200 block of N Ste Marie Ave"),
        ("1234 E AVENUE B", "1200 block of E Avenue B"),
        ("N 123 Court St", "100 block of N Court St"),
        ("W 42 St and Broadway Ave", "Broadway Ave & W 42 St"),
        ("123 Ave B", "100 block of Ave B"),
        ("1234 Avenue C", "1200 block of Avenue C"),
        ("12XX BLOCK OF AVENUE K", "1200 block of Avenue K"),
        ("1234 5th Ave B", "1200 block of 5th Ave"),
        ("1234 Space Dr", "1200 block of Space Dr"),
        ("016XX W 77TH ST", "1600 block of W 77th St"),
        ("0000X N STATE ST", "Unit block of N State St"),
        ("1200 W 77 ST", "1200 block of W 77 St"),
        ("3200 - 3299 BLOCK OF GEORGIA AVENUE NW", "3200 block of Georgia Avenue NW"),
        ("100 Block of MCDOWELL ST", "100 block of McDowell St"),
        ("2100 SHATTUCK AVE\nBerkeley, CA\n(37.8, -122.2)", "2100 block of Shattuck Ave"),
        ("4512 Highway 40", "4500 block of Highway 40"),
        ("Hauptstr. 12", "Hauptstr."),
        ("Hauptstraße 12a, 10115 Berlin", "Hauptstraße"),
        ("12 rue de la Paix", "Rue de la Paix"),
        ("Flat 3, 12 High Street, London", "High Street"),
        ("On or near Fleet Street", "Fleet Street"),
        ("On or near A1211", "A1211"),
        ("Calle 45 # 12-34", "Calle 45"),
        ("MAIN ST / 5TH AVE", "5th Ave & Main St"),
        ("5th Ave and Main St", "5th Ave & Main St"),
        ("BROADWAY & W 42 ST", "Broadway & W 42 St"),
        ("On or near ", ""),
        ("UNKNOWN", ""),
        ("123", ""),
    ],
)
def test_addresses_become_blocks_and_streets(text, label):
    assert str(parse_address(text)) == label


@pytest.mark.parametrize("style", STYLES)
@given(number=st.integers(11, 99_999).filter(lambda number: number % 100))
def test_no_house_number_survives(style, number):
    assert str(number) not in re.findall(r"\d+", str(parse_address(style.format(number))))


def labels(cells, addresses=(), places=()):
    table = pd.DataFrame(list(addresses), columns=["x", "y", "address", "count"])
    table = table.assign(x=table.x + WEST, y=table.y + SOUTH)
    named = pd.DataFrame(list(places), columns=["name", "geometry"]).assign(**{"class": "shop"})
    return label_hotspots(GRID.polygons[np.array(cells, dtype=int)], table, named, GRID)


def test_the_busiest_block_and_the_place_nearest_to_it_name_a_hotspot():
    addresses = [
        (10, 10, "1234 Main St", 4),
        (12, 10, "1250 MAIN ST", 2),
        (140, 140, "7 Oak Ave", 3),
        (100, 100, None, 1),
        (200, 10, "900 Elsewhere Rd", 50),
    ]
    places = [("CORNER MARKET", at(30, 30)), ("Far Cafe", at(140, 20)), (None, at(10, 10))]
    assert labels([0], addresses, places[:2]) == ["1200 block of Main St (Corner Market)"]
    assert labels([0], addresses[::-1], places[2:]) == ["1200 block of Main St"]


def test_a_street_without_a_block_is_placed_by_its_neighbour():
    assert labels([0], [(10, 10, "GRAND BLVD", 5), (20, 90, "OAK AVE", 1)]) == ["Grand Blvd near Oak Ave"]


def test_without_addresses_a_place_or_else_the_coordinates_serve():
    places = [("7-Eleven", at(30, 30)), ("221 Baker Street", at(200, 30)), ("The Whole Town", GRID.boundary)]
    lon, lat = GRID.to_lon_lat(WEST + 375, SOUTH + 75)
    assert labels([0, 1, 2], places=places) == ["Near 7-Eleven", "Near Baker Street", f"{lat:.4f}, {lon:.4f}"]
    assert labels([]) == []


def test_labels_in_one_list_differ():
    found = labels([0, 1, 2], [(x, 10, "1234 Main St", 1) for x in (10, 160, 310)])
    assert len(set(found)) == 3
    assert all(label.startswith("1200 block of Main St") for label in found)


def test_addresses_that_the_feed_cut_off_give_way_to_whole_ones():
    elsewhere = [
        (500, 500, f"{street}{other} AVE / KINGSHIGHWAY"[:16], 1)
        for street in "ABCDEFGH"
        for other in "STUVWXYZ"
    ]
    assert labels([0], [*elsewhere, (10, 10, "GRAND BLVD / CHI", 9), (20, 90, "GRAND BLVD", 1)]) == [
        "Grand Blvd"
    ]


def test_a_rare_street_of_the_same_name_does_not_rename_one_that_has_no_kind():
    assert labels([0], [(10, 10, "BROADWAY", 1)] * 20 + [(20, 20, "BROADWAY TER", 1)]) == ["Broadway"]
    assert labels([0], [(10, 10, "MAIN", 1)] * 6 + [(20, 20, "MAIN ST", 1)] * 4) == ["Main St"]


def test_a_cut_name_is_completed_or_dropped():
    elsewhere = [
        (500, 500, f"{one}{two} AVE / KINGSHIGHWAY"[:20], 1) for one in "ABCDEFGH" for two in "STUVWXYZ"
    ]
    here = [(10, 10, "GOODFELLOW BLVD", 9), (20, 20, "GOODFELLOW BLVD / I", 3)]
    assert labels([0], [*elsewhere, *here]) == ["Goodfellow Blvd"]
    here += [(30, 30, "GOODFELLOW BL / WABA", 14), (40, 40, "WABADA AVE", 1)]
    assert labels([0], [*elsewhere, *here]) == ["Goodfellow Blvd & Wabada Ave"]


@pytest.mark.parametrize("other", ["ST LOUIS AVE", "E SAINT LOUIS", "SAINT LUOIS AVE", "X NK_LOC ST"])
def test_no_street_is_near_itself_or_a_placeholder(other):
    assert labels([0], [(10, 10, "SAINT LOUIS AVE", 5), (20, 90, other, 2)]) == ["Saint Louis Ave"]


def named(rows, **options):
    table = pd.DataFrame(rows, columns=["x", "y", "address", "count", "day"])
    table = table.assign(x=table.x + WEST, y=table.y + SOUTH)
    places = pd.DataFrame({"name": [], "geometry": []})
    return [name.label for name in name_hotspots(GRID.polygons[:2], table, places, GRID, **options)]


def test_recent_incidents_give_the_name():
    rows = [(10, 10, "100 Locust St", 90, 1), (20, 20, "100 Oak Ave", 6, 2000)]
    assert named(rows)[0] == "100 block of Oak Ave"


def test_an_earlier_name_stays_only_while_it_is_true():
    earlier = ["500 block of Hornby St", None]
    here = [(10, 10, "5XX HORNBY ST", 8, 1), (20, 20, "6XX HOWE ST", 10, 1)]
    assert named(here, earlier=earlier)[0] == "500 block of Hornby St"
    drifted = [(160, 10, "5XX HORNBY ST", 8, 1), here[1]]
    assert named(drifted, earlier=earlier) == ["600 block of Howe St", "500 block of Hornby St"]
