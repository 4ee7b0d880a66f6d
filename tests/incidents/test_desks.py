from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from crimeforecast.addresses.placeholders import is_placeholder
from crimeforecast.incidents.desks.notices import desk_warnings
from crimeforecast.incidents.desks.sites import DeskHints, Desks
from crimeforecast.incidents.desks.words import institution_named, institution_of
from crimeforecast.incidents.offences import Counted
from tests.support.streets import GRID, SOUTH, WEST, at, scatter

START, END = date(2022, 1, 1), date(2024, 1, 1)
CITY = {"Assault": 25, "Burglary": 20, "Car theft": 20, "Sick assist": 20}
CITY |= {"Fraud": 3, "Hit and run": 6, "Lost property": 3}
DESK = CITY | {"Fraud": 18, "Hit and run": 18, "Lost property": 18, "Warrant arrest": 5}


def pile(x, y, rows, mix=CITY, address="5 Market St", **columns):
    random = np.random.default_rng([rows, int(np.sum(x))])
    offences = random.choice(list(mix), rows, p=np.array([*mix.values()]) / sum(mix.values()))
    days = random.integers(START.toordinal(), END.toordinal(), rows)
    given = {"x": WEST + x, "y": SOUTH + y, "offence": offences, "address": address, "day": days}
    return pd.DataFrame(given | {"district": None, "premises": None, "reported_day": days} | columns)


def judge(*piles, as_of=END, background=4000, **hints):
    rows = pd.concat([pile(*scatter(background).T, background, address="9 Elm St"), *piles])
    rows = rows.astype(dict.fromkeys(["offence", "address", "district", "premises"], "category"))
    rows = rows.assign(cell=GRID.locate(rows.x.to_numpy(), rows.y.to_numpy()))
    return Desks(rows.sort_values("day", ignore_index=True), GRID, DeskHints(**hints)).on(as_of)


@pytest.mark.parametrize(
    ("name", "mix", "elsewhere", "is_flagged"),
    [
        ("NORTHMOOR", CITY, 0, True),
        ("BROADWAY", CITY, 100, False),
        ("NORTHMOOR MALL", CITY, 0, False),
        ("WALMART", {"Shoplifting": 8, "Assault": 2}, 0, False),
    ],
)
def test_an_areas_name_is_no_address(name, mix, elsewhere, is_flagged):
    others = [pile(x, 900, 1, address=name) for x in range(100, 100 + 20 * elsewhere, 20)]
    sites = judge(pile(700, 500, 60, mix, name), *others).sites
    assert any(site.kind == "placeholder" for site in sites) == is_flagged


def flagged(*piles, **options):
    """The kind of each flagged site, by its x."""
    found = judge(*piles, **options)
    sites = [site for site in found.sites if site.kind != "busy"]
    return {round(found.rows_at(site).x.mode()[0] - WEST): site.kind for site in sites}


def places(*rows):
    return pd.DataFrame(rows, columns=["class", "name", "geometry"])


REAL = {
    "shopping centre": CITY | {"Shoplifting": 80, "Fraud": 30, "Hit and run": 30, "Lost property": 25},
    "estate": CITY,
    "bank": {"Fraud": 70, "Robbery": 10, "Lost property": 2, "Trespass": 18},
    "junction": {"Hit and run": 70, "Assault": 20, "Fraud": 2},
    "night club": {"Assault": 55, "Lost property": 25, "Theft": 20},
}


@pytest.mark.parametrize("scale", [1, 12])
def test_a_dozen_desks_are_found_and_busier_real_places_stay(scale):
    desks = [pile(200 * n, 500, (60 + 10 * n) * scale, DESK) for n in range(1, 13)]
    real = [pile(200 * n + 50, 900, 400 * scale, mix) for n, mix in enumerate(REAL.values())]
    assert flagged(*desks, *real, background=4000 * scale) == {200 * n: "desk" for n in range(1, 13)}


def test_among_many_busy_addresses_none_joins_the_desks_by_chance():
    desks = [pile(200 * n, 500, 200 + n, DESK) for n in range(1, 13)]
    ordinary = [pile(100 * (n % 25) + 7, 900 + 100 * (n // 25), 50 + n) for n in range(250)]
    assert flagged(*desks, *ordinary) == {200 * n: "desk" for n in range(1, 13)}


def test_a_counter_with_one_kind_of_paperwork_is_found():
    assert flagged(pile(700, 700, 80, {"Found property": 70, "Theft": 30})) == {700: "desk"}


def test_placeholders_are_found_however_small_unless_all_addresses_are_withheld():
    piles = [pile(100 * n, 500, 6, address="X NK_LOC ST") for n in range(1, 13)]
    assert flagged(*piles) == {100 * n: "placeholder" for n in range(1, 13)}
    assert flagged(*(pile(100 * n, 500, 50, address="REDACTED") for n in range(1, 13)), background=100) == {}


def test_an_address_shows_an_institution_but_not_a_street_named_after_one():
    piles = pile(300, 300, 30, address="1 MERCY HOSPITAL PLZ"), pile(900, 300, 30, address="1 HOSPITAL RD")
    assert flagged(*piles) == {300: "hospital"}
    lon, lat = GRID.to_lon_lat(WEST + 310, SOUTH + 300)
    assert flagged(*piles, real_points=[(lat, lon)]) == {}


def test_a_known_place_takes_its_own_door_and_not_its_neighbours():
    known = places(
        ("prison", "City Jail", at(300, 300)),
        ("amenity=police", None, at(900, 300)),
        ("courthouse", None, at(1500, 300)),
        ("bar", "The Gavel", at(1545, 300)),
        ("police_stations", None, at(2100, 300)),
        ("hospital", None, at(2700, 300).buffer(60)),
    )
    piles = [pile(x, 300, 40) for x in (300, 340, 950, 1540, 2720)]
    piles += [pile(2140, 300, 40, {"Shoplifting": 1}), pile(2775, 300, 20)]
    assert flagged(*piles, places=known) == {300: "jail", 950: "police station", 2720: "hospital"}


def test_a_point_that_stands_for_a_whole_cell_is_no_institution():
    cells = [pile(x - WEST, y - SOUTH, 6, address=None) for x, y in GRID.centroids[:150]]
    assert flagged(*cells, background=0, places=places(("hospital", None, at(75, 75)))) == {}


def test_only_rows_known_by_the_date_are_judged():
    late = pile(700, 700, 200, DESK, reported_day=END.toordinal())
    assert flagged(late) == {}
    assert flagged(late, as_of=END + timedelta(1)) == {700: "desk"}


def test_no_warning_points_to_what_may_be_a_victims_home():
    for address, kind in (("WITHHELD", "default_point"), (None, "default_point"), ("5 Oak St", "busy_point")):
        for mix, kinds in (({"Rape": 1, "Domestic battery": 1}, []), ({"Assault": 1, "Theft": 1}, [kind])):
            found = judge(pile(700, 700, 60, mix, address))
            assert [warning.kind for warning in desk_warnings(found, GRID, Counted())] == kinds


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("On or near Police Station", "police station"),
        ("120 MAIN ST (COUNTY JAIL)", "jail"),
        ("14TH PRECINCT", "police station"),
        ("Hôpital Saint-Luc", "hospital"),
        ("Leeds Crown Court", "court"),
        *((text, None) for text in ("Precinct Line Rd", "Courthouse Rd", "Selber Ct", "Rose Court")),
        *(
            (text, None)
            for text in ("Rue de l'Hôpital", "Hospitality Ln", "Oak St / Hospital", "Pet Hospital")
        ),
    ],
)
def test_words_for_institutions(text, kind):
    assert institution_named(text) == kind


def test_classes_and_names_of_places():
    assert institution_of("public_buildings", "Hall of Justice") == "court"
    assert not any(institution_of(name, "The Jail") for name in ("bar", "tennis_court", "police_cameras"))
    assert all(map(is_placeholder, ["0 UNKNOWN", "Location not known", "Sin dirección", "N/A"]))
    assert not any(map(is_placeholder, ["Nonesuch Rd", "Notre Dame Ave", "Unkel St"]))


def test_a_desk_that_opened_lately_is_found_at_an_address_with_a_long_record():
    lately = END.toordinal() - 1 - np.arange(80)
    desk = pile(700, 700, 80, DESK, day=lately, reported_day=lately)
    before = pile(700, 700, 600).query(f"day < {lately.min()}")
    assert flagged(before, desk) == {700: "desk"}


def test_a_few_rows_of_paperwork_make_no_desk():
    assert flagged(pile(700, 700, 10, {"Found property": 1})) == {}


def test_a_bank_with_a_little_lost_property_is_no_desk():
    assert flagged(pile(700, 700, 400, {"Fraud": 70, "Lost property": 8, "Robbery": 22})) == {}


def test_a_point_far_smaller_than_the_desks_needs_strong_evidence():
    desks = [pile(200 * n, 500, 400 + n, DESK) for n in range(1, 5)]
    small = pile(700, 900, 40, offence=["Fraud", "Lost property", *["Assault"] * 4] * 6 + ["Fraud"] * 4)
    assert flagged(*desks, small) == {200 * n: "desk" for n in range(1, 5)}


def test_without_addresses_a_small_outlier_is_not_taken_for_a_sample_of_the_area():
    town = pile(*scatter(4000).T, 4000, address=None)
    estate = pile(700, 700, 24, address=None, offence=["Assault", "Burglary", "Car theft", "Sick assist"] * 6)
    assert flagged(town, estate, background=0) == {}


def test_where_positions_are_coarse_a_busy_point_may_name_many_streets():
    streets = [f"1 {letter} Ave" for letter in "ABCDEFGHIJKLMNO"] * 4
    downtown = [pile(100 * n, 500, 60, address=streets) for n in range(1, 26)]
    assert flagged(*downtown) == {}


def test_rows_a_few_metres_from_a_station_are_its_own():
    station = places(("police", None, at(300, 300)))
    assert flagged(pile(305, 300, 20), pile(350, 300, 60), places=station) == {305: "police station"}


def test_a_busy_address_down_the_street_from_an_outline_is_not_its_door():
    assert flagged(pile(380, 300, 60), places=places(("police", None, at(300, 300).buffer(20)))) == {}


def test_a_police_district_is_no_station():
    assert flagged(places=places(("police", "Third District", at(1500, 1500).buffer(1000)))) == {}
