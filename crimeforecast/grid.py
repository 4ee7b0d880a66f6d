"""Square cells that tile a boundary's bounding box from its south-west corner, clipped to the boundary.

Coordinates are in the area's CRS. A cell owns its west and south edges; a point on the boundary whose own
cell lies outside the area goes to the neighbour that touches it.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyproj
import shapely

from crimeforecast.arrays import batches
from crimeforecast.errors import InputError

MAX_CELLS = 1_000_000
MAX_BOUNDING_CELLS = 25_000_000
MIN_CELLS = 9
METRES_A_DEGREE = 111_200  # of latitude, on average; for rough distances where no CRS is at hand


@dataclass(frozen=True, eq=False)
class Grid:
    """Arrays hold one entry a cell, in order of `cell_ids`. An "index" is a position in them."""

    boundary: shapely.Geometry
    crs: str
    size: float
    cell_ids: np.ndarray  # row * columns + column + 1, ascending
    clipped: np.ndarray  # the shape of each cell that the boundary cuts; None for a whole square

    @cached_property
    def unit_m(self) -> float:
        return pyproj.CRS(self.crs).axis_info[0].unit_conversion_factor

    @property
    def size_m(self) -> float:
        return self.size * self.unit_m

    @cached_property
    def origin(self) -> tuple[float, float]:
        return self.boundary.bounds[:2]

    @cached_property
    def shape(self) -> tuple[int, int]:
        """Rows and columns of the bounding box."""
        return _bounding_shape(self.boundary, self.size)

    def __len__(self) -> int:
        return len(self.cell_ids)

    @cached_property
    def rows(self) -> np.ndarray:
        return (self.cell_ids - 1) // self.shape[1]

    @cached_property
    def columns(self) -> np.ndarray:
        return (self.cell_ids - 1) % self.shape[1]

    @cached_property
    def is_clipped(self) -> np.ndarray:
        return ~shapely.is_missing(self.clipped)

    @cached_property
    def polygons(self) -> np.ndarray:
        return np.where(
            self.is_clipped, self.clipped, _squares(self.origin, self.size, self.rows, self.columns)
        )

    @cached_property
    def area_m2(self) -> np.ndarray:
        return np.where(self.is_clipped, shapely.area(self.clipped), self.size**2) * self.unit_m**2

    @cached_property
    def centroids(self) -> np.ndarray:
        """x and y, as two columns."""
        centres = self.origin + (np.column_stack([self.columns, self.rows]) + 0.5) * self.size
        centres[self.is_clipped] = shapely.get_coordinates(shapely.centroid(self.clipped[self.is_clipped]))
        return centres

    @cached_property
    def index_raster(self) -> np.ndarray:
        """The index of the cell at each row and column, or -1."""
        raster = np.full(self.shape, -1, dtype=np.int32)
        raster[self.rows, self.columns] = np.arange(len(self))
        return raster

    def index_of(self, cell_ids: np.ndarray) -> np.ndarray:
        return self.index_raster.ravel()[np.asarray(cell_ids) - 1]

    def blocks(self, metres: float) -> np.ndarray:
        """For each cell, the square of whole cells, about `metres` wide, that holds it, as a code from 0."""
        span = max(1, round(metres / self.size_m))
        return np.unique(self.rows // span * self.shape[1] + self.columns // span, return_inverse=True)[1]

    def tiles(self, strips: int) -> np.ndarray:
        """Each cell's tile, when the map is cut in so many strips each way. The south-west one is 0."""
        return self.rows * strips // self.shape[0] * strips + self.columns * strips // self.shape[1]

    def raster(self, values: np.ndarray) -> np.ndarray:
        """One value a cell, laid out by row and column, with zero outside the area."""
        raster = np.zeros(self.shape)
        raster[self.rows, self.columns] = values
        return raster

    def locate(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The index of each point's cell, or -1 for a point outside the area or without a position."""
        index = np.empty(len(x), self.index_raster.dtype)
        for batch in batches(len(x)):
            index[batch] = self._square_index(x[batch], y[batch])
        unsure = np.flatnonzero((index < 0) | self.is_clipped[index])
        shapely.prepare(self.boundary)
        inside = shapely.intersects_xy(self.boundary, x[unsure], y[unsure])
        index[unsure[~inside]] = -1
        on_edge = unsure[inside]
        for west, south in ((1, 0), (0, 1), (1, 1)):
            on_edge = on_edge[index[on_edge] < 0]
            index[on_edge] = self._square_index(
                x[on_edge] - west * self.size / 2, y[on_edge] - south * self.size / 2
            )
        return index

    def _square_index(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        column, row = np.floor((x - self.origin[0]) / self.size), np.floor((y - self.origin[1]) / self.size)
        in_box = (column >= 0) & (column < self.shape[1]) & (row >= 0) & (row < self.shape[0])
        with np.errstate(invalid="ignore"):
            flat = np.where(in_box, row * self.shape[1] + column, 0).astype(np.int64)
        return np.where(in_box, self.index_raster.ravel()[flat], -1)

    def to_lon_lat(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._transformer.transform(x, y)

    def from_lon_lat(self, lon: np.ndarray, lat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._transformer.transform(lon, lat, direction="INVERSE")

    def to_wkt(self, shapes: np.ndarray) -> np.ndarray:
        """Shapes as the store publishes them: WKT in longitude and latitude, good to a millimetre.

        In an area that straddles 180°, longitudes run on past it, or a shape would circle the world.
        """
        west, _ = self.to_lon_lat(*np.array(self.origin))

        def degrees(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            lon, lat = self.to_lon_lat(x, y)
            return np.where(lon < west - 180, lon + 360, lon), lat

        return shapely.to_wkt(shapely.transform(shapes, degrees, interleaved=False), rounding_precision=8)

    def from_wkt(self, wkt: np.ndarray) -> np.ndarray:
        return shapely.transform(
            shapely.from_wkt(np.asarray(wkt, object)), self.from_lon_lat, interleaved=False
        )

    @cached_property
    def _transformer(self) -> pyproj.Transformer:
        return pyproj.Transformer.from_crs(self.crs, 4326, always_xy=True)


def build_grid(boundary: shapely.Geometry, crs: str, size: float) -> Grid:
    """Cut the boundary into ever smaller blocks, so that each cut meets only a little of its outline."""
    rows, columns = _bounding_shape(boundary, size)
    if boundary.area / size**2 > MAX_CELLS or rows * columns > MAX_BOUNDING_CELLS:
        raise InputError(
            f"area.cell_size gives about {boundary.area / size**2:,.0f} cells in a box of "
            f"{rows * columns:,}; the limits are {MAX_CELLS:,} and {MAX_BOUNDING_CELLS:,}. "
            "Use larger cells or a smaller boundary."
        )
    origin, span = boundary.bounds[:2], 2 ** math.ceil(math.log2(max(rows, columns, 2)))
    inside = np.zeros((rows, columns), dtype=bool)
    pieces, row, column = np.array([boundary]), np.array([0]), np.array([0])
    while span > 1:
        span //= 2
        row = (row[:, None] + [0, 0, span, span]).ravel()
        column = (column[:, None] + [0, span, 0, span]).ravel()
        squares = _squares(origin, size, row, column, span)
        pieces = _polygons_only(shapely.intersection(pieces.repeat(4), squares))
        missing_cells = span**2 - shapely.area(pieces) / size**2
        whole = missing_cells < 1e-9
        for top, left in zip(row[whole], column[whole], strict=True):
            inside[top : top + span, left : left + span] = True
        cut = ~whole & (shapely.area(pieces) > 1e-10 * size**2) & (row < rows) & (column < columns)
        pieces, row, column = pieces[cut], row[cut], column[cut]
    inside[row, column] = True
    cell_ids = np.flatnonzero(inside) + 1
    if len(cell_ids) < MIN_CELLS:
        raise InputError(
            f"area.cell_size leaves only {len(cell_ids)} cells in the boundary. Use smaller cells."
        )
    clipped = np.full(len(cell_ids), None, dtype=object)
    clipped[np.searchsorted(cell_ids, row * columns + column + 1)] = pieces
    return Grid(boundary, crs, size, cell_ids, clipped)


def _bounding_shape(boundary: shapely.Geometry, size: float) -> tuple[int, int]:
    west, south, east, north = boundary.bounds
    return math.ceil((north - south) / size), math.ceil((east - west) / size)


def _squares(
    origin: tuple[float, float], size: float, row: np.ndarray, column: np.ndarray, span: int = 1
) -> np.ndarray:
    west, south = origin
    return shapely.box(
        west + column * size, south + row * size, west + (column + span) * size, south + (row + span) * size
    )


def _polygons_only(shapes: np.ndarray) -> np.ndarray:
    """Drop the lines and points left where an outline runs along a cut."""
    mixed = shapely.get_type_id(shapes) == shapely.GeometryType.GEOMETRYCOLLECTION
    shapes[mixed] = shapely.buffer(shapes[mixed], 0)
    return shapes
