"""The points that must make no hotspot: desks, placeholders, police stations, jails and the like."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd
import shapely

from crimeforecast.arrays import looked_up
from crimeforecast.digests import digest
from crimeforecast.grid import Grid
from crimeforecast.incidents.cases import Versions
from crimeforecast.incidents.desks.institutions import FEWEST_ROWS, institutions_among
from crimeforecast.incidents.desks.piles import BUSY, MIN_ROWS, PLACEHOLDER, Piles, stands_for_cells
from crimeforecast.incidents.desks.points import SAME_POINT_M, PointRows

LISTED = "listed"
NAMED_POINT_REACH_M = 25  # around a position in the configuration
# A pile that began lately would be lost in a long history, so recent spans are judged too.
RECENT_DAYS = (365, 90)


@dataclass(frozen=True, eq=False, kw_only=True)
class DeskHints:
    """What is known besides the rows. Positions are latitude and longitude."""

    places: pd.DataFrame | None = None  # class, name, and geometry in the grid's CRS
    default_points: Sequence[tuple[float, float]] = ()  # always sites
    real_points: Sequence[tuple[float, float]] = ()  # never

    @cached_property
    def digest(self) -> str:
        """For the keys of caches."""
        described = None
        if self.places is not None:
            wkb = shapely.to_wkb(np.asarray(self.places["geometry"], object), hex=True)
            table = self.places[["class", "name"]].assign(wkb=wkb)
            described = int(pd.util.hash_pandas_object(table, index=False).to_numpy().sum())
        return digest(described, self.default_points, self.real_points)


@dataclass(frozen=True, eq=False)
class FlaggedSite:
    """`kind` is one of `INSTITUTIONS`, or `DESK`, `PLACEHOLDER`, `LISTED` or `BUSY`."""

    kind: str
    evidence: str
    points: np.ndarray  # of `PointRows`
    name: str | None = None  # a known place's
    named_by_rows: bool = False  # most of its rows' addresses or premises say what it is


@dataclass(frozen=True, eq=False)
class Findings:
    sites: list[FlaggedSite]  # no two share a point
    _rows: PointRows
    _known: np.ndarray  # whether each row was known, and is located
    _counts: np.ndarray  # of the known rows at each point

    @cached_property
    def flagged(self) -> np.ndarray:
        """Whether each row, of any date, lies on a site. One that is merely busy is taken as real."""
        points = [point for site in self.sites if site.kind != BUSY for point in site.points]
        return self._rows.on_points(np.array(points)) if points else np.zeros(len(self._known), bool)

    def doors(self, *, placeholders: bool) -> np.ndarray:
        """x and y of the flagged sites that are busy enough to have made a hotspot.

        A placeholder may lie in a street that needs a patrol; a desk or an institution does not.
        """
        sites = [site for site in self.sites if site.kind != BUSY]
        sites = [site for site in sites if placeholders or site.kind not in (PLACEHOLDER, LISTED)]
        busiest = [site.points[self._counts[site.points].argmax()] for site in sites]
        return self._rows.centres[[point for point in busiest if self._counts[point] >= MIN_ROWS]]

    def rows_at(self, site: FlaggedSite) -> pd.DataFrame:
        """The rows that were known there."""
        return self._rows.rows.iloc[self._on_sites[np.isin(self._points, site.points)]]

    @cached_property
    def _on_sites(self) -> np.ndarray:
        points = np.concatenate([site.points for site in self.sites])
        return np.flatnonzero(self._known & self._rows.on_points(points))

    @cached_property
    def _points(self) -> np.ndarray:
        return self._rows.point[self._on_sites]


class Desks:
    """Prepared once from the rows of `Incidents`, and then asked about any number of dates."""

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

    def on(self, as_of: date) -> Findings:
        """Judged by the rows that were dated and reported before a date."""
        known = self._versions.known(self._reported, as_of) & self._rows.located
        counts, sites, taken = self._rows.per_point(known), [], set[int]()
        for site in self._suspects(known, counts):
            barred = taken if site.kind == LISTED else taken | self._real
            points = [point for point in site.points if counts[point] and point not in barred]
            # What is left of a site that was already found, or declared real, is no new one.
            if counts[points].sum() * 2 > counts[site.points].sum():
                sites.append(replace(site, points=np.array(points)))
                taken.update(points)
        return Findings(sites, self._rows, known, counts)

    def _suspects(self, known: np.ndarray, counts: np.ndarray) -> Iterator[FlaggedSite]:
        """The surest first."""
        if not known.any():
            return
        if self._institutions and not stands_for_cells(self._rows, counts):
            shoplifting = self._rows.per_point(known & looked_up(self._rows.shoplifting, self._rows.offence))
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
        found = [each for start in starts for each in Piles(self._rows, known, slice(start, end)).findings()]
        for point, kind, evidence in sorted(found, key=lambda finding: finding[1] == BUSY):
            yield FlaggedSite(kind, evidence, self._same_door(point))

    def _by_address(self, known: np.ndarray, counts: np.ndarray) -> Iterator[FlaggedSite]:
        def mostly(entries: np.ndarray) -> np.ndarray:
            # Where most rows say the same, it tells nothing of any one point.
            entries = entries[known[entries]]
            if len(entries) * 2 > counts.sum():
                return entries[:0]
            points, saying = np.unique(self._rows.point[entries], return_counts=True)
            return points[(saying >= FEWEST_ROWS) & (saying * 2 > counts[points])]

        for point in mostly(self._rows.not_known):
            yield FlaggedSite(
                PLACEHOLDER, "its address says that the place is not known", self._same_door(point)
            )
        signs = {
            "its address is that": self._rows.by_address,
            "its premises are those": self._rows.by_premises,
        }
        for sign, by_kind in signs.items():
            for kind, named in by_kind.items():
                for point in mostly(named):
                    yield FlaggedSite(kind, f"{sign} of a {kind}", self._same_door(point), named_by_rows=True)

    def _same_door(self, point: int) -> np.ndarray:
        """Rounding can part positions that all but coincide."""
        return self._rows.near(shapely.Point(self._rows.centres[point]), 1.5 * SAME_POINT_M)

    def _around(self, lat: float, lon: float) -> np.ndarray:
        x, y = self._rows.grid.from_lon_lat(np.array([lon]), np.array([lat]))
        return self._rows.near(shapely.Point(x[0], y[0]), NAMED_POINT_REACH_M)
