import numpy as np
import pytest
import shapely

from crimeforecast.grid import build_grid
from crimeforecast.hotspots.candidates import Candidates
from crimeforecast.hotspots.identity import match_hotspots
from crimeforecast.hotspots.overlay import cell_shares, containing
from crimeforecast.hotspots.packing import pack
from crimeforecast.hotspots.rectangles import overlap, polygons, rectangles
from crimeforecast.hotspots.sites import PointKernel
from tests.support.streets import GRID, SOUTH, WEST, points, scatter

NO_SHAPES = np.empty(0, dtype=object)


def random_boxes(count):
    return rectangles(*np.random.default_rng(0).uniform([3, 3, 0, 0.5], [9, 9, np.pi, 1], (count, 4)).T)


def test_overlap_agrees_with_shapely():
    boxes = random_boxes(200)
    shapes = polygons(boxes, GRID)
    assert (overlap(boxes[:, :, None], boxes[:, None]) == shapely.intersects(shapes[:, None], shapes)).all()


def test_containing_agrees_with_shapely_and_the_first_shape_wins():
    shapes, spots = polygons(random_boxes(30), GRID), points(scatter(20_000))
    inside = shapely.contains_xy(shapes[:, None], spots.x, spots.y)
    assert (
        containing(shapes, spots.x, spots.y) == np.where(inside.any(axis=0), inside.argmax(axis=0), -1)
    ).all()


def test_points_on_edges_go_where_the_grid_puts_them():
    x, y = np.mgrid[0:3000:75, 0:3000:75].reshape(2, -1) + np.array([[WEST], [SOUTH]])
    assert (containing(GRID.polygons, x, y) == GRID.locate(x, y)).all()
    assert ((containing(GRID.polygons[[45]], x, y) == 0) == (GRID.locate(x, y) == 45)).all()


def test_no_shapes_or_no_position_give_minus_one():
    assert containing(NO_SHAPES, np.ones(1), np.ones(1)).tolist() == [-1]
    assert containing(GRID.polygons, np.array([np.nan]), np.array([np.nan])).tolist() == [-1]
    assert cell_shares(GRID, NO_SHAPES).shape == (0, len(GRID))


def test_cell_shares_are_of_the_clipped_cell():
    grid = build_grid(shapely.box(0, 0, 350, 300), "EPSG:32615", 100.0)
    shares = cell_shares(grid, np.array([shapely.box(250, 0, 400, 50)]))
    assert shares.toarray()[0] == pytest.approx([0, 0, 0.25, 0.5] + [0] * 8)
    assert shares.nnz == 2


def test_the_smoother_is_close_to_a_gaussian_kernel():
    x, y = np.random.default_rng(0).uniform(0, 4, (2, 500))
    gaussian = np.exp(-((x - x[:, None]) ** 2 + (y - y[:, None]) ** 2) / (2 * 0.3**2)) / (2 * np.pi * 0.3**2)
    assert PointKernel(x, y, 0.3)(np.ones(500)) == pytest.approx(gaussian.sum(axis=1), rel=0.12)


def test_packing_gives_up_the_best_rectangle_for_two_that_it_blocks():
    boxes = rectangles(np.array([5, 4.2, 5.8, 12]), np.full(4, 5), np.zeros(4), np.array([1, 0.5, 0.5, 0.5]))
    candidates = Candidates(boxes, np.array([10.0, 8, 8, 3]), np.arange(4), np.zeros(4, dtype=bool))
    assert sorted(pack(candidates, np.zeros(4, dtype=int), np.array([2]))) == [1, 2]
    assert sorted(pack(candidates, np.zeros(4, dtype=int), np.array([1]))) == [0]


def test_packing_does_not_cut_up_the_head_of_the_list_for_a_small_gain():
    """Two halves of the best place would add 1 to the list, and take 8 from its first hotspot."""
    x, worth = np.array([5, 4.2, 5.8, *range(12, 69, 3)]), np.array([20.0, 12, 12, 12, *[5] * 17, 3])
    boxes = rectangles(x, np.full(22, 5), np.zeros(22), np.array([1, *[0.5] * 21]))
    candidates = Candidates(boxes, worth, np.arange(22), np.zeros(22, dtype=bool))
    assert pack(candidates, np.zeros(22, dtype=int), np.array([20]))[:2].tolist() == [0, 3]


def test_hotspots_continue_one_to_one_by_shared_area():
    earlier = shapely.box([0, 500, 1000], 0, [150, 650, 1150], 150)
    shapes = shapely.box([-90, 60, 640, 1000], 0, [60, 210, 790, 1150], 150)
    assert match_hotspots(shapes, earlier).tolist() == [-1, 0, -1, 2]
    assert match_hotspots(shapes, NO_SHAPES).tolist() == [-1] * 4
    assert match_hotspots(NO_SHAPES, earlier).tolist() == []


def test_a_hotspot_turned_across_itself_is_the_same_hotspot():
    across, along = shapely.box(-150, -37.5, 150, 37.5), shapely.box(-37.5, -150, 37.5, 150)
    assert match_hotspots(np.array([across]), np.array([along])).tolist() == [0]
