"""Counts each place's incidents before and during a period, and makes the counterfactual's predictors.

Incidents and the city's `Zones` go in, and `PlaceCounts` come out for any period. The predictors use only
incidents from before the period. Each is an estimate of the place's share of the city's incidents.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import uniform_filter
from scipy.sparse import csr_array

from crimeforecast.arrays import Columns
from crimeforecast.effects.zones import RING, Zones
from crimeforecast.incidents.history import Events
from crimeforecast.periods import MONTH, YEAR_DAYS, Period

# The spans of past incidents on which analysts usually pick areas.
LOOK_BACK_MONTHS = (1, 3, 6, 12, 24, 36, 60)
HALF_LIVES_DAYS = np.array([30, 120, 365, 1460])
SEASON_YEARS = 3
SURROUNDINGS = (3, 9)  # the sides of two neighbourhoods, in squares
REGION, REGION_INCIDENTS = 15, 10  # a region's side in squares, and the pseudo-count that steadies its trend
RELIABILITY_PRIOR = 5  # a place's own shares get half their weight when it has had this many incidents
FEWEST_FOR_SHARES = 20  # with fewer in the whole city, the same season of earlier years is not used
BLOCK_M = 1000  # places this close are taken to rise and fall together


@dataclass(frozen=True, eq=False)
class PlaceCounts(Columns):
    """Some places' incidents before and during one period. Arrays have a row for each place."""

    past: np.ndarray  # its count in each of `LOOK_BACK_MONTHS`
    predictors: np.ndarray  # a column for each estimate of its share of the city's incidents
    level: np.ndarray  # a rough estimate of that share, used to find places that are about as busy
    counts: np.ndarray  # its count in the period
    size: np.ndarray  # its area, in squares
    blocks: np.ndarray  # the number of the block of side `BLOCK_M` that it lies in

    @cached_property
    def busiest_first(self) -> np.ndarray:
        return np.argsort(-self.level, kind="stable")


class DailyTally:
    """Incidents by day, in the places of `zones` and in every square of the city."""

    def __init__(self, zones: Zones, events: Events, span: Period) -> None:
        self.zones, events = zones, events.during(span)
        self._days = np.arange(span.start.toordinal(), span.end.toordinal())
        self._blocks = zones.squares.blocks(BLOCK_M)

        def by_day(index: np.ndarray, rows: int) -> csr_array:
            found = index >= 0
            where = index[found], events.day[found] - self._days[0]
            return csr_array((events.count[found].astype(float), where), shape=(rows, len(self._days)))

        place, square = zones.locate(events.x, events.y)
        self._places, self._squares = by_day(place, len(zones.role)), by_day(square, len(zones.squares))

    def counts(self, period: Period) -> np.ndarray:
        """The incidents of each place of `zones` in a period."""
        return np.maximum(self._places @ self._during(period), 0)

    def places(self, period: Period) -> PlaceCounts:
        return self._describe(
            self._places, period, self.zones.square, self.zones.size, ring=self.zones.role == RING
        )

    def squares(self, period: Period) -> PlaceCounts:
        squares = self.zones.squares
        size, ring = squares.area_m2 / squares.size_m**2, np.zeros(len(squares), bool)
        return self._describe(self._squares, period, np.arange(len(squares)), size, ring=ring)

    def _during(self, period: Period) -> np.ndarray:
        return (self._days >= period.start.toordinal()) & (self._days < period.end.toordinal())

    def _describe(
        self, by_day: csr_array, period: Period, square: np.ndarray, size: np.ndarray, ring: np.ndarray
    ) -> PlaceCounts:
        """The `PlaceCounts` of the places whose daily counts are the rows of `by_day`.

        The other arrays give each place's square, its size in squares, and whether it is a piece of the ring.
        """
        age = period.start.toordinal() - self._days
        same_season = (age <= SEASON_YEARS * YEAR_DAYS + 1) & (-age % YEAR_DAYS < period.days)
        decay = 0.5 ** (age.clip(0)[:, None] / HALF_LIVES_DAYS)
        weights = np.column_stack([decay, same_season]) * (age > 0)[:, None]
        if self._squares.sum(axis=0) @ weights[:, -1] < FEWEST_FOR_SHARES:
            weights[:, -1] = weights[:, -2]  # no earlier year shows the season
        in_squares, own = np.maximum(self._squares @ weights, 0), np.maximum(by_day @ weights, 0)
        city = np.maximum(in_squares.sum(axis=0), 1e-9)
        shares = own / city
        _, months, year, years, _ = shares.T
        evidence = own[:, 3].copy()
        if ring.any():  # weights are fitted on whole squares, so a ring's piece is judged as if it were one
            evidence[ring] += (1 - size[ring]).clip(0) * evidence[ring].sum() / size[ring].sum()
        reliability = evidence / (evidence + RELIABILITY_PRIOR)
        # A short history overstates the busiest places, so this predictor is negative, and fades as it grows.
        short_history = -years * reliability * YEAR_DAYS / weights[:, 3].sum()

        squares = self.zones.squares

        def mean_around(values: np.ndarray, side: int) -> np.ndarray:
            means = uniform_filter(squares.raster(values), side, mode="constant")
            return means[squares.rows, squares.columns].clip(0)[square]

        # Places in a region that is rising, such as the car parks around an airport, do not fall back.
        lately, last_year, for_years = (
            mean_around(in_squares[:, span] / city[span], REGION) * REGION**2 + REGION_INCIDENTS / city[1]
            for span in (1, 2, 3)
        )
        trends = [years * lately / for_years, months * last_year / for_years]
        # One busy address says less about its neighbours than as many incidents at several.
        spread = np.log1p(in_squares[:, 2])
        around = [mean_around(spread / max(spread.sum(), 1e-9), side) for side in SURROUNDINGS]
        surroundings = np.column_stack([*around, np.full(len(size), 1 / len(squares))]) * size[:, None]
        own_shares = np.column_stack([shares, *trends]) * reliability[:, None]
        look_backs = [Period(MONTH.shift(period.start, -back), period.start) for back in LOOK_BACK_MONTHS]
        counted = by_day @ np.column_stack([self._during(each) for each in (*look_backs, period)])
        return PlaceCounts(
            past=counted[:, :-1].clip(0),
            predictors=np.column_stack([own_shares, years * (1 - reliability), short_history, surroundings]),
            level=0.4 * (months + year) + 0.2 * surroundings.mean(axis=1),
            counts=counted[:, -1].clip(0),
            size=size,
            blocks=self._blocks[square],
        )
