"""Parts of the area that are no district, and have dropped out of a feed or were late to join it.

Fixed blocks of the map say when, since a silent part holds at least one of them whole. The part's own outline
is then traced from the squares around that block that were as empty on those days.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from crimeforecast.arrays import group_sums, looked_up
from crimeforecast.incidents.coverage.daily import DailyRows
from crimeforecast.incidents.coverage.dips import STRAY_SHARE, YEAR, Dip
from crimeforecast.incidents.coverage.findings import Finding, Kind
from crimeforecast.incidents.coverage.silent_parts import DISTRICT_DAYS, silences, year_beside

STRIPS = (3, 7, 16, 31)  # each way; they share no edge, so a part that straddles one's fills another's
SMALLEST_BLOCK = 0.003  # as a share of the rows
EMPTY_FOR_ROWS = 12  # a silent block has had no row at all while so many were due
SQUARES = (1 / 40, 1 / 20, 1 / 10, 1 / 5)  # of the map's width
FEWEST_DUE = 6  # rows; a square that should have held fewer is often empty by chance
FEWEST_LOST = 40  # rows; the outline is drawn to be empty, so it must have lost more than a district need
FEWEST_CELLS = 6  # that share the rows, as if evenly: a shop or an estate that closes is no gap in the data
COMPASS = ("south-west", "south", "south-east", "west", "centre", "east", "north-west", "north", "north-east")


def ground_findings(rows: DailyRows, weight: np.ndarray, explained: list[Finding]) -> Iterator[Finding]:
    """`weight` is the share of each day's rows that the feed should hold.

    Ground and days that one of the districts' findings has `explained` are passed over.
    """
    everywhere = rows.per_day(rows.located) * (weight > 0)
    found = [(rows.offsets(each.period), each.cells) for each in explained if each.cells is not None]
    key = rows.days, everywhere.tobytes()
    if key not in rows.searched:
        rows.searched[key] = sorted(_silent_blocks(rows, everywhere), key=lambda pair: -pair[0].due)
    for seen, block in rows.searched[key]:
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
            if _overlap(dip[:2], seen) and dip.due >= FEWEST_LOST and is_spread:
                found.append((dip[:2], cells))
                yield _finding(rows, dip, cells, usual)


def _silent_blocks(rows: DailyRows, everywhere: np.ndarray) -> Iterator[tuple[Dip, np.ndarray]]:
    in_cell = group_sums(rows.cell, None, len(rows.grid))
    passed = np.cumsum(np.append(0, everywhere))
    for strips in STRIPS:
        block = rows.grid.tiles(strips)
        least = max(SMALLEST_BLOCK * in_cell.sum(), FEWEST_LOST)
        large = np.flatnonzero(np.bincount(block, in_cell) >= least)
        codes = looked_up(np.append(block, -1).astype(np.int16), rows.cell)
        for number, own in zip(large, rows.per_code_and_day(codes, large), strict=True):
            # The search is slow, and most blocks were never empty for long.
            longest = np.diff(passed[:-1][own > 0], prepend=0, append=passed[-1]).max()
            if longest * own.sum() >= EMPTY_FOR_ROWS * passed[-1]:
                yield from ((dip, block == number) for dip in silences(own, everywhere, DISTRICT_DAYS))


def _outline(rows: DailyRows, dip: Dip, block: np.ndarray, everywhere: np.ndarray) -> np.ndarray:
    """The cells of all the silent squares that join up with a silent block."""
    grid, (first, end) = rows.grid, year_beside(dip)

    def on_map(start: int, end: int) -> np.ndarray:
        counts = group_sums(rows.cell[rows.between(start, end)], None, len(grid))
        return np.append(counts, 0.0)[grid.index_raster]

    seen, usual = on_map(dip.start, dip.end), on_map(first, end)
    due = usual * everywhere[dip.start : dip.end].sum() / max(everywhere[max(first, 0) : end].sum(), 1)
    silent = np.append(block, False)[grid.index_raster]
    for share in SQUARES:
        side = 2 * math.ceil(share * max(grid.shape) / 2) + 1
        seen_near, due_near = (
            side**2 * ndimage.uniform_filter(n, side, mode="constant") for n in (seen, due)
        )
        empty = (due_near >= FEWEST_DUE) & (seen_near <= STRAY_SHARE * due_near)
        silent |= ndimage.maximum_filter(empty, side)
    part = ndimage.label(silent)[0][grid.rows, grid.columns]
    return np.isin(part, part[block])


def _finding(rows: DailyRows, dip: Dip, cells: np.ndarray, usual: np.ndarray) -> Finding:
    year = rows.between(*year_beside(dip))
    chosen = rows.cell[year][(rows.chosen & rows.located)[year]]
    for_good = dip.last and dip.days > YEAR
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
