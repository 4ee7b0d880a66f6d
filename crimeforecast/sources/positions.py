"""Reads each row's position from two columns, from one column that holds both, or from the geometry.

It also holds the conversions between coordinate systems that the rest of the program uses.
"""

import re
from dataclasses import dataclass
from threading import Lock

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyproj
import shapely

from crimeforecast.errors import InputError
from crimeforecast.sources.table import RawTable
from crimeforecast.sources.values import as_text, numbers, text_sample, with_plain_minus

LON_LAT = "EPSG:4326"
# Batches are read on several threads, and PROJ has aborted when two searched its database at once.
_PROJ_LOOKUP = Lock()
_NUMBER = r"-?\d+(?:\.\d+)?"
_KEYED_X = rf"""\b(?:lon|lng|x)\w*['"]?[:=] ?['"]?(?P<x>{_NUMBER})"""
_KEYED_Y = rf"""\b(?:lat|y)\w*['"]?[:=] ?['"]?(?P<y>{_NUMBER})"""
# Ways to write a point that say which number is which.
_LABELLED_POINTS = (
    rf"(?i)POINT ?Z? ?\( ?(?P<x>{_NUMBER}) +(?P<y>{_NUMBER})",
    rf"""coordinates['"]: ?\[ ?(?P<x>{_NUMBER}), ?(?P<y>{_NUMBER})""",
    f"(?is){_KEYED_X}.*{_KEYED_Y}",
    f"(?is){_KEYED_Y}.*{_KEYED_X}",
)
_BARE_PAIR = (
    r"(?:^|[(\[\n]) *(?P<y>-?\d+[.,]\d+|\d{5,})°?(?: *[,;] *| +)(?P<x>-?\d+[.,]\d+|\d{5,})°? *[)\]]?$"
)


@dataclass(frozen=True)
class Positions:
    """The coordinates of a table's rows, as the source gives them."""

    x: np.ndarray  # NaN where a row has none
    y: np.ndarray
    crs: str | None  # None for projected coordinates whose CRS nothing states
    either_order: bool = False  # the source gives unlabelled pairs, which were read as latitude first


def parse_crs(crs: str, label: str) -> pyproj.CRS:
    """The CRS with that code or definition.

    If it is unknown, raises an `InputError` that begins with `label`.
    """
    try:
        with _PROJ_LOOKUP:
            return pyproj.CRS(crs)
    except pyproj.exceptions.CRSError:
        raise InputError(f'{label}: {crs[:80]!r} is no known CRS. Give a code such as "EPSG:2264".') from None


def read_positions(table: RawTable, x: str | None, y: str | None, crs: str | None) -> Positions:
    """Each row's position from the columns `x` and `y` or, with neither, from the table's geometry.

    `x` alone, or the same name twice, is a column that holds both coordinates. `crs` overrides what the table
    states. A line or an area stands for a point on it.
    """
    either_order = False
    if x and y and x != y:
        east, north = numbers(table, x), numbers(table, y)
        if not in_degrees(east, north):
            _refuse_thousands_points(table, x, y)
    elif x or y:
        east, north, either_order = _split_pairs(table, x or y or "")
    elif table.geometry:
        shapes = read_shapes(table)
        others = shapely.get_type_id(shapes) > 0
        shapes[others] = shapely.point_on_surface(shapes[others])
        east, north, crs = shapely.get_x(shapes), shapely.get_y(shapes), crs or table.crs
    else:
        raise InputError(f"{table.origin} has no geometry. Name its coordinate columns with `x` and `y`.")
    # Publishers write 0, or 1 or -1 twice, for a place that they withhold. A longitude alone can really be 0.
    missing = ~np.isfinite(east + north) | (north == 0) | ((east == north) & (np.abs(east) == 1))
    east, north = np.where(missing, np.nan, east), np.where(missing, np.nan, north)
    return Positions(east, north, crs or (LON_LAT if in_degrees(east, north) else table.crs), either_order)


def _refuse_thousands_points(table: RawTable, *names: str) -> None:
    for name in names:
        sample = text_sample(table.column(name), 50)
        if sample and all(re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", value) for value in sample):
            raise InputError(
                f"{table.origin}, column {name!r}: in {sample[0]!r} the point could mark decimals or "
                "thousands. Save the numbers without thousands separators."
            )


def in_degrees(x: np.ndarray, y: np.ndarray) -> bool:
    """Whether at least half of the known coordinates are small enough to be degrees."""
    return bool(((np.abs(x) <= 180) & (np.abs(y) <= 180)).sum() >= np.isfinite(x).sum() / 2)


def _split_pairs(table: RawTable, name: str) -> tuple[np.ndarray, np.ndarray, bool]:
    """The x and y in a column that holds both, and whether their order had to be assumed."""
    text = with_plain_minus(as_text(table.column(name)))
    x, y = np.full(len(text), np.nan), np.full(len(text), np.nan)
    either_order = False
    for pattern in (*_LABELLED_POINTS, _BARE_PAIR):
        found = pc.extract_regex(text, pattern)
        if found.null_count < len(found):
            columns = {axis: pc.struct_field(found, axis) for axis in "xy"}
            pairs = RawTable(pa.table(columns), origin=table.origin)
            x = np.where(np.isnan(x), numbers(pairs, "x"), x)
            y = np.where(np.isnan(y), numbers(pairs, "y"), y)
            either_order = pattern == _BARE_PAIR
    return x, y, either_order


def read_shapes(table: RawTable) -> np.ndarray:
    """The table's geometry in two dimensions, None where it is missing or broken."""
    with np.errstate(invalid="ignore"):
        shapes = shapely.from_wkb(table.rows[table.geometry].to_numpy(), on_invalid="fix")
        raised = shapely.has_z(shapes)
        shapes[raised] = shapely.force_2d(shapes[raised])
        shapes[~np.isfinite(shapely.bounds(shapes)).all(axis=1)] = None
    return shapes


def project(x: np.ndarray, y: np.ndarray, source: str, target: str) -> tuple[np.ndarray, np.ndarray]:
    """Converts coordinates from the CRS `source` to `target`. Those that cannot be converted are infinite."""
    with _PROJ_LOOKUP:
        if pyproj.CRS(source) == pyproj.CRS(target) or not len(x):
            return x, y
        transformer = pyproj.Transformer.from_crs(source, target, always_xy=True)
    return transformer.transform(np.array(x, float), np.array(y, float), inplace=True)


def unwrap_longitudes(lon: np.ndarray) -> np.ndarray:
    """The longitudes, made continuous if they straddle 180° by adding 360 to the negative ones."""
    known = lon[np.isfinite(lon)]
    straddles = (known > 170).any() and (known < -170).any() and (np.abs(known) > 170).mean() > 0.5
    return np.where(lon < 0, lon + 360, lon) if straddles else lon


def utm_zone(lon: float, lat: float) -> str:
    """The EPSG code of the UTM zone that holds a point."""
    return f"EPSG:{(32601 if lat >= 0 else 32701) + int((lon + 180) // 6) % 60}"
