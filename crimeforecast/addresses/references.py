"""Reads a reference (a table of address points, crossings or centrelines) into spans and corners.

Those are the one form that a `Gazetteer` searches, whatever kind of file they came from.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from crimeforecast.addresses.centrelines import spans_of_side, straight_pieces
from crimeforecast.addresses.gazetteer import Gazetteer
from crimeforecast.addresses.parsing import parse_address
from crimeforecast.addresses.reference_columns import (
    CENTRELINES,
    ReferenceColumns,
    find_columns,
    position_columns,
)
from crimeforecast.area import streets_of
from crimeforecast.config.addresses import AddressReference
from crimeforecast.errors import InputError
from crimeforecast.grid import Grid
from crimeforecast.sources.geometry import shapes_in
from crimeforecast.sources.positions import (
    LON_LAT,
    in_degrees,
    parse_crs,
    project,
    read_positions,
    read_shapes,
    unwrap_longitudes,
    utm_zone,
)
from crimeforecast.sources.table import RawTable
from crimeforecast.sources.values import as_text, identifiers, without_blank_words

SET_BACK_M = 10  # houses stand this far from the centreline, so each side of a border street has its district
STRAIGHT_M = 5  # bends smaller than this are straightened
NEAR_AREA_M = 100  # the far side of a street along the boundary is still the area's street


@dataclass(frozen=True, eq=False)
class Reference:
    """One reference file, read. `spans` and `corners` are as a `Gazetteer` takes them, in metres of `crs`."""

    origin: str
    columns: ReferenceColumns
    crs: str
    spans: pd.DataFrame
    corners: pd.DataFrame
    table: RawTable | None = None  # only for centrelines: the rows, with the full street name in `name`

    @property
    def kind(self) -> str:
        return self.columns.kind

    @property
    def description(self) -> str:
        """What was understood, as in "address points, from number and street"."""
        columns = self.columns
        named = [columns.number, *columns.street, columns.cross_street, *(columns.ranges or ())]
        listed = ", ".join(dict.fromkeys(filter(None, named)))
        if self.kind == CENTRELINES and not columns.ranges:
            return f"{self.kind} without ranges, from {listed}, which place only crossings"
        return f"{self.kind}, from {listed}"

    def require_inside(self, grid: Grid) -> None:
        """Raises `InputError` unless at least one of its positions lies in a cell of the grid."""
        if not (grid.locate(*grid.from_lon_lat(*self.lon_lat())) >= 0).any():
            raise InputError(f"{self.origin} has no address inside the boundary. Check the file and its CRS.")

    def lon_lat(self) -> tuple[np.ndarray, np.ndarray]:
        """The positions of its points, or of the bends and ends of its lines."""
        x, y = (np.concatenate([self.spans[f"{a}0"], self.spans[f"{a}1"], self.corners[a]]) for a in "xy")
        return project(x, y, self.crs, LON_LAT)


def read_reference(table: RawTable, given: AddressReference | None = None) -> Reference:
    """Reads a table as a reference. `given` is its `[[addresses]]` entry, which may name its columns and CRS.

    Raises `InputError` if the table holds neither address points, crossings nor centrelines.
    """
    given = given or AddressReference.model_validate({"path": table.origin})
    if not len(table.rows):
        raise InputError(f"{table.origin} has no rows, so it cannot place addresses.")
    x, y = position_columns(table, given)
    sample = replace(table, rows=table.rows.take(np.arange(0, len(table.rows), len(table.rows) // 100 + 1)))
    lines = not (x or y) and (shapely.get_dimensions(read_shapes(sample)) == 1).mean() > 0.5
    columns = find_columns(table, given, bool(lines))
    names = as_text(joined_text(table, columns.street))
    if columns.kind == CENTRELINES:
        shapes = shapes_in(table, LON_LAT, given.crs)
        lon, lat = shapely.get_coordinates(shapes).T
        crs = _local_crs(lon, lat, table.origin)
        shapes = shapely.transform(shapes, lambda x, y: project(x, y, LON_LAT, crs), interleaved=False)
        spans, corners = _from_lines(table, columns, names, shapes)
        kept = [name for name in table.rows.column_names if name.lower() != "name"]
        named = replace(table, rows=table.rows.select(kept).append_column("name", names))
        return Reference(
            table.origin, columns, crs, spans, corners, replace(named, crs=given.crs or table.crs)
        )
    positions = read_positions(table, x, y, given.crs)
    degrees = in_degrees(positions.x, positions.y)
    if not positions.crs or (parse_crs(positions.crs, table.origin).is_geographic and not degrees):
        raise InputError(
            f"{table.origin} has coordinates that are not longitude and latitude. Give their `crs` under "
            "[[addresses]], or save the file with its CRS."
        )
    crs = _local_crs(*project(positions.x, positions.y, positions.crs, LON_LAT), table.origin)
    spans, corners = _from_points(
        table, columns, names, *project(positions.x, positions.y, positions.crs, crs)
    )
    if spans.empty and corners.empty:
        raise InputError(f"{table.origin} has no row with both an address and a position.")
    return Reference(table.origin, columns, crs, spans, corners)


def gazetteer_of(references: Sequence[Reference], crs: str, grid: Grid | None = None) -> Gazetteer:
    """One gazetteer of all the references, in metres along the axes of the projected `crs`.

    With a grid, an address that exists both inside and outside its boundary is placed inside.
    """
    unit_m = parse_crs(crs, "area.crs").axis_info[0].unit_conversion_factor
    area = grid and grid.boundary.buffer(NEAR_AREA_M / unit_m)
    shapely.prepare(area)

    def projected(rows: pd.DataFrame, rows_crs: str, ends: Sequence[str]) -> pd.DataFrame:
        rows = rows.assign(inside=area is None, since=0, until=np.inf)
        for end in ends:
            x, y = project(rows[f"x{end}"].to_numpy(float), rows[f"y{end}"].to_numpy(float), rows_crs, crs)
            rows[f"x{end}"], rows[f"y{end}"] = x * unit_m, y * unit_m
            if area is not None:
                rows["inside"] |= shapely.intersects_xy(area, x, y)
        return rows

    spans = [projected(reference.spans, reference.crs, "01") for reference in references]
    corners = [projected(reference.corners, reference.crs, [""]) for reference in references]
    return Gazetteer(pd.concat(spans), pd.concat(corners), complete=True)


def centrelines_of(references: Sequence[Reference], grid: Grid) -> pa.Table | None:
    """The area's streets, as `streets_of` gives them, if any of the references has lines."""
    tables = [streets_of(reference.table, grid) for reference in references if reference.table]
    if not tables:
        return None
    streets = pa.concat_tables(
        table.set_column(0, "name", table["name"].cast(pa.string())) for table in tables
    )
    # TIGER repeats a line for each of its names and ranges.
    return streets.filter(~streets["wkt"].to_pandas().duplicated().to_numpy())


def joined_text(table: RawTable, columns: str | Sequence[str]) -> pa.ChunkedArray:
    """Each row's values in the columns, joined by spaces; null if all are blank.

    One column is left as it is.
    """
    if isinstance(columns, str) or len(columns) == 1:
        return table.column(columns if isinstance(columns, str) else columns[0])
    parts = [without_blank_words(identifiers(table.column(name))).fill_null("") for name in columns]
    return as_text(pc.replace_substring_regex(pc.binary_join_element_wise(*parts, " "), " {2,}", " "))


def _local_crs(lon: np.ndarray, lat: np.ndarray, origin: str) -> str:
    known = np.isfinite(lon + lat)
    if not known.any():
        raise InputError(f"{origin} has no positions. Check its `x`, `y` and `crs` under [[addresses]].")
    return utm_zone(float(np.median(unwrap_longitudes(lon[known]))), float(np.median(lat[known])))


def _house_numbers(table: RawTable, name: str) -> np.ndarray:
    """Each row's house number in the column `name`, or NaN. "123-45" is 12345, as in an address."""
    text = identifiers(table.column(name))
    text = pc.replace_substring_regex(text, r"^(\d+)-0?(\d\d)$", r"\1\2")
    digits = pc.struct_field(pc.extract_regex(text, r"^[A-Za-z]?(?P<number>\d{1,8})"), "number")
    return digits.cast(pa.float64()).to_numpy()


def _from_points(
    table: RawTable, columns: ReferenceColumns, names: pa.ChunkedArray, x: np.ndarray, y: np.ndarray
) -> tuple[pd.DataFrame, pd.DataFrame]:
    rows = pd.DataFrame({"street": names.to_pandas(), "other": None, "low": np.nan, "x": x, "y": y})
    if columns.number:
        rows["low"] = rows["high"] = _house_numbers(table, columns.number)
    elif columns.cross_street:
        rows["other"], rows["high"] = as_text(table.column(columns.cross_street)).to_pandas(), np.nan
    else:
        rows = parsed_rows(rows.pop("street")).assign(x=x, y=y)
    rows = rows[np.isfinite(x + y) & rows["street"].notna()].drop_duplicates()
    return spans_and_corners(rows)


def parsed_rows(texts: pd.Series) -> pd.DataFrame:
    """For each text, the `street` and `other` of a crossing, or the `street`, `low` and `high` of a house."""
    code, distinct = pd.factorize(texts)
    nothing = (None, None, np.nan, np.nan)
    rows: list[tuple] = []
    for address in map(parse_address, distinct.tolist()):
        if house := address.house:
            rows.append((house.street, None, house.low, house.high))
        else:
            rows.append((*address.streets, np.nan, np.nan) if len(address.streets) == 2 else nothing)
    table = pd.DataFrame([*rows, nothing], columns=["street", "other", "low", "high"])
    return table.take(code).set_index(texts.index)


def spans_and_corners(points: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The spans and the corners among rows from `parsed_rows`, to which `x` and `y` have been added.

    House number 0 is left out.
    """
    houses, corners = points[points["high"] > 0], points[points["other"].notna()]
    side = np.where(houses["low"] == houses["high"], houses["low"] % 2, -1)
    spans = houses.assign(side=side, x0=houses["x"], y0=houses["y"], x1=houses["x"], y1=houses["y"])
    return spans.drop(columns=["other", "x", "y"]), corners.drop(columns=["low", "high"])


def _from_lines(
    table: RawTable, columns: ReferenceColumns, names: pa.ChunkedArray, shapes: np.ndarray
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The spans and corners of centrelines.

    Lines without house numbers still give corners and street names.
    """
    shapes[shapely.get_dimensions(shapes) != 1] = None
    streets = names.to_pandas()
    if columns.alias:
        streets = pd.concat([streets, as_text(table.column(columns.alias)).to_pandas()])
    streets = streets.dropna().rename("street")

    pieces = straight_pieces(shapely.simplify(shapes, STRAIGHT_M))
    sides = [pieces.assign(low=np.nan, high=np.nan, side=-1).drop_duplicates("row")]
    if columns.ranges:
        left_from, left_to, right_from, right_to = (_house_numbers(table, name) for name in columns.ranges)
        sides.append(spans_of_side(pieces, left_from, left_to, SET_BACK_M))
        sides.append(spans_of_side(pieces, right_from, right_to, -SET_BACK_M))
    spans = pd.concat(sides).join(streets, on="row", how="inner").drop(columns=["row", "start", "end"])

    # Streets meet where their lines share a vertex, which a bridge does not.
    vertices, row = shapely.get_coordinates(shapes, return_index=True)
    nodes = pd.DataFrame(vertices.round(), columns=["x", "y"]).assign(row=row)
    nodes = nodes[nodes.duplicated(["x", "y"], keep=False)].join(streets, on="row", how="inner")
    nodes = nodes.drop(columns="row").drop_duplicates()
    corners = nodes.merge(nodes.rename(columns={"street": "other"}), on=["x", "y"])
    return spans, corners[corners["street"] < corners["other"]]
