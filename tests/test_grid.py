import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from crimeforecast.errors import InputError
from crimeforecast.grid import build_grid

CRS = "EPSG:32615"
L_SHAPE = shapely.Polygon([(0, 0), (500, 0), (500, 200), (200, 200), (200, 500), (0, 500)])


@given(st.integers(0, 10_000))
def test_cells_equal_a_plain_clip_of_every_square(seed):
    random = np.random.default_rng(seed)
    boundary = shapely.union_all(shapely.buffer(shapely.points(random.uniform(0, 1500, (6, 2))), 250))
    grid = build_grid(boundary, CRS, 100)
    (west, south), (rows, columns) = grid.origin, grid.shape
    areas = {
        row * columns + column + 1: boundary.intersection(shapely.box(x, y, x + 100, y + 100)).area
        for row in range(rows)
        for column in range(columns)
        for x, y in [(west + column * 100, south + row * 100)]
    }
    expected = {cell_id: area for cell_id, area in areas.items() if area > 1e-6}
    assert dict(zip(grid.cell_ids, grid.area_m2, strict=True)) == pytest.approx(expected)

    x, y = random.uniform(-300, 1800, (2, 500))
    index = grid.locate(x, y)
    assert np.array_equal(index >= 0, shapely.intersects_xy(boundary, x, y))
    assert shapely.intersects_xy(grid.polygons[index], x, y)[index >= 0].all()


def test_a_point_on_any_edge_has_one_cell():
    grid = build_grid(L_SHAPE, CRS, 100)
    x, y = np.array([(0, 0), (100, 100), (500, 200), (200, 300), (300, 200), (501, 0), (np.nan, 0)]).T
    index = grid.locate(x, y)
    assert np.where(index >= 0, grid.cell_ids[index], -1).tolist() == [1, 7, 10, 17, 9, -1, -1]


@pytest.mark.parametrize("size", [0.1, 400])
def test_absurd_cells_are_refused(size):
    with pytest.raises(InputError, match="cell_size"):
        build_grid(L_SHAPE, CRS, size)


def test_a_cell_across_180_degrees_is_published_as_a_small_shape():
    grid = build_grid(shapely.box(818_000, 8_139_000, 822_000, 8_142_000), "EPSG:32760", 500)
    west, _, east, _ = shapely.bounds(shapely.from_wkt(grid.to_wkt(grid.polygons))).T
    assert ((west < 180) & (east > 180)).any()
    assert (east - west).max() < 0.01
    assert shapely.equals_exact(grid.from_wkt(grid.to_wkt(grid.polygons)), grid.polygons, 0.01).all()
