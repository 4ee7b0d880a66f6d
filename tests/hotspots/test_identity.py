import numpy as np
import shapely

from crimeforecast.hotspots.identity import match_hotspots


def test_a_shape_that_turns_about_a_busy_address_is_the_same_place():
    east, north = shapely.box(0, 0, 300, 75), shapely.box(-50, 50, 25, 350)
    at_the_corner, elsewhere = np.tile([10.0, 60.0], (9, 1)).T, np.array([[200.0, 0.0], [10.0, 300.0]])
    assert match_hotspots([north], [east]).tolist() == [-1]
    assert match_hotspots([north], [east], tuple(elsewhere)).tolist() == [-1]
    assert match_hotspots([north], [east], tuple(at_the_corner)).tolist() == [0]
