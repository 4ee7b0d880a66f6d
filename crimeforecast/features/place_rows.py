"""Reads the tables of a `[[places]]` source: points and areas, each with a class and perhaps a date."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from crimeforecast.config.sources import PlaceSource
from crimeforecast.errors import InputError, suggest
from crimeforecast.grid import Grid
from crimeforecast.incidents.reading.placing import place_rows, times_of, wanted_rows
from crimeforecast.sources.geometry import shapes_in
from crimeforecast.sources.table import RawTable
from crimeforecast.sources.values import labels

# Places this far outside the area are kept, since they are near the cells at its edge.
MARGIN_M = 1000


def read_places(tables: Sequence[RawTable], source: PlaceSource, grid: Grid, timezone: str) -> pa.Table:
    """The `class`, `name`, `known_on` and `wkb` (in the grid's CRS) of each place in or near the area."""
    return _without_overlap([_usable_places(table, source, grid, timezone) for table in tables])


def _usable_places(table: RawTable, source: PlaceSource, grid: Grid, timezone: str) -> pa.Table:
    if source.x or source.y or not table.geometry:
        placed = place_rows(table, source, grid)
        shapes = shapely.points(placed.x, placed.y)
        shapes[~np.isfinite(placed.x + placed.y)] = None
    else:
        shapes = shapes_in(table, grid.crs, source.crs)
    surroundings = grid.boundary.envelope.buffer(MARGIN_M / grid.unit_m, join_style="mitre")
    near = shapely.intersects(surroundings, shapes)
    if source.path and not near.any() and not shapely.is_missing(shapes).all():
        raise InputError(
            f"No place in {table.origin} is in or near the boundary. Check its `crs`, `x` and `y`."
        )
    classes = _classes(table, source)
    kept = near & classes.is_valid().to_numpy(zero_copy_only=False) & wanted_rows(table, source, timezone)
    days = np.full(len(shapes), "NaT", "datetime64[D]")
    if source.date:
        times = times_of(table, source, source.date, timezone)
        days = times.values.astype("datetime64[D]")
        if times.precision == "month":
            # Something of that month may not have been known until its last day.
            days = (days.astype("datetime64[M]") + 1).astype("datetime64[D]") - 1
        kept &= ~np.isnat(days)
    names = labels(table.optional_column("name")).cast(pa.string())
    rows = pa.table({"class": classes, "name": names, "known_on": days}).filter(kept)
    return rows.append_column("wkb", pa.array(shapely.to_wkb(shapes[kept]), pa.binary()))


def _classes(table: RawTable, source: PlaceSource) -> pa.Array:
    """Each row's class, spelled as configured; null for a class that is not wanted."""
    if not source.class_:
        if source.classes:
            raise InputError(f"{source.name}: `classes` needs `class`, the column that holds them.")
        return pa.repeat(source.name, len(table.rows))
    own = labels(table.column(source.class_))
    names = own.dictionary.to_pylist()
    spelling = {name.casefold(): name for name in source.classes or sorted(names)}
    chosen = [spelling.get(name.casefold()) for name in names]
    if source.path and source.classes and names and not any(chosen):
        raise InputError(
            f"{table.origin}: column {source.class_!r} holds none of `classes`. "
            f"{suggest(source.classes[0], names)}"
        )
    return pa.array(chosen, pa.string()).take(own.indices)


def _without_overlap(parts: list[pa.Table]) -> pa.Table:
    """The files' places together, without counting twice a place that is in several files.

    Identical rows within one file are separate places, so a row is kept as often as any one file has it.
    """
    if len(parts) == 1:
        return parts[0]
    frames = [part.to_pandas() for part in parts]
    numbered = pd.concat(
        [frame.assign(copy=frame.groupby(list(frame), dropna=False).cumcount()) for frame in frames]
    )
    return pa.concat_tables(parts).filter(~numbered.duplicated().to_numpy())
