"""Spreads the values of census areas over the grid's cells, in proportion to the area that they share."""

from dataclasses import dataclass

import numpy as np
import shapely

from crimeforecast.grid import Grid


@dataclass(frozen=True)
class Overlay:
    """The pieces into which the cells cut some polygons. Each array has an entry for each piece."""

    cells: int  # the number of cells in the grid
    polygon: np.ndarray  # the index of the piece's polygon
    cell: np.ndarray  # the index of its cell
    area: np.ndarray  # in square CRS units
    share_of_polygon: np.ndarray

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Each cell's area-weighted mean of the polygons that have a value; NaN if none has."""
        with np.errstate(invalid="ignore"):
            return self._sum(values, self.area) / self._sum(np.isfinite(values), self.area)

    def total(self, values: np.ndarray) -> np.ndarray:
        """Each cell's part of counts such as people, assuming an even spread within each polygon."""
        known = self._sum(np.isfinite(values), self.area) > 0
        return np.where(known, self._sum(values, self.share_of_polygon), np.nan)

    def doubly_covered(self, grid: Grid) -> np.ndarray:
        """The cells where polygons lie on top of each other. Slivers along shared edges do not count."""
        covered = np.bincount(self.cell, self.area, self.cells) * grid.unit_m**2
        return np.flatnonzero(covered - grid.area_m2 > 0.5 * grid.size_m**2)

    def _sum(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.bincount(self.cell, np.nan_to_num(values[self.polygon] * weights), self.cells)


def overlay(polygons: np.ndarray, grid: Grid) -> Overlay:
    """Cut the polygons by the grid's cells.

    Intersection is slow, so it is skipped where a polygon lies wholly in a cell, or a cell in a polygon.
    """
    polygon, cell = shapely.STRtree(grid.polygons).query(polygons)
    boxes, cell_boxes = shapely.bounds(polygons)[polygon], shapely.bounds(grid.polygons)[cell]
    shared = np.minimum(boxes[:, 2:], cell_boxes[:, 2:]) - np.maximum(boxes[:, :2], cell_boxes[:, :2])
    tolerance = 1e-6 * grid.size
    meets = (shared > tolerance).all(axis=1)
    in_box = (boxes[:, 2:] - boxes[:, :2] - shared < tolerance).all(axis=1)[meets]
    polygon, cell = polygon[meets], cell[meets]

    whole = shapely.area(polygons)[polygon]
    area = np.where(in_box & ~grid.is_clipped[cell], whole, 0.0)
    rest = np.flatnonzero(area == 0)
    large = rest[~in_box[rest]]
    shapely.prepare(polygons[np.unique(polygon[large])])
    holds = large[shapely.contains_properly(polygons[polygon[large]], grid.polygons[cell[large]])]
    area[holds] = shapely.area(grid.polygons[cell[holds]])
    cut = np.setdiff1d(rest, holds)
    cut = cut[shapely.intersects(polygons[polygon[cut]], grid.polygons[cell[cut]])]
    area[cut] = shapely.area(shapely.intersection(polygons[polygon[cut]], grid.polygons[cell[cut]]))
    kept = area > 0
    share = (area / whole)[kept]
    return Overlay(len(grid), polygon[kept], cell[kept], area=area[kept], share_of_polygon=share)
