"""Holds all of an area's incidents in memory, as the one table from which every forecast and report is made.

Screened rows go in, from the store or from the Python interface. `Incidents` comes out: sorted by day, with
the rows of each case merged, and with a hash of each row. `known` then selects from it for any date.
"""

from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from crimeforecast.arrays import batches, take_in_batches, take_rows, true_indices
from crimeforecast.config.coverage import Override
from crimeforecast.config.offences import Corrections
from crimeforecast.grid import Grid
from crimeforecast.incidents.cases import Versions, merge_cases, with_duplicates_retracted, with_every_label
from crimeforecast.incidents.coverage.feeds import Feeds, ordinals
from crimeforecast.incidents.coverage.overrides import check_overrides
from crimeforecast.incidents.desks.sites import DeskHints, Desks
from crimeforecast.incidents.evidence import SharedEvents, may_share_an_event
from crimeforecast.incidents.homes import Homes

LABELS = ("source", "offence", "address", "district", "precision")
TIMES = ("occurred_at", "ended_at", "reported_at")
LARGE_CITY_ROWS = 4_000_000


@dataclass(frozen=True, eq=False)
class Incidents:
    """Every dated row that is neither filtered out nor a repeat, in order of `day`.

    `rows` has the categorical `LABELS`; the `TIMES`, on the local clock and NaT where unknown; `day`, as
    `date.toordinal` gives it; `cell`, an index in the grid, or -1 without a position in the area; `x` and `y`
    in the grid's CRS; `count`, which is -1 for a retraction; `id_hash`, 0 without an id; `premises`;
    `mid_block`, if it was put at the middle of its block; and `reported_day`, from which it was known.
    `other_offences` are the further labels of a merged case, as `cases` joins them.

    This is the only whole copy of the rows in memory, and is never changed.
    A case that has changed has a row for each of its versions, so count only the rows that `known` picks.
    """

    rows: pd.DataFrame
    hashes: np.ndarray  # of each row, so that a sum tells whether some rows have changed
    versions: Versions
    today: date
    grid: Grid
    desk_hints: DeskHints  # the police stations and default points that the user has named
    overrides: tuple[Override, ...] = ()  # what the user says of the feeds' coverage

    @classmethod
    def of(cls, table: pd.DataFrame, grid: Grid, today: date, hints: DeskHints | None = None) -> "Incidents":
        """From rows with a `cell_id`. Those that share a `case_key` other than 0 are one case.

        The order of the rows changes nothing.
        """
        cell_of_id = np.append(-1, grid.index_raster).astype(np.int32)  # ids count from 1
        no_text = pd.Categorical.from_codes(np.full(len(table), -1, np.int8), [])
        columns = (
            {name: table[name].astype("category").array for name in LABELS}
            | {name: table[name].to_numpy("datetime64[us]") for name in TIMES}
            | {axis: table[axis].to_numpy(float, na_value=np.nan) for axis in "xy"}
            | {"count": table["count"].to_numpy(np.int32, na_value=1)}
            | {"cell": take_in_batches(cell_of_id, table["cell_id"].to_numpy(np.int32, na_value=0))}
            | {"id_hash": table.get("id_hash", np.zeros(len(table), np.uint32))}
            | {"mid_block": np.asarray(table.get("mid_block", np.zeros(len(table), bool))) == 1}
            | {name: pd.Categorical(table.get(name, no_text)) for name in ("premises", "other_offences")}
        )
        rows, versions = pd.DataFrame(columns, copy=False).reset_index(drop=True), Versions.none()
        if "case_key" in table:
            keys = table["case_key"].to_numpy()
            if "replaced_at" in table and table["replaced_at"].notna().any():
                replaced_at = table["replaced_at"].to_numpy("datetime64[us]")
                rows, keys = with_duplicates_retracted(rows, keys, replaced_at)
            rows, versions = _with_cases_merged(rows, keys, today)
        hashes = _hashes(rows)
        rows["offence"] = with_every_label(rows["offence"].array, rows["other_offences"].array)
        day = _days(rows, hashes, versions, today)
        order = np.argsort(day.astype(np.uint64) << np.uint64(42) | hashes >> np.uint64(22)).astype(np.int32)
        if len(versions.row):
            place = np.empty_like(order)
            place[order] = np.arange(len(order), dtype=np.int32)
            versions = replace(versions, row=place[versions.row])
        rows, day = take_rows(rows, order, rows.columns), take_in_batches(day, order)
        reported = reported_days(rows["reported_at"].to_numpy(), day, today)
        days = pd.DataFrame({"day": day, "reported_day": reported}, copy=False)
        rows = pd.concat([rows, days], axis=1)
        return cls(rows, take_in_batches(hashes, order), versions, today, grid, hints or DeskHints())

    def with_overrides(self, overrides: tuple[Override, ...]) -> "Incidents":
        """A copy with the user's `[[coverage]]` entries. Raises InputError if they name unknown values."""
        check_overrides(
            overrides, *(list(self.rows[name].array.categories) for name in ("district", "offence"))
        )
        return replace(self, overrides=overrides)

    @property
    def is_large(self) -> bool:
        """Whether there are so many rows that working on several dates at once would take too much memory."""
        return len(self.rows) >= LARGE_CITY_ROWS

    @cached_property
    def desks(self) -> Desks:
        return Desks(self.rows, self.grid, self.desk_hints, self.versions)

    @cached_property
    def sharing(self) -> np.ndarray:
        """The positions of the rows that may be part of an event with several."""
        return true_indices(may_share_an_event(self.rows))

    @cached_property
    def shared_events(self) -> SharedEvents:
        """Of the rows that `sharing` lists, in that order."""
        return SharedEvents(self.rows.iloc[self.sharing])

    def homes(self, corrections: Corrections) -> Homes:
        """The finder of victims' homes, given the user's corrections to offence labels."""
        if corrections not in self._homes:
            self._homes[corrections] = Homes(self.rows, self.desks.point, corrections, self.grid.unit_m)
        return self._homes[corrections]

    @cached_property
    def _homes(self) -> dict[Corrections, Homes]:
        return {}

    @cached_property
    def feeds(self) -> Feeds:
        """The days on which each source has delivered, from which coverage is judged.

        Rows with no position count, and those from outside the area do not. A case counts once, from its
        first report on, whatever has become of it since.
        """
        own = ((self.rows["cell"] >= 0) | self.rows["x"].isna()).to_numpy(copy=True)
        own[self.versions.row[~self.versions.first]] = False
        reported = self.rows["reported_day"].to_numpy(copy=True)
        reported[self.versions.row] = np.maximum(reported[self.versions.row], self.versions.since)
        rows = self.rows[["source", "precision", "day", "occurred_at"]]
        return Feeds.of(rows.assign(reported_day=pd.Series(reported, copy=False)), self.today, own)

    def known(self, as_of: date) -> np.ndarray:
        """Whether each row had been reported before `as_of`, and was then its case's current version."""
        return self.versions.known(self.rows["reported_day"].to_numpy(), as_of)

    def rows_before(self, as_of: date) -> int:
        """The number of rows that are dated before `as_of`. They come first in `rows`."""
        days = self.rows["day"].to_numpy()
        return int(np.searchsorted(days, days.dtype.type(as_of.toordinal())))

    def checksum(self, as_of: date) -> int:
        """A hash of the rows that were known on a date, for the keys of caches."""
        known = self.known(as_of)
        # Ids are not hashed, as some feeds renumber every night. They matter only where they join rows.
        joined = self.sharing[known[self.sharing]]
        return int(self.hashes.sum(where=known)) + int(self.hashes[joined].sum())


def reported_days(reported_at: np.ndarray, day: np.ndarray, today: date) -> np.ndarray:
    """The ordinal of the day on which each incident was reported, given the `day` on which it happened.

    A report date that is blank, before the incident or after `today` is replaced by the incident's own.
    """
    believable = reported_at < np.datetime64(today) + 1
    if not believable.any():
        return day
    return np.where(believable, np.maximum(ordinals(reported_at), day), day)


def _with_cases_merged(rows: pd.DataFrame, keys: np.ndarray, today: date) -> tuple[pd.DataFrame, Versions]:
    """The rows that are alone in their case, then the versions of the other cases."""
    shared = np.flatnonzero(keys)
    shared = shared[pd.Index(keys[shared]).duplicated(keep=False)]
    if not len(shared):
        return rows, Versions.none()
    cases = rows.take(shared).assign(other_offences=np.nan)
    known_day = reported_days(
        cases["reported_at"].to_numpy(), ordinals(cases["occurred_at"].to_numpy()), today
    )
    merged = merge_cases(cases.assign(case_key=keys[shared], known_day=known_day, id=_hashes(cases)))
    alone = np.delete(np.arange(len(rows)), shared)
    others = pd.concat([rows["other_offences"].take(alone).astype("str"), merged["other_offences"]])
    rows = rows.take(np.concatenate([alone, shared[merged["row"]]])).reset_index(drop=True)
    since, until = (merged[name].to_numpy(np.int32) for name in ("since", "until"))
    versions = Versions(np.arange(len(alone), len(rows)), since, until, merged["first"].to_numpy())
    return rows.assign(other_offences=pd.Categorical(others)), versions


def _hashes(rows: pd.DataFrame) -> np.ndarray:
    """A 64-bit hash of each row. A missing value adds nothing, so an empty column costs no time."""
    hashes = np.zeros(len(rows), np.uint64)
    for position, name in enumerate((*LABELS, *TIMES, "x", "y", "count", "other_offences", "premises")):
        values, weight = rows[name].array, np.uint64(2 * position + 1)
        if isinstance(values, pd.Categorical):
            by_code = pd.util.hash_array(values.categories.to_numpy(object), categorize=False) * weight
            by_code = np.append(by_code, np.uint64(0))
            for batch in batches(len(rows) if len(values.categories) else 0):
                hashes[batch] += by_code.take(values.codes[batch])
            continue
        values = rows[name].to_numpy()
        for batch in batches(len(rows)):
            if (present := ~pd.isna(values[batch])).any():
                hashes[batch] += pd.util.hash_array(values[batch], categorize=False) * weight * present
    # Mixed once more, or rows that swap a value would leave the sum of their hashes as it was.
    for batch in batches(len(rows)):
        hashes[batch] = pd.util.hash_array(hashes[batch], categorize=False)
    return hashes


def _days(rows: pd.DataFrame, hashes: np.ndarray, versions: Versions, today: date) -> np.ndarray:
    """Each row's day, as an ordinal. Rows that give only their month are spread over its days."""
    days = ordinals(rows["occurred_at"].to_numpy())
    at = np.flatnonzero(rows["precision"] == "month")
    if len(at):
        # In the order in which they became known, so that a later report moves no earlier one.
        known = reported_days(rows["reported_at"].to_numpy(), days, today)
        known[versions.row] = versions.since
        monthly = rows.take(at[np.lexsort((hashes[at], known[at]))])
        alike = monthly.groupby(["source", "offence", "occurred_at", "x", "y", "count"], dropna=False)
        # 13 shares no factor with any month's length, so the rows of one place land on different days.
        turn = (monthly.x + 7 * monthly.y).abs().round().fillna(0) + 13 * (alike.cumcount() + 1)
        days[monthly.index] += (turn % monthly["occurred_at"].dt.days_in_month).to_numpy(np.int32)
    return days
