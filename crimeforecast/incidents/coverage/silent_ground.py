"""Parts of town that are no district, and have dropped out of a feed or were late to join it.

In go the rows; out come findings. The map is cut into blocks of several sizes, and each block is searched for
silences as a district is. A silent part of town holds at least one whole block, which tells when it was
silent. Its outline is then traced from the squares around that block that were as empty on those days.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from crimeforecast.arrays import group_sums
from crimeforecast.incidents.coverage.daily import DailyRows
from crimeforecast.incidents.coverage.dips import STRAY_SHARE, Dip
from crimeforecast.incidents.coverage.findings import Finding, Kind
from crimeforecast.incidents.coverage.silent_parts import (
    DISTRICT_DAYS,
    ever_quiet,
    has_left,
    silences,
    total_as_exposure,
    year_beside,
)

STRIPS = (3, 7, 16, 31)  # the blocks across the map, for each size; no two sizes share a border
SMALLEST_BLOCK = 0.003  # as a share of the rows
SQUARES = (1 / 40, 1 / 20, 1 / 10, 1 / 5)  # their widths, as shares of the map's
FEWEST_EXPECTED = 6  # a square that should have held fewer rows is often empty by chance
FEWEST_LOST = 40  # rows; an outline is drawn to be empty, so it needs more proof than a district
FEWEST_CELLS = 6  # the rows must be spread over about so many, as a shop that closes is no gap in the data
COMPASS = ("south-west", "south", "south-east", "west", "centre", "east", "north-west", "north", "north-east")


def ground_findings(rows: DailyRows, exposure: np.ndarray, explained: list[Finding]) -> Iterator[Finding]:
    """The silent parts of town, other than on the ground and days of the `explained` districts' findings.

    `exposure` is the share of each day's rows that the feed should hold.
    """
    everywhere = total_as_exposure(rows.per_day(rows.located), exposure)
    found = [(rows.offsets(each.period), each.cells) for each in explained if each.cells is not None]
    for seen, block in sorted(rows.once(_silent_blocks, everywhere), key=lambda pair: -pair[0].expected):
        earlier = [cells for days, cells in found if _overlap(days, seen)]
        if any((cells & block).any() for cells in earlier):
            continue
        cells = _outline(rows, seen, block, everywhere) & ~np.any(earlier, axis=0)
        inside = rows.located & cells[rows.cell]
        # The whole part has more rows than the block, so it dates the silence better.
        for dip in silences(rows.per_day(inside), everywhere, DISTRICT_DAYS):
            year = rows.between(*year_beside(dip))
            usual = np.bincount(rows.cell[year][inside[year]], minlength=len(cells))
            is_spread = usual.sum() ** 2 > FEWEST_CELLS * (usual**2).sum()
            if _overlap(dip[:2], seen) and dip.expected >= FEWEST_LOST and is_spread:
                found.append((dip[:2], cells))
                yield _finding(rows, dip, cells, usual)


def _silent_blocks(rows: DailyRows, everywhere: np.ndarray) -> Iterator[tuple[Dip, np.ndarray]]:
    """Each silence of a block, with whether each cell is in that block."""
    in_cell = group_sums(rows.cell, None, len(rows.grid))
    for strips in STRIPS:
        block = rows.grid.tiles(strips)
        least = max(SMALLEST_BLOCK * in_cell.sum(), FEWEST_LOST)
        large = np.flatnonzero(np.bincount(block, in_cell) >= least)
        by_block = rows.per_group_and_day(rows.cell, large, block)
        quiet = ever_quiet(by_block, everywhere)
        for number, own in zip(large[quiet], by_block[quiet], strict=True):
            yield from ((dip, block == number) for dip in silences(own, everywhere, DISTRICT_DAYS))


def _outline(rows: DailyRows, dip: Dip, block: np.ndarray, everywhere: np.ndarray) -> np.ndarray:
    """The cells of all the silent squares that join up with a silent block."""
    grid, (first, end) = rows.grid, year_beside(dip)

    def on_map(start: int, end: int) -> np.ndarray:
        counts = group_sums(rows.cell[rows.between(start, end)], None, len(grid))
        return np.append(counts, 0.0)[grid.index_raster]

    seen, usual = on_map(dip.start, dip.end), on_map(first, end)
    expected = usual * everywhere[dip.start : dip.end].sum() / max(everywhere[max(first, 0) : end].sum(), 1)
    silent = np.append(block, False)[grid.index_raster]
    for share in SQUARES:
        side = 2 * math.ceil(share * max(grid.shape) / 2) + 1
        seen_near, expected_near = (
            side**2 * ndimage.uniform_filter(n, side, mode="constant") for n in (seen, expected)
        )
        empty = (expected_near >= FEWEST_EXPECTED) & (seen_near <= STRAY_SHARE * expected_near)
        silent |= ndimage.maximum_filter(empty, side)
    part = ndimage.label(silent)[0][grid.rows, grid.columns]
    return np.isin(part, part[block])


def _finding(rows: DailyRows, dip: Dip, cells: np.ndarray, usual: np.ndarray) -> Finding:
    """The finding for some silent `cells`. `usual` has each one's rows in the year beside the dip."""
    year = rows.between(*year_beside(dip))
    chosen = rows.cell[year][(rows.chosen & rows.located)[year]]
    for_good = has_left(dip)
    return Finding(
        kind=Kind.NEW_LEVEL if for_good else Kind.SILENT_DISTRICT,
        period=rows.period(dip.start, dip.end),
        share=STRAY_SHARE if for_good else 0.0,
        name=f"An area in the {COMPASS[np.bincount(rows.grid.tiles(3), usual).argmax()]}",
        part=round(float(cells[chosen].sum() / max(len(chosen), 1)), 2),
        cells=cells,
    )


def _overlap(days: tuple[int, int], dip: Dip) -> bool:
    return days[0] < dip.end and dip.start < days[1]
