"""Counts a place's incidents of the last months and weeks, beside the counts that were predicted for it.

The history up to one morning goes in, and `Evidence` comes out, by which `credibility` moves a forecast.
Counts are decayed exponentially with age. A place's prediction is its usual share of the whole area's
incidents on the same days, so seasons, citywide surges, gaps in the feed and late reports all cancel.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import date, timedelta
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from crimeforecast.arrays import group_sums
from crimeforecast.grid import Grid
from crimeforecast.incidents.history import Events, History
from crimeforecast.periods import Period

HALF_LIVES_DAYS = np.array([365, 90, 14])
LONG_RUN, MONTHS, WEEKS = range(3)  # positions in HALF_LIVES_DAYS
# The edges of the bands of age in which a district's gaps are allowed for.
AGES_DAYS = (0, 4, 8, 16, 32, 64, 128, 256, 512, 1095)
NEAR_CELLS, AROUND_CELLS = 1.0, 3.0  # the standard deviations of the two neighbourhoods
REACH = 2.5  # of a neighbourhood, in standard deviations
NEIGHBOURS_WEIGHT = 0.15  # the weight of its neighbours in a place's long-run rate, so that no rate is zero
OWN = [0, -1]  # the rows of `Evidence` that count the place itself
TINY = 1e-9

_DECAY = 0.5 ** (np.arange(AGES_DAYS[-1] + 1) / HALF_LIVES_DAYS[:, None])


@dataclass(frozen=True, eq=False)
class Evidence:
    """Recent decayed counts at some places, and what their usual shares predicted.

    `observed` and `predicted` have a column for each place, and a row for each kind of count. The first row
    is the place's own months and the last its own weeks. Any between them are the weeks around it and near
    it.
    """

    standing: np.ndarray  # each place's usual share of the area's incidents, before this evidence moves it
    observed: np.ndarray
    predicted: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The places of all the `parts`, one after another."""
        return cls(*(np.hstack([getattr(part, field.name) for part in parts]) for field in fields(cls)))


@dataclass(frozen=True, eq=False)
class Recent:
    """The last three years of `history` as they were known on the morning of `day`."""

    history: History
    cells: int  # how many the area has
    day: date  # only what had happened, and had been reported, before it is used

    @cached_property
    def events(self) -> Events:
        years = Period(self.day - timedelta(AGES_DAYS[-1]), self.day)
        return self.history.events.during(years).reported_before(self.day)

    @cached_property
    def by_cell(self) -> np.ndarray:
        """Decayed counts, with a row for each half-life and a column for each cell."""
        return self.totals(self.events.cell, self.cells)

    def totals(self, place: np.ndarray, places: int) -> np.ndarray:
        """Decayed counts by half-life (rows) and place. `place` has each event's place, or -1 for none."""
        return np.array([group_sums(place, weights, places) for weights in self._weights]).clip(0)

    def exposure(self, cells: np.ndarray) -> np.ndarray:
        """By half-life (rows), the decayed count that each of `cells` would have with a share of 1."""
        exposure = self._exposure
        return exposure[:, cells] if exposure.shape[1] > 1 else exposure.repeat(len(cells), axis=1)

    def evidence(
        self,
        grid: Grid,
        own: np.ndarray,
        centres: np.ndarray,
        cells: np.ndarray,
        standing: np.ndarray | None = None,
    ) -> Evidence:
        """The evidence for places of about one cell's area.

        `own` is their `totals`, `centres` their positions in the grid's CRS, and `cells` their cells.
        `standing` is each one's forecast share of the area's incidents, by default its long-run share.
        """
        exposure = self.exposure(cells)
        near, around = (self._neighbourhoods(grid, centres, width) for width in (NEAR_CELLS, AROUND_CELLS))
        if standing is None:
            near_per_cell = near[0] / (2 * np.pi * NEAR_CELLS**2)
            long_run = (1 - NEIGHBOURS_WEIGHT) * own[LONG_RUN] + NEIGHBOURS_WEIGHT * near_per_cell
            standing = long_run / exposure[LONG_RUN]
        observed = [own[MONTHS], around[1], near[1], own[WEEKS]]
        predicted = [standing * exposure[MONTHS], around[2], near[2], standing * exposure[WEEKS]]
        return Evidence(standing, np.array(observed) + TINY, np.array(predicted) + TINY)

    def area_evidence(self, area: np.ndarray) -> Evidence:
        """The evidence for areas of whole cells, which are too large to learn from their neighbours.

        `area` has each cell's area, from 0, or -1 for none.
        """
        areas, shares = area.max() + 1, self.long_run_shares
        observed = [group_sums(area, self.by_cell[row], areas) for row in (MONTHS, WEEKS)]
        predicted = [group_sums(area, shares * self._exposure[row], areas) for row in (MONTHS, WEEKS)]
        return Evidence(
            group_sums(area, shares, areas), np.array(observed) + TINY, np.array(predicted) + TINY
        )

    @cached_property
    def long_run_shares(self) -> np.ndarray:
        """Each cell's share of the area's incidents, at the longest half-life."""
        return self.by_cell[LONG_RUN] / self._exposure[LONG_RUN]

    @cached_property
    def _weights(self) -> np.ndarray:
        """Each event's decayed count (columns), by half-life (rows). An event of many rows counts once."""
        return _DECAY.take(self.day.toordinal() - self.events.day, axis=1) * self.events.evidence

    @cached_property
    def _exposure(self) -> np.ndarray:
        """The whole area's decayed count, with a row for each half-life and a column for each cell.

        In each band of age, it is scaled by how fully the cell was recorded, relative to the area. If no
        district has had a gap, one column serves for all cells.
        """
        if all(finding.cells is None for finding in self.history.findings):
            return self._weights.sum(axis=1, keepdims=True).clip(TINY)
        band = np.searchsorted(AGES_DAYS, self.day.toordinal() - self.events.day) - 1
        exposure = np.zeros((len(HALF_LIVES_DAYS), 1))
        for total, ages in zip(self.totals(band, len(AGES_DAYS) - 1).T, pairwise(AGES_DAYS), strict=True):
            days = Period(*(self.day - timedelta(age) for age in reversed(ages)))
            shares = self.history.recorded_shares(days) / max(self.history.recorded_share(days), TINY)
            exposure = exposure + total[:, None] * shares
        return exposure.clip(TINY)

    def _neighbourhoods(self, grid: Grid, centres: np.ndarray, width: float) -> np.ndarray:
        """Sums around each centre, under a Gaussian kernel with a peak of 1.

        The three rows are the long-run count, the count of the last weeks, and the count predicted for those.
        """
        steps = np.arange(-int(REACH * width + 0.5), int(REACH * width + 0.5) + 1)
        indices, kernels = [], []
        for position, size in zip(((centres - grid.origin) / grid.size).T[::-1], grid.shape, strict=True):
            index = np.floor(position).astype(int)[:, None] + steps
            kernel = np.exp(-0.5 * ((index + 0.5 - position[:, None]) / width) ** 2)
            indices.append(index.clip(0, size - 1))
            kernels.append(kernel * (index == indices[-1]))
        cells = grid.index_raster[indices[0][:, :, None], indices[1][:, None, :]]
        kernel = kernels[0][:, :, None] * kernels[1][:, None, :] * (cells >= 0)
        predicted = self.long_run_shares * self._exposure[WEEKS]
        counts = self.by_cell[LONG_RUN], self.by_cell[WEEKS], predicted
        return np.array([np.einsum("pij,pij->p", each[cells], kernel) for each in counts])
