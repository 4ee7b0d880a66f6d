"""Spreads out the incidents that are known only by their block, before shapes are fitted to them.

Placed from its address, "1200 block of Main St" is one point in the block's middle, though the incidents
happened all along it. A rectangle that hugged such points would miss many of them.
"""

import numpy as np
from scipy.spatial import KDTree

from crimeforecast.hotspots.intensity import Intensity
from crimeforecast.hotspots.rectangles import in_cells
from crimeforecast.hotspots.request import Request
from crimeforecast.hotspots.sites import SITES_A_SIDE

# The share ON_RING is moved to points on a ring. With the blur that all of `nearby` gets, that is as wide as
# an even spread along a block of 150 m.
RING_M, RING_POINTS, ON_RING = 55, 8, 0.8


def spread_over_blocks(request: Request, intensity: Intensity) -> Intensity:
    """The intensity, with what is expected at the middle of a block spread around it.

    If no point of the request is known only by its block, it returns the same object.
    """
    points = request.points
    if points.mid_block is None or not points.mid_block.any():
        return intensity
    middles = np.unique(points.x[points.mid_block] + 1j * points.y[points.mid_block])
    tree = KDTree(np.column_stack(in_cells(request.grid, middles.real, middles.imag)))
    gaps = tree.query(np.column_stack([intensity.x, intensity.y]), distance_upper_bound=1 / SITES_A_SIDE)[0]
    moved = intensity.exact * np.isfinite(gaps)
    at = np.flatnonzero(moved)
    ring = RING_M / request.grid.size_m * np.exp(2j * np.pi * np.arange(RING_POINTS) / RING_POINTS)
    none = np.zeros(len(at) * RING_POINTS)
    return Intensity(
        x=np.append(intensity.x, intensity.x[at, None] + ring.real),
        y=np.append(intensity.y, intensity.y[at, None] + ring.imag),
        exact=np.append(intensity.exact - ON_RING * moved, none),
        nearby=np.append(intensity.nearby, (ON_RING / RING_POINTS * moved[at]).repeat(RING_POINTS)),
        seen=np.append(intensity.seen, none),
    )
