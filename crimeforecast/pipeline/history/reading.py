"""Reads a source's rows back from the log, and parses them by the source's settings.

The log keeps rows as the source sent them. Rows with the same columns and spellings share a "layout", and
each layout is parsed by the settings that fit it. A large history is parsed in batches, which are cached, so
that a night parses only the new rows.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from crimeforecast.config import Config
from crimeforecast.config.area import Area
from crimeforecast.config.sources import IncidentSource
from crimeforecast.incidents.deliveries.facts import DatedSource, read_facts
from crimeforecast.incidents.deliveries.layouts import Layout, fitted_settings, settings_of, with_settings
from crimeforecast.incidents.deliveries.marks import marks_of
from crimeforecast.sources.conditions import mentions
from crimeforecast.sources.table import RawTable
from crimeforecast.store.database import Store
from crimeforecast.store.feed_columns import renamed_columns
from crimeforecast.store.feeds import Mirror
from crimeforecast.store.fingerprints import fingerprint
from crimeforecast.store.log_readings import Readings, joined
from crimeforecast.store.log_rows import Chunk, Wanted
from crimeforecast.store.sources import is_used
from crimeforecast.workers import in_threads

# A layout of up to so many rows is parsed whole each time, just as a fresh build would parse it.
BATCH_ROWS = 200_000
# So few rows cannot show how their dates are spelt, and are parsed with a sample of their layout.
FEW_ROWS = 100
Parser = Callable[[RawTable, DatedSource], pa.Table]


class SourceHistory:
    """One source's log, with the settings by which to read it.

    Arguments called `numbers` are row numbers of the log, in rising order.
    """

    def __init__(self, mirror: Mirror, source: DatedSource, area: Area) -> None:
        self.mirror, self.log, self.source, self.area = mirror, mirror.log, source, area
        self._samples: dict[int, RawTable] = {}

    def settings(self, layout: int) -> DatedSource:
        """The settings by which to read a layout: today's where they fit its columns, else its old ones."""
        stored = with_settings(self.source, self.log.rows.layouts()[layout]["settings"])
        if stored == self.source:
            return stored
        newest = [self.sample(own) for own in self._newest_layouts()]
        return fitted_settings(
            Layout(self._renamed(layout, self.sample(layout)), stored),
            self.source,
            newest,
            self.area.timezone,
        )

    def save_settings(self) -> None:
        """Stores each layout's settings. Call it once they have worked, so later changes can fall back."""
        for layout in self.log.rows.layouts():
            settings = settings_of(self.settings(layout))
            self.log.store.execute(
                "log/set_settings", history=self.mirror.key, layout=layout, settings=settings
            )

    def sample(self, layout: int) -> RawTable:
        """Some of a layout's rows, which show its columns and how its values are spelt."""
        if layout not in self._samples:
            self._samples[layout] = self.log.rows.sample(layout)
        return self._samples[layout]

    def facts(self, numbers: np.ndarray) -> pd.DataFrame:
        """What `read_facts` gives for these rows, in the order of `numbers`."""
        zone = self.area.timezone
        return _in_order(self.parsed(numbers, partial(read_facts, timezone=zone), "facts", version=zone))

    def marks(self, numbers: np.ndarray) -> pd.DataFrame:
        """What `marks_of` gives for these rows, by which erased ones are recognised, in the same order."""
        return _in_order(
            self.parsed(numbers, partial(marks_of, timezone=self.area.timezone), all_columns=True)
        )

    def parsed(
        self,
        numbers: np.ndarray,
        parse: Parser,
        purpose: str | None = None,
        *,
        version: object = None,
        all_columns: bool = False,
    ) -> Iterator[tuple[np.ndarray, pa.Table]]:
        """For each layout, newest first: its numbers, and what `parse` makes of those rows.

        With a `purpose`, the results are kept until the `version`, the settings or the program change.
        """
        for layout, own in self.log.rows.by_layout(numbers).items():
            source, names = self.settings(layout), self._new_names(layout)
            extra = {self.log.rows.layouts()[layout]["geometry"], *names}
            wanted = partial(_is_wanted, None if all_columns else source, extra)
            stamp, store = fingerprint(version, settings_of(source)), self.log.store
            readings = None
            if purpose and store.work_folder:
                readings = Readings(store, self.log.history, layout, purpose, stamp)
            batches, missing = readings.load(own) if readings else ([], own)
            are_few = len(own) < FEW_ROWS and 2 * len(own) < len(self.sample(layout).rows)
            if not (batches or are_few) and len(own) <= BATCH_ROWS:
                yield own, parse(_with_aliases(self.log.rows.table(layout, own, wanted), names), source)
                continue
            if len(missing):
                sample = self.sample(layout) if are_few else self.log.rows.sample(layout, own)
                work = partial(_parse_batch, parse, source, wanted, sample, names)
                chunks = _batches(self.log.rows.chunks(missing))
                batches += (
                    readings.made(work, chunks) if readings and not are_few else in_threads(work, chunks)
                )
            yield own, joined(batches)

    def _renamed(self, layout: int, table: RawTable) -> RawTable:
        return _with_aliases(table, self._new_names(layout))

    def _new_names(self, layout: int) -> dict[str, str]:
        """By their old names, the columns that `where` calls by the name that they have since been given."""
        if not self.source.where or layout in (newest := self._newest_layouts()):
            return {}
        names = renamed_columns(self.sample(layout).rows, self.sample(newest[0]).rows)
        return {old: new for old, new in names.items() if mentions(self.source.where, new)}

    def _newest_layouts(self) -> list[int]:
        """The layouts of the newest delivery that had rows."""
        layouts = list(self.log.rows.layouts())
        filled = [own["delivery_id"] for own in self.log.deliveries() if own["rows"]]
        if len(layouts) == 1 or not filled:
            return layouts
        return list(self.log.rows.by_layout(np.sort(np.concatenate(self.log.sent(filled[-1])))))


def history_of(config: Config, store: Store, source: IncidentSource, stamp: str = "") -> SourceHistory:
    """The history of a source. `stamp` identifies its files' content, by which a renamed source finds it."""
    names = [each.name for each in config.incidents]
    mirror = Mirror.of_files(store, source, names, stamp) if source.path else Mirror.of(store, source.name)
    return SourceHistory(mirror, source, config.area)


def _is_wanted(source: DatedSource | None, extra: set[str], column: str) -> bool:
    return source is None or column in extra or is_used(source, column)


def _parse_batch(
    parse: Parser,
    source: DatedSource,
    wanted: Wanted,
    sample: RawTable,
    names: dict[str, str],
    chunks: list[Chunk],
) -> pa.Table:
    """What `parse` makes of the rows in `chunks`, with their numbers in a column `row`.

    The `sample` is parsed with them and then dropped, as a few rows cannot show how they are spelt.
    """
    tables = [chunk.read(wanted) for chunk in chunks]
    rows = pa.concat_tables([*tables, sample.rows.select(tables[0].column_names)])
    numbers = np.concatenate([chunk.numbers for chunk in chunks])
    parsed = parse(_with_aliases(replace(sample, rows=rows), names), source)
    return parsed.slice(0, len(numbers)).append_column("row", [numbers])


def _in_order(by_layout: Iterator[tuple[np.ndarray, pa.Table]]) -> pd.DataFrame:
    numbers, tables = zip(*by_layout, strict=True)
    rows = pa.concat_tables(tables)
    del tables  # or converting could not free the columns as it goes
    if len(numbers) > 1:
        rows = rows.take(np.argsort(np.concatenate(numbers), kind="stable"))
    return rows.to_pandas(self_destruct=True, split_blocks=True)


def _with_aliases(table: RawTable, names: dict[str, str]) -> RawTable:
    rows = table.rows
    for old, new in names.items():
        rows = rows.append_column(new, rows[old])
    return replace(table, rows=rows)


def _batches(chunks: Iterator[Chunk]) -> Iterator[list[Chunk]]:
    batch: list[Chunk] = []
    for chunk in chunks:
        if batch and sum(own.rows for own in [*batch, chunk]) > BATCH_ROWS:
            yield batch
            batch = []
        batch.append(chunk)
    yield batch
