"""Features from past incidents: rates a year in each cell and around it, as known on a date.

Incidents are first counted in bands of age. Every rate is then a weighted sum of those counts over the same
sum of their exposure, so days that a feed did not cover do not lower it.
"""

from datetime import date, timedelta
from itertools import pairwise

import numpy as np
from scipy.ndimage import gaussian_filter

from crimeforecast.grid import Grid
from crimeforecast.incidents.history import History
from crimeforecast.periods import MONTH, YEAR_DAYS, Period

# Bands of age. The first two end after a number of days, the others after a number of months.
BAND_DAYS, BAND_MONTHS = (7, 28), (3, 6, 12, 24, 36, 60, 120)
# The bands' edges and middles are ages in years.
BAND_EDGES = np.array(
    [0, *(days / YEAR_DAYS for days in BAND_DAYS), *(months / 12 for months in BAND_MONTHS)]
)
BAND_AGES = (BAND_EDGES[:-1] + BAND_EDGES[1:]) / 2
BAND_COUNTS = [f"band_count_{band}" for band in range(len(BAND_AGES))]
BAND_YEARS = [f"band_years_{band}" for band in range(len(BAND_AGES))]
STUDY_LAGS = {"rate_0_6m": (0, 0.5), "rate_6_12m": (0.5, 1), "rate_12_24m": (1, 2), "rate_24_36m": (2, 3)}
OWN_RATES = (*STUDY_LAGS, "rate_0_4w", "rate_0_36m", "rate_decayed")
HALF_LIFE_YEARS = 2.0  # a place keeps its character for years
# The half-lives of the "recent" rates. A single cell has fewer incidents, so it needs a longer one.
RECENT_NEARBY_YEARS, RECENT_OTHER_YEARS = 0.1, 0.25
# A floor on the share of a kernel that lies in the area, or one incident on a sliver would be a high rate.
MIN_LAND_SHARE = 0.05
# The kernels' standard deviations. They are in cells because `cell_size` is the scale at which a user
# patrols. In metres, the narrow kernels would vanish inside a large cell.
BLURS = {"near": 0.8, "around": 2.5, "wide": 8.0}


class Bands:
    """The incidents before `as_of`, counted by band of age and by cell.

    `net` holds the counts, less any retractions, with a row for each band and a column for each cell. `years`
    holds their exposure, with a single column if it is the same in all cells. An event with many rows counts
    once, unless `every_row` is set.
    """

    def __init__(self, history: History, as_of: date, cells: int, *, every_row: bool = False) -> None:
        edges = [as_of, *(as_of - timedelta(days) for days in BAND_DAYS)]
        edges += [MONTH.shift(as_of, -months) for months in BAND_MONTHS]
        periods = [Period(start, end) for end, start in pairwise(edges)]
        events = history.events
        rows = events.day.searchsorted(np.array([day.toordinal() for day in edges], events.day.dtype))
        cell, weight = events.cell, events.count if every_row else events.evidence
        counts = [np.bincount(cell[first:end], weight[first:end], cells) for end, first in pairwise(rows)]
        self.net = np.array(counts, dtype=float)
        exposure = np.broadcast_arrays(*(history.cell_exposure(period) for period in periods))
        self.years = np.diff(BAND_EDGES)[:, None] * exposure

    def mean_rate(self, weights: np.ndarray) -> np.ndarray:
        """Each cell's incidents a year, with the bands weighted by `weights`."""
        return np.maximum(weights @ self.net, 0) / np.maximum(weights @ self.years, 1e-9)

    def decayed_rate(self, half_life_years: float = HALF_LIFE_YEARS) -> np.ndarray:
        """Each cell's incidents a year, with older bands given exponentially less weight."""
        return self.mean_rate(0.5 ** (BAND_AGES / half_life_years))

    def rate(self, from_years: float, to_years: float) -> np.ndarray:
        """Each cell's incidents a year between two ages. Days not covered are filled in at `decayed_rate`."""
        inside, years = (from_years < BAND_AGES) & (to_years > BAND_AGES), to_years - from_years
        counts, known = np.maximum(self.net[inside].sum(0), 0), self.years[inside].sum(0)
        if np.allclose(known, years, rtol=0, atol=1e-9):
            return counts / years
        return (counts + self.decayed_rate() * np.maximum(years - known, 0)) / np.maximum(years, known)


class CellSmoother:
    """Takes Gaussian-weighted averages over nearby cells, corrected for the edge of the area.

    `blur` is a key of `BLURS`. `size` is each cell's area, as a share of a whole square.
    """

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.size = grid.area_m2 / grid.size_m**2
        self._land = {name: self._blur(self.size, name) for name in BLURS}
        self._own_share = {
            name: gaussian_filter(np.ones((1, 1)), BLURS[name], mode="constant").item() for name in BLURS
        }

    def including_cell(self, values: np.ndarray, blur: str) -> np.ndarray:
        """The smoothed `values`, as an amount for each cell's own area, so a clipped cell gets less."""
        return self._blur(values, blur) / np.maximum(self._land[blur], MIN_LAND_SHARE) * self.size

    def excluding_cell(self, values: np.ndarray, blur: str) -> np.ndarray:
        """The average of the other cells' `values` around each cell, as an amount for a whole square."""
        own = self._own_share[blur]
        others = np.maximum(self._blur(values, blur) - own * values, 0)
        return others / np.maximum(self._land[blur] - own * self.size, MIN_LAND_SHARE)

    def _blur(self, values: np.ndarray, blur: str) -> np.ndarray:
        blurred = gaussian_filter(self.grid.raster(values), BLURS[blur], mode="constant")
        return blurred[self.grid.rows, self.grid.columns]


def own_rates(bands: Bands) -> dict[str, np.ndarray]:
    """The predictors that come from a cell's own incidents, by name."""
    return {name: bands.rate(*ages) for name, ages in STUDY_LAGS.items()} | {
        "rate_0_4w": bands.rate(0, BAND_EDGES[2]),
        "rate_0_36m": bands.rate(0, 3),
        "rate_decayed": bands.decayed_rate(),
    }


def surrounding_rates(bands: Bands, smoother: CellSmoother) -> dict[str, np.ndarray]:
    """The rates around each cell. They leave out its own incidents, so a model can weigh the two apart."""
    decayed, recent = bands.decayed_rate(), bands.decayed_rate(RECENT_NEARBY_YEARS)
    rates = {f"rate_{blur}": smoother.excluding_cell(decayed, blur) for blur in BLURS}
    return rates | {
        f"rate_{blur}_recent": smoother.excluding_cell(recent, blur) for blur in ("near", "around")
    }


def other_offence_rates(bands: Bands, smoother: CellSmoother) -> dict[str, np.ndarray]:
    """The predictors from the `bands` of the offences that are not being forecast."""
    decayed = bands.decayed_rate()
    return {
        "rate_other": decayed,
        "rate_other_recent": bands.decayed_rate(RECENT_OTHER_YEARS),
        "rate_other_near": smoother.excluding_cell(decayed, "near"),
    }


def model_inputs(bands: Bands, plain: Bands, smoother: CellSmoother) -> dict[str, np.ndarray]:
    """Columns that are not general predictors, but that particular models read by name.

    `plain` counts every row, as an analyst would, and is used for the baselines.
    """
    three_years = bands.rate(0, 3)
    return {
        "last_year_rate": plain.rate(0, 1),
        "three_year_rate": plain.rate(0, 3),
        "decayed_rate": bands.decayed_rate(),
        "kernel_rate": smoother.including_cell(three_years, "near"),
        **dict(zip(BAND_COUNTS, np.maximum(bands.net, 0), strict=True)),
        **{name: np.full(len(three_years), own) for name, own in zip(BAND_YEARS, bands.years, strict=True)},
    }
