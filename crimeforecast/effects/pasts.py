"""What places had before a period, and in it. All of it is as known when the period began, but `counts`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import uniform_filter
from scipy.sparse import csr_array

from crimeforecast.arrays import Columns
from crimeforecast.effects.zones import RING, Zones
from crimeforecast.incidents.history import Events
from crimeforecast.periods import MONTH, YEAR_DAYS, Period

LOOK_BACK_MONTHS = (1, 3, 6, 12, 24, 36, 60)  # on which analysts pick areas
HALF_LIVES_DAYS = np.array([30, 120, 365, 1460])
SEASON_YEARS = 3
SURROUNDINGS = (3, 9)  # the sides of two neighbourhoods, in squares
REGION, REGION_INCIDENTS = 15, 10  # a region's side in squares, and the incidents that steady its trend
HALF_BELIEVED = 5  # a record of this many incidents is half chance; a longer one is believed more
FEWEST_FOR_SHARES = 20  # incidents in the city
BLOCK_M = 1000  # places this close are taken to rise and fall together


@dataclass(frozen=True, eq=False)
class PastPlaces(Columns):
    """Arrays hold one row a place."""

    past: np.ndarray  # counts in each look-back
    predictors: np.ndarray  # shares of the city's incidents
    level: np.ndarray  # a rough share, by which places are alike
    counts: np.ndarray  # in the period
    size: np.ndarray  # in squares
    blocks: np.ndarray

    @cached_property
    def busiest_first(self) -> np.ndarray:
        return np.argsort(-self.level, kind="stable")


class Tally:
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
        return np.maximum(self._places @ self._during(period), 0)

    def places(self, period: Period) -> PastPlaces:
        return self._describe(
            self._places, period, self.zones.square, self.zones.size, ring=self.zones.role == RING
        )

    def squares(self, period: Period) -> PastPlaces:
        squares = self.zones.squares
        size, ring = squares.area_m2 / squares.size_m**2, np.zeros(len(squares), bool)
        return self._describe(self._squares, period, np.arange(len(squares)), size, ring=ring)

    def _during(self, period: Period) -> np.ndarray:
        return (self._days >= period.start.toordinal()) & (self._days < period.end.toordinal())

    def _describe(
        self, by_day: csr_array, period: Period, square: np.ndarray, size: np.ndarray, ring: np.ndarray
    ) -> PastPlaces:
        age = period.start.toordinal() - self._days
        same_season = (age <= SEASON_YEARS * YEAR_DAYS + 1) & (-age % YEAR_DAYS < period.days)
        decay = 0.5 ** (age.clip(0)[:, None] / HALF_LIVES_DAYS)
        weights = np.column_stack([decay, same_season]) * (age > 0)[:, None]
        if self._squares.sum(axis=0) @ weights[:, -1] < FEWEST_FOR_SHARES:
            weights[:, -1] = weights[:, -2]  # no earlier year shows the season
        in_squares, own = np.maximum(self._squares @ weights, 0), np.maximum(by_day @ weights, 0)
        city = np.maximum(in_squares.sum(axis=0), 1e-9)
        shares = own / city
        _, months, year, lasting, _ = shares.T
        record = own[:, 3].copy()
        if ring.any():  # weights are learnt on whole squares, so its pieces are believed as if filled up
            record[ring] += (1 - size[ring]).clip(0) * record[ring].sum() / size[ring].sum()
        believed = record / (record + HALF_BELIEVED)
        # A short history overstates the highest.
        doubt = -lasting * believed * YEAR_DAYS / weights[:, 3].sum()

        squares = self.zones.squares

        def mean_around(values: np.ndarray, side: int) -> np.ndarray:
            means = uniform_filter(squares.raster(values), side, mode="constant")
            return means[squares.rows, squares.columns].clip(0)[square]

        # Places in a region that is rising, such as the car parks around an airport, do not fall back.
        lately, last_year, for_years = (
            mean_around(in_squares[:, span] / city[span], REGION) * REGION**2 + REGION_INCIDENTS / city[1]
            for span in (1, 2, 3)
        )
        trends = [year * lately / last_year, lasting * lately / for_years, months * last_year / for_years]
        # One busy address says less about its neighbours than as many incidents at several.
        spread = np.log1p(in_squares[:, 2])
        around = [mean_around(spread / max(spread.sum(), 1e-9), side) for side in SURROUNDINGS]
        ground = np.column_stack([*around, np.full(len(size), 1 / len(squares))]) * size[:, None]
        records = np.column_stack([shares, *trends]) * believed[:, None]
        look_backs = [Period(MONTH.shift(period.start, -back), period.start) for back in LOOK_BACK_MONTHS]
        counted = by_day @ np.column_stack([self._during(each) for each in (*look_backs, period)])
        return PastPlaces(
            past=counted[:, :-1].clip(0),
            predictors=np.column_stack([records, lasting * (1 - believed), doubt, ground]),
            level=0.4 * (months + year) + 0.2 * ground.mean(axis=1),
            counts=counted[:, -1].clip(0),
            size=size,
            blocks=self._blocks[square],
        )
