"""Judges a delivery against the stored history, and says which rows of each make the new history."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date
from functools import partial

import numpy as np
import pyarrow.compute as pc

from crimeforecast.incidents.deliveries import faults
from crimeforecast.incidents.deliveries.comparison import Comparison, Excused, Verdict, copies_notice
from crimeforecast.incidents.deliveries.erasure import erased
from crimeforecast.incidents.deliveries.particulars import particulars
from crimeforecast.incidents.deliveries.parts import Part, chosen_rows
from crimeforecast.sources.table import equal_rows
from crimeforecast.sources.values import identifiers

# Of rows that come again unchanged at the start of a file, the last so many are enough to compare with.
CONTEXT_ROWS = 20_000
# Rows enough to see whether a large first delivery holds itself twice.
SAMPLE_ROWS = 1000


def judge(
    stored: Sequence[Part],
    delivered: Sequence[Part],
    *,
    timezone: str,
    today: date,
    start: date | None = None,
    excused: Excused | None = None,
    orders: np.ndarray | None = None,
    lacks_repeats: bool = False,
) -> Verdict:
    """`start` is the first date that was asked for, if not all were, and `orders` are marks of erased rows.

    A history that `lacks_repeats` was stored without them, so a delivery cannot be said to have more.
    """
    allowed = ~erased(delivered, orders, timezone)
    delivered, excused = chosen_rows(delivered, allowed), excused or Excused()
    compare = partial(Comparison, today=today, excused=excused, lacks_repeats=lacks_repeats)
    verdict = _judge(stored, delivered, timezone, start, compare)
    allowed[allowed] = verdict.take
    emptied = faults.emptied_column(stored[0], delivered[0]) if stored else None
    return replace(verdict, take=allowed, fault=verdict.fault or emptied)


def _judge(
    stored: Sequence[Part],
    delivered: Sequence[Part],
    timezone: str,
    start: date | None,
    compare: Callable[..., Comparison],
) -> Verdict:
    keep, take = (np.zeros(sum(map(len, parts)), bool) for parts in (stored, delivered))
    if not len(take):
        return Verdict(~keep, take, "It has no rows" if len(keep) else None, is_empty=bool(len(keep)))
    if not len(keep):
        return _first(delivered, timezone)
    # Only the rows that can matter are compared, so that a night's work does not grow with the history.
    if start:
        keep = ~(np.concatenate([part.clock(timezone) for part in stored]) >= np.datetime64(start))
        old = ~keep | _shares_an_id(stored, delivered)
        new = np.concatenate([part.clock(timezone) for part in delivered]) >= np.datetime64(start)
    else:
        take[: (same := _unchanged_start(stored, delivered))] = True
        old, new = np.arange(len(keep)) >= same, ~take
    if not new.any():
        return Verdict(np.ones_like(keep), take, f"It has no rows since {start}", is_empty=True)
    rows = particulars([*chosen_rows(stored, old), *chosen_rows(delivered, new)], timezone)
    before, after = rows[: old.sum()], rows[old.sum() :].reset_index(drop=True)
    verdict = compare(before, after, outside=keep[old]).verdict()
    keep[old], take[new] = verdict.keep, verdict.take
    return replace(verdict, keep=keep, take=take)


def _first(delivered: Sequence[Part], timezone: str) -> Verdict:
    take = np.concatenate([~_own_copies(part, timezone) for part in delivered])
    return Verdict(np.zeros(0, bool), take, notices=copies_notice(~take))


def _own_copies(part: Part, timezone: str) -> np.ndarray:
    """Copies have the same date, so counting a few dates shows whether all rows need a look."""
    dates = part.table.column(part.columns("date")[0])
    if len(some := dates.slice(len(part) // 4, SAMPLE_ROWS).combine_chunks()):
        counts = dates.filter(pc.is_in(dates, some)).value_counts().field("counts").to_numpy()
        if (counts % 2 == 0).mean() > 0.7:
            return faults.plain_copies(particulars([part], timezone))
    return np.zeros(len(part), bool)


def _shares_an_id(stored: Sequence[Part], delivered: Sequence[Part]) -> np.ndarray | bool:
    [old], [new] = stored, delivered
    if not (columns := new.columns("id")):
        return False
    ids = identifiers(new.table.column(columns[0])).drop_null().combine_chunks()
    return pc.is_in(identifiers(old.table.column(columns[0])), ids).to_numpy()


def _unchanged_start(stored: Sequence[Part], delivered: Sequence[Part]) -> int:
    if len(stored) > 1 or len(delivered) > 1 or stored[0].source != delivered[0].source:
        return 0
    same = equal_rows(stored[0].table.rows, delivered[0].table.rows)
    # As many again as are new, or a file that was appended to itself would seem to repeat nothing.
    return max(0, same - CONTEXT_ROWS - (len(delivered[0]) - same))
