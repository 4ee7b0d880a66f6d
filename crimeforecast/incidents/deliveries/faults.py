"""What is wrong with a delivery, in words for the operator. Each test gives a sentence or nothing."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from crimeforecast.incidents.deliveries.pairing import SAME_INCIDENT
from crimeforecast.incidents.deliveries.particulars import copy_numbers, keys_of
from crimeforecast.incidents.deliveries.parts import Part
from crimeforecast.sources.values import as_text

# Corrections remove a few in a hundred rows. A fifth, of all dates or of one month, is a broken export.
MAX_LOST_SHARE = 0.2
# A district or offence is lost when half of it is, unless it is a speck of the whole, such as one address.
MAX_LOST_PART, SPECK = 0.5, 0.005
# No share means anything among fewer rows than these: in all, and in one month, district or offence.
MIN_ROWS, MIN_PART_ROWS = 10, 20
# Some feeds repeat a third of their rows (one for each victim), so only a rise of the share counts.
MAX_REPEATED_RISE = 0.3
# A delivery plainly holds itself twice if this share of its distinct rows comes an even number of times.
PLAIN_SHARE = 0.9
# Without districts, or beside them, the area is cut into this many strips each way.
STRIPS = (4, 16)
SAMPLE_ROWS = 1000
# In widths of the area: half a block in a city. Corrections go every way, but a wrong datum goes one.
MAX_COMMON_SHIFT = 0.003


class Extent:
    """The box that holds the stored positions, but for the odd one."""

    def __init__(self, stored: pd.DataFrame) -> None:
        points = stored[["x", "y"]].dropna().to_numpy()
        sample = points[:: len(points) // 50_000 + 1] if len(points) else np.full((1, 2), np.nan)
        self._low, high = np.quantile(sample, [0.01, 0.99], axis=0)
        # A few rows say little about how far the area reaches.
        self._size = np.maximum(high - self._low, 1e-6) * (1 if len(points) >= MIN_PART_ROWS else np.inf)

    def holds(self, rows: pd.DataFrame, margin: float) -> np.ndarray:
        """`margin` is in widths of the box."""
        return (np.abs(self._scaled(rows) - 0.5) <= 0.5 + margin).all(axis=1)

    def tiles(self, rows: pd.DataFrame, strips: int) -> np.ndarray:
        return np.floor(np.clip(self._scaled(rows) * strips, 0, strips - 1)) @ [strips, 1]

    def common_shift(self, before: pd.DataFrame, after: pd.DataFrame) -> float:
        """How far most rows have moved in one direction, in widths of the box."""
        moves = self._scaled(after) - self._scaled(before)
        moves = moves[np.isfinite(moves).all(axis=1)]
        return float(np.hypot(*np.median(moves, axis=0))) if len(moves) >= MIN_PART_ROWS else 0.0

    def _scaled(self, rows: pd.DataFrame) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return (rows[["x", "y"]].to_numpy() - self._low) / self._size


def lost_rows(stored: pd.DataFrame, added: pd.DataFrame, extent: Extent) -> str | None:
    """`stored` should come again, but some are `gone`. `added` are new on the same dates."""
    rows = pd.concat([stored.assign(had=1, lost=stored["gone"] * 1), added.assign(had=0, lost=-1)])
    if rows["lost"].sum() <= MIN_ROWS and stored["gone"].sum() < MIN_PART_ROWS:
        return None
    return next((f"It lacks {lost} stored rows {where}" for lost, where in _losses(rows, extent)), None)


def lost_positions(before: pd.DataFrame, after: pd.DataFrame, extent: Extent) -> str | None:
    """The same rows, as stored and as delivered."""
    placed = extent.holds(before, margin=0.25)
    rows = before.assign(had=1, lost=~extent.holds(after, margin=0.5) * 1)[placed]
    if rows["lost"].sum() > MIN_ROWS:
        for lost, where in _losses(rows, extent):
            return f"It blanks or misplaces {lost} stored positions {where}"
    had, has = (len(pd.unique(keys_of(side[placed], ["x", "y"]))) for side in (before, after))
    if had >= MIN_PART_ROWS and has < MAX_LOST_PART * had:
        return f"It puts the rows of {had:,} stored positions on only {has:,}"
    if extent.common_shift(before, after) > MAX_COMMON_SHIFT:
        return "It moves most stored positions the same way, as another datum or projection would"
    return None


def elsewhere(stored: pd.DataFrame, delivered: pd.DataFrame, extent: Extent) -> str | None:
    """Also of a delivery that shares no row with the history, such as another city's."""
    newest = stored.nlargest(max(len(delivered), MIN_PART_ROWS), "day")
    if min(len(newest), len(delivered)) < MIN_PART_ROWS:
        return None
    usual, now = (extent.holds(rows, margin=0.25).mean() for rows in (newest, delivered))
    if now < MAX_LOST_PART * usual:
        return f"It has {now:.0%} of its rows near the stored ones, against {usual:.0%} before"
    return None


def lost_times(stored: pd.DataFrame, delivered: pd.DataFrame) -> str | None:
    """A spreadsheet that saves dates as it shows them drops their hours, on which the shifts rest."""
    if len(delivered) < MIN_PART_ROWS or delivered["timed"].any():
        return None
    newest = stored.nlargest(len(delivered), "day")
    if newest["timed"].sum() >= max(MIN_PART_ROWS, MAX_LOST_PART * len(newest)):
        return "Its dates have no time of day, though the stored ones do"
    return None


def doubled_rows(stored: pd.DataFrame, delivered: pd.DataFrame, extent: Extent) -> str | None:
    """Copies are known by time and place, since an export may number them anew."""
    sides = []
    for rows in (stored, delivered):
        keys = pd.Series(keys_of(rows, ["part", *SAME_INCIDENT]))
        sides.append(rows.assign(twice=keys.duplicated(keep=False).to_numpy())[~keys.duplicated().to_numpy()])
    if sides[1]["twice"].sum() <= MIN_ROWS or not len(stored):
        return None
    rows = pd.concat([sides[0].assign(new=False), sides[1].assign(new=True)])
    new, twice = rows["new"], rows["twice"]
    counts = pd.DataFrame({"had": ~new, "had_twice": twice & ~new, "has": new, "has_twice": twice & new})
    for where, groups, _, least in _groupings(rows, extent):
        sums = counts.groupby(groups, observed=True).sum()
        usual = (sums["had_twice"] / sums["had"]).where(sums["had"] >= MIN_PART_ROWS, twice[~new].mean())
        extra = sums["has_twice"] - usual * sums["has"]
        # Parts differ in how often they repeat, and new rows need not be like the old.
        rise = (
            MAX_REPEATED_RISE if least < MIN_PART_ROWS else np.maximum(MAX_REPEATED_RISE, (1 - usual) * 0.6)
        )
        for name, (_, _, has, has_twice) in _worst(sums, extra, extra > rise * sums["has"], least):
            return f"It repeats {has_twice:,} of its {has:,} rows {where.format(name)}"
    return None


def emptied_column(stored: Part, delivered: Part) -> str | None:
    """A publisher may move to a new column, and leave the old one in place."""
    if min(len(stored), len(delivered)) < MIN_PART_ROWS or stored.source != delivered.source:
        return None

    def filled(part: Part, name: str) -> float:
        """Among its last rows, as many as were delivered."""
        sample = np.linspace(max(len(part) - len(delivered), 0), len(part) - 1, SAMPLE_ROWS).astype(int)
        return 1 - as_text(part.table.column(name).take(sample)).null_count / SAMPLE_ROWS

    for key in ("offence", "domestic", "id", "address", "district", "count", "reported"):
        for name in delivered.columns(key):
            if not filled(delivered, name) and filled(stored, name) > MAX_LOST_PART:
                return f"Its column {name!r} has become empty. If another has taken its place, name that one"
    return None


def lost_undated_rows(before: int, after: int) -> str | None:
    if before - after > max(MIN_ROWS, MAX_LOST_SHARE * before):
        return f"It has {after:,} rows where it had {before:,}"
    return None


def plain_copies(rows: pd.DataFrame) -> np.ndarray:
    """The second copy of each row, in the parts that were plainly appended to themselves."""
    columns = ["part", "id", "district", *SAME_INCIDENT]
    keys = keys_of(rows, columns)
    copies = copy_numbers(keys)
    even = pd.Series(keys).groupby(keys).transform("size").to_numpy() % 2 == 0
    distinct = (
        pd.Series(even[copies == 0]).groupby(rows["part"].to_numpy()[copies == 0]).agg(["mean", "size"])
    )
    plain = distinct.index[(distinct["mean"] >= PLAIN_SHARE) & (distinct["size"] >= MIN_PART_ROWS)]
    return rows["part"].isin(plain).to_numpy() & even & (copies % 2 == 1)


def _groupings(rows: pd.DataFrame, extent: Extent) -> Iterator[tuple[str, object, float, float]]:
    """Ways to divide the rows: words for a group, each row's group, and the share and rows that matter."""
    speck = max(MIN_PART_ROWS, SPECK * len(rows))
    yield "on the dates that it covers", np.zeros(len(rows)), MAX_LOST_SHARE, MIN_ROWS + 1
    yield "of district {}", rows["district"].array, MAX_LOST_PART, MIN_PART_ROWS
    months = rows["time"].to_numpy().astype("datetime64[M]")
    yield "of {:%B %Y}", months, MAX_LOST_SHARE, MIN_PART_ROWS
    yield "of district {0[0]} in {0[1]:%B %Y}", [rows["district"].array, months], MAX_LOST_PART, MIN_PART_ROWS
    yield "of the offence {}", rows["offence"].array, MAX_LOST_PART, speck
    for strips in STRIPS:
        yield "in one part of the area", extent.tiles(rows, strips), MAX_LOST_PART, speck


def _losses(rows: pd.DataFrame, extent: Extent) -> Iterator[tuple[str, str]]:
    """In words: how many are `lost` of those that a group `had`, where that is too many; and which group."""
    for where, groups, share, least in _groupings(rows, extent):
        sums = rows[["had", "lost"]].groupby(groups, observed=True).sum()
        for name, (had, lost) in _worst(sums, sums["lost"], sums["lost"] > share * sums["had"], least):
            yield f"{lost:,} of the {had:,}", where.format(name)


def _worst(sums: pd.DataFrame, rows: pd.Series, large: pd.Series, least: float) -> Iterator[tuple]:
    """The group with the most rows at fault, among those with enough and a large share."""
    return sums.loc[rows[large & (rows >= least)].nlargest(1).index].iterrows()
