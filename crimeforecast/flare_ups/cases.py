"""Picks the incidents among which flare-ups are sought, as plain arrays.

What is known on a day goes in, and `Cases` come out: the last years' incidents of every offence that counts
by default, whatever the forecasts count. Rows at police desks and at protected homes are left out. So are
retracted reports, and all but the first row of an event.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pandas as pd

from crimeforecast.arrays import Columns
from crimeforecast.config.offences import CATEGORIES
from crimeforecast.incidents.cases import as_counted
from crimeforecast.incidents.coverage.feeds import ordinals
from crimeforecast.incidents.evidence import row_hashes
from crimeforecast.incidents.homes import NO_HOME
from crimeforecast.incidents.known import Known
from crimeforecast.incidents.offences import Counted, categories_of

MIXED_CATEGORIES = ("other_crime", "unknown")  # their labels have nothing in common
LONGEST_WINDOW_DAYS = 14  # an incident whose date is vaguer than this cannot be part of a flare-up


@dataclass(frozen=True, eq=False)
class Cases(Columns):
    """Each array has one entry for each incident. Days are ordinals."""

    row: np.ndarray  # its position in `Incidents.rows`
    x: np.ndarray  # in metres from the grid's corner
    y: np.ndarray
    day: np.ndarray  # the middle of the days on which it may have happened
    reported: np.ndarray  # the day of its report, or the last of those days if that is later
    dated: np.ndarray  # whether those days are few enough for a flare-up
    label: np.ndarray  # as `labels_of` numbers them
    category: np.ndarray  # a position in `CATEGORIES`
    one_kind: np.ndarray  # whether its category is one kind of offence
    exposure: np.ndarray  # the share of the past in which the feed covered its cell


def recent_cases(known: Known, days: int, exposure: np.ndarray | None = None) -> Cases:
    """The cases of so many `days` before `known.as_of`, whichever offences `known` itself counts.

    `exposure` gives, for each cell, the share of those days that the feed covered.
    """
    incidents, default = known.incidents, Counted(corrections=known.offences.corrections)
    span = slice(incidents.rows_before(known.as_of - timedelta(days)), incidents.rows_before(known.as_of))
    rows, grid = as_counted(incidents.rows.iloc[span], default), incidents.grid
    offences, cell = rows["offence"].array, rows["cell"].to_numpy()
    usable, homes = known.coverage.usable, known.homes
    at = np.flatnonzero(usable[span] & default.mask(offences) & (homes is None or homes[span] == NO_HOME))

    def column(name: str) -> np.ndarray:
        return rows[name].to_numpy()[at]

    names = categories_of(offences, default.corrections)
    category = pd.Index(list(CATEGORIES)).get_indexer(names).astype(np.int8)
    at = at[_one_an_event(column, category[offences.codes[at]])]
    label, first = offences.codes[at].astype(np.int32) % len(names), column("day")
    last = _last_days(column("ended_at"), first, known.as_of)
    x, y = ((column(axis) - corner) * grid.unit_m for axis, corner in zip("xy", grid.origin, strict=True))
    return Cases(
        row=span.start + at,
        x=x,
        y=y,
        day=(first + last) // 2,
        reported=np.maximum(column("reported_day"), last),
        dated=(last - first <= LONGEST_WINDOW_DAYS) & (rows["precision"] != "month").to_numpy()[at],
        label=label,
        category=category[label],
        one_kind=~np.isin(names, MIXED_CATEGORIES)[label],
        exposure=np.broadcast_to(1.0 if exposure is None else exposure, len(grid))[cell[at]],
    )


def _one_an_event(column: Callable[[str], np.ndarray], category: np.ndarray) -> np.ndarray:
    """The index of the first row of each event that has not been retracted.

    Rows are one event if they share a category and a time, and also a position or an id.
    Rows with only a date may be separate events, but nothing shows it, and three would make a flare-up.
    """

    def groups(*columns: np.ndarray) -> np.ndarray:
        return pd.factorize(row_hashes(category, column("occurred_at").view(np.int64), *columns))[0]

    event, count, ids = groups(column("x"), column("y")), column("count"), column("id_hash")
    reports = np.flatnonzero((count > 0) & (np.bincount(event, count)[event] > 0))
    reports = reports[np.argsort(column("reported_day")[reports], kind="stable")]
    repeated = pd.Index(event[reports]).duplicated()
    if ids.any():
        repeated |= pd.Index(groups(ids, column("cell"))[reports]).duplicated() & (ids[reports] != 0)
    return np.sort(reports[~repeated])


def _last_days(ended_at: np.ndarray, first: np.ndarray, as_of: date) -> np.ndarray:
    """Each incident's last possible day. An end that is blank, too early or still to come is ignored."""
    believable = ended_at < np.datetime64(as_of)
    return np.where(believable, np.maximum(ordinals(ended_at), first), first)
