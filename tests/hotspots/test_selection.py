from dataclasses import replace

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from crimeforecast.grid import build_grid
from crimeforecast.hotspots.overlay import containing
from crimeforecast.hotspots.selection import select_hotspots, top_cells
from tests.support.streets import (
    GRID,
    SOUTH,
    WEST,
    YEARS,
    address,
    at,
    joined,
    points,
    request,
    scatter,
    strip,
)

BOTH_SHAPES = pytest.mark.parametrize("shape", ["fitted", "cells"])


def caught(shapes, incidents):
    return (containing(shapes, incidents.x, incidents.y) >= 0).sum()


def town(seed):
    """The same 3,000 addresses with the same uneven rates, crowded downtown; `seed` draws the incidents."""
    addresses = np.vstack([scatter(2000), scatter(1000, 1100, 1900, seed=3)])
    rates = np.random.default_rng(4).gamma(0.4, 8, len(addresses))
    return points(addresses.repeat(np.random.default_rng(seed).poisson(rates), axis=0), seed=seed)


@pytest.fixture(scope="module")
def past():
    return town(5)


@pytest.fixture(scope="module")
def fitted(past):
    return select_hotspots(request(past, 30))


def test_published_shapes_are_separate_rectangles_of_one_cell(fitted):
    shapes = GRID.from_wkt(GRID.to_wkt(fitted.shapes))
    corners = shapely.get_coordinates(shapes).reshape(30, 5, 2)
    sides = np.linalg.norm(np.diff(corners, axis=1), axis=2)
    assert (fitted.shape, fitted.note) == ("fitted", None)
    assert shapely.area(shapes) == pytest.approx(150**2, rel=1e-3)
    assert shapely.area(shapes) == pytest.approx(sides[:, 0] * sides[:, 1], rel=1e-4)
    assert shapely.area(shapes).max() <= 150**2
    assert (sides.max(axis=1) / sides.min(axis=1)).max() <= 4
    assert shapely.intersects(shapes[:, None], shapes).sum() == 30
    assert (np.diff(fitted.expected) <= 0).all()
    assert (GRID.locate(*shapely.get_coordinates(shapely.centroid(shapes)).T) == fitted.cells).all()


def test_shapes_catch_more_than_cells_and_as_many_as_they_expect(past, fitted):
    future, cells = town(6), select_hotspots(request(past, 30, shape="cells"))
    assert caught(fitted.shapes, future) > 1.1 * caught(cells.shapes, future)
    assert fitted.expected.sum() == pytest.approx(caught(fitted.shapes, future) / YEARS, rel=0.08)


def test_row_order_changes_nothing(past, fitted):
    again = select_hotspots(request(past[np.random.default_rng(0).permutation(len(past.x))], 30))
    assert shapely.equals_exact(again.shapes, fitted.shapes, 0).all()
    assert (again.expected == fitted.expected).all()


def test_a_crs_in_feet_gives_the_same_list(past, fitted):
    foot = 0.3048
    grid = build_grid(shapely.transform(GRID.boundary, lambda xy: xy / foot), "EPSG:2913", 150 / foot)
    in_feet = replace(past, x=past.x / foot, y=past.y / foot)
    shapes = select_hotspots(request(in_feet, 30, grid)).shapes
    assert shapely.area(shapes) * foot**2 == pytest.approx(150**2, rel=1e-3)
    assert caught(shapes, in_feet) == pytest.approx(caught(fitted.shapes, past), rel=0.01)


def test_one_shape_follows_a_diagonal_strip():
    shops = strip((1400, 1430), (1610, 1570), 300)
    selection = select_hotspots(request(points(shops, scatter(1000)), 1))
    assert caught(selection.shapes, points(shops)) == 300


def test_evenly_dense_ground_is_tiled_as_well_as_by_cells():
    downtown = points(scatter(20_000, 1200, 1800))
    selection = select_hotspots(request(joined(downtown, points(scatter(500))), 16))
    assert caught(selection.shapes, downtown) >= 0.99 * 20_000


def test_no_incident_changes_sides_when_shapes_are_rounded():
    along_edges = np.column_stack([np.full(400, 1350.0), np.linspace(1200, 1800, 400)])
    incidents = points(scatter(20_000, 1200, 1800), along_edges)
    shapes = select_hotspots(request(incidents, 16)).shapes
    edges = shapely.union_all(shapely.boundary(shapes))
    assert shapely.distance(edges, shapely.points(incidents.x, incidents.y)).min() > 0.001
    rounded = GRID.from_wkt(GRID.to_wkt(shapes))
    assert (
        containing(rounded, incidents.x, incidents.y) == containing(shapes, incidents.x, incidents.y)
    ).all()


@pytest.mark.parametrize("favoured", [(700, 700), (2200, 2200)])
def test_the_forecast_decides_between_equal_places(favoured):
    asked = request(points(address(700, 700, 60), address(2200, 2200, 60), scatter(1500)), 1)
    near = shapely.dwithin(GRID.polygons, at(*favoured), 200)
    selection = select_hotspots(replace(asked, prior=asked.prior * np.where(near, 2, 1)))
    assert selection.shapes[0].contains(at(*favoured))


@pytest.mark.parametrize(("places_move", "winner"), [(True, (2200, 2200)), (False, (700, 700))])
def test_decay_is_learnt_from_the_citys_own_past(places_move, winner):
    half_years = [
        points(
            scatter(60, seed=10 + k * places_move).repeat(8, axis=0),
            seed=k,
            ages=(1 + 182 * k, 183 + 182 * k),
        )
        for k in range(10)
    ]
    old, new = points(address(700, 700, 400), ages=(500, 1800)), points(address(2200, 2200, 60), ages=(1, 90))
    incidents = joined(*half_years, old, new, points(scatter(3000)))
    asked = request(incidents, 40, horizon_days=7, prior=np.ones(len(GRID)))
    selection = select_hotspots(asked)
    ranks = {
        p: containing(selection.shapes, *shapely.get_coordinates(at(*p)).T)[0]
        for p in [(700, 700), (2200, 2200)]
    }
    assert min(ranks.values()) >= 0
    assert min(ranks, key=ranks.get) == winner


def test_many_rows_of_one_day_count_for_less_than_a_steady_record():
    bursts = [
        points(address(*xy, 6), ages=(9 * k + 1, 9 * k + 2)) for k, xy in enumerate(scatter(200, seed=7))
    ]
    burst, steady = points(address(700, 700, 40), ages=(30, 31)), points(address(2200, 2200, 25))
    selection = select_hotspots(request(joined(*bursts, burst, steady, points(scatter(500))), 1))
    assert selection.shapes[0].contains(at(2200, 2200))


@BOTH_SHAPES
def test_one_or_two_incidents_are_not_enough(shape):
    retracted = replace(points(address(400, 2500, 2)), count=np.array([-1, -1]))
    singles = np.array([[x, 1500] for x in range(200, 3000, 400)], dtype=float)
    incidents = points(address(700, 700, 3), address(2200, 2200, 2), address(400, 2500, 4), singles)
    selection = select_hotspots(request(joined(incidents, retracted), shape=shape))
    assert selection.shape == shape
    assert [hotspot.contains(at(700, 700)) for hotspot in selection.shapes] == [True]
    assert "1 of the 10" in selection.note
    assert "one or two incidents" in selection.note


@BOTH_SHAPES
@pytest.mark.parametrize("incidents", [points(), points(scatter(2))], ids=["none", "two"])
def test_too_few_incidents_give_an_empty_list(shape, incidents):
    selection = select_hotspots(request(incidents, shape=shape))
    assert len(selection.shapes) == len(selection.expected) == len(selection.cells) == 0
    assert "0 of the 10" in selection.note


def test_a_few_days_of_history_and_a_forecast_of_nothing_still_give_a_list():
    asked = request(points(scatter(3000), ages=(1, 3)), prior=np.zeros(len(GRID)))
    selection = select_hotspots(asked)
    assert selection.expected.tolist() == [0] * 10


@pytest.mark.parametrize("spacing", [100, 150, 400])
def test_snapped_points_fall_back_to_cells(past, spacing):
    x, y = ((v - v0) // spacing * spacing + v0 + 20 for v, v0 in ((past.x, WEST), (past.y, SOUTH)))
    asked = request(replace(past, x=x, y=y))
    selection = select_hotspots(asked)
    assert selection.shape == "cells"
    assert f"about {spacing} m apart" in selection.note
    assert selection.cells.tolist() == top_cells(asked, asked.prior).tolist()


@BOTH_SHAPES
def test_excluded_places_are_never_overlapped(past, shape):
    hospital, beyond_the_edge = at(1500, 1500).buffer(120), at(-30, 1000).buffer(25)
    excluded = shapely.union(hospital, beyond_the_edge)
    incidents = joined(past, points(address(1500, 1500, 2000), address(2, 1000, 300)))
    selection = select_hotspots(request(incidents, 20, shape=shape, excluded=excluded))
    assert len(selection.shapes) == 20
    assert not shapely.intersects(selection.shapes, excluded).any()


def test_an_excluded_place_draws_no_hotspot_to_its_fence():
    incidents = points(address(1500, 1500, 5000), address(700, 700, 40), scatter(3000))
    selection = select_hotspots(request(incidents, 1, excluded=at(1500, 1500).buffer(10)))
    assert selection.shapes[0].contains(at(700, 700))


@BOTH_SHAPES
def test_each_district_gets_its_quota(past, shape):
    districts = np.select([GRID.columns < 3, GRID.columns < 10, GRID.columns < 12], [7, 2, -1], 4)
    asked = request(past, shape=shape, districts=districts, per_district=4)
    selection = select_hotspots(asked)
    assert sorted(districts[selection.cells]) == [2] * 4 + [4] * 4 + [7] * 4
    assert selection.note is None


def test_the_baseline_list_is_as_short_as_ours_in_each_district():
    districts = (GRID.columns >= 10).astype(int)
    incidents = points(scatter(2000, 0, 1100), address(2500, 2500, 5))
    asked = request(incidents, districts=districts, per_district=3)
    selection = select_hotspots(asked)
    assert "in 1 of the 2 districts" in selection.note
    assert top_cells(asked, np.ones(len(GRID)), like=selection).tolist() == [0, 1, 2, 10]


def test_quotas_without_districts_fall_back_to_the_whole_area(past):
    selection = select_hotspots(
        request(past, shape="cells", districts=np.full(len(GRID), -1), per_district=3)
    )
    assert len(selection.cells) == 10
    assert "No districts are known" in selection.note


def test_top_cells_skip_excluded_ones_and_break_ties_by_id(past):
    score = np.zeros(len(GRID))
    score[[50, 9, 30]] = 1, 1, 2
    assert top_cells(request(past, 4, excluded=GRID.polygons[0]), score).tolist() == [30, 9, 50, 1]


def test_rare_incidents_with_several_rows_each_are_not_taken_for_snapped_ones():
    events = points(scatter(40))
    assert select_hotspots(request(joined(events, events, events))).shape == "fitted"


def test_other_offences_tell_a_busy_address_from_a_lucky_one():
    random, addresses = np.random.default_rng(0), scatter(3000)
    rates = random.gamma(0.3, 1, len(addresses))
    asked = request(points(addresses.repeat(random.poisson(rates * 0.7), axis=0)), 20)
    others = points(addresses.repeat(random.poisson(rates * 50), axis=0))
    alone, helped = (select_hotspots(replace(asked, other_points=known)) for known in (points(), others))
    future = points(addresses.repeat(random.poisson(rates * 100), axis=0))
    assert caught(helped.shapes, future) > 1.05 * caught(alone.shapes, future)


@given(
    seed=st.integers(0, 1000),
    count=st.sampled_from([3, 8, 30, 300]),
    spread=st.sampled_from([0, 100, 600]),
    per_district=st.sampled_from([None, 2]),
)
def test_every_rule_holds_in_a_small_ragged_town(seed, count, spread, per_district):
    grid = build_grid(at(500, 500).buffer(480), GRID.crs, 150.0)
    random = np.random.default_rng(seed)
    incidents = points(random.normal(random.uniform(100, 900, 2), spread, (count, 2)), seed=seed)
    excluded, districts = at(*random.uniform(0, 1000, 2)).buffer(100), grid.columns // 3 - 1
    asked = request(incidents, 8, grid, excluded=excluded, districts=districts, per_district=per_district)
    selection = select_hotspots(asked)
    shapes = selection.shapes
    assert all(caught(shapes[[index]], incidents) >= 3 for index in range(len(shapes)))
    assert not shapely.intersects(shapes, excluded).any()
    assert shapely.union_all(shapes).area == pytest.approx(shapely.area(shapes).sum())
    assert (np.bincount(asked.groups[selection.cells], minlength=len(asked.quotas)) <= asked.quotas).all()
    assert (selection.expected > 0).all()
    assert selection.note or len(shapes) == asked.quotas.sum()


def test_a_shop_beside_a_station_is_listed_without_the_stations_door():
    shops = points(address(690, 675, 200), strip((600, 675), (760, 675), 60), scatter(300))
    door = np.array([[WEST + 655, SOUTH + 675]])
    assert select_hotspots(request(shops)).shapes[0].contains(at(655, 675))
    shapes = select_hotspots(request(shops, doors=door)).shapes
    assert shapes[0].contains(at(690, 675))
    assert shapely.distance(shapes, at(655, 675)).min() > 9


def test_a_shape_avoids_a_door_that_is_not_the_nearest_to_its_middle():
    street = points(strip((540, 675), (810, 675), 300), scatter(300))
    doors = np.add([[675, 735], [770, 675]], [WEST, SOUTH])
    shapes = select_hotspots(request(street, doors=doors)).shapes
    assert shapely.distance(shapes, at(770, 675)).min() > 9
