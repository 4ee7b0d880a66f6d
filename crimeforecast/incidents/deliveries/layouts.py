"""Works out how to read a source's older rows after its columns, or their configuration, have changed.

The log keeps rows as they came, grouped into *layouts*: rows with the same columns, spelt in the same way.
Today's configuration applies to every layout, except for a key that does not fit it. If `date` now names a
column that the old rows lack, for example, they are read by the `date` that was in use when they came.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from crimeforecast.errors import InputError
from crimeforecast.incidents.deliveries.facts import DatedSource, named_columns
from crimeforecast.incidents.reading.placing import wanted_rows
from crimeforecast.sources.table import MissingColumnError, RawTable, find_column
from crimeforecast.sources.values import text_sample

# The keys that name columns, each with the further keys that say how its column is read.
COLUMN_KEYS: dict[str, tuple[str, ...]] = {
    "date": ("date_format", "ignore_zone"),
    "x": ("y", "crs"),
    **dict.fromkeys(("end_date", "reported", "lookback_column", "id", "offence", "count", "one_per"), ()),
    **dict.fromkeys(("domestic", "premises", "status", "address", "town", "district"), ()),
}
_READING_KEYS = {"where", *COLUMN_KEYS, *(key for keys in COLUMN_KEYS.values() for key in keys)}


@dataclass(frozen=True)
class Layout:
    """A group of stored rows that have the same columns, spelt in the same way."""

    sample: RawTable  # some of its rows
    source: DatedSource  # the settings to fall back on, which are usually the last that worked for them


def settings_of(source: DatedSource) -> str:
    """The keys that say how rows are read, as JSON."""
    return source.model_dump_json(include=_READING_KEYS, exclude_defaults=True)


def with_settings(source: DatedSource, settings: str) -> DatedSource:
    """The same source, with the `settings` that `settings_of` gave at an earlier time."""
    fields, given = type(source).model_fields, json.loads(settings)
    keys = {key: given.get(key) or fields[key].default for key in _READING_KEYS & fields.keys()}
    return source.model_copy(
        update={k: tuple(own) if isinstance(own, list) else own for k, own in keys.items()}
    )


def fitted_settings(
    layout: Layout, source: DatedSource, newest: Sequence[RawTable], timezone: str
) -> DatedSource:
    """The settings by which to read a layout: `source`'s, but `layout.source`'s for keys that do not fit.

    A key does not fit if the layout lacks its column. Nor does `date` or `x`, if it is spelt otherwise than
    in all of `newest`, which has a sample of each layout that the source now sends. Nor does `where`, if it
    cannot be applied to the layout's rows.
    """
    table = layout.sample
    earlier: dict[str, object] = {}
    for key, companions in COLUMN_KEYS.items():
        is_respelt = companions and not any(spelt_alike(table, new, source, key) for new in newest)
        if key in type(source).model_fields and (is_respelt or not _has(table, source, key)):
            earlier |= {name: getattr(layout.source, name) for name in (key, *companions)}
    try:
        wanted_rows(table, source, timezone)
    except InputError:
        wanted_rows(newest[0], source, timezone)  # raises if the condition itself is at fault
        earlier["where"] = layout.source.where
    return source.model_copy(update=earlier)


def same_layout(one: RawTable, other: RawTable, source: DatedSource) -> bool:
    """Whether two tables have the same columns, with dates and coordinates spelt alike."""
    return (
        (one.geometry, one.crs) == (other.geometry, other.crs)
        and one.rows.schema.equals(other.rows.schema)
        and all(spelt_alike(one, other, source, key) for key in ("date", "x"))
    )


def spelt_alike(one: RawTable, other: RawTable, source: DatedSource, key: str) -> bool:
    """Whether a key's first column is written alike in both tables, judging by a sample of its values.

    One form in common is enough. Feet do not look like degrees, nor 1/2/23 like an ISO date, but a date's
    form does not show whether its day or its month comes first.
    """

    def patterns(table: RawTable, name: str) -> set[str]:
        """The forms of some values, with 9 for what varies: "9/9/9" for a date, "-99.9" for a longitude."""
        texts = text_sample(table.column(name), 50)
        varying = r"(?<=[.,])\d+" if key == "x" else r"\d+|[^\W\d]+"
        # A lone number or word, such as 0 or NULL, may be a placeholder, so it counts only if all are such.
        return {re.sub(r"\d", "9", re.sub(varying, "9", text)) for text in texts} - {"9"} or {"9"}

    if not (_has(one, source, key) and _has(other, source, key)):
        return not named_columns(source, key)
    return all(patterns(one, name) & patterns(other, name) for name in named_columns(source, key)[:1])


def _has(table: RawTable, source: DatedSource, key: str) -> bool:
    """Whether the table has what a key needs."""
    try:
        for name in named_columns(source, key) + (named_columns(source, "y") if key == "x" else []):
            find_column(name, table.rows.column_names, table.origin)
    except MissingColumnError:
        return False
    return key != "x" or bool(
        named_columns(source, key) or table.geometry or named_columns(source, "address")
    )
