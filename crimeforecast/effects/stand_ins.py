"""Areas picked as the treated ones were, but on an earlier date.

Nobody says how the treated areas were picked, so it is read from their record: the look-back on which they
rank highest among tiles of their size, and their ranks there. On an earlier date, the tiles with those ranks
stand in for them. Areas drawn for another reason than their counts get middling ranks and stand-ins.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import distance_transform_edt

from crimeforecast.effects.pasts import LOOK_BACK_MONTHS, PastPlaces
from crimeforecast.effects.zones import CONTROL, RING, TREATED, Zones


@dataclass(frozen=True)
class Picking:
    zones: Zones
    look_back: int  # a position in LOOK_BACK_MONTHS
    tilings: list[tuple[np.ndarray, np.ndarray]]  # for each size of area: each square's tile, and the ranks

    @classmethod
    def of(cls, zones: Zones, treated: PastPlaces, squares: PastPlaces) -> "Picking":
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

    def roles(self, squares: PastPlaces) -> np.ndarray:
        """For each square, whether it stands in for the treated areas or their ring, or is a control."""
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
    """From 0, ascending and all different. A count that ties with tiles goes to the middle of them."""
    falling = np.sort(-tiles)
    ranks = np.sort(falling.searchsorted(-counts, "left") + falling.searchsorted(-counts, "right")) // 2
    steps = np.arange(len(ranks))
    return np.maximum.accumulate(ranks - steps).clip(0) + steps
