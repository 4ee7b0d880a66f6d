"""A history is tables as they came, each with the settings by which it is read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from crimeforecast.config.sources import IncidentSource, PlaceSource
from crimeforecast.errors import InputError
from crimeforecast.incidents.reading.placing import wanted_rows
from crimeforecast.sources.dates import read_times
from crimeforecast.sources.table import MissingColumnError, RawTable, find_column
from crimeforecast.sources.values import text_sample

# The keys that name a column, each with those that say how it is read.
_COLUMN_KEYS: dict[str, tuple[str, ...]] = {
    "date": ("date_format", "ignore_zone"),
    "x": ("y", "crs"),
    **dict.fromkeys(("end_date", "reported", "lookback_column", "id", "offence", "count"), ()),
    **dict.fromkeys(("domestic", "address", "district", "one_per"), ()),
}


@dataclass(frozen=True)
class Part:
    table: RawTable
    source: IncidentSource | PlaceSource

    def __len__(self) -> int:
        return len(self.table.rows)

    def only(self, chosen: np.ndarray) -> "Part":
        if chosen.all():
            return self
        return replace(self, table=replace(self.table, rows=self.table.rows.filter(chosen)))

    def clock(self, timezone: str) -> np.ndarray:
        """The time by which each row is delivered and replaced; NaT if it has none."""
        source = self.source
        if not len(self):
            return np.zeros(0, "datetime64[us]")
        columns = [source.lookback_column] if source.lookback_column else source.date
        date_format = None if source.lookback_column else source.date_format
        return read_times(self.table, columns or (), date_format, timezone, source.ignore_zone).values

    def columns(self, key: str) -> list[str]:
        """Those that a key of its settings names."""
        given = getattr(self.source, key, None) or ()
        return [given] if isinstance(given, str) else list(given)


def chosen_rows(parts: Sequence[Part], chosen: np.ndarray) -> list[Part]:
    """`chosen` runs over the rows of all the parts."""
    masks = np.split(chosen, np.cumsum([len(part) for part in parts]))
    return [part.only(mask) for part, mask in zip(parts, masks, strict=False)]


def resettled(part: Part, delivered: Sequence[Part], timezone: str) -> Part:
    """Stored rows under today's settings, but for columns that the source has since renamed or reshaped."""
    source = delivered[0].source
    if part.source == source:
        return part
    current = replace(part, source=source)
    earlier: dict[str, object] = {}
    for key, readings in _COLUMN_KEYS.items():
        if not _has(current, key) or (readings and not any(_alike(current, new, key) for new in delivered)):
            earlier |= {name: getattr(part.source, name) for name in (key, *readings)}
    try:
        wanted_rows(part.table, source, timezone)
    except InputError:
        wanted_rows(delivered[0].table, source, timezone)  # raises if the condition itself is at fault
        earlier["where"] = part.source.where
    return replace(part, source=source.model_copy(update=earlier))


def with_columns_of(delivered: Part, stored: RawTable, old_clock: Sequence[str]) -> Part:
    """A feed's stored rows, read like those delivered. The columns that it has only just gained are empty."""
    rows, source = stored.rows, delivered.source
    for name in set(delivered.table.rows.column_names) - set(rows.column_names):
        rows = rows.append_column(name, pa.nulls(len(rows), pa.string()))
    part = Part(stored, source)
    if old_clock and not _has(part, "lookback_column" if source.lookback_column else "date"):
        source = source.model_copy(update={"date": tuple(old_clock), "lookback_column": None})
    return Part(replace(stored, rows=rows), source)


def joined(kept: Sequence[Part], delivered: Sequence[Part], timezone: str) -> list[Part]:
    """Both as one history, newest first. What a rolling export drops each night makes no part of its own."""
    parts = list(delivered)
    for old in filter(len, kept):
        for at, new in reversed(list(enumerate(parts))):
            # Files of a glob may overlap, and repeats are found only between parts.
            if _same_layout(old, new) and (
                len(kept) == len(delivered) == 1
                or not np.isin(old.clock(timezone), new.clock(timezone)).any()
            ):
                rows = pa.concat_tables([old.table.rows, new.table.rows])
                parts[at] = replace(new, table=replace(new.table, rows=rows))
                break
        else:
            parts.append(old)
    return parts


def _has(part: Part, key: str) -> bool:
    try:
        for name in part.columns(key):
            find_column(name, part.table.rows.column_names, part.table.origin)
    except MissingColumnError:
        return False
    return key != "x" or bool(part.columns(key) or part.table.geometry)


def _same_layout(one: Part, other: Part) -> bool:
    return (
        (one.source, one.table.geometry, one.table.crs)
        == (other.source, other.table.geometry, other.table.crs)
        and one.table.rows.schema.equals(other.table.rows.schema)
        and all(_alike(one, other, key) for key in ("date", "x"))
    )


def _alike(one: Part, other: Part, key: str) -> bool:
    """Whether a column is written alike in both: feet do not look like degrees, nor 1/2/23 like ISO."""

    def looks(part: Part, name: str) -> set[str]:
        texts = text_sample(part.table.column(name), 50)
        pattern = r"(?<=[.,])\d+" if key == "x" else r"\d+|[^\W\d]+"
        return {re.sub(r"\d", "9", re.sub(pattern, "9", text)) for text in texts} - {"9"} or {"9"}

    return all(looks(one, name) & looks(other, name) for name in one.columns(key)[:1])
