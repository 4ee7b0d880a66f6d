"""Writes a new delivery's rows to the log, a batch at a time. A row that it has already is only noted."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa

from crimeforecast.errors import InputError
from crimeforecast.incidents.deliveries import erasure
from crimeforecast.incidents.deliveries.layouts import same_layout, settings_of
from crimeforecast.pipeline.history.judging import ids_last, judge_from
from crimeforecast.pipeline.history.reading import History
from crimeforecast.sources.table import RawTable
from crimeforecast.store.database import Row
from crimeforecast.store.log import UNDONE
from crimeforecast.store.log_rows import ERASED, as_parquet, plain, row_digests
from crimeforecast.store.row_states import State, is_in
from crimeforecast.workers import in_threads


def receive(
    history: History,
    files: Iterable[Iterable[RawTable]],
    origin: str,
    *,
    stamp: str | None = None,
    since: date | None = None,
    reconciled: bool = False,
) -> Row:
    """Log and judge a delivery, and return its row of `delivery_log`. Each file is batches of its rows.

    One with the same rows as the last is no new delivery: the last is judged again. If any of it cannot be
    read, none of it is kept.
    """
    log, first_row = history.log, len(history.log.rows)
    last = next(reversed(log.deliveries()), None)
    try:
        sent = _Writer(history).write(files)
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


class _Known:
    """Finds delivered rows in the log by their digests. Identical rows are matched one to one."""

    def __init__(self, history: History, states: np.ndarray) -> None:
        # A version that was replaced is seldom sent again. What was held or undone often is.
        log, chosen = history.log, states != State.UNUSED
        deliveries = log.deliveries()
        for delivery in [*deliveries[-1:], *(own for own in deliveries if own["outcome"] == UNDONE)]:
            for numbers in log.sent(delivery["delivery_id"]):
                chosen[numbers] = True
        numbers = np.flatnonzero(chosen)
        digests = log.rows.digests(numbers)
        order = np.argsort(digests)
        self._digests, self._numbers = digests[order], numbers[order]
        # Among identical rows, those of the history come first.
        tied = np.flatnonzero(self._digests[1:] == self._digests[:-1])
        tied = np.union1d(tied, tied + 1)
        own = self._numbers[tied]
        self._numbers[tied] = own[
            np.lexsort((own, ~is_in(states[own], State.CURRENT, State.KEPT), self._digests[tied]))
        ]
        self._digests = np.append(self._digests, np.uint64(ERASED))  # so that a search may run off the end
        self._taken = np.zeros(len(self._digests), np.int32)

    def claim(self, digests: np.ndarray) -> np.ndarray:
        """Each row's number in the log, or -1 if it is new."""
        order = np.argsort(digests)
        asked, end = digests[order], len(self._numbers)
        first = np.searchsorted(self._digests[:end], asked)
        copy = np.arange(len(asked)) - np.searchsorted(asked, asked)
        at = np.minimum(first + self._taken[first] + copy, end)
        found = self._digests[at] == asked
        np.add.at(self._taken, first[found], 1)
        numbers = np.full(len(asked), -1)
        numbers[order[found]] = self._numbers[at[found]]
        return numbers


class _Writer:
    def __init__(self, history: History) -> None:
        self._history, self._rows, self._states = history, history.log.rows, history.log.states()
        self._known, self._next_row = _Known(history, self._states), len(self._states)
        self._orders = history.log.store.query(
            "log/erasures", source=history.source.name, history=history.mirror.key
        )
        self._sent: list[list[np.ndarray]] = []  # for each file
        self._suspects: list[
            tuple[int, int, RawTable, pd.DataFrame]
        ] = []  # file, layout, rows and their marks

    def write(self, files: Iterable[Iterable[RawTable]]) -> list[np.ndarray]:
        """Returns the row numbers of each file."""
        self._append(self._new_rows(files))
        self._append(self._innocent_suspects())
        return [np.sort(np.concatenate([np.zeros(0, int), *own])) for own in self._sent]

    def _append(self, batches: Iterator[tuple[int, int, pa.Table, np.ndarray]]) -> None:
        for file, layout, content, digests in in_threads(
            lambda own: (*own[:2], as_parquet(own[2]), own[3]), batches
        ):
            self._rows.append(layout, self._next_row, content, digests)
            self._sent[file].append(self._next_row + np.arange(len(digests)))
            self._next_row += len(digests)

    def _new_rows(
        self, files: Iterable[Iterable[RawTable]]
    ) -> Iterator[tuple[int, int, pa.Table, np.ndarray]]:
        """The file, layout, rows and digests of each batch of rows that the log lacks."""
        samples = dict.fromkeys(self._rows.layouts())
        layouts: dict[int, int] = {}  # by file
        for file, table, digests in in_threads(_with_digests, self._batches(files)):
            numbers = self._known.claim(digests)
            self._sent[file].append(numbers[numbers >= 0])
            if not (is_new := numbers < 0).any():
                continue
            if file not in layouts:
                layouts[file] = self._layout_of(table, samples)
            if len(self._orders):
                is_new[is_new] = ~self._hold_back(
                    file, layouts[file], _only(table, is_new), samples[layouts[file]]
                )
            if is_new.any():
                yield file, layouts[file], _only(table, is_new).rows, digests[is_new]

    def _batches(self, files: Iterable[Iterable[RawTable]]) -> Iterator[tuple[int, RawTable]]:
        for file, tables in enumerate(files):
            self._sent.append([])
            yield from ((file, table) for table in tables if len(table.rows))

    def _layout_of(self, table: RawTable, samples: dict) -> int:
        for layout in samples:
            samples[layout] = samples[layout] or self._history.sample(layout)
            if same_layout(samples[layout], table, self._history.source):
                return layout
        layout = self._rows.add_layout(table, settings_of(self._history.source))
        samples[layout] = replace(
            table, rows=table.rows.take(np.arange(0, len(table.rows), len(table.rows) // 2000 + 1))
        )
        return layout

    def _hold_back(self, file: int, layout: int, table: RawTable, sample: RawTable) -> np.ndarray:
        """The rows that may be erased ones. They must not reach the disk until the whole delivery tells."""
        both = replace(table, rows=pa.concat_tables([table.rows, sample.rows]))
        marks = (
            erasure.marks_of(both, self._history.source, self._history.area.timezone)
            .slice(0, len(table.rows))
            .to_pandas()
        )
        if (suspected := erasure.suspected(marks, self._orders)).any():
            self._suspects.append((file, layout, _only(table, suspected), marks[suspected]))
        return suspected

    def _innocent_suspects(self) -> Iterator[tuple[int, int, pa.Table, np.ndarray]]:
        if not self._suspects:
            return
        marks = pd.concat([own for *_, own in self._suspects], ignore_index=True)
        innocent = ~erasure.erased(marks, self._orders, self._rivals(marks), ids_last(self._history))
        ends = np.cumsum([len(own) for *_, own in self._suspects])
        for (file, layout, table, _), chosen in zip(
            self._suspects, np.split(innocent, ends[:-1]), strict=True
        ):
            if len(rows := _only(table, chosen).rows):
                yield file, layout, rows, row_digests(rows)

    def _rivals(self, suspects: pd.DataFrame) -> pd.DataFrame:
        """The marks of the stored rows that did not come unchanged, and share a time or id with a suspect."""
        absent = is_in(self._states, State.CURRENT, State.KEPT, State.REPEAT)
        for numbers in (numbers for file in self._sent for numbers in file):
            absent[numbers[numbers < len(absent)]] = False
        if len(numbers := self._history.log.not_erased(absent)):
            numbers = numbers[erasure.share_time_or_id(self._history.facts(numbers), suspects)]
        return self._history.marks(numbers) if len(numbers) else suspects[:0]


def _with_digests(batch: tuple[int, RawTable]) -> tuple[int, RawTable, np.ndarray]:
    file, table = batch
    table = replace(table, rows=plain(table.rows))
    return file, table, row_digests(table.rows)


def _only(table: RawTable, chosen: np.ndarray) -> RawTable:
    return table if chosen.all() else replace(table, rows=table.rows.filter(chosen))
