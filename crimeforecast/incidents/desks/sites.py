"""Decides which points are desks, placeholders or institutions, as of any date.

The incident rows, known places and the user's own lists of points go in. `DeskFindings` come out, which say
which rows to leave out of forecasts and why. A "site" is one or more points that were flagged together.

A desk is a police counter that records reports about other places. A placeholder is the position given to
incidents whose place is not known. An institution is a police station, jail, court or hospital. A site of the
kind BUSY is none of these, only unusually busy, so it is listed but its rows are not left out.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd
import shapely

from crimeforecast.arrays import take_in_batches
from crimeforecast.digests import digest
from crimeforecast.grid import Grid
from crimeforecast.incidents.cases import Versions
from crimeforecast.incidents.desks.busiest import BUSY, PLACEHOLDER, BusiestPoints, is_one_point_per_cell
from crimeforecast.incidents.desks.institutions import FEWEST_ROWS, institutions_among
from crimeforecast.incidents.desks.points import MIN_ROWS, SAME_POINT_M, PointRows

LISTED = "listed"  # the kind of a site that is in `area.default_points`
NAMED_POINT_REACH_M = 25  # a position in the configuration covers the points within this distance
# A desk that began lately would be lost in a long history, so these recent spans are judged too.
RECENT_DAYS = (365, 90)


@dataclass(frozen=True, eq=False, kw_only=True)
class DeskHints:
    """What is known about desks besides the incident rows. Points are (latitude, longitude)."""

    places: pd.DataFrame | None = None  # class, name, and geometry in the grid's CRS
    default_points: Sequence[tuple[float, float]] = ()  # always flagged
    real_points: Sequence[tuple[float, float]] = ()  # never flagged, unless they are `default_points` too

    @cached_property
    def digest(self) -> str:
        """A hash of the hints, for the keys of caches."""
        described = None
        if self.places is not None:
            wkb = shapely.to_wkb(np.asarray(self.places["geometry"], object), hex=True)
            table = self.places[["class", "name"]].assign(wkb=wkb)
            described = int(pd.util.hash_pandas_object(table, index=False).to_numpy().sum())
        return digest(described, self.default_points, self.real_points)


@dataclass(frozen=True, eq=False)
class FlaggedSite:
    """Some points that were flagged for one reason."""

    kind: str  # one of `INSTITUTIONS`, or DESK, PLACEHOLDER, LISTED or BUSY
    evidence: str  # the reason, in words for the user
    points: np.ndarray  # as `PointRows` numbers them
    name: str | None = None  # the name of the known place, if it is one
    named_by_rows: bool = False  # most of its rows' addresses or premises say what it is


@dataclass(frozen=True, eq=False)
class DeskFindings:
    """The sites that are flagged on one date, and the rows that lie on them."""

    sites: list[FlaggedSite]  # no two share a point
    _rows: PointRows
    _known: np.ndarray  # whether each row was known, and is located
    _counts: np.ndarray  # of the known rows at each point

    @cached_property
    def flagged(self) -> np.ndarray:
        """Whether each row, of any date, lies on a site that is left out, which is any but a BUSY one."""
        points = [point for site in self.sites if site.kind != BUSY for point in site.points]
        return self._rows.on_points(np.array(points)) if points else np.zeros(len(self._known), bool)

    def doors(self, *, placeholders: bool) -> np.ndarray:
        """The x and y of each flagged site's busiest point, if it has enough rows to have made a hotspot.

        Placeholders and listed points are included only with `placeholders`. They may lie in a street that
        needs a patrol, so hotspots do not have to avoid them as they do a desk or an institution.
        """
        sites = [site for site in self.sites if site.kind != BUSY]
        sites = [site for site in sites if placeholders or site.kind not in (PLACEHOLDER, LISTED)]
        busiest = [site.points[self._counts[site.points].argmax()] for site in sites]
        return self._rows.centres[[point for point in busiest if self._counts[point] >= MIN_ROWS]]

    def rows_at(self, site: FlaggedSite) -> pd.DataFrame:
        """The incident rows on a site that were known on the date."""
        return self._rows.rows.iloc[self._on_sites[np.isin(self._points, site.points)]]

    @cached_property
    def _on_sites(self) -> np.ndarray:
        points = np.concatenate([site.points for site in self.sites])
        return np.flatnonzero(self._known & self._rows.on_points(points))

    @cached_property
    def _points(self) -> np.ndarray:
        return self._rows.point[self._on_sites]


class Desks:
    """Finds the flagged sites. It is prepared once from `Incidents.rows`, and then asked about any dates.

    The rows must be in order of `day`.
    """

    def __init__(
        self, rows: pd.DataFrame, grid: Grid, hints: DeskHints, versions: Versions | None = None
    ) -> None:
        self._rows, self._versions = PointRows(rows, grid), versions or Versions.none()
        self._day, self._reported = rows["day"].to_numpy(), rows["reported_day"].to_numpy()
        self._institutions = (
            [] if hints.places is None else list(institutions_among(hints.places, self._rows))
        )
        self._listed = [self._around(*position) for position in hints.default_points]
        self._real = {point for position in hints.real_points for point in self._around(*position)}

    @property
    def point(self) -> np.ndarray:
        """Each row's point, as `points_of` numbers them."""
        return self._rows.point

    def on(self, as_of: date) -> DeskFindings:
        """The sites that are flagged by the rows that were dated and reported before `as_of`."""
        known = self._versions.known(self._reported, as_of) & self._rows.located
        counts, sites, taken = self._rows.per_point(known), [], set[int]()
        for site in self._suspects(known, counts):
            barred = taken if site.kind == LISTED else taken | self._real
            points = [point for point in site.points if counts[point] and point not in barred]
            # A site is dropped if half of its rows are on points that were already found, or declared real.
            if counts[points].sum() * 2 > counts[site.points].sum():
                sites.append(replace(site, points=np.array(points)))
                taken.update(points)
        return DeskFindings(sites, self._rows, known, counts)

    def _suspects(self, known: np.ndarray, counts: np.ndarray) -> Iterator[FlaggedSite]:
        """Every site that some test flags, from the surest test to the least sure. They may overlap."""
        if not known.any():
            return
        if self._institutions and not is_one_point_per_cell(self._rows, counts):
            # A busy point beside an institution may be its front door, unless shoplifting shows it is a shop.
            shoplifting = self._rows.per_point(
                known & take_in_batches(self._rows.shoplifting, self._rows.offence)
            )
            for place in self._institutions:
                yield FlaggedSite(
                    place.kind, f"it is at a {place.kind}", place.points(counts, shoplifting), place.name
                )
        yield from self._by_address(known, counts)
        for points in self._listed:
            yield FlaggedSite(LISTED, "it is listed in area.default_points", points)
        # A stray date in the future is not where the recent rows end.
        days = self._day[known]
        last = days[-1 - len(days) // 1000]
        firsts = np.searchsorted(self._day, last - np.array(RECENT_DAYS, days.dtype))
        starts = sorted({0, *(first for first in firsts if known[:first].any())})
        end = np.searchsorted(self._day, days[-1], side="right")
        found = [
            each
            for start in starts
            for each in BusiestPoints(self._rows, known, slice(start, end)).findings()
        ]
        for point, kind, evidence in sorted(found, key=lambda finding: finding[1] == BUSY):
            yield FlaggedSite(kind, evidence, self._same_position(point))

    def _by_address(self, known: np.ndarray, counts: np.ndarray) -> Iterator[FlaggedSite]:
        """The sites at which most rows have an address or premises that name an institution, or no place."""

        def points_mostly_of(rows: np.ndarray) -> np.ndarray:
            # If most of the whole feed's rows say the same, it tells nothing about any one point.
            rows = rows[known[rows]]
            if len(rows) * 2 > counts.sum():
                return rows[:0]
            points, matching = np.unique(self._rows.point[rows], return_counts=True)
            return points[(matching >= FEWEST_ROWS) & (matching * 2 > counts[points])]

        for point in points_mostly_of(self._rows.not_known):
            yield FlaggedSite(
                PLACEHOLDER, "its address says that the place is not known", self._same_position(point)
            )
        signs = {
            "its address is that": self._rows.by_address,
            "its premises are those": self._rows.by_premises,
        }
        for sign, by_kind in signs.items():
            for kind, named in by_kind.items():
                for point in points_mostly_of(named):
                    yield FlaggedSite(
                        kind, f"{sign} of a {kind}", self._same_position(point), named_by_rows=True
                    )

    def _same_position(self, point: int) -> np.ndarray:
        """A point and those next to it, since rounding can separate positions that nearly coincide."""
        return self._rows.near(shapely.Point(self._rows.centres[point]), 1.5 * SAME_POINT_M)

    def _around(self, lat: float, lon: float) -> np.ndarray:
        x, y = self._rows.grid.from_lon_lat(np.array([lon]), np.array([lat]))
        return self._rows.near(shapely.Point(x[0], y[0]), NAMED_POINT_REACH_M)
