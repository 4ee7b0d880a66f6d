"""Groups incidents into sites, and smooths values between sites with a fast kernel.

A site is an address, a corner, or any other position at which the source records incidents. Points go in, and
counts by site and age come out, from which `intensity` estimates where the next incidents will fall.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial import KDTree

from crimeforecast.arrays import batches
from crimeforecast.grid import Grid
from crimeforecast.hotspots.rectangles import in_cells
from crimeforecast.hotspots.request import Points

SITES_A_SIDE = 32  # positions in the same 32nd of a cell each way are one site
MAX_SITES = 200_000  # beyond this, sites are made larger
COARSE_GAP = 0.6  # in cells; sites this far apart cannot tell one part of a cell from another
# Positions are snapped only if over this share of incidents is at sites with several days' worth.
COARSE_REPEATS = 2 / 3
NODES_A_ROW = 1_000_003  # more than any lattice has; a power of two would hash badly
GAPS_MEASURED = 2000  # the busiest sites are enough for a median


@dataclass(frozen=True, eq=False)
class Sites:
    """Incident counts by site (rows) and age in days (columns). `x` and `y` are in cells."""

    x: np.ndarray
    y: np.ndarray
    own: sparse.csr_array  # the forecast's offences
    other: sparse.csr_array  # all other offences

    def __len__(self) -> int:
        return len(self.x)

    @cached_property
    def own_days(self) -> sparse.csr_array:
        """`own`, with each day at a site counted once: six victims of a shooting predict no more than one."""
        return self.own.sign()

    @cached_property
    def other_days(self) -> sparse.csr_array:
        return self.other.sign()


def gather_sites(grid: Grid, own: Points, other: Points) -> Sites:
    """Groups the forecast's `own` points and the `other` offences' into the same sites.

    The result does not depend on the order of the points, since every sum is of whole numbers.
    """
    fine, step = 1 << 16, (1 << 16) // SITES_A_SIDE
    # Most incidents repeat a position, so the rest of the work is done once for each distinct one.
    position, positions = pd.factorize(_whole_positions(grid, (own, other), fine), size_hint=MAX_SITES)
    north, east = np.divmod(positions, grid.shape[1] * fine + 1)
    keys, site = np.unique((north // step << 32) + east // step, return_inverse=True)
    while len(keys) > MAX_SITES and step < fine // 4:
        step *= 2
        keys, merged = np.unique((keys >> 33 << 32) + (keys & 0xFFFFFFFF) // 2, return_inverse=True)
        site = merged[site]
    rows = np.bincount(position)
    x, y = (np.bincount(site, rows * axis) / np.bincount(site, rows) / fine for axis in (east, north))
    site = site.astype(np.int32)[position]
    days = int(max(own.age_days.max(initial=0), other.age_days.max(initial=0))) + 1

    def by_age(points: Points, site: np.ndarray) -> sparse.csr_array:
        # Points come oldest first. The other way round, each site's ages need no sorting.
        entries = points.count[::-1].astype(float), (site[::-1], points.age_days[::-1].astype(np.int32))
        return sparse.coo_array(entries, shape=(len(keys), days)).tocsr()

    return Sites(x, y, by_age(own, site[: len(own.x)]), by_age(other, site[len(own.x) :]))


def _whole_positions(grid: Grid, parts: tuple[Points, ...], fine: int) -> np.ndarray:
    """Each point's position as one number, on a lattice with `fine` steps to a cell, counted row by row."""
    found = [np.zeros(0, np.int64)]
    for points in parts:
        for batch in batches(len(points.x)):
            x, y = in_cells(grid, points.x[batch], points.y[batch])
            found.append(
                (y * fine).astype(np.int64) * (grid.shape[1] * fine + 1) + (x * fine).astype(np.int64)
            )
    return np.concatenate(found)


def coarse_gap(sites: Sites) -> float | None:
    """The usual gap between sites in cells, if they are too far apart to fit shapes to, or else None.

    Rare offences are far apart too, but only positions that were snapped to fixed points repeat day after
    day.
    """
    counts = sites.own.sum(axis=1)
    repeated = sites.own_days.sum(axis=1) > 1
    if counts[repeated].sum() <= COARSE_REPEATS * counts[counts > 0].sum():
        return None
    positions = np.column_stack([sites.x, sites.y])
    busiest = np.argsort(-counts, kind="stable")[: min(repeated.sum(), GAPS_MEASURED)]
    gaps = KDTree(positions, balanced_tree=False).query(positions[busiest], k=2)[0][:, 1]
    return float(np.median(gaps)) if np.quantile(gaps, 0.25, method="lower") >= COARSE_GAP else None


class PointKernel:
    """A nearly Gaussian kernel density among fixed positions, in time proportional to their number.

    Each position is spread over the nine nearest nodes of a lattice by a quadratic B-spline, and read back
    the same way. The two steps make a kernel whose standard deviation is `width` and whose integral is one.
    """

    def __init__(self, x: np.ndarray, y: np.ndarray, width: float) -> None:
        self._spacing = width * 2**0.5
        (column, across), (row, up) = _spline(x / self._spacing), _spline(y / self._spacing)
        centre, centres = pd.factorize(row * NODES_A_ROW + column)
        steps = (np.arange(3)[:, None] * NODES_A_ROW + np.arange(3)).ravel()
        node, nodes = pd.factorize((centres[:, None] + steps).ravel())
        weights = np.einsum("in,jn->nij", up, across, order="C")
        own_nodes = node.astype(np.int32).reshape(-1, 9).take(centre, axis=0)
        entries = weights.ravel(), own_nodes.ravel(), np.arange(len(x) + 1, dtype=np.int32) * 9
        self._spread = sparse.csr_array(entries, shape=(len(x), len(nodes)))

    def __call__(self, masses: np.ndarray) -> np.ndarray:
        """The density per cell's area at each position, given a mass (or a row of masses) at each."""
        return self._spread @ (self._spread.T @ masses) / self._spacing**2


def _spline(position: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    nearest = np.rint(position)
    offset = position - nearest
    weights = np.array([(0.5 - offset) ** 2 / 2, 0.75 - offset**2, (0.5 + offset) ** 2 / 2])
    return nearest.astype(np.int64), weights
