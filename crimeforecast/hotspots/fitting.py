"""Fits rectangles to the street: estimates the intensity, and then scores, packs and polishes candidates.

A `Request` goes in, and a `Selection` comes out. To save time, only the surroundings of the cells with the
highest forecast (the "seeds") are searched. `find_search_area` chooses them, and `fit_shapes` does the rest.

The *intensity* says where within cells the incidents are expected. A *site* is a position at which incidents
are recorded. `Request` defines a cell's `worth` and its group, and `rectangles` gives the layout of `boxes`.
"""

from dataclasses import dataclass

import numpy as np
import shapely
from scipy import ndimage

from crimeforecast.grid import Grid
from crimeforecast.hotspots.blocks import spread_over_blocks
from crimeforecast.hotspots.candidates import find_candidates
from crimeforecast.hotspots.intensity import estimate_intensity
from crimeforecast.hotspots.packing import pack
from crimeforecast.hotspots.polishing import expected_in, polish
from crimeforecast.hotspots.rectangles import REACH, Neighbours, depths, in_cells, polygons
from crimeforecast.hotspots.request import MIN_INCIDENTS, Points, Request, Selection, best_of_groups
from crimeforecast.hotspots.sites import Sites, gather_sites

SEEDS_PER_HOTSPOT = 16  # neighbouring seeds compete for one place, so most of them give no hotspot
LEARNING_CELLS = 8000  # the intensity's weights are fitted to at least this many of the best cells
# The least gap between an edge and an incident; publishing in degrees moves an edge by less.
CLEARANCE_M = 0.002


@dataclass(frozen=True, eq=False)
class SearchArea:
    """The cells in which rectangles are sought, and the incidents in and around them."""

    seeds: np.ndarray  # indices of the cells in which candidate rectangles are centred
    cells: np.ndarray  # indices of those cells and their eight neighbours
    sites: Sites


def find_search_area(request: Request) -> SearchArea:
    """The search area of each group's most promising cells, `SEEDS_PER_HOTSPOT` for each hotspot wanted.

    A cell is no seed if it and its eight neighbours have fewer than `MIN_INCIDENTS` on record between them.
    """
    grid = request.grid
    worth = grid.raster(request.worth * request.open_cells)
    # A rectangle takes most from its own cell, then from the best two by two block, then from the rest.
    best_block = ndimage.maximum_filter(ndimage.uniform_filter(worth, 2, mode="constant"), 2, origin=-1)
    potential = worth / 8 + best_block + ndimage.uniform_filter(worth, 3, mode="constant")
    potential = potential[grid.rows, grid.columns]
    on_record = ndimage.correlate(grid.raster(request.cell_counts), np.ones((3, 3)), mode="constant")
    groups = np.where(on_record[grid.rows, grid.columns] >= MIN_INCIDENTS, request.groups, -1)
    seeds = np.sort(best_of_groups(potential, groups, request.quotas * SEEDS_PER_HOTSPOT))
    return search_around(request, seeds, potential)


def search_around(request: Request, seeds: np.ndarray, potential: np.ndarray) -> SearchArea:
    """The search area of the `seeds`.

    Its sites are those within three cells of a seed, and those in the `LEARNING_CELLS` cells of highest
    `potential`, from which the intensity's weights are learnt too. `potential` has a score for each cell.
    """
    grid = request.grid
    used = _within(grid, seeds, 3)
    used[np.argsort(-potential, kind="stable")[:LEARNING_CELLS]] = True
    others = request.other_points
    sites = gather_sites(
        grid,
        _points_in(request, request.points, request.point_cells, used),
        _points_in(request, others, grid.locate(others.x, others.y), used),
    )
    return SearchArea(seeds, np.flatnonzero(_within(grid, seeds, 1)), sites)


def fit_shapes(request: Request, search: SearchArea) -> Selection:
    """The best rectangles near the seeds that do not overlap and keep to the request's limits, best first.

    Those with fewer than `MIN_INCIDENTS` on record are dropped last, so a group may fall short of its quota.
    """
    grid = request.grid
    intensity = estimate_intensity(request, search.sites, search.cells)
    # Incidents known only by their street block are spread out, lest a shape hug the block's middle.
    target = spread_over_blocks(request, intensity.weighted_by_harm(request))
    candidates = find_candidates(request, target, search.seeds)
    chosen = pack(candidates, request.groups[candidates.cells], request.quotas)
    boxes, worth = polish(request, target, candidates.boxes[:, chosen])
    # A list is scored on recorded positions, so its expected counts are not spread over blocks.
    expected = worth if target is intensity else expected_in(intensity, boxes)
    harm = expected_in(intensity.weighted_by_harm(request), boxes) if request.mean_harm else None
    cells = grid.index_raster[boxes[1].astype(int), boxes[0].astype(int)].astype(np.int64)
    nearby = _points_in(request, request.points, request.point_cells, _within(grid, cells, 2))
    boxes, on_record = _clear_edges(grid, boxes, nearby)
    fitted = Selection(polygons(boxes, grid), expected, cells, shape="fitted", harm=harm)
    return fitted[on_record >= MIN_INCIDENTS].best_first()


def _within(grid: Grid, cells: np.ndarray, steps: int) -> np.ndarray:
    """Whether each cell is at most so many rows and columns from one of `cells`."""
    marked = np.zeros(grid.shape, dtype=bool)
    marked[grid.rows[cells], grid.columns[cells]] = True
    return ndimage.maximum_filter(marked, 2 * steps + 1)[grid.rows, grid.columns]


def _points_in(request: Request, points: Points, cells: np.ndarray, wanted: np.ndarray) -> Points:
    """The points whose `cells` are `wanted`, but none in an excluded place, lest they draw shapes to it."""
    keep = (cells >= 0) & wanted[cells]
    if request.excluded is not None:
        doubtful = np.flatnonzero(keep & ~request.open_cells[cells])
        keep[doubtful] = ~shapely.intersects_xy(request.excluded, points.x[doubtful], points.y[doubtful])
    return points[keep]


def _clear_edges(grid: Grid, boxes: np.ndarray, points: Points) -> tuple[np.ndarray, np.ndarray]:
    """The rectangles, shrunk by millimetres until no incident is on an edge, and the incidents in each."""
    x, y = in_cells(grid, points.x, points.y)
    neighbours, clearance = Neighbours(x, y), CLEARANCE_M / grid.size_m
    boxes, inside = boxes.copy(), np.zeros(boxes.shape[1])
    for index, box in enumerate(boxes.T):
        near = neighbours.around(box[0], box[1], REACH)
        for _ in range(20):
            box[4:] *= 1 - clearance / box[5]  # both half sides shrink alike, to keep the proportions
            depth = np.minimum(*depths(box, x[near], y[near]))
            if np.abs(depth).min(initial=np.inf) > clearance / 2:
                break
        inside[index] = points.count[near[depth > 0]].sum()
    return boxes, inside
