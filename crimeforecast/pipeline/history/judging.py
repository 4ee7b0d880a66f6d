"""Accepts, holds, reconciles and undoes deliveries, and records the results in the log.

All four work in the same way: one delivery is marked, and then it and all later ones are compared again with
the history before them. The rules of that comparison are in `incidents.deliveries`.

The log numbers every row that the source has sent, and gives each a `State`. Accepting a delivery changes
those states, and holding it changes none. `numbers` are the log's numbers of the rows being compared; `rows`
and `states` have one entry for each. The history's "version" is a hash that changes whenever its rows do.
"""

import json
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from crimeforecast.errors import InputError
from crimeforecast.incidents.deliveries.comparison import Verdict, compare
from crimeforecast.pipeline.history.reading import SourceHistory
from crimeforecast.row_states import State, is_in
from crimeforecast.sources.dates import NO_TIME
from crimeforecast.store.database import Row
from crimeforecast.store.log import ACCEPTED, HELD, UNDONE


def judge_from(history: SourceHistory, delivery_id: int, hold_accepted: bool = True) -> None:
    """Judge this delivery and all after it, in order, against the history as it was before them.

    A delivery with a fault is held unless it was reconciled or, with `hold_accepted` false, was accepted
    before. An empty one with a fault is always held.
    """
    log, every = history.log, history.log.deliveries()
    deliveries = [own for own in every if own["delivery_id"] >= delivery_id and own["outcome"] != UNDONE]
    states = log.states(before=delivery_id)
    concerned = states != State.UNUSED
    for delivery in deliveries:
        for file in log.sent(delivery["delivery_id"]):
            concerned[file] = True
    numbers = log.not_erased(concerned)
    rows, states = _facts(history, numbers, is_first=len(every) == 1), states[numbers]
    for delivery in deliveries:
        files = [_indices(file, numbers, len(concerned)) for file in log.sent(delivery["delivery_id"])]
        verdict = _verdict(history, delivery, rows, states, files)
        changed = np.flatnonzero(verdict.states != states)
        changes = numbers[changed], verdict.states[changed]
        fault = verdict.fault or _was_undone(history, delivery, changes, every)
        is_settled = delivery["reconciled"] or (delivery["outcome"] == ACCEPTED and not hold_accepted)
        if fault and (verdict.is_empty or not is_settled):
            nothing = {"added": 0, "changed": 0, "withdrawn": 0, "notices": None, "reconciled": False}
            log.note(delivery["delivery_id"], outcome=HELD, reason=fault, **nothing)
            continue
        counts = {name: getattr(verdict, name) for name in ("added", "changed", "withdrawn", "reuses_ids")}
        log.note(
            delivery["delivery_id"],
            outcome=ACCEPTED,
            reason=None,
            notices=json.dumps(verdict.notices),
            **counts,
        )
        log.set_changes(delivery["delivery_id"], *changes)
        states = verdict.states
    _note_version(history, numbers, states, rows)


def undo(history: SourceHistory, delivery_id: int) -> None:
    """Makes the history what it would be if this delivery had never come."""
    history.log.note(delivery_id, outcome=UNDONE, reconciled=False, reason=None, notices=None)
    judge_from(history, delivery_id)


def accept(history: SourceHistory, deliveries: Sequence[Row]) -> None:
    """Accepts held or undone deliveries, as if the user had reconciled each on the night on which it came."""
    for delivery in deliveries:
        history.log.note(delivery["delivery_id"], outcome=HELD, reconciled=True)
    judge_from(history, deliveries[0]["delivery_id"], hold_accepted=False)


def awaiting_acceptance(deliveries: Sequence[Row]) -> list[Row]:
    """What `--reconcile` accepts: the newest held delivery, and those just before it with the same fault.

    If the newest delivery was accepted, but lacked months whose stored rows were kept, it alone is returned.
    Nothing is returned if the newest has no rows. Only deliveries after the last reconciled one count.
    """
    last_reconciled = max((own["delivery_id"] for own in deliveries if own["reconciled"]), default=0)
    since = [own for own in deliveries if own["delivery_id"] > last_reconciled]
    if not since or not since[-1]["rows"]:
        return []
    if since[-1]["outcome"] == ACCEPTED and "months_withdrawn" in json.loads(since[-1]["notices"] or "{}"):
        return since[-1:]
    chosen: list[Row] = []
    for delivery in reversed(since):
        if (
            delivery["outcome"] == HELD
            and delivery["rows"]
            and (not chosen or _same_fault(delivery, chosen[0]))
        ):
            chosen.insert(0, delivery)
        elif chosen:
            break
    return chosen


def has_stable_ids(history: SourceHistory) -> bool:
    """Whether the source's ids are stable. They are unless at least half of its deliveries reused some.

    Only the deliveries that could show it are counted.
    """
    shown = [own["reuses_ids"] for own in history.log.deliveries() if own["reuses_ids"] is not None]
    return 2 * sum(shown) < len(shown) or not shown


def note_version(history: SourceHistory) -> None:
    """Works out the history's version again without judging any delivery, after `forget` has emptied rows."""
    judge_from(history, 2**31 - 1)  # no delivery has so high an id


def _facts(history: SourceHistory, numbers: np.ndarray, is_first: bool) -> pd.DataFrame:
    """The rows' parsed times, ids, offences and positions, or none if a feed's first pull cannot be read.

    That pull is kept all the same, since it may have taken hours, and the settings may be at fault.
    """
    try:
        return history.facts(numbers) if len(numbers) else pd.DataFrame()
    except InputError:
        if is_first and history.source.remote:
            return pd.DataFrame()
        raise


def _verdict(
    history: SourceHistory, delivery: Row, rows: pd.DataFrame, states: np.ndarray, files: list
) -> Verdict:
    """The rows' states if the delivery is accepted, and any fault. `files` has each file's row indices."""
    if not any(map(len, files)):
        if delivery["rows"]:  # all that it sent has been forgotten
            return Verdict(states)
        fault = delivery["reason"] or ("It has no rows" if states.any() else None)
        return Verdict(states, fault=fault, is_empty=True)
    if rows.empty:  # a first pull that cannot be parsed is accepted whole
        return Verdict(np.full_like(states, State.CURRENT), added=len(states))
    options = {"since": delivery["since"], "reconciled": delivery["reconciled"]}
    return compare(rows, states, files, today=history.area.today, **options)


def _indices(file: np.ndarray, numbers: np.ndarray, size: int) -> np.ndarray:
    """The indices of a file's rows in `numbers`. Its erased rows are not there, and are left out."""
    sent = np.zeros(size, bool)
    sent[file] = True
    return np.flatnonzero(sent[numbers])


def _was_undone(history: SourceHistory, delivery: Row, changes: tuple, every: Sequence[Row]) -> str | None:
    """The reason to hold a delivery that repeats an undone one, or None.

    A file is recognised by its stamp, and a pull by making exactly the same `changes`.
    """
    for undone in every:
        if undone["outcome"] == UNDONE and undone["delivery_id"] < delivery["delivery_id"]:
            same_effect = len(changes[0]) and all(
                map(np.array_equal, changes, history.log.changes(undone["delivery_id"]))
            )
            if same_effect or (undone["stamp"] and undone["stamp"] == delivery["stamp"]):
                return f"It is the same as delivery {undone['delivery_id']}, which was undone"
    return None


def _same_fault(one: Row, other: Row) -> bool:
    """Whether two deliveries were held for the same reason, apart from the numbers in it."""
    return re.sub(r"[\d,]+", "", one["reason"]) == re.sub(r"[\d,]+", "", other["reason"])


def _note_version(
    history: SourceHistory, numbers: np.ndarray, states: np.ndarray, rows: pd.DataFrame
) -> None:
    """Stores the history's version, its number of current rows, and the newest time that is not after today.

    The version depends on the rows alone, so a delivery that changes nothing leads to no new forecast.
    """
    digests, current = history.log.rows.digests(numbers), is_in(states, State.CURRENT, State.KEPT)
    kinds = (current, states == State.REPEAT, is_in(states, State.WITHDRAWN, State.REMOVED))
    history.mirror.note_version([int(digests.sum(where=kind)) for kind in kinds], int(current.sum()))
    times = rows["time"].to_numpy() if len(rows) else np.full(len(states), NO_TIME)
    past = times[current & (times < np.datetime64(history.area.today) + 1)]
    history.mirror.note(newest_row=past.max().item() if len(past) else None)
