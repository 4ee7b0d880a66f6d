"""The few facts by which rows are compared. They need no grid, so a change of boundary changes none."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crimeforecast.errors import InputError
from crimeforecast.incidents.coverage.feeds import ordinals
from crimeforecast.incidents.deliveries.parts import Part
from crimeforecast.incidents.reading.placing import wanted_rows
from crimeforecast.sources.dates import NO_TIME, read_times
from crimeforecast.sources.positions import LON_LAT, Positions, project, read_positions
from crimeforecast.sources.values import identifiers, labels, numbers

UNDATED = -1


def particulars(parts: Sequence[Part], timezone: str, in_degrees: bool = False) -> pd.DataFrame:
    """A row for each row of the parts.

    The columns are `part`; `time`, its `day` (an ordinal, or UNDATED) and whether it is `timed`; `reported`;
    `id`, `offence` and `district`, as categories; `count`; `x` and `y` in one CRS; and `wanted`.
    """
    numbers_of_parts = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    parts = [part for part in parts if len(part)]
    time = np.concatenate([part.clock(timezone) for part in parts])
    day = time.astype("datetime64[D]")
    positions = [_positions(part) for part in parts]
    in_degrees |= len({found.crs for found in positions if np.isfinite(found.x).any()}) > 1
    points = [
        project(found.x, found.y, found.crs, LON_LAT) if in_degrees and found.crs else (found.x, found.y)
        for found in positions
    ]
    x, y = (np.round(np.concatenate(axis), 6) for axis in zip(*points, strict=True))
    columns = {
        "part": numbers_of_parts,
        "time": time,
        "day": np.where(np.isnat(day), UNDATED, ordinals(day).astype(int)),
        "timed": time > day,
        "reported": np.concatenate([_reported(part, timezone) for part in parts]),
        "count": np.concatenate([_count(part) for part in parts]),
        "x": x,
        "y": y,
        "wanted": np.concatenate([wanted_rows(part.table, part.source, timezone) for part in parts]),
    }
    for key in ("id", "offence", "district"):
        texts = pa.chunked_array([_text(part, key) for part in parts], pa.string())
        columns[key] = texts.combine_chunks().dictionary_encode().to_pandas()
    return pd.DataFrame(columns)


def keys_of(rows: pd.DataFrame, columns: Sequence[str]) -> np.ndarray:
    """A number that is the same for rows that agree in these columns."""
    plain = {name: rows[name].cat.codes if rows[name].dtype == "category" else rows[name] for name in columns}
    return pd.util.hash_pandas_object(pd.DataFrame(plain), index=False).to_numpy()


def copy_numbers(keys: np.ndarray) -> np.ndarray:
    """0 for the first row with each key, 1 for the second, and so on."""
    copies, later = np.zeros(len(keys), np.uint64), pd.Series(keys).duplicated().to_numpy()
    copies[later] = pd.Series(keys[later]).groupby(keys[later]).cumcount() + 1
    return copies


def _positions(part: Part) -> Positions:
    """Coordinates that cannot be read count as missing. Ingest says what is wrong with them."""
    with suppress(InputError):
        return read_positions(part.table, part.source.x, part.source.y, part.source.crs)
    return Positions(np.full(len(part), np.nan), np.full(len(part), np.nan), None)


def _reported(part: Part, timezone: str) -> np.ndarray:
    if not (columns := part.columns("reported")):
        return np.full(len(part), NO_TIME)
    return read_times(part.table, columns, part.source.date_format, timezone, part.source.ignore_zone).values


def _count(part: Part) -> np.ndarray:
    columns = part.columns("count")
    return numbers(part.table, columns[0]) if columns else np.ones(len(part))


def _text(part: Part, key: str) -> pa.Array:
    if not (columns := part.columns(key)):
        return pa.nulls(len(part), pa.string())
    if key == "id":
        return identifiers(part.table.column(columns[0])).combine_chunks()
    names = labels(part.table.column(columns[0]))
    return pc.utf8_rtrim(pc.utf8_upper(names.dictionary), ".").take(names.indices)
