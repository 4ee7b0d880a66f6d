"""The background of every map: the area's boundary, districts, streets and places, read from the store.

Shapes are in map coordinates: metres to the right of and down from the grid's north-west corner. The axes are
those of the area's CRS, so an array with one value a cell can be shown as an image without warping.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyproj
import shapely

from crimeforecast.store.database import Store

MAJOR_TRACED_M = 3500  # a traced street has no class, but a long one is usually a main road


@dataclass(frozen=True)
class DrawnStreets:
    """The streets to draw. Each array has one entry for each line."""

    lines: np.ndarray
    names: np.ndarray  # "" where there is none
    major: np.ndarray
    traced: bool  # whether they were inferred from incident addresses, as no street file is stored

    @cached_property
    def tree(self) -> shapely.STRtree:
        return shapely.STRtree(self.lines)


class BaseMap:
    """The background layers of one area. Each is read from the store when first used."""

    def __init__(self, store: Store) -> None:
        self.store = store
        [self.area] = store.records("area")
        self.cell_m: float = self.area["cell_size_m"]
        self.shape: tuple[int, int] = self.area["grid_rows"], self.area["grid_columns"]
        self._to_crs = pyproj.Transformer.from_crs(4326, self.area["crs"], always_xy=True)

    def from_wkt(self, wkt: Any) -> np.ndarray:
        """Shapes in map coordinates, from WKT in longitude and latitude."""
        return shapely.transform(shapely.from_wkt(np.asarray(wkt, object)), self._from_lon_lat)

    def raster(self, cell_ids: Any, values: Any) -> np.ndarray:
        """The cells' `values` as an image, with the north row first and NaN outside the area."""
        raster = np.full(self.shape, np.nan)
        raster.ravel()[np.asarray(cell_ids, int) - 1] = values
        return raster[::-1]

    @cached_property
    def boundary(self) -> shapely.Geometry:
        return self._outlines([self.area["wkt"]])[0]

    @cached_property
    def silhouette(self) -> shapely.Geometry:
        """The boundary, simplified for a thumbnail."""
        detail = self.boundary.envelope.length / 300
        return (
            self.boundary.simplify(detail / 4)
            .buffer(detail, quad_segs=2)
            .simplify(detail, preserve_topology=False)
        )

    @cached_property
    def districts(self) -> dict[str, shapely.Geometry]:
        """Each district's shape: its stored polygons or, without those, the outline of its cells."""
        if len(stored := self.store.read("districts")):
            outlines = pd.Series(self._outlines(stored["wkt"]), stored["district"])
            return {str(name): shapely.union_all(parts) for name, parts in outlines.groupby(level=0)}
        runs = self.store.query("report/district_runs")
        top = self.shape[0] - 1 - runs["row"]
        runs["box"] = shapely.box(runs["first"], top, runs["last"] + 1, top + 1)
        return {str(name): self._smoothed(group["box"]) for name, group in runs.groupby("district")}

    @cached_property
    def streets(self) -> DrawnStreets:
        stored = self.store.query("report/streets")
        if stored.empty:
            return self._traced_streets()
        # Joining the pieces of each street halves the page, and gives lines long enough to be labelled.
        street = stored.groupby(["name", "major"], sort=False).ngroup().to_numpy()
        pieces, row = shapely.get_parts(self.from_wkt(stored["wkt"]), return_index=True)
        joined = shapely.line_merge(shapely.multilinestrings(pieces, indices=street[row]))
        lines, owner = shapely.get_parts(shapely.simplify(joined, 3), return_index=True)
        named = stored.drop_duplicates(["name", "major"]).iloc[owner]
        return DrawnStreets(
            lines, named["name"].to_numpy(object), named["major"].to_numpy(bool), traced=False
        )

    @cached_property
    def places(self) -> pd.DataFrame:
        """The `class`, `x` and `y` of each place. Names are left out, since many are addresses."""
        places = self.store.query("report/places")
        points = self._from_lon_lat(places[["lon", "lat"]].to_numpy(float))
        return places[["class"]].assign(x=points[:, 0], y=points[:, 1])

    @cached_property
    def place_points(self) -> np.ndarray:
        return self.places[["x", "y"]].to_numpy()

    @cached_property
    def streets_credit(self) -> str:
        return streets_credit(self.store, self.streets.traced) if len(self.streets.lines) else ""

    def _from_lon_lat(self, points: np.ndarray) -> np.ndarray:
        return self._from_crs(np.column_stack(self._to_crs.transform(points[:, 0], points[:, 1])))

    def _from_crs(self, points: np.ndarray) -> np.ndarray:
        cells = (points - [self.area["west"], self.area["south"]]) / self.area["cell_size"]
        return (cells * [1, -1] + [0, self.shape[0]]) * self.cell_m

    def _outlines(self, wkt: Any) -> np.ndarray:
        return shapely.buffer(shapely.simplify(self.from_wkt(wkt), self.cell_m / 25), 0)

    def _smoothed(self, boxes: pd.Series) -> shapely.Geometry:
        """The union of boxes measured in cells, without the specks and holes that stray rows leave."""
        parts = shapely.get_parts(shapely.union_all(boxes))
        areas = shapely.area(parts)
        whole = shapely.union_all(
            shapely.polygons(shapely.get_exterior_ring(parts[areas >= areas.max() / 10]))
        )
        return shapely.transform(shapely.simplify(whole, 0), lambda cells: cells * self.cell_m)

    def _traced_streets(self) -> DrawnStreets:
        traced = self.store.query("report/traced_streets")
        lines, names = self.from_wkt(traced["wkt"]), traced["name"].to_numpy(object)
        return DrawnStreets(
            shapely.simplify(lines, 6), names, shapely.length(lines) > MAJOR_TRACED_M, traced=True
        )


def streets_credit(store: Store, traced: bool) -> str:
    """The line under a map that says where its streets come from. The user's own file needs none."""
    if traced:
        return "Streets are traced from incident addresses: rough, and with gaps."
    [(from_file,)] = store.execute("report/streets_from_file").fetchall()
    return "" if from_file else "Streets © OpenStreetMap contributors."
