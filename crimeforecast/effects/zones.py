"""Divides the city into places: the treated areas, pieces of the ring around them, and possible controls.

Controls are squares of about a treated area's size. An area much larger than a square is cut along them, so
that every place can be compared with one like it. Coordinates are in the area's CRS.
"""

from dataclasses import dataclass

import numpy as np
import shapely

from crimeforecast.errors import InputError
from crimeforecast.grid import Grid, build_grid

TREATED, RING, CONTROL = range(3)
MIN_SQUARES = 1000  # squares grow with the treated areas only while the city holds this many
LARGEST_PLACE = 4  # an area of more than this many squares is cut along them
SLIVER = 1e-4  # of a square: what rounding leaves where two outlines coincide


@dataclass(frozen=True)
class Zones:
    """The city divided into places, each with a role: TREATED, RING or CONTROL.

    Arrays have an entry for each place, unless their comment says otherwise.
    """

    squares: Grid
    shapes: np.ndarray  # only of the treated and ring places, which come first; controls are whole squares
    role: np.ndarray
    square: np.ndarray  # the index of the square that holds the place, or its middle
    size: np.ndarray  # in squares
    # For treated places only: the same number for all pieces of one area. Areas outside the city, or wholly
    # covered by earlier ones, get no number, so this is no index into the areas given to `divide`.
    area: np.ndarray
    areas: int  # how many of the treated areas reach into the city, even if earlier ones cover them
    ring_m: float

    def locate(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each point's place and square, or -1. A point on a shared edge goes to the first place."""
        square = self.squares.locate(x, y)
        controls = np.flatnonzero(self.role == CONTROL)
        nowhere = len(self.role)
        place_of_square = np.full(len(self.squares) + 1, nowhere)
        place_of_square[self.square[controls]] = controls
        place = place_of_square[square]
        near = np.flatnonzero(place == nowhere)
        shape, point = shapely.STRtree(shapely.points(x[near], y[near])).query(self.shapes, "intersects")
        np.minimum.at(place, near[point], shape)
        return np.where(place == nowhere, -1, place), square


def divide(grid: Grid, areas: np.ndarray, ring_m: float) -> Zones:
    """Divides the grid's area, given the treated shapes `areas` and the width of their ring in metres."""
    shapely.prepare(grid.boundary)
    areas = np.array(areas, dtype=object)
    clipped = ~shapely.contains(grid.boundary, areas)
    areas[clipped] = shapely.intersection(areas[clipped], grid.boundary)
    areas = areas[shapely.area(areas) > SLIVER * grid.size**2]
    if not len(areas):
        raise InputError("No treated area lies inside the boundary. Check their coordinates and CRS.")
    areas = shapely.buffer(areas, 0)  # drops the lines that clipping leaves
    side = np.sqrt(min(np.median(shapely.area(areas)), grid.boundary.area / MIN_SQUARES))
    squares = grid if side < 1.4 * grid.size else build_grid(grid.boundary, grid.crs, side)
    tree = shapely.STRtree(squares.polygons)

    distinct = _without_overlaps(areas, squares)
    large = shapely.area(distinct) > LARGEST_PLACE * squares.size**2
    pieces, cut_from = _cut(distinct[large], squares, tree)
    treated = np.concatenate([distinct[~large], pieces])
    union = shapely.union_all(areas)
    around = shapely.difference(union.buffer(ring_m / grid.unit_m, quad_segs=4), union)
    ring, _ = _cut(shapely.get_parts(around), squares, tree)

    shapes = np.concatenate([treated, ring])
    # Shrunk a little, so that a square which only shares an edge with the ring can still be a control.
    reached = tree.query(
        shapely.get_parts(union.buffer(ring_m / grid.unit_m - SLIVER * squares.size)), "intersects"
    )[1]
    controls = np.setdiff1d(np.arange(len(squares)), reached)
    middles = tree.query_nearest(shapely.point_on_surface(shapes), all_matches=False)[1]
    return Zones(
        squares=squares,
        shapes=shapes,
        role=np.repeat([TREATED, RING, CONTROL], [len(treated), len(ring), len(controls)]),
        square=np.concatenate([middles, controls]),
        size=shapely.area(np.concatenate([shapes, squares.polygons[controls]])) / squares.size**2,
        area=np.concatenate([np.flatnonzero(~large), np.flatnonzero(large)[cut_from]]),
        areas=len(areas),
        ring_m=ring_m,
    )


def _without_overlaps(areas: np.ndarray, squares: Grid) -> np.ndarray:
    """The areas, with any part that two share left to the first. An area with nothing left is dropped."""
    distinct = areas.copy()
    later, earlier = shapely.STRtree(areas).query(areas, "intersects")
    for index in np.unique(later[earlier < later]):
        distinct[index] = areas[index].difference(
            shapely.union_all(areas[earlier[(later == index) & (earlier < index)]])
        )
    return distinct[shapely.area(distinct) > SLIVER * squares.size**2]


def _cut(shapes: np.ndarray, squares: Grid, tree: shapely.STRtree) -> tuple[np.ndarray, np.ndarray]:
    """The pieces into which the squares cut `shapes`, and the index of the shape that each came from."""
    shape, square = tree.query(shapes, "intersects")
    pieces = shapely.intersection(shapes[shape], squares.polygons[square])
    kept = shapely.area(pieces) > 0
    return pieces[kept], shape[kept]
