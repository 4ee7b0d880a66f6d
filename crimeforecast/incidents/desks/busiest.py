"""Tests the busiest points, to tell desks and placeholders from real addresses with many incidents.

Rows grouped by point go in, and each suspect point comes out with its kind and the evidence. Many incidents
of many kinds prove nothing, since a shopping centre has those too. Instead:

- A desk has unusually much paperwork (see `paperwork`).
- A placeholder's rows name many streets or districts, or have no address where others do. Or its offences
  look like a random sample of the whole area's, and it either has only a name for an address, or has no
  address and is far busier than any other point. Such an outlier is also a placeholder at the area's centre.
- Any other outlier is only reported as BUSY, and is still counted.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely

from crimeforecast.arrays import group_sums
from crimeforecast.incidents.desks.paperwork import find_desks
from crimeforecast.incidents.desks.points import MIN_ROWS, SHOP_SHARE, PointRows
from crimeforecast.incidents.desks.premises import is_bare_name
from crimeforecast.incidents.desks.words import PAPERWORK

DESK, PLACEHOLDER, BUSY = "desk", "placeholder", "busy"
Suspect = tuple[np.intp, str]  # a point's rank among the busiest, from 0, and the evidence in words

BUSIEST = 300  # the points that are tested; the largest departments have under a hundred stations
TYPICAL = 40  # the median of this many of the busiest says how many streets and districts a real point has
OUTLIER_RATIO = 5  # an outlier has this many times the rows of the fifth busiest other point
CENTRE_REACH_M = 75  # a point this close to the area's centre is at it
SAMPLE_ROWS = 100  # with fewer, any broad mix of offences could pass for the area's own
NEARLY_ALL = 0.9


class Variety(NamedTuple):
    """How much a column, such as the street, varies among each point's rows."""

    distinct: np.ndarray  # the number of different values
    filled: np.ndarray  # the share of rows that have a value
    scattered: np.ndarray  # the share of rows that have a value other than the commonest two


class BusiestPoints:
    """The busiest points among some rows, in order. `points` has their numbers, and `size` their rows."""

    def __init__(self, rows: PointRows, known: np.ndarray, span: slice) -> None:
        """Takes the rows in the `span` of the table that the mask `known` picks. All must have a point."""
        self._rows, known = rows, known[span]
        self._span, self._known = span, known
        self._counts = group_sums(rows.point[span][known], None, len(rows.centres))
        # By the code of each offence, so those without one come last.
        self._by_offence = np.roll(group_sums(rows.offence[span][known] + 1, None, len(rows.paperwork)), -1)
        least = np.sort(self._counts)[-BUSIEST:].min(initial=len(known))
        used = np.flatnonzero(self._counts >= max(least, 1))
        self.points = used[np.argsort(-self._counts[used], kind="stable")[:BUSIEST]]
        self.size = self._counts[self.points]
        self._row_numbers = span.start + np.flatnonzero(rows.on_points(self.points, span) & known)
        rank = np.full(len(self._counts), -1, np.int16)
        rank[self.points] = np.arange(len(self.points))
        self._rank = rank[rows.point[self._row_numbers]].astype(np.int64)
        self._offence = rows.offence[self._row_numbers]

    def findings(self) -> Iterator[tuple[int, str, str]]:
        """Each suspect point, with its kind and the evidence. A point may be named more than once."""
        if self.size.max(initial=0) < MIN_ROWS:
            return
        for kind, found in (
            (PLACEHOLDER, self._belonging_elsewhere()),
            (DESK, self._full_of_paperwork()),
            (PLACEHOLDER, self._outliers_without_address()),
            (PLACEHOLDER, self._named_after_an_area()),
            (BUSY, self._other_outliers()),
        ):
            yield from ((self.points[at], kind, why) for at, why in found if self.size[at] >= MIN_ROWS)

    def _belonging_elsewhere(self) -> Iterator[Suspect]:
        """Points whose rows name many streets, many districts or no address.

        Each sign counts only if the typical busy point lacks it. Where positions are coarse, all points have
        it.
        """
        streets, filled, scattered = self._streets
        for at in np.flatnonzero((streets >= max(12, 5 * _typical(streets))) & (scattered >= filled / 2)):
            yield at, f"its rows name {streets[at]} different streets"
        if _typical(filled) > 0.8:
            for at in np.flatnonzero((self._ratio_to_others >= 2) & (filled < 0.2)):
                yield at, "its rows have no address"
        districts, _, scattered = self._variety(self._rows.district[self._row_numbers])
        many = districts >= max(4, 2 * _typical(districts))
        for at in np.flatnonzero(many & (scattered >= 0.3 + _typical(scattered))):
            yield at, f"its rows name {districts[at]} different districts"

    def _full_of_paperwork(self) -> Iterator[Suspect]:
        kinds = len(PAPERWORK) + 1  # the first is no paperwork
        slots = self._rank * kinds + self._rows.paperwork[self._offence] + 1
        counts = np.bincount(slots, minlength=len(self.size) * kinds).reshape(-1, kinds)
        elsewhere = np.bincount(self._rows.paperwork + 1, self._by_offence, kinds) - counts.sum(axis=0)
        return find_desks(counts, elsewhere, self._shops)

    def _outliers_without_address(self) -> Iterator[Suspect]:
        """Outliers with few addresses, that lie at the area's centre or have the whole area's offences."""
        unaddressed = [at for at in self._outliers if self._streets.filled[at] <= 0.5]
        if not unaddressed or is_one_point_per_cell(self._rows, self._counts):
            return
        grid = self._rows.grid
        centres = shapely.centroid([grid.boundary, grid.boundary.envelope])
        everywhere = np.roll(self._by_offence, 1)
        for at in unaddressed:
            own = np.bincount(self._offences_at(at) + 1, minlength=len(everywhere))
            point = shapely.Point(self._rows.centres[self.points[at]])
            if shapely.dwithin(centres, point, CENTRE_REACH_M / grid.unit_m).any():
                yield at, "it is at the centre of the area"
            elif _is_a_sample(own[1:], (everywhere - own)[1:]):
                yield at, "its offences mirror the whole area's, as no one address's do"

    def _named_after_an_area(self) -> Iterator[Suspect]:
        """Points whose address is a bare name, used nowhere else, and whose offences mirror the area's.

        A geocoder that is given only "Northmoor" puts the row at that neighbourhood's centre. A business may
        have a bare name too, but has its own mix of offences, and a street such as "Broadway" has many
        points.
        """
        addresses = self._rows.rows["address"].array
        last_row = np.zeros(len(self.size), int)
        last_row[self._rank] = self._row_numbers
        bare = np.array([isinstance(text, str) and is_bare_name(text) for text in addresses[last_row]])
        if bare[:TYPICAL].mean() > 0.5:  # that is how this feed writes addresses
            return
        for at in np.flatnonzero(bare & (self.size >= MIN_ROWS)):
            own = np.bincount(self._offences_at(at) + 1, minlength=len(self._by_offence))[1:]
            if not _is_a_sample(own, self._by_offence[:-1] - own, fewest=MIN_ROWS):
                continue
            named = self._rows.streets(self._span) == self._rows.streets(last_row[[at]])
            here = self._rows.on_points(self.points[[at]], self._span)
            if (named & here & self._known).sum() >= NEARLY_ALL * ((named | here) & self._known).sum():
                yield at, "its address is only a name, such as an area's, and its offences mirror the town's"

    def _other_outliers(self) -> Iterator[Suspect]:
        """All outliers except plain businesses, which have an address and one kind of offence."""
        for at in self._outliers:
            offences = np.bincount(self._offences_at(at) + 1)[1:]
            one_kind = self._shops[at] or offences.max(initial=0) >= NEARLY_ALL * self.size[at]
            if not (one_kind and self._streets.filled[at] > 0.5):
                yield at, "it is far busier than any other"

    def _offences_at(self, at: np.intp) -> np.ndarray:
        return self._offence[self._rank == at]

    @cached_property
    def _shops(self) -> np.ndarray:
        return np.bincount(self._rank, self._rows.shoplifting[self._offence]) >= SHOP_SHARE * self.size

    @cached_property
    def _ratio_to_others(self) -> np.ndarray:
        """Each point's rows, divided by those of the fifth busiest other point."""
        if len(self.size) <= 5:
            return np.zeros(len(self.size))
        return self.size / np.where(np.arange(len(self.size)) < 5, self.size[5], self.size[4])

    @property
    def _outliers(self) -> np.ndarray:
        return np.flatnonzero(
            (self._ratio_to_others >= OUTLIER_RATIO) & (self.size >= self._by_offence.sum() / 500)
        )

    @cached_property
    def _streets(self) -> Variety:
        return self._variety(self._rows.streets(self._row_numbers))

    def _variety(self, codes: np.ndarray) -> Variety:
        """How the `codes` of the rows in `_row_numbers` vary at each point. -1 is a missing value."""
        points = len(self.size)
        pairs, counts = np.unique((self._rank << 32 | codes)[codes >= 0], return_counts=True)
        rank = pairs >> 32
        counts = counts[np.lexsort((-counts, rank))]
        rare = np.arange(len(rank)) - np.searchsorted(rank, rank) >= 2
        return Variety(
            np.bincount(rank, minlength=points),
            np.bincount(rank, counts, points) / self.size,
            np.bincount(rank, counts * rare, points) / self.size,
        )


def is_one_point_per_cell(rows: PointRows, counts: np.ndarray) -> bool:
    """Whether the source has moved all of each cell's rows to one point, which is then no single address.

    `counts` has the number of rows at each point.
    """
    used = np.flatnonzero(counts)
    # A few points fall in different cells by chance, and so do a few hundred rows.
    if len(used) < 100 or counts.sum() < 2 * len(used):
        return False
    return bool(len(used) <= 1.02 * np.count_nonzero(np.bincount(rows.cells[used])))


def _typical(values: np.ndarray) -> float:
    """The median of a value over the `TYPICAL` busiest points."""
    busiest = np.sort(values[:TYPICAL])
    return busiest[(len(busiest) - 1) // 2]


def _is_a_sample(own: np.ndarray, rest: np.ndarray, fewest: int = SAMPLE_ROWS) -> bool:
    """Whether a point's counts by offence (`own`) could be a random sample of the `rest` of the area's.

    The test is on their total variation distance. It fails if one label dominates, since any point would
    pass.
    """
    rest = rest / max(rest.sum(), 1)
    if own.sum() < fewest or rest.max() > 0.8:
        return False
    by_chance = np.sqrt(2 * rest * (1 - rest) / (np.pi * own.sum())).sum() / 2
    return bool(np.abs(own / own.sum() - rest).sum() / 2 <= 0.05 + by_chance)
