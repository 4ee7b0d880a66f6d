"""Scores a fixed set of rectangles around each promising cell (a "seed"), and keeps those worth listing.

The incidents expected around a cell are laid on a small raster, and every rectangle is a row of weights over
that raster, so one matrix product scores them all.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from crimeforecast.hotspots.intensity import SOFT_WIDTH, Intensity
from crimeforecast.hotspots.rectangles import depths, rectangles
from crimeforecast.hotspots.request import MIN_INCIDENTS, Request, cut_offs

FORMS = ((1.0, 16), (0.72, 8), (0.5, 4))  # half the length, and how many directions: 4:1, 2:1 and square
# A candidate is kept if it has this share of the worth of the last cell that would be listed.
CUT_OFF_SHARE = 0.95
PIXELS = 10  # along one side of a cell
PIXEL_BLUR = 0.5 / PIXELS  # the blur, in cells, that the raster itself adds to a position
MAX_CANDIDATES = 2_000_000  # shared evenly among the seeds; only a list of several hundred reaches it
BATCH = 256  # cells scored at once


@dataclass(frozen=True, eq=False)
class Candidates:
    """Rectangles that could make the list. They may overlap. See `rectangles` for `boxes`."""

    boxes: np.ndarray
    worth: np.ndarray  # the incidents, or the harm, that each is expected to hold
    cells: np.ndarray  # the index of the cell that holds each centre
    is_cell: np.ndarray  # whether it is that cell's own square


def find_candidates(request: Request, intensity: Intensity, seeds: np.ndarray) -> Candidates:
    """Good rectangles that are centred in the cells `seeds`, are allowed, and hold enough past incidents."""
    grid = request.grid
    patches = _Patches(intensity, grid.rows[seeds], grid.columns[seeds])
    templates, cover, core = _templates()
    batches = np.array_split(np.arange(len(seeds)), -(-len(seeds) // BATCH))
    # The cells' own squares are candidates too, and set the cut-off for the others.
    squares = rectangles(grid.columns[seeds] + 0.5, grid.rows[seeds] + 0.5, np.zeros(1), np.full(1, 0.5))
    middle = slice(PIXELS, 2 * PIXELS)
    square_worth = np.concatenate([patches.worth(b)[:, middle, middle].sum(axis=(1, 2)) for b in batches])
    listable = np.flatnonzero((request.cell_counts[seeds] >= MIN_INCIDENTS) & request.open_cells[seeds])
    listable = listable[request.clear_of_doors(squares[:, listable])]
    groups = request.groups[seeds]
    least_worth = CUT_OFF_SHARE * cut_offs(square_worth[listable], groups[listable], request.quotas)[groups]
    found = [(squares[:, listable], square_worth[listable], seeds[listable])]
    for batch in batches:
        worth = patches.worth(batch).reshape(len(batch), -1) @ cover
        good = worth.max(axis=1) > least_worth[batch]
        batch, worth = batch[good], worth[good]
        worth *= patches.seen(batch).reshape(len(batch), len(core)) @ core >= MIN_INCIDENTS
        # Each form keeps only its best centre in a square of two by two pixels, since the rest are so alike.
        fours = worth.reshape(len(batch), 4, len(core.T) // 4)
        best = fours.max(axis=1)
        keep = best > least_worth[batch, None]
        if (most := MAX_CANDIDATES // len(seeds)) < best.shape[1]:
            np.put_along_axis(keep, np.argpartition(-best, most)[:, most:], False, axis=1)
        seed, four = np.nonzero(keep)
        template = fours[seed, :, four].argmax(axis=1) * fours.shape[2] + four
        boxes, cells = templates[:, template], seeds[batch[seed]]
        boxes[:2] += grid.columns[cells], grid.rows[cells]
        clear = request.allows(boxes)
        found.append((boxes[:, clear], worth[seed, template][clear], cells[clear]))
    boxes, worth, cells = (np.concatenate(part, axis=-1) for part in zip(*found, strict=True))
    return Candidates(boxes, worth.astype(float), cells, np.arange(len(worth)) < len(listable))


class _Patches:
    """Rasters of the three by three cells around each seed. Each cell is stored once, as a tile.

    Tiles are kept for five by five cells, since the blur brings in worth from the outer ring. The methods
    take positions in the array of seeds, and not indices of the grid.
    """

    def __init__(self, intensity: Intensity, rows: np.ndarray, columns: np.ndarray) -> None:
        steps = np.arange(-2, 3)
        wanted = ((rows[:, None, None] + steps[:, None]) << 32) + columns[:, None, None] + steps
        self._keys, slots = np.unique(wanted, return_inverse=True)
        self._slots = slots.reshape(wanted.shape)
        x, y = intensity.x * PIXELS, intensity.y * PIXELS
        [self._seen] = self._tiles(np.floor(x), np.floor(y), intensity.seen)
        # Each mass is shared between the four nearest pixels.
        column, row = np.floor([x - 0.5, y - 0.5])[:, None] + np.indices((2, 2)).reshape(2, 4, 1)
        share = (1 - np.abs(x - 0.5 - column)) * (1 - np.abs(y - 0.5 - row))
        self._sharp, self._soft = self._tiles(column, row, share * intensity.sharp, share * intensity.soft)
        gap = (np.arange(PIXELS, 4 * PIXELS)[:, None] - np.arange(5 * PIXELS)) / PIXELS
        blur = np.exp(-0.5 * gap**2 / (SOFT_WIDTH**2 - PIXEL_BLUR**2))
        self._blur = (blur / blur.sum(axis=1, keepdims=True)).astype(np.float32)

    def worth(self, seeds: np.ndarray) -> np.ndarray:
        """Each pixel's worth: the intensity's sharp part, plus its soft part after a Gaussian blur."""
        soft = self._blur @ _joined(self._soft[self._slots[seeds]]) @ self._blur.T
        worth = soft + _joined(self._sharp[self._slots[seeds, 1:4, 1:4]])
        return np.where(worth > 1e-20, worth, 0)  # subnormal numbers are slow to multiply

    def seen(self, seeds: np.ndarray) -> np.ndarray:
        """The past incidents in each pixel."""
        return _joined(self._seen[self._slots[seeds, 1:4, 1:4]])

    def _tiles(self, column: np.ndarray, row: np.ndarray, *masses: np.ndarray) -> list[np.ndarray]:
        """Each of `masses` summed by pixel into tiles. Whatever lies outside the stored cells is dropped."""
        column, row = column.astype(np.int64).ravel(), row.astype(np.int64).ravel()
        key = (row // PIXELS << 32) + column // PIXELS
        slot = self._keys.searchsorted(key).clip(max=len(self._keys) - 1)
        pixel = (slot * PIXELS + row % PIXELS) * PIXELS + column % PIXELS
        is_stored, pixels = self._keys[slot] == key, len(self._keys) * PIXELS**2
        tiles = (np.bincount(pixel, mass.ravel() * is_stored, pixels) for mass in masses)
        return [each.astype(np.float32).reshape(-1, PIXELS, PIXELS) for each in tiles]


def _joined(tiles: np.ndarray) -> np.ndarray:
    """Each seed's square of tiles as one raster."""
    side = tiles.shape[1] * PIXELS
    return tiles.transpose(0, 1, 3, 2, 4).reshape(-1, side, side)


@cache
def _templates() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rectangles that are centred in cell (0, 0), and two matrices of pixels by rectangles.

    The first has the share of each pixel that each covers, and the second whether the pixel is wholly inside
    it. The rectangles come in four equal runs, one for each centre in a square of two by two pixels, and
    `find_candidates` relies on that order.
    """
    half_length, angle = np.array(
        [(half, turn * (np.pi if half > 0.5 else np.pi / 2) / n) for half, n in FORMS for turn in range(n)]
    ).T
    half = PIXELS // 2
    odd_row, odd_column, row, column, form = np.indices((2, 2, half, half, len(angle))).reshape(5, -1)
    row, column = 2 * row + odd_row, 2 * column + odd_column
    boxes = rectangles((column + 0.5) / PIXELS, (row + 0.5) / PIXELS, angle[form], half_length[form])
    offsets = np.arange(1 - 2 * PIXELS, 2 * PIXELS) / PIXELS
    centred = rectangles(np.zeros(1), np.zeros(1), angle, half_length)[..., None, None]
    end, side = (depth * PIXELS for depth in depths(centred, offsets, offsets[:, None]))

    def shifted(weights: np.ndarray) -> np.ndarray:
        windows = np.lib.stride_tricks.sliding_window_view(
            weights.astype(np.float32), (3 * PIXELS,) * 2, (1, 2)
        )
        return windows[form, PIXELS - 1 - row, PIXELS - 1 - column].reshape(len(form), -1).T

    return (
        boxes,
        shifted((end + 0.5).clip(0, 1) * (side + 0.5).clip(0, 1)),
        shifted(np.minimum(end, side) > 1.1),
    )
