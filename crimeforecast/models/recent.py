"""What a place's last months and weeks say about it on a given morning, as evidence for `Trust`.

Incidents fade with age. A place is compared with its usual share of the whole area's incidents of the same
days, so a season, a citywide surge, a gap in the feed and reports still to come all cancel.
"""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from itertools import pairwise

import numpy as np

from crimeforecast.arrays import group_sums
from crimeforecast.grid import Grid
from crimeforecast.incidents.history import Events, History
from crimeforecast.periods import Period

HALF_LIVES_DAYS = np.array([365, 90, 14])
LONG_RUN, MONTHS, WEEKS = range(3)
AGES_DAYS = (0, 4, 8, 16, 32, 64, 128, 256, 512, 1095)  # a gap in a district is allowed for band by band
NEAR_CELLS, AROUND_CELLS = 1.0, 3.0  # the standard deviations of the two neighbourhoods
REACH = 2.5  # of a neighbourhood, in standard deviations
NEIGHBOURS_PART = 0.15  # of a long-run rate, so that a place with no past is not taken for impossible
OWN = [0, -1]  # the rows of `Evidence` that are of the place itself
TINY = 1e-9

_FADED = 0.5 ** (np.arange(AGES_DAYS[-1] + 1) / HALF_LIVES_DAYS[:, None])


@dataclass(frozen=True, eq=False)
class Evidence:
    """Arrays are by place, after any first axis."""

    standing: np.ndarray  # the share of the area's incidents that the standing forecast gives it
    seen: (
        np.ndarray
    )  # its own months first, and its own weeks last; between them, any weeks around and near it
    due: np.ndarray


@dataclass(frozen=True, eq=False)
class Recent:
    history: History
    cells: int  # how many the area has
    day: date  # only what had happened, and had been reported, before it is used

    @cached_property
    def events(self) -> Events:
        years = Period(self.day - timedelta(AGES_DAYS[-1]), self.day)
        return self.history.events.during(years).reported_before(self.day)

    @cached_property
    def by_cell(self) -> np.ndarray:
        """Faded counts, half-lives by cells."""
        return self.totals(self.events.cell, self.cells)

    def totals(self, place: np.ndarray, places: int) -> np.ndarray:
        """Faded counts, half-lives by places. `place` numbers each of `events`; -1 is none."""
        return np.array([group_sums(place, weights, places) for weights in self._weights]).clip(0)

    def exposure(self, cells: np.ndarray) -> np.ndarray:
        """Half-lives by `cells`: the faded count that each would have if its share of the area's were 1."""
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
        """Of places of about a cell's area: their `totals`, their centres in the grid's CRS, and their cells.

        Without a `standing` share, each has its long-run share.
        """
        exposure = self.exposure(cells)
        near, around = (self._neighbourhoods(grid, centres, width) for width in (NEAR_CELLS, AROUND_CELLS))
        if standing is None:
            near_a_cell = near[0] / (2 * np.pi * NEAR_CELLS**2)
            long_run = (1 - NEIGHBOURS_PART) * own[LONG_RUN] + NEIGHBOURS_PART * near_a_cell
            standing = long_run / exposure[LONG_RUN]
        seen = [own[MONTHS], around[1], near[1], own[WEEKS]]
        due = [standing * exposure[MONTHS], around[2], near[2], standing * exposure[WEEKS]]
        return Evidence(standing, np.array(seen) + TINY, np.array(due) + TINY)

    def area_evidence(self, area: np.ndarray) -> Evidence:
        """Of areas that are made of whole cells, and too large to learn from their neighbours.

        `area` numbers each cell's; -1 is none.
        """
        areas, shares = area.max() + 1, self.long_run_shares
        seen = [group_sums(area, self.by_cell[row], areas) for row in (MONTHS, WEEKS)]
        due = [group_sums(area, shares * self._exposure[row], areas) for row in (MONTHS, WEEKS)]
        return Evidence(group_sums(area, shares, areas), np.array(seen) + TINY, np.array(due) + TINY)

    @cached_property
    def long_run_shares(self) -> np.ndarray:
        """By cell."""
        return self.by_cell[LONG_RUN] / self._exposure[LONG_RUN]

    @cached_property
    def _weights(self) -> np.ndarray:
        return _FADED.take(self.day.toordinal() - self.events.day, axis=1) * self.events.evidence

    @cached_property
    def _exposure(self) -> np.ndarray:
        """Half-lives by cells, or by one entry for all where no district has had a gap."""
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
        """The long run's count, the weeks', and the weeks' due, in a bell that is 1 at each centre."""
        steps = np.arange(-int(REACH * width + 0.5), int(REACH * width + 0.5) + 1)
        indices, bells = [], []
        for position, size in zip(((centres - grid.origin) / grid.size).T[::-1], grid.shape, strict=True):
            index = np.floor(position).astype(int)[:, None] + steps
            bell = np.exp(-0.5 * ((index + 0.5 - position[:, None]) / width) ** 2)
            indices.append(index.clip(0, size - 1))
            bells.append(bell * (index == indices[-1]))
        cells = grid.index_raster[indices[0][:, :, None], indices[1][:, None, :]]
        bell = bells[0][:, :, None] * bells[1][:, None, :] * (cells >= 0)
        due = self.long_run_shares * self._exposure[WEEKS]
        counts = self.by_cell[LONG_RUN], self.by_cell[WEEKS], due
        return np.array([np.einsum("pij,pij->p", each[cells], bell) for each in counts])
