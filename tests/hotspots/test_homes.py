from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import shapely

from crimeforecast.hotspots.selection import select_hotspots, top_cells
from crimeforecast.incidents.desks.points import points_of
from crimeforecast.incidents.homes import NO_HOME, Homes, evidence
from tests.support.streets import GRID, YEARS, address, at, points, request, scatter

BOTH_SHAPES = pytest.mark.parametrize("shape", ["fitted", "cells"])


def find_homes(rows, offences, unit_m=1, count=1):
    rows = rows.assign(offence=pd.Categorical(offences), cell=0, count=count)
    return Homes(rows, points_of(rows, unit_m)[0], (), unit_m).among(np.ones(len(rows), bool))


def with_homes(private, others):
    incidents = points(*private, *others)
    rows = pd.DataFrame(
        {"x": incidents.x, "y": incidents.y, "address": pd.Categorical([None] * len(incidents.x))}
    )
    return replace(
        incidents, home=find_homes(rows, np.where(rows.index < sum(map(len, private)), "Rape", "Theft"))
    )


@pytest.mark.parametrize(
    ("offences", "at_home"),
    [
        ({"Stalking": 40, "Harassment": 20, "Burglary": 2, "Welfare check": 90}, 152),
        ({"Assault (marked harassment)": 3, "Vandalism": 2}, 5),
        ({"Viol. of 209A Order": 2, "Vandalism": 1}, 3),
        ({"Violation of R.O.": 1, "TRO VIOLATION": 1, "VIOL RESTR ORDER": 1, "Theft": 2}, 5),
        ({"Breach of non-molestation order": 1, "Threatening phone calls": 1, "Theft": 1}, 3),
        ({"Order Violation": 1, "PROTECTIVE ORD VIOL": 1, "Theft": 1}, 3),
        ({"Public order violation": 1, "City Ord Violation": 1, "Rape": 1}, 1),
        ({"Harassment": 5, "Assault": 30}, 0),
        ({"Burglary": 1, "Domestic battery": 1}, 1),
    ],
)
def test_a_home_is_an_address_with_mostly_sensitive_reports(offences, at_home):
    labels = np.repeat(list(offences), list(offences.values()))
    rows = pd.DataFrame({"x": 0.0, "y": 0.0, "address": pd.Categorical([None] * len(labels))})
    assert (find_homes(rows, labels) != NO_HOME).sum() == at_home


def test_a_retracted_burglary_does_not_count_against_a_home():
    rows = pd.DataFrame({"x": 0.0, "y": 0.0, "address": pd.Categorical([None] * 4)})
    homes = find_homes(rows, ["Stalking", "Stalking", "Burglary", "Burglary"], count=[1, 1, 1, -1])
    assert (homes != NO_HOME).all()


def test_a_home_takes_in_stray_positions_and_its_other_offences_but_a_shop_keeps_its_thefts():
    rows = pd.DataFrame(
        [
            *[(x, "1 Elm St", True) for x in (0, 0, 30, 150)],  # in feet: 9 m and 46 m away
            (0, "1 Elm St", False),
            (230, "9 Elm St", True),
            (900, "Shop", True),
            *[(900, "Shop", False)] * 3,
        ],
        columns=["x", "address", "private"],
    ).astype({"address": "category"})
    homes = find_homes(rows.assign(y=0.0), np.where(rows.private, "Rape", "Theft"), unit_m=0.3048)
    assert list(homes) == [0] * 5 + [1, 2] + [NO_HOME] * 3
    assert list(evidence((rows.x > 500).to_numpy(int), np.ones(len(rows)), homes, 2)) == [2, 4]


def test_a_home_whose_report_was_retracted_is_no_evidence():
    assert list(evidence(np.zeros(3, int), np.array([1, -1, 1]), np.array([0, 0, 1]), 1)) == [1]


@BOTH_SHAPES
def test_no_home_is_listed_and_the_next_best_places_fill_the_list(shape):
    alone, among_thefts, one_of_two = (2630, 2630), (2630, 380), (380, 2630)
    private = [address(*alone, 6), address(*among_thefts, 60), address(*one_of_two, 9), address(420, 2630, 9)]
    thefts = [scatter(500, 0, 2000), address(2660, 380, 2), address(2600, 380, 2), address(*alone, 3)]
    asked = request(with_homes(private, thefts), 20, shape=shape)
    listed = select_hotspots(asked)
    baseline = GRID.polygons[top_cells(asked, asked.prior, listed)]
    assert len(listed.shapes) == len(baseline) == 20
    unguarded = select_hotspots(replace(asked, points=replace(asked.points, home=None)))
    for home in (alone, among_thefts, one_of_two):
        assert shapely.intersects(unguarded.shapes, at(*home)).any()
        assert not shapely.intersects([*listed.shapes, *baseline], at(*home)).any()


@BOTH_SHAPES
def test_a_street_of_many_homes_is_listed_wherever_the_busiest_is(shape):
    def listed(busiest):
        homes = [address(1520 + 25 * door, 1570, 8 if door == busiest else 3) for door in range(5)]
        incidents = with_homes(homes, [scatter(300)])
        return select_hotspots(
            request(replace(incidents, age_days=np.full(len(incidents.x), 9)), 1, shape=shape)
        ).shapes[0]

    assert listed(0).contains(at(1570, 1570))
    assert listed(0).equals(listed(4))


def test_homes_count_once_for_a_hotspots_shape_but_in_full_for_its_expected_count():
    homes = [address(1520 + 15.5 * door, 1570, 40) for door in range(6)]
    listed = select_hotspots(request(with_homes(homes, [scatter(300)]), 1))
    assert listed.expected[0] == pytest.approx(6 * 40 / YEARS, rel=0.1)
