"""The reasons to hold a delivery: it has lost rows or positions, has doubled rows, or is unlike the history.

Each test returns a sentence for the operator, or None. `rows` is a table of facts, and the other arguments
pick rows of it, as masks or as positions. A broken export often spoils only one district, month or offence,
so rows are counted in each such group as well as in all.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from crimeforecast.incidents.deliveries.facts import LOOK, WATCHED_KEYS, keys_of

# Corrections remove a few in a hundred rows. A fifth, of all dates or of one month, is a broken export.
MAX_LOST_SHARE = 0.2
# A district, offence or part of the area is lost when half of it is. An offence or part that is under
# `MIN_PART_SHARE` of all rows, such as one address, may go without notice.
MAX_LOST_PART, MIN_PART_SHARE = 0.5, 0.005
# No share means anything among fewer rows than these: in all, and in one month, district or offence.
MIN_ROWS, MIN_PART_ROWS = 10, 20
# Some feeds repeat a third of their rows (one for each victim), so only a rise of the share counts.
MAX_REPEATED_RISE = 0.3
# Without districts, or beside them, the area is cut into this many strips each way.
STRIPS = (4, 16)
# In widths of the area: half a block in a city. Corrections go every way, but a wrong datum goes one.
MAX_COMMON_SHIFT = 0.003
SAMPLE_ROWS = 200_000


class Extent:
    """The box that holds 98% of the stored positions each way. Distances are measured in its widths."""

    def __init__(self, rows: pd.DataFrame, stored: np.ndarray) -> None:
        self._x, self._y = rows["x"].to_numpy(), rows["y"].to_numpy()
        at = sample(stored & np.isfinite(self._x))
        points = np.column_stack([self._x[at], self._y[at]]) if len(at) else np.full((1, 2), np.nan)
        self._low, high = np.quantile(points, [0.01, 0.99], axis=0).astype(np.float32)
        # A few rows say little about how far the area reaches.
        self._size = np.maximum(high - self._low, 1e-6) * (1 if len(at) >= MIN_PART_ROWS else np.inf)

    def holds(self, at: np.ndarray, margin: float) -> np.ndarray:
        """Whether each of the rows is in the box, or within `margin` widths of it."""
        return (np.abs(self.scaled(at) - 0.5) <= 0.5 + margin).all(axis=0)

    def tiles(self, at: np.ndarray, strips: int) -> np.ndarray:
        """Each row's tile, when the box is cut into so many strips each way; -1 without a position."""
        column, row = np.floor(np.clip(self.scaled(at) * strips, 0, strips - 1))
        return np.nan_to_num(column * strips + row, nan=-1).astype(np.int32)

    def scaled(self, at: np.ndarray) -> np.ndarray:
        """x and y, from 0 to 1 across the box."""
        with np.errstate(invalid="ignore"):
            return (np.stack([self._x[at], self._y[at]]) - self._low[:, None]) / self._size[:, None]


class Grouping(NamedTuple):
    """One way to divide rows into groups, such as by month."""

    group: np.ndarray  # a number for each row
    words: Callable[[int], str]  # from that number to words such as "of May 2024"
    max_lost_share: float  # of a group's rows
    min_rows: float  # fewer lost or doubled rows than these are no fault


def sample(chosen: np.ndarray) -> np.ndarray:
    """The positions of some of the rows of a mask, evenly spread."""
    at = np.flatnonzero(chosen)
    return at[:: len(at) // SAMPLE_ROWS + 1]


def newest(rows: pd.DataFrame, chosen: np.ndarray, count: int) -> np.ndarray:
    """A sample of the newest `count` rows of a mask, with the other rows of their first day."""
    days = rows["day"].to_numpy()
    if chosen.sum() > count > 0:
        chosen = chosen & (days >= np.partition(days[chosen], -count)[-count])
    return sample(chosen)


def lost_rows(rows: pd.DataFrame, expected: np.ndarray, gone: np.ndarray, extent: Extent) -> str | None:
    """Whether too many of the rows that were `expected` to come again are `gone`."""
    at = np.flatnonzero(expected)
    return next(
        (f"It lacks {lost} stored rows {where}" for lost, where in _losses(rows, at, gone[at], extent)), None
    )


def lost_positions(
    rows: pd.DataFrame, old: np.ndarray, new: np.ndarray, unchanged: np.ndarray, extent: Extent
) -> str | None:
    """Whether positions were blanked, piled on a few points, or all shifted one way.

    `old` and `new` are the same incidents, as stored and as delivered. The others came `unchanged`.
    """
    places = rows["place"].to_numpy()
    if (places[old] != places[new]).sum() <= MIN_ROWS:
        return None
    old, new = (np.append(side, np.flatnonzero(unchanged)) for side in (old, new))
    placed = extent.holds(old, margin=0.25)
    old, new = old[placed], new[placed]
    for lost, where in _losses(rows, old, ~extent.holds(new, margin=0.5), extent):
        return f"It blanks or misplaces {lost} stored positions {where}"
    some = sample(np.ones(len(old), bool))
    had, has = (len(pd.unique(places[side[some]])) for side in (old, new))
    if had >= MIN_PART_ROWS and has < MAX_LOST_PART * had:
        return f"It puts the rows of {had:,} stored positions on only {has:,}"
    moves = extent.scaled(new[some]) - extent.scaled(old[some])
    moves = moves[:, np.isfinite(moves).all(axis=0)]
    if moves.shape[1] >= MIN_PART_ROWS and np.hypot(*np.median(moves, axis=1)) > MAX_COMMON_SHIFT:
        return "It moves most stored positions the same way, as another datum or projection would"
    return None


def unlike_before(rows: pd.DataFrame, stored: np.ndarray, sent: np.ndarray, extent: Extent) -> str | None:
    """Whether the rows lie elsewhere, lack their times of day, or have an empty column.

    They are compared with as many of the newest stored rows, so this also works for a file of new reports.
    """
    before, after = newest(rows, stored, int(sent.sum())), sample(sent)
    if min(len(before), len(after)) < MIN_PART_ROWS:
        return None
    usual, now = (extent.holds(at, margin=0.25).mean() for at in (before, after))
    if now < MAX_LOST_PART * usual:
        return f"It has {now:.0%} of its rows near the stored ones, against {usual:.0%} before"
    # A spreadsheet that saves dates as it shows them drops their hours, on which the shifts rest.
    timed, empty = rows["timed"].to_numpy(), rows["empty"].to_numpy()
    if not timed[after].any() and timed[before].mean() > MAX_LOST_PART:
        return "Its dates have no time of day, though the stored ones do"
    # A publisher may move to a new column, and leave the old one in place.
    for bit, key in enumerate(WATCHED_KEYS):
        if (empty[after] >> bit & 1).all() and (empty[before] >> bit & 1).mean() < MAX_LOST_PART:
            return f"Its `{key}` column has become empty. If another has taken its place, name that one"
    return None


def doubled_rows(
    rows: pd.DataFrame, stored: np.ndarray, sent: np.ndarray, added: np.ndarray, extent: Extent
) -> str | None:
    """Whether far more of the `sent` rows have a double than the `stored` rows do. `added` are the new ones.

    Doubles are rows with the same time, place and offence, since an export may number them anew.
    """
    if added.sum() <= MIN_ROWS or not stored.any():
        return None
    # To save time on a large file, only the months that gain rows are looked at.
    months = _months(rows["time"].to_numpy())
    gains = np.bincount(months[added], minlength=months.max() + 1) > (MIN_ROWS if added.sum() > 1000 else 0)
    new, new_doubled = _distinct(rows, np.flatnonzero(sent & gains[months]))
    if new_doubled.sum() <= MIN_ROWS:
        return None
    before = stored & gains[months]
    before[newest(rows, stored, SAMPLE_ROWS // 2)] = True
    old, old_doubled = _distinct(rows, np.flatnonzero(before))

    both, doubled = np.concatenate([old, new]), np.concatenate([old_doubled, new_doubled])
    is_new = np.arange(len(both)) >= len(old)
    for number, grouping in enumerate(_groupings(rows, both, extent)):
        had, had_doubled, has, has_doubled = (
            np.bincount(grouping.group, mask)
            for mask in (~is_new, doubled & ~is_new, is_new, doubled & is_new)
        )
        usual_share = np.where(had >= MIN_PART_ROWS, had_doubled / np.maximum(had, 1), old_doubled.mean())
        excess = has_doubled - usual_share * has
        # Grouping 0 is all the rows. A smaller group varies more, so 60% of its single rows must double.
        limit = np.maximum(MAX_REPEATED_RISE, (1 - usual_share) * 0.6 if number else 0)
        if (at_fault := (excess > limit * has) & (excess >= grouping.min_rows)).any():
            worst = int(np.argmax(excess * at_fault))
            return (
                f"It repeats {has_doubled[worst]:,.0f} of its {has[worst]:,.0f} rows {grouping.words(worst)}"
            )
    return None


def lost_undated_rows(before: int, after: int) -> str | None:
    """For a source without dates, such as one of places, of which only the numbers of rows are known."""
    if before - after > max(MIN_ROWS, MAX_LOST_SHARE * before):
        return f"It has {after:,} rows where it had {before:,}"
    return None


def _distinct(rows: pd.DataFrame, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first of each set of rows that look the same, and whether there are several."""
    _, first, counts = np.unique(keys_of(rows, LOOK, at), return_index=True, return_counts=True)
    return at[first], counts > 1


def _months(times: np.ndarray) -> np.ndarray:
    """Each time's month, counted from January 1800, or 0 for none. `read_times` gives none after 2199."""
    days = times.astype("datetime64[D]").view(np.int64)
    calendar = np.arange("1800", "2200", dtype="datetime64[D]")
    months = (calendar.astype("datetime64[M]") - np.datetime64("1800-01")).astype(np.int16)
    return months[np.clip(days, calendar[0].astype(int), None) - calendar[0].astype(int)]


def _groupings(rows: pd.DataFrame, at: np.ndarray, extent: Extent) -> Iterator[Grouping]:
    """The rows `at` some positions: as one group, then by district, month, both, offence and tile."""

    def labelled(column: str) -> tuple[np.ndarray, list[str]]:
        labels = rows[column].array
        return labels.codes[at].astype(np.int32) + 1, ["(blank)", *labels.categories]

    def month(number: int) -> str:
        return f"{(np.datetime64('1800-01') + number).item():%B %Y}" if number else "no date"

    def district_in_month(number: int) -> str:
        when, where = divmod(combinations[number], len(districts))
        return f"of district {districts[where]} in {month(when)}"

    def tile(number: int) -> str:
        return "in one part of the area" if number else "with no position"

    months, small_part = _months(rows["time"].to_numpy()[at]), max(MIN_PART_ROWS, MIN_PART_SHARE * len(at))
    (district, districts), (offence, offences) = labelled("district"), labelled("offence")
    yield Grouping(
        np.zeros(len(at), np.int8), lambda _: "that should have come again", MAX_LOST_SHARE, MIN_ROWS + 1
    )
    if district.any():
        yield Grouping(
            district, lambda number: f"of district {districts[number]}", MAX_LOST_PART, MIN_PART_ROWS
        )
    yield Grouping(months, lambda number: f"of {month(number)}", MAX_LOST_SHARE, MIN_PART_ROWS)
    if district.any():
        combined, combinations = pd.factorize(months.astype(np.int64) * len(districts) + district)
        yield Grouping(combined, district_in_month, MAX_LOST_PART, MIN_PART_ROWS)
    yield Grouping(offence, lambda number: f"of the offence {offences[number]}", MAX_LOST_PART, small_part)
    for strips in STRIPS:
        yield Grouping(extent.tiles(at, strips) + 1, tile, MAX_LOST_PART, small_part)


def _losses(
    rows: pd.DataFrame, at: np.ndarray, lost: np.ndarray, extent: Extent
) -> Iterator[tuple[str, str]]:
    """For each grouping in which a group has `lost` too many: "30 of the 50", and words for that group."""
    if lost.sum() <= MIN_ROWS:
        return
    for grouping in _groupings(rows, at, extent):
        had = np.bincount(grouping.group)
        lacks = np.bincount(grouping.group[lost], minlength=len(had))
        if (at_fault := (lacks > grouping.max_lost_share * had) & (lacks >= grouping.min_rows)).any():
            worst = int(np.argmax(lacks * at_fault))
            yield f"{lacks[worst]:,} of the {had[worst]:,}", grouping.words(worst)
