from dataclasses import replace

import numpy as np
import pytest

from crimeforecast.hotspots.selection import select_hotspots
from tests.support.streets import address, at, points, request, scatter


def test_a_shape_covers_a_block_and_not_only_the_point_at_its_middle():
    # A rectangle can just reach from the busy point to the lesser one.
    piles = points(address(1400, 1500, 200), address(1620, 1500, 60), scatter(300))
    door = select_hotspots(request(piles, hotspots=1))
    block = select_hotspots(request(replace(piles, mid_block=np.arange(560) < 260), hotspots=1))
    around = at(1400, 1500).buffer(75)
    covered = [own.shapes[0].intersection(around).area / around.area for own in (door, block)]
    assert covered[0] < 0.6 < 0.9 < covered[1]
    # The list will be scored on the points, so it expects all of the one that it holds.
    assert block.expected[0] == pytest.approx(door.expected[0] * 200 / 260, rel=0.15)
