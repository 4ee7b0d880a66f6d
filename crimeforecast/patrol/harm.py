"""Gives each offence label its harm weight, and estimates the harm of the next incident at any position.

Simply adding up the weights of past incidents would let one murder make a hotspot for years. Instead the mix
of offences at each position is estimated, and the weights apply to that mix. The mix is shrunk in steps: a
site's toward its street's, the street's toward its neighbourhood's, and that toward the whole area's.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from crimeforecast.config.harm import Weights
from crimeforecast.config.offences import CATEGORIES, Corrections
from crimeforecast.grid import Grid
from crimeforecast.hotspots.rectangles import in_cells
from crimeforecast.hotspots.sites import SITES_A_SIDE, PointKernel
from crimeforecast.incidents.offences import categories_of, classify, labels_of, matches, spellings
from crimeforecast.patrol.place_types import as_shares

HALF_LIFE_DAYS, OLDEST_DAYS = 730, 3650
# Each scale is a kernel width in cells and a pseudo-count. With these, one murder where none was likely
# raises murder's share by about 1.1, 1.25 and 1.7 times: a little over double in all.
NEIGHBOURHOOD, STREET, SITE = (3.0, 10), (0.7, 4), (0.08, 1.5)
WHOLE_CELL = (0.3, 1.5)  # takes the place of SITE where the hotspots are whole grid cells
BANDS_A_DECADE = 2  # bands of harm weight to each factor of ten


def label_weights(
    labels: Sequence[str | None], weights: Weights, corrections: Corrections = ()
) -> np.ndarray:
    """The harm of one incident of each label, or zero where no key of `weights` matches it.

    `weights` are the (key, weight) pairs of the `harm` setting. `corrections` are the user's own categories
    for some labels.
    """
    keys = [weight_key(label, weights, corrections) for label in labels]
    return np.array([dict(weights).get(key, 0.0) if key else 0.0 for key in keys])


def weight_key(label: str | None, weights: Weights, corrections: Corrections = ()) -> str | None:
    """The key of `weights` that applies to a label, or None.

    The label itself comes first, with its marks or else without them. Next is the first pattern that matches
    it, then its category, and last "*".
    """
    category = classify(label, corrections).category
    keys = [key for key, _ in weights]
    fitting = [
        *(key for spelt in spellings(label) for key in keys if key.strip().casefold() == spelt),
        *(key for key in keys if key != "*" and key not in CATEGORIES and matches(label, key)),
        *(key for key in (category, "*") if key in keys),
    ]
    return fitting[0] if fitting else None


@dataclass(frozen=True, eq=False)
class HarmMap:
    """Estimates the mean harm of an incident at a position, from the past incidents around it.

    Arrays have one entry for each past incident. Positions are in cell widths.
    """

    x: np.ndarray
    y: np.ndarray
    kind: np.ndarray  # a code shared by offences of one category and one band of harm weight
    mass: np.ndarray  # its count, discounted for age; negative for a retraction
    harm: np.ndarray  # its offence's harm weight

    @classmethod
    def of(
        cls, rows: pd.DataFrame, as_of: date, grid: Grid, weights: Weights, corrections: Corrections
    ) -> Self:
        """Builds the map from `rows`, the incidents known on `as_of`."""
        age = as_of.toordinal() - rows["day"].to_numpy()
        kept = (age <= OLDEST_DAYS) & (rows["count"].to_numpy() != 0)
        labels, codes = labels_of(rows["offence"].array), rows["offence"].array.codes[kept]
        harm = label_weights(labels, weights, corrections)
        bands = np.floor(BANDS_A_DECADE * np.log10(harm + 1e-9))
        categories = categories_of(rows["offence"].array, corrections)
        kind = pd.MultiIndex.from_arrays([categories, bands]).factorize(sort=True)[0]
        x, y = in_cells(grid, rows["x"].to_numpy()[kept], rows["y"].to_numpy()[kept])
        mass = rows["count"].to_numpy()[kept] * np.exp2(-age[kept] / HALF_LIFE_DAYS)
        return cls(x, y, kind=kind[codes], mass=mass, harm=harm[codes])

    def __call__(self, x: np.ndarray, y: np.ndarray, whole_cells: bool = False) -> np.ndarray:
        """The expected harm of one incident at each position, or with `whole_cells` in the cell around it."""
        site_x, site_y, counts, kind_harm = self._sites
        every_x, every_y = np.concatenate([x, site_x]), np.concatenate([y, site_y])
        padded, shares = np.pad(counts, ((len(x), 0), (0, 0))), as_shares(counts.sum(axis=0))
        for width, prior in (NEIGHBOURHOOD, STREET, WHOLE_CELL if whole_cells else SITE):
            seen = PointKernel(every_x, every_y, width)(padded)[: len(x)] * 2 * np.pi * width**2
            shares = as_shares(shares * (seen + prior) / (seen.sum(axis=1, keepdims=True) * shares + prior))
        return shares @ kind_harm

    @cached_property
    def _sites(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The incidents summed by site: x, y, a matrix of sites by kinds, and each kind's mean harm."""
        column, row = ((axis * SITES_A_SIDE).astype(np.int64) for axis in (self.x, self.y))
        keys, site = np.unique((row << 32) + column, return_inverse=True)
        kinds, kind = np.unique(self.kind, return_inverse=True)
        counts = np.bincount(site * len(kinds) + kind, self.mass, len(keys) * len(kinds)).clip(0)
        kind_harm = np.bincount(kind, np.abs(self.mass) * self.harm) / np.bincount(kind, np.abs(self.mass))
        x, y = ((axis + 0.5) / SITES_A_SIDE for axis in (keys & 0xFFFFFFFF, keys >> 32))
        return x, y, counts.reshape(len(keys), -1), kind_harm
