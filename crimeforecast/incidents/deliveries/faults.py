"""Why a delivery is held, in words for the operator. Each test gives a sentence or nothing.

`rows` is a table of facts, and the other arguments pick rows of it, as masks or as positions.
"""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from crimeforecast.incidents.deliveries.facts import LOOK, WATCHED_KEYS, keys_of

# Corrections remove a few in a hundred rows. A fifth, of all dates or of one month, is a broken export.
MAX_LOST_SHARE = 0.2
# A district or offence is lost when half of it is, unless it is a speck of the whole, such as one address.
MAX_LOST_PART, SPECK = 0.5, 0.005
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
    """The box that holds the stored positions, but for the odd one."""

    def __init__(self, rows: pd.DataFrame, stored: np.ndarray) -> None:
        self._x, self._y = rows["x"].to_numpy(), rows["y"].to_numpy()
        at = sample(stored & np.isfinite(self._x))
        points = np.column_stack([self._x[at], self._y[at]]) if len(at) else np.full((1, 2), np.nan)
        self._low, high = np.quantile(points, [0.01, 0.99], axis=0).astype(np.float32)
        # A few rows say little about how far the area reaches.
        self._size = np.maximum(high - self._low, 1e-6) * (1 if len(at) >= MIN_PART_ROWS else np.inf)

    def holds(self, at: np.ndarray, margin: float) -> np.ndarray:
        """`margin` is in widths of the box."""
        return (np.abs(self.scaled(at) - 0.5) <= 0.5 + margin).all(axis=0)

    def tiles(self, at: np.ndarray, strips: int) -> np.ndarray:
        """-1 without a position."""
        column, row = np.floor(np.clip(self.scaled(at) * strips, 0, strips - 1))
        return np.nan_to_num(column * strips + row, nan=-1).astype(np.int32)

    def scaled(self, at: np.ndarray) -> np.ndarray:
        """x and y, from 0 to 1 across the box."""
        with np.errstate(invalid="ignore"):
            return (np.stack([self._x[at], self._y[at]]) - self._low[:, None]) / self._size[:, None]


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
    """The `expected` rows should have come again, but some are `gone`."""
    at = np.flatnonzero(expected)
    return next(
        (f"It lacks {lost} stored rows {where}" for lost, where in _losses(rows, at, gone[at], extent)), None
    )


def lost_positions(
    rows: pd.DataFrame, old: np.ndarray, new: np.ndarray, unchanged: np.ndarray, extent: Extent
) -> str | None:
    """`old` and `new` are the same incidents, as stored and as delivered. Others came `unchanged`."""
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
    """Compares the delivery with as many of the newest stored rows, so the two need share no row."""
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
    """Copies are known by time and place, since an export may number them anew."""
    months = _months(rows["time"].to_numpy())
    busy = np.bincount(months[added], minlength=months.max() + 1) > (MIN_ROWS if added.sum() > 1000 else 0)
    if added.sum() <= MIN_ROWS or not stored.any():
        return None
    # Only the months with new rows can have gained copies.
    at, twice = _distinct(rows, np.flatnonzero(sent & busy[months]))
    if twice.sum() <= MIN_ROWS:
        return None
    before = stored & busy[months]
    before[newest(rows, stored, SAMPLE_ROWS // 2)] = True
    old, old_twice = _distinct(rows, np.flatnonzero(before))
    is_new = np.arange(len(old) + len(at)) >= len(old)
    both, twice = np.concatenate([old, at]), np.concatenate([old_twice, twice])
    for groups, words, _, least in _groupings(rows, both, extent):
        had, had_twice, has, has_twice = (
            np.bincount(groups, weights) for weights in (~is_new, twice & ~is_new, is_new, twice & is_new)
        )
        usual = np.where(had >= MIN_PART_ROWS, had_twice / np.maximum(had, 1), old_twice.mean())
        extra = has_twice - usual * has
        # Parts differ in how often they repeat, and new rows need not be like the old.
        rise = np.maximum(MAX_REPEATED_RISE, (1 - usual) * 0.6 * (least >= MIN_PART_ROWS))
        if (at_fault := (extra > rise * has) & (extra >= least)).any():
            worst = int(np.argmax(extra * at_fault))
            return f"It repeats {has_twice[worst]:,.0f} of its {has[worst]:,.0f} rows {words(worst)}"
    return None


def lost_undated_rows(before: int, after: int) -> str | None:
    if before - after > max(MIN_ROWS, MAX_LOST_SHARE * before):
        return f"It has {after:,} rows where it had {before:,}"
    return None


def _distinct(rows: pd.DataFrame, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first of each set of rows that look the same, and whether there are several."""
    _, first, counts = np.unique(keys_of(rows, LOOK, at), return_index=True, return_counts=True)
    return at[first], counts > 1


def _months(times: np.ndarray) -> np.ndarray:
    """Counted from January 1800, and 0 without a date."""
    days = times.astype("datetime64[D]").view(np.int64)
    calendar = np.arange("1800", "2200", dtype="datetime64[D]")
    months = (calendar.astype("datetime64[M]") - np.datetime64("1800-01")).astype(np.int16)
    return months[np.clip(days, calendar[0].astype(int), None) - calendar[0].astype(int)]


def _groupings(
    rows: pd.DataFrame, at: np.ndarray, extent: Extent
) -> Iterator[tuple[np.ndarray, Callable[[int], str], float, float]]:
    """Ways to divide rows: each row's group, words for a group, and the share and the rows that matter."""

    def month(number: int) -> str:
        return f"{(np.datetime64('1800-01') + number).item():%B %Y}" if number else "no date"

    def named(column: str) -> tuple[np.ndarray, list[str]]:
        labels = rows[column].array
        return labels.codes[at].astype(np.int32) + 1, ["(blank)", *labels.categories]

    speck = max(MIN_PART_ROWS, SPECK * len(at))
    months, (districts, district), (offences, offence) = (
        _months(rows["time"].to_numpy()[at]),
        *map(named, ("district", "offence")),
    )
    yield np.zeros(len(at), np.int8), lambda _: "on the dates that it covers", MAX_LOST_SHARE, MIN_ROWS + 1
    if districts.any():
        yield districts, lambda group: f"of district {district[group]}", MAX_LOST_PART, MIN_PART_ROWS
    yield months, lambda group: f"of {month(group)}", MAX_LOST_SHARE, MIN_PART_ROWS
    if districts.any():
        both, pairs = pd.factorize(months.astype(np.int64) * len(district) + districts)

        def words(group: int) -> str:
            when, where = divmod(pairs[group], len(district))
            return f"of district {district[where]} in {month(when)}"

        yield both, words, MAX_LOST_PART, MIN_PART_ROWS
    yield offences, lambda group: f"of the offence {offence[group]}", MAX_LOST_PART, speck
    for strips in STRIPS:
        tiles = extent.tiles(at, strips) + 1
        yield (
            tiles,
            lambda group: "in one part of the area" if group else "with no position",
            MAX_LOST_PART,
            speck,
        )


def _losses(
    rows: pd.DataFrame, at: np.ndarray, lost: np.ndarray, extent: Extent
) -> Iterator[tuple[str, str]]:
    """In words: how many of a group's rows are `lost`, where that is too many; and which group."""
    if lost.sum() <= MIN_ROWS:
        return
    for groups, words, share, least in _groupings(rows, at, extent):
        had = np.bincount(groups)
        lacks = np.bincount(groups[lost], minlength=len(had))
        if (at_fault := (lacks > share * had) & (lacks >= least)).any():
            worst = int(np.argmax(lacks * at_fault))
            yield f"{lacks[worst]:,} of the {had[worst]:,}", words(worst)
