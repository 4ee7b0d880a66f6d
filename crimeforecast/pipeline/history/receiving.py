"""Writes a new delivery to the log, a batch at a time, and has it judged.

A row that the log already has is not stored again: only its number is recorded. A row that `forget` has
erased is kept out, and never reaches the disk.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa

from crimeforecast.errors import InputError
from crimeforecast.incidents.deliveries import erasure
from crimeforecast.incidents.deliveries.layouts import same_layout, settings_of
from crimeforecast.incidents.deliveries.marks import marks_of
from crimeforecast.pipeline.history.judging import has_stable_ids, judge_from
from crimeforecast.pipeline.history.known_rows import KnownRows
from crimeforecast.pipeline.history.reading import SourceHistory
from crimeforecast.row_states import State, is_in
from crimeforecast.sources.table import RawTable
from crimeforecast.store.database import Row
from crimeforecast.store.log_rows import SAMPLE_ROWS, as_parquet, row_digests, without_dictionaries
from crimeforecast.workers import in_threads


def receive(
    history: SourceHistory,
    files: Iterable[Iterable[RawTable]],
    origin: str,
    *,
    stamp: str | None = None,
    since: date | None = None,
    reconciled: bool = False,
) -> Row:
    """Log and judge a delivery, and return its row of `delivery_log`. Each file is batches of its rows.

    `origin` names where it came from, and `stamp` identifies its files' content. `since` is the first date
    that was asked for, if not all were. `reconciled` accepts it even if it would be held.

    One with the same rows as the last is no new delivery: the last is judged again. If any of it cannot be
    read, none of it is kept.
    """
    log, first_row = history.log, len(history.log.rows)
    last = next(reversed(log.deliveries()), None)
    try:
        sent = _Writer(history).write(files)
        log.rows.drop_unused_layouts()  # one whose only new rows were erased ones
        if last and last["since"] == since and _same(sent, log.sent(last["delivery_id"])):
            log.note(delivery_id := last["delivery_id"], reason=None)
        else:
            delivery_id = log.add_delivery(history.source.name, origin, sent, stamp=stamp, since=since)
        if reconciled:
            log.note(delivery_id, reconciled=True)
        judge_from(history, delivery_id)
    except InputError:
        log.discard(after=last["delivery_id"] if last else 0, first_row=first_row)
        raise
    return log.deliveries()[-1]


def _same(files: list[np.ndarray], others: list[np.ndarray]) -> bool:
    files = [own for own in files if len(own)]
    return len(files) == len(others) and all(map(np.array_equal, files, others))


@dataclass(frozen=True)
class _Batch:
    """Rows that the log lacks."""

    file: int
    layout: int
    table: RawTable
    digests: np.ndarray

    def only(self, chosen: np.ndarray) -> "_Batch":
        if chosen.all():
            return self
        table = replace(self.table, rows=self.table.rows.filter(chosen))
        return replace(self, table=table, digests=self.digests[chosen])


class _Writer:
    """Appends one delivery's new rows to the log. A "suspect" is a row that may be one that was erased."""

    def __init__(self, history: SourceHistory) -> None:
        self._history, self._rows, self._states = history, history.log.rows, history.log.states()
        self._known, self._next_row = KnownRows(history.log, self._states), len(self._states)
        names = {"source": history.source.name, "history": history.mirror.key}
        self._erasures = history.log.store.query("log/erasures", **names)
        self._new_samples: dict[int, RawTable] = {}  # of the layouts that begin with this delivery
        self._sent: list[list[np.ndarray]] = []  # for each file, the row numbers of each batch
        # Rows that may be erased ones, with their marks.
        self._suspects: list[tuple[_Batch, pd.DataFrame]] = []

    def write(self, files: Iterable[Iterable[RawTable]]) -> list[np.ndarray]:
        """Returns the row numbers of each file."""
        self._append(map(self._without_suspects, self._new_rows(files)))
        # Suspects must not reach the disk until the whole delivery shows which were not erased.
        if self._suspects:
            self._append(self._suspects_not_erased())
        return [np.sort(np.concatenate([np.zeros(0, int), *own])) for own in self._sent]

    def _append(self, batches: Iterator[_Batch]) -> None:
        filled = (batch for batch in batches if len(batch.digests))
        for batch, content in in_threads(lambda own: (own, as_parquet(own.table.rows)), filled):
            self._rows.append(batch.layout, self._next_row, content, batch.digests)
            self._sent[batch.file].append(self._next_row + np.arange(len(batch.digests)))
            self._next_row += len(batch.digests)

    def _new_rows(self, files: Iterable[Iterable[RawTable]]) -> Iterator[_Batch]:
        def looked_up(table: RawTable) -> tuple:
            table = replace(table, rows=without_dictionaries(table.rows))
            digests = row_digests(table.rows)
            return table, digests, self._known.look_up(digests)

        for file, tables in enumerate(files):
            self._sent.append([])
            layout = None
            for table, digests, places in in_threads(looked_up, (own for own in tables if len(own.rows))):
                numbers = self._known.claim(digests, *places)
                self._sent[file].append(numbers[numbers >= 0])
                if (numbers < 0).any():
                    layout = self._layout_of(table) if layout is None else layout
                    yield _Batch(file, layout, table, digests).only(numbers < 0)

    def _layout_of(self, table: RawTable) -> int:
        source = self._history.source
        for layout in self._rows.layouts():
            if same_layout(self._sample(layout), table, source):
                return layout
        layout, size = self._rows.add_layout(table, settings_of(source)), len(table.rows)
        some = table.rows.take(np.arange(0, size, size // SAMPLE_ROWS + 1))
        self._new_samples[layout] = replace(table, rows=some)
        return layout

    def _sample(self, layout: int) -> RawTable:
        return self._new_samples.get(layout) or self._history.sample(layout)

    def _without_suspects(self, batch: _Batch) -> _Batch:
        if not len(self._erasures):
            return batch
        rows = pa.concat_tables([batch.table.rows, self._sample(batch.layout).rows])
        marks = marks_of(replace(batch.table, rows=rows), self._history.source, self._history.area.timezone)
        marks = marks.slice(0, len(batch.digests)).to_pandas()
        if (suspected := erasure.suspected(marks, self._erasures)).any():
            self._suspects.append((batch.only(suspected), marks[suspected]))
        return batch.only(~suspected)

    def _suspects_not_erased(self) -> Iterator[_Batch]:
        marks = pd.concat([own for _, own in self._suspects], ignore_index=True)
        delivered = len(marks) + sum(len(numbers) for file in self._sent for numbers in file)
        not_erased = ~erasure.erased(
            marks,
            self._erasures,
            self._absent(marks),
            stable_ids=has_stable_ids(self._history),
            delivered=delivered,
        )
        ends = np.cumsum([len(own) for _, own in self._suspects])
        for (batch, _), chosen in zip(self._suspects, np.split(not_erased, ends[:-1]), strict=True):
            yield batch.only(chosen)

    def _absent(self, suspects: pd.DataFrame) -> pd.DataFrame:
        """The marks of the stored rows that did not come unchanged, and that a suspect could replace."""
        absent = is_in(self._states, State.CURRENT, State.KEPT, State.REPEAT)
        for numbers in (numbers for file in self._sent for numbers in file):
            absent[numbers[numbers < len(absent)]] = False
        if len(numbers := self._history.log.not_erased(absent)):
            numbers = numbers[erasure.could_be_versions(self._history.facts(numbers), suspects)]
        return self._history.marks(numbers) if len(numbers) else suspects[:0]
