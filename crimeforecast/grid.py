"""Cuts a boundary into square cells, and finds the cell that holds a point.

The squares tile the boundary's bounding box from its south-west corner, and are clipped to the boundary.
Coordinates are in the area's CRS. A point on the line between two cells belongs to the one east or north of
it. If that square is outside the area, the point goes to the neighbouring cell that it touches.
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
    """The cells of an area.

    Every array has one entry for each cell, in the order of `cell_ids`. A cell's "index" is its position in
    those arrays, and is what the computations use. Its id is what the store and users see.
    """

    boundary: shapely.Geometry
    crs: str
    size: float  # the side of a cell, in CRS units
    cell_ids: np.ndarray  # row * columns + column + 1, ascending
    clipped: np.ndarray  # the shape of each cell that the boundary cuts; None for a whole square

    def __getstate__(self) -> dict[str, object]:
        """What is sent to a worker process. The cells' shapes are far quicker to make again than to send."""
        return {name: value for name, value in vars(self).copy().items() if name != "polygons"}

    @cached_property
    def unit_m(self) -> float:
        """The length of one CRS unit, in metres."""
        return pyproj.CRS(self.crs).axis_info[0].unit_conversion_factor

    @property
    def size_m(self) -> float:
        return self.size * self.unit_m

    @cached_property
    def origin(self) -> tuple[float, float]:
        return self.boundary.bounds[:2]

    @cached_property
    def shape(self) -> tuple[int, int]:
        """The number of rows and of columns in the bounding box."""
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
        """The x and y of each cell's centre, as two columns."""
        centres = self.origin + (np.column_stack([self.columns, self.rows]) + 0.5) * self.size
        centres[self.is_clipped] = shapely.get_coordinates(shapely.centroid(self.clipped[self.is_clipped]))
        return centres

    @cached_property
    def index_raster(self) -> np.ndarray:
        """The index of the cell at each row and column, with -1 outside the area."""
        raster = np.full(self.shape, -1, dtype=np.int32)
        raster[self.rows, self.columns] = np.arange(len(self))
        return raster

    def index_of(self, cell_ids: np.ndarray) -> np.ndarray:
        """The index of each of these cell ids."""
        return self.index_raster.ravel()[np.asarray(cell_ids) - 1]

    def blocks(self, metres: float) -> np.ndarray:
        """Group the cells into squares about `metres` wide, and return each cell's group number, from 0."""
        span = max(1, round(metres / self.size_m))
        return np.unique(self.rows // span * self.shape[1] + self.columns // span, return_inverse=True)[1]

    def tiles(self, strips: int) -> np.ndarray:
        """Cut the bounding box into `strips` by `strips` tiles, and return each cell's tile number.

        Tile 0 is in the south-west, and the numbers run from west to east.
        """
        return self.rows * strips // self.shape[0] * strips + self.columns * strips // self.shape[1]

    def raster(self, values: np.ndarray) -> np.ndarray:
        """The cells' `values` as an array of rows (south first) and columns, with zero outside the area."""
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
        """The shapes as the store publishes them: WKT in longitude and latitude, accurate to a millimetre.

        In an area that straddles 180°, longitudes continue above 180, or a shape would circle the world.
        """
        west, _ = self.to_lon_lat(*np.array(self.origin))

        def degrees(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            lon, lat = self.to_lon_lat(x, y)
            return np.where(lon < west - 180, lon + 360, lon), lat

        return shapely.to_wkt(shapely.transform(shapes, degrees, interleaved=False), rounding_precision=8)

    def from_wkt(self, wkt: np.ndarray) -> np.ndarray:
        """Shapes in the grid's CRS, from WKT in longitude and latitude."""
        return shapely.transform(
            shapely.from_wkt(np.asarray(wkt, object)), self.from_lon_lat, interleaved=False
        )

    @cached_property
    def _transformer(self) -> pyproj.Transformer:
        return pyproj.Transformer.from_crs(self.crs, 4326, always_xy=True)


def build_grid(boundary: shapely.Geometry, crs: str, size: float) -> Grid:
    """The grid of squares of side `size` over `boundary`. Both are in the units of `crs`.

    The boundary is split into quarters again and again, and a quarter that is wholly inside or outside is
    finished. That is much faster than intersecting every cell with the whole outline.
    """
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
