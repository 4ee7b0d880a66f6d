from dataclasses import replace

import numpy as np
import pytest
import shapely

from crimeforecast.hotspots.selection import select_hotspots
from tests.support.streets import SOUTH, WEST, address, points, request, scatter


def test_shapes_cover_blocks_and_not_only_the_points_at_their_middles():
    # Two parallel blocks run north, 200 m apart. One thin rectangle could join their middles.
    piles = points(address(1400, 1500, 200), address(1600, 1500, 200), scatter(300))
    blocks = shapely.multilinestrings([[(WEST + x, SOUTH + y) for y in (1425, 1575)] for x in (1400, 1600)])
    doors = select_hotspots(request(piles, hotspots=2))
    spread = select_hotspots(request(replace(piles, mid_block=np.arange(700) < 400), hotspots=2))
    covered = [shapely.union_all(own.shapes).intersection(blocks).length / 300 for own in (doors, spread)]
    assert covered[0] < 0.7 < 0.9 < covered[1]
    assert spread.expected.sum() == pytest.approx(doors.expected.sum(), rel=0.05)
