"""Gives a position to the tidied rows that have only an address.

The address is looked up in the reference files first, and then among the same source's rows that have a
position and were known by the row's own day. A placed row gets `placed_by`, and any other gets the reason why
it is `unplaced`.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crimeforecast.addresses import WHERE_TO_GET_A_REFERENCE
from crimeforecast.addresses.finder import Answer, Finder, gives_blocks, is_block, positions_of
from crimeforecast.addresses.gazetteer import Miss
from crimeforecast.addresses.own_rows import OwnRows, first_rows
from crimeforecast.addresses.parsing import parse_address
from crimeforecast.addresses.towns import in_other_towns, worth_reading
from crimeforecast.area import Districts
from crimeforecast.config.offences import Corrections
from crimeforecast.errors import InputError
from crimeforecast.grid import Grid
from crimeforecast.incidents.coverage.feeds import ordinals
from crimeforecast.incidents.reading.masking import withheld_by_offence
from crimeforecast.incidents.reading.tidy import REASONS
from crimeforecast.sources.values import BLANK_WORDS

NO_POSITION, OUTSIDE_AREA = REASONS.index("no_position"), REASONS.index("outside_area")
PLACED_BY, MISSES = ("reference", "own_rows"), list(Miss)


@dataclass(frozen=True)
class _Found:
    """The result for each row that lacked a position.

    `placed_by` is a position in `PLACED_BY`, and `miss` one in `MISSES`. Either is -1 for none.
    """

    x: np.ndarray
    y: np.ndarray
    placed_by: np.ndarray
    miss: np.ndarray
    mid_block: np.ndarray

    @classmethod
    def nothing(cls, rows: int) -> "_Found":
        x, y, miss = (
            np.full(rows, np.nan),
            np.full(rows, np.nan),
            np.full(rows, MISSES.index(Miss.NO_ADDRESS)),
        )
        return cls(x, y, np.full(rows, -1), miss, np.zeros(rows, bool))

    def record(
        self, rows: np.ndarray, answers: list[Answer], chosen: np.ndarray, placed_by: str, unit_m: float
    ) -> None:
        """Gives each of `rows` the answer that `chosen` points to. Of two misses, the more specific stays."""
        x, y = (metres / unit_m for metres in positions_of(answers))
        miss = np.array([MISSES.index(own) if isinstance(own, Miss) else -1 for own in answers], int)[chosen]
        self.x[rows], self.y[rows] = x[chosen], y[chosen]
        self.placed_by[rows] = np.where(miss < 0, PLACED_BY.index(placed_by), -1)
        self.miss[rows] = np.where(miss < 0, -1, np.maximum(miss, self.miss[rows]))

    def inside(self, grid: Grid) -> np.ndarray:
        """Whether each row was placed in the area."""
        inside = self.placed_by >= 0
        inside[inside] = grid.locate(self.x[inside], self.y[inside]) >= 0
        return inside

    def take_back(self, rows: np.ndarray) -> None:
        """Leaves the rows unplaced, as being in another town."""
        self.x[rows], self.y[rows], self.placed_by[rows], self.mid_block[rows] = np.nan, np.nan, -1, False
        self.miss[rows] = MISSES.index(Miss.OTHER_TOWN)


def place_by_address(
    tidied: Sequence[tuple[str, pa.Table]],
    finder: Finder,
    districts: Districts | None,
    corrections: Corrections,
) -> list[tuple[str, pa.Table]]:
    """The tables from `tidy`, each with its source's name, with positions filled in from addresses.

    All of a source's rows must be among them. `corrections` are the user's categories for labels, which help
    to tell the offences that are too private to place. Raises InputError if a source has no positions and
    none is found.
    """
    parts = [part.drop_columns(list({"withheld", "town"} & set(part.column_names))) for _, part in tidied]
    by_source = defaultdict(list)
    for number, (name, part) in enumerate(tidied):
        if "address" in part.column_names:
            by_source[name].append(number)
    for name, numbers in by_source.items():
        own = [tidied[number][1] for number in numbers]
        lacking = [part["reason"].to_numpy() == NO_POSITION for part in own]
        if not any(rows.any() for rows in lacking):
            continue
        found, start = _find(name, own, finder, corrections), 0
        for number, rows in zip(numbers, lacking, strict=True):
            if size := int(rows.sum()):
                parts[number] = _filled(
                    parts[number], rows, found, slice(start, start + size), finder, districts
                )
                start += size
    return [(name, part) for (name, _), part in zip(tidied, parts, strict=True)]


def _find(name: str, parts: list[pa.Table], finder: Finder, corrections: Corrections) -> _Found:
    """Looks up the rows with no position in all the `parts` of the source `name`, in their order."""
    reason = np.concatenate([part["reason"].to_numpy() for part in parts])
    address, day = labels_of_parts(parts, "address"), np.concatenate([_known_days(part) for part in parts])
    lacking, located = reason == NO_POSITION, reason == 0
    code, size = address.codes[lacking], int(lacking.sum())
    found = _Found.nothing(size)

    either = lacking | located
    offence = labels_of_parts(parts, "offence")[either]
    withheld = withheld_by_offence(offence, day[either], located[either], corrections)
    marked = [
        part["withheld"] if "withheld" in part.column_names else np.zeros(len(part), bool) for part in parts
    ]
    withheld |= np.concatenate(marked)[lacking]
    found.miss[withheld] = MISSES.index(Miss.WITHHELD)
    asked, in_blocks = np.flatnonzero(~withheld & (code >= 0)), gives_blocks(address.categories)

    all_asked, unit_m = asked, finder.grid.unit_m
    if finder.read_references:
        chosen, distinct = pd.factorize(code[asked])
        texts = address.categories[distinct].tolist()
        answers = [finder.in_references(text, in_blocks) for text in texts]
        found.record(asked, answers, chosen, "reference", unit_m)
        blocks = np.array([is_block(text, in_blocks) for text in texts], bool)
        found.mid_block[asked] = blocks[chosen] & (found.placed_by[asked] >= 0)
        asked = asked[found.placed_by[asked] < 0]
    if len(asked) and len(known := np.flatnonzero(located & (address.codes >= 0))):
        known = known[first_rows(address.codes[known], day[known])]
        x, y = (_numbers(parts, axis, known) for axis in "xy")
        rows = {"address": address.codes[known], "x": x * unit_m, "y": y * unit_m, "since": day[known]}
        own_rows = OwnRows(address.categories, pd.DataFrame(rows), in_blocks)
        found.record(asked, *own_rows.find(code[asked], day[lacking][asked], finder), "own_rows", unit_m)
        found.x[asked], found.y[asked] = (
            _snapped_to_given(found.x[asked], x, unit_m),
            _snapped_to_given(found.y[asked], y, unit_m),
        )
    elif len(asked) and not finder.read_references:
        found.miss[asked] = MISSES.index(Miss.UNKNOWN_STREET)
    inside = found.inside(finder.grid)[all_asked]
    elsewhere = _in_other_towns(parts, address, np.flatnonzero(lacking)[all_asked], inside, reason)
    # A row that was placed outside the area keeps that position.
    found.take_back(all_asked[elsewhere & (inside | (found.placed_by[all_asked] < 0))])
    if len(asked) >= 20 and not (found.placed_by >= 0).any() and not located.any():
        raise InputError(_nothing_placed_message(name, bool(finder.read_references)))
    return found


def _in_other_towns(
    parts: list[pa.Table], address: pd.Categorical, asked: np.ndarray, found: np.ndarray, reason: np.ndarray
) -> np.ndarray:
    """Whether each of the rows `asked` is in another town. `found` says if it was placed in the area.

    Rows that came with a position also show which towns lie in the area.
    """
    town = labels_of_parts(parts, "town")
    towns = ["", *("" if name.lower() in BLANK_WORDS else name for name in town.categories)]
    keys = address.codes.astype(np.int64) * len(towns) + town.codes + 1
    named = {parse_address(text).town for text in address.categories[pd.unique(address.codes[asked])]} - {""}
    if not (len(town.categories) or named):
        return np.zeros(len(asked), bool)
    inside, outside = (pd.unique(keys[(reason == own) & (keys >= 0)]) for own in (0, OUTSIDE_AREA))
    if not len(town.categories):  # then a key is just the address's code
        inside, outside = (own[worth_reading(address.categories[own], named)] for own in (inside, outside))
    chosen, distinct = pd.factorize(np.concatenate([keys[asked], inside, outside]))
    hits = np.bincount(chosen, np.concatenate([found, np.ones(len(inside)), np.zeros(len(outside))])) > 0
    texts = address.categories[distinct // len(towns)].tolist()
    return in_other_towns(texts, [towns[at] for at in distinct % len(towns)], hits)[chosen[: len(asked)]]


def _snapped_to_given(found: np.ndarray, given: np.ndarray, unit_m: float) -> np.ndarray:
    """Undoes the rounding of a conversion to metres and back, since desks are known by exact positions."""
    distinct = np.unique(given)
    at = np.minimum(np.searchsorted(distinct * unit_m / unit_m, found), len(distinct) - 1)
    return np.where(distinct[at] * unit_m / unit_m == found, distinct[at], found)


def _nothing_placed_message(name: str, has_references: bool) -> str:
    if has_references:
        return (
            f"{name}: none of its addresses is found in [[addresses]]. Check that `address` is the column of "
            "street addresses, with their numbers, and that the reference is of the same town."
        )
    return (
        f"{name} has addresses but no positions. If it has coordinates, name them with `x` and `y`. "
        "Otherwise add a file of your area's addresses under [[addresses]] (to `init`, --addresses). "
        + WHERE_TO_GET_A_REFERENCE
    )


def labels_of_parts(parts: list[pa.Table], name: str) -> pd.Categorical:
    """One text column of all the tables, joined. It is blank for the rows of a table that lacks it."""
    kind = pa.dictionary(pa.int32(), pa.string())
    columns = [
        part[name].cast(kind) if name in part.column_names else pa.chunked_array([pa.nulls(len(part), kind)])
        for part in parts
    ]
    return pa.chunked_array([chunk for column in columns for chunk in column.chunks], kind).to_pandas().array


def _numbers(parts: list[pa.Table], name: str, rows: np.ndarray) -> np.ndarray:
    return pa.chunked_array([chunk for part in parts for chunk in part[name].chunks]).take(rows).to_numpy()


def _known_days(part: pa.Table) -> np.ndarray:
    times = [part[name] for name in ("occurred_at", "reported_at") if name in part.column_names]
    return ordinals((pc.max_element_wise(*times) if len(times) > 1 else times[0]).to_numpy())


def _filled(
    part: pa.Table,
    lacking: np.ndarray,
    found: _Found,
    own: slice,
    finder: Finder,
    districts: Districts | None,
) -> pa.Table:
    """The part, with what was found for its `lacking` rows, which are the slice `own` of `found`."""
    grid, placed = finder.grid, found.placed_by[own] >= 0
    rows = np.zeros(len(part), bool)
    rows[np.flatnonzero(lacking)[placed]] = True
    point, points = pd.factorize(found.x[own][placed] + 1j * found.y[own][placed])
    x, y = points.real.copy(), points.imag.copy()
    cell = grid.locate(x, y)
    values = dict(zip(("x", "y", "lon", "lat"), map(pa.array, (x, y, *grid.to_lon_lat(x, y))), strict=True))
    values["cell_id"] = pa.array(grid.cell_ids.astype(np.int32)[cell], mask=cell < 0)
    if districts:
        values["district"] = districts.at(np.where(cell < 0, np.nan, x), y, reach=grid.size)
    values = {name: column.take(point) for name, column in values.items()}
    faults = [cell[point] < 0, part["count"].filter(rows).is_null().to_numpy()]
    values["reason"] = pa.array(np.select(faults, [OUTSIDE_AREA, REASONS.index("no_count")]))
    for name, column in values.items() if placed.any() else ():
        whole = pc.replace_with_mask(
            part[name].combine_chunks(), pa.array(rows), column.cast(part[name].type)
        )
        part = part.set_column(part.column_names.index(name), name, whole)
    for name, codes, words in (("placed_by", found.placed_by, PLACED_BY), ("unplaced", found.miss, MISSES)):
        index = np.full(len(part), -1, np.int8)
        index[lacking] = codes[own]
        coded = pa.DictionaryArray.from_arrays(pa.array(index, mask=index < 0), list(map(str, words)))
        part = part.append_column(name, coded)
    if found.mid_block[own].any():
        rows[lacking] = found.mid_block[own]
        part = part.append_column("mid_block", pa.array(rows, mask=~rows))
    return part
