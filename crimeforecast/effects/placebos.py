"""Picks placebo areas for a self-test: in the way that the treated areas were picked, but on an earlier date.

Areas that are picked for high counts tend to fall back anyway, so a fair test must pick in the same way. The
rule is not given, and is inferred: the look-back on which the treated areas rank highest among tiles of their
size, and their ranks there. On an earlier date, the tiles with those ranks are the placebos. Areas that were
not picked for their counts have middling ranks, and so do their placebos.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.ndimage import distance_transform_edt

from crimeforecast.effects.predictors import LOOK_BACK_MONTHS, PlaceCounts
from crimeforecast.effects.zones import CONTROL, RING, TREATED, Zones


@dataclass(frozen=True)
class SelectionRule:
    """The look-back and the ranks by which the treated areas seem to have been picked."""

    zones: Zones
    look_back: int  # a position in LOOK_BACK_MONTHS
    tilings: list[tuple[np.ndarray, np.ndarray]]  # for each size of area: each square's tile, and the ranks

    @classmethod
    def of(cls, zones: Zones, treated: PlaceCounts, squares: PlaceCounts) -> Self:
        """Infers the rule from the counts of the `treated` places and of all the city's `squares`."""
        size = np.bincount(zones.area, treated.size)
        sides = np.maximum(np.sqrt(size).round(), 1)
        tiles = {side: zones.squares.blocks(side * zones.squares.size_m) for side in np.unique(sides)}

        def ranks_on(look_back: int) -> list[np.ndarray]:
            counts = np.bincount(zones.area, treated.past[:, look_back]) / np.maximum(size / sides**2, 1)
            return [
                _ranks(counts[sides == side], np.bincount(tile, squares.past[:, look_back]))
                for side, tile in tiles.items()
            ]

        # Of look-backs that fit equally, the longest is taken.
        ranks = {look_back: ranks_on(look_back) for look_back in reversed(range(len(LOOK_BACK_MONTHS)))}
        best = min(ranks, key=lambda look_back: np.log1p(np.concatenate(ranks[look_back])).sum())
        return cls(zones, best, list(zip(tiles.values(), ranks[best], strict=True)))

    @property
    def months(self) -> int:
        return LOOK_BACK_MONTHS[self.look_back]

    def roles(self, squares: PlaceCounts) -> np.ndarray:
        """Applies the rule to the counts of `squares`, and marks each as TREATED, RING or CONTROL."""
        grid = self.zones.squares
        picked = np.zeros(len(grid), dtype=bool)
        for tile, ranks in self.tilings:
            counts = np.bincount(tile, squares.past[:, self.look_back])
            order = np.lexsort((np.random.default_rng(0).random(len(counts)), -counts))
            picked |= np.isin(tile, order[ranks.clip(max=len(order) - 1)])
        distance = distance_transform_edt(grid.raster(picked) == 0)[grid.rows, grid.columns]
        near = distance <= max(self.zones.ring_m / grid.size_m + 0.5, 1)
        return np.select([picked, near], [TREATED, RING], CONTROL)


def _ranks(counts: np.ndarray, tiles: np.ndarray) -> np.ndarray:
    """The ranks of `counts` among `tiles`, from 0 for the highest, sorted and made distinct.

    A count that ties with several tiles gets the middle one's rank.
    """
    falling = np.sort(-tiles)
    ranks = np.sort(falling.searchsorted(-counts, "left") + falling.searchsorted(-counts, "right")) // 2
    steps = np.arange(len(ranks))
    return np.maximum.accumulate(ranks - steps).clip(0) + steps
