"""Tells a desk or a geocoder's default from a real repeat address, by the rows that lie on it.

Size or a broad mix proves nothing: a shopping centre and a housing estate have both. A desk gives itself away
by paperwork of several kinds. A default does by rows that belong elsewhere (many streets, many districts, no
address), or, lacking addresses, by being far out of line and at the very centre or a true sample of the area.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely
from scipy.special import bdtrc

from crimeforecast.arrays import group_sums
from crimeforecast.incidents.desks.points import PointRows
from crimeforecast.incidents.desks.premises import is_bare_name
from crimeforecast.incidents.desks.words import PAPERWORK

DESK, PLACEHOLDER, BUSY = "desk", "placeholder", "busy"
Suspect = tuple[np.intp, str]  # a place among the busiest, and the evidence

MIN_ROWS = 20
BUSIEST = 300  # points judged: the largest departments have under a hundred stations
TYPICAL = 40  # the busiest, whose median says how many streets and districts a real point has
OUT_OF_LINE = 5  # times the rows of the fifth busiest other point
CENTRE_REACH_M = 75
SAMPLE_ROWS = 100  # with fewer, any broad mix could pass for the area's own

# A bank has fraud, a junction hit-and-runs and an airport lost property, so no kind counts for more than
# this share, and two kinds must each stand out.
KIND_AT_MOST, KIND_AT_LEAST = 0.13, 0.05
# But no place except a counter has mostly lost property, arrests and assists.
COUNTER_KINDS, COUNTER_SHARE = ("lost and found property", "arrests", "assists"), 0.5


class Bar(NamedTuple):
    share: float  # of a point's rows that are paperwork
    times_usual: float
    chance: float  # of so many at a usual point


# Hundreds of points are judged every night, so chance must be all but ruled out.
FIRST_DESKS = Bar(share=0.25, times_usual=2, chance=1e-4)
# A department that puts reports on some of its stations does so on all, so less will do for a like size.
FURTHER_DESKS = Bar(share=0.2, times_usual=1.6, chance=0.05)
DESKS_THAT_SHOW_A_HABIT, LIKE_SIZE = 3, 0.25
FALSE_DESKS = 0.1  # expected by chance among all the points of that size, of which a whole year has many
SHOP_SHARE = 0.15  # of shoplifting
ONE_SORT_SHARE = 0.9


class Piles:
    """The busiest points among some rows. Arrays hold one entry a point, busiest first."""

    def __init__(self, rows: PointRows, known: np.ndarray, span: slice) -> None:
        """Of the rows in a `span` of the table that the mask `known` picks, all of which are located."""
        self._rows, known = rows, known[span]
        self._span, self._known = span, known
        self._counts = group_sums(rows.point[span][known], None, len(rows.centres))
        # By the code of each offence, so those without one come last.
        self._by_offence = np.roll(group_sums(rows.offence[span][known] + 1, None, len(rows.paperwork)), -1)
        least = np.sort(self._counts)[-BUSIEST:].min(initial=len(known))
        used = np.flatnonzero(self._counts >= max(least, 1))
        self.points = used[np.argsort(-self._counts[used], kind="stable")[:BUSIEST]]
        self.size = self._counts[self.points]
        self._entries = span.start + np.flatnonzero(rows.on_points(self.points, span) & known)
        place = np.full(len(self._counts), -1, np.int16)
        place[self.points] = np.arange(len(self.points))
        self._place = place[rows.point[self._entries]].astype(np.int64)
        self._offence = rows.offence[self._entries]

    def findings(self) -> Iterator[tuple[int, str, str]]:
        """Each suspect point, with its kind and the evidence. `BUSY` is out of line, but may well be real."""
        if self.size.max(initial=0) < MIN_ROWS:
            return
        for kind, found in (
            (PLACEHOLDER, self._belonging_elsewhere()),
            (DESK, self._full_of_paperwork()),
            (PLACEHOLDER, self._without_a_door()),
            (PLACEHOLDER, self._named_after_an_area()),
            (BUSY, self._unexplained()),
        ):
            yield from ((self.points[at], kind, why) for at, why in found if self.size[at] >= MIN_ROWS)

    def _belonging_elsewhere(self) -> Iterator[Suspect]:
        """A sign counts only if the usual busy point lacks it: where positions are coarse, all have it."""
        streets, filled, scatter = self._streets
        for at in np.flatnonzero((streets >= max(12, 5 * _usual(streets))) & (scatter >= filled / 2)):
            yield at, f"its rows name {streets[at]} different streets"
        if _usual(filled) > 0.8:
            for at in np.flatnonzero((self._times >= 2) & (filled < 0.2)):
                yield at, "its rows have no address"
        districts, _, scatter = self._spread(self._rows.district[self._entries])
        many = districts >= max(4, 2 * _usual(districts))
        for at in np.flatnonzero(many & (scatter >= 0.3 + _usual(scatter))):
            yield at, f"its rows name {districts[at]} different districts"

    def _full_of_paperwork(self) -> Iterator[Suspect]:
        kinds = len(PAPERWORK) + 1  # the first is no paperwork
        slots = self._place * kinds + self._rows.paperwork[self._offence] + 1
        counts = np.bincount(slots, minlength=len(self.size) * kinds).reshape(-1, kinds)
        shares = counts[:, 1:] / self.size[:, None]
        quiet = np.bincount(self._rows.paperwork + 1, self._by_offence, kinds) - counts.sum(axis=0)
        # If the other busy points are all shops, an estate would stand out from them, but not from homes.
        usual = np.maximum(shares.mean(axis=0), quiet[1:] / max(quiet.sum(), 1))
        most = np.minimum(shares, np.maximum(KIND_AT_MOST, FIRST_DESKS.times_usual * usual)).sum(axis=1)
        counter = shares[:, np.isin(list(PAPERWORK), COUNTER_KINDS)].sum(axis=1) >= COUNTER_SHARE
        share = np.where(counter, shares.sum(axis=1), most)
        chance = bdtrc(np.ceil(share * self.size).astype(int) - 1, self.size, min(usual.sum(), 1))

        def clears(bar: Bar) -> np.ndarray:
            several = (shares >= np.maximum(KIND_AT_LEAST, bar.times_usual * usual)).sum(axis=1) >= 2
            far_above = (share >= max(bar.share, bar.times_usual * usual.sum())) & (chance <= bar.chance)
            return far_above & (several | counter) & ~self._shops

        desks = clears(FIRST_DESKS)
        if desks.sum() >= DESKS_THAT_SHOW_A_HABIT:
            alike = ~desks & (self.size >= max(MIN_ROWS, LIKE_SIZE * np.median(self.size[desks])))
            desks |= clears(FURTHER_DESKS) & alike & (chance * alike.sum() <= FALSE_DESKS)
        for at in np.flatnonzero(desks):
            chief = [list(PAPERWORK)[kind] for kind in np.argsort(-shares[at])[:2] if shares[at, kind]]
            yield (
                at,
                f"{shares[at].sum():.0%} of its rows are paperwork, chiefly {' and '.join(chief)}, "
                f"against {usual.sum():.0%} elsewhere",
            )

    def _without_a_door(self) -> Iterator[Suspect]:
        unaddressed = [at for at in self._out_of_line if self._streets[1][at] <= 0.5]
        if not unaddressed or stands_for_cells(self._rows, self._counts):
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
        """A geocoder that is given only "Northmoor" puts the row at that neighbourhood's centre.

        A business has a bare name too, but offences of its own sort; and "Broadway" is at many points.
        """
        addresses = self._rows.rows["address"].array
        last_entry = np.zeros(len(self.size), int)
        last_entry[self._place] = self._entries
        bare = np.array([isinstance(text, str) and is_bare_name(text) for text in addresses[last_entry]])
        if bare[:TYPICAL].mean() > 0.5:  # that is how this feed writes addresses
            return
        for at in np.flatnonzero(bare & (self.size >= MIN_ROWS)):
            own = np.bincount(self._offences_at(at) + 1, minlength=len(self._by_offence))[1:]
            if not _is_a_sample(own, self._by_offence[:-1] - own, fewest=MIN_ROWS):
                continue
            named = self._rows.streets(self._span) == self._rows.streets(last_entry[[at]])
            here = self._rows.on_points(self.points[[at]], self._span)
            if (named & here & self._known).sum() >= ONE_SORT_SHARE * ((named | here) & self._known).sum():
                yield at, "its address is only a name, such as an area's, and its offences mirror the town's"

    def _unexplained(self) -> Iterator[Suspect]:
        """An address with one sort of offence is plainly a business, however busy."""
        for at in self._out_of_line:
            offences = np.bincount(self._offences_at(at) + 1)[1:]
            one_sort = self._shops[at] or offences.max(initial=0) >= ONE_SORT_SHARE * self.size[at]
            if not (one_sort and self._streets[1][at] > 0.5):
                yield at, "it is far busier than any other"

    def _offences_at(self, at: np.intp) -> np.ndarray:
        return self._offence[self._place == at]

    @cached_property
    def _shops(self) -> np.ndarray:
        return np.bincount(self._place, self._rows.shoplifting[self._offence]) >= SHOP_SHARE * self.size

    @cached_property
    def _times(self) -> np.ndarray:
        """Each point's rows over those of the fifth busiest other point."""
        if len(self.size) <= 5:
            return np.zeros(len(self.size))
        return self.size / np.where(np.arange(len(self.size)) < 5, self.size[5], self.size[4])

    @property
    def _out_of_line(self) -> np.ndarray:
        return np.flatnonzero((self._times >= OUT_OF_LINE) & (self.size >= self._by_offence.sum() / 500))

    @cached_property
    def _streets(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self._spread(self._rows.streets(self._entries))

    def _spread(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The distinct values, the share of rows with one, and the share outside the commonest two."""
        points = len(self.size)
        pairs, counts = np.unique((self._place << 32 | codes)[codes >= 0], return_counts=True)
        place = pairs >> 32
        counts = counts[np.lexsort((-counts, place))]
        rare = np.arange(len(place)) - np.searchsorted(place, place) >= 2
        return (
            np.bincount(place, minlength=points),
            np.bincount(place, counts, points) / self.size,
            np.bincount(place, counts * rare, points) / self.size,
        )


def stands_for_cells(rows: PointRows, counts: np.ndarray) -> bool:
    """Whether the rows were gathered to one point a cell, so that a point is many addresses and no door."""
    used = np.flatnonzero(counts)
    # A few points fall in different cells by chance, and so do a few hundred rows.
    if len(used) < 100 or counts.sum() < 2 * len(used):
        return False
    return bool(len(used) <= 1.02 * np.count_nonzero(np.bincount(rows.cells[used])))


def _usual(values: np.ndarray) -> float:
    busiest = np.sort(values[:TYPICAL])
    return busiest[(len(busiest) - 1) // 2]


def _is_a_sample(own: np.ndarray, rest: np.ndarray, fewest: int = SAMPLE_ROWS) -> bool:
    """Whether a point's offences could be a random draw from the rest, with labels enough to tell."""
    rest = rest / max(rest.sum(), 1)
    if own.sum() < fewest or rest.max() > 0.8:
        return False
    by_chance = np.sqrt(2 * rest * (1 - rest) / (np.pi * own.sum())).sum() / 2
    return bool(np.abs(own / own.sum() - rest).sum() / 2 <= 0.05 + by_chance)
