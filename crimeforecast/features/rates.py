"""Yearly rates of past incidents, in each cell and around it, as known on a date."""

from datetime import date, timedelta
from itertools import pairwise

import numpy as np
from scipy.ndimage import gaussian_filter

from crimeforecast.grid import Grid
from crimeforecast.incidents.history import History
from crimeforecast.periods import MONTH, YEAR_DAYS, Period

# Bands of age. The first two end after a number of days, the others after a number of months.
BAND_DAYS, BAND_MONTHS = (7, 28), (3, 6, 12, 24, 36, 60, 120)
BAND_EDGES = np.array(
    [0, *(days / YEAR_DAYS for days in BAND_DAYS), *(months / 12 for months in BAND_MONTHS)]
)
BAND_AGES = (BAND_EDGES[:-1] + BAND_EDGES[1:]) / 2
BAND_COUNTS = [f"band_count_{band}" for band in range(len(BAND_AGES))]
BAND_YEARS = [f"band_years_{band}" for band in range(len(BAND_AGES))]
STUDY_LAGS = {"rate_0_6m": (0, 0.5), "rate_6_12m": (0.5, 1), "rate_12_24m": (1, 2), "rate_24_36m": (2, 3)}
OWN_RATES = (*STUDY_LAGS, "rate_0_4w", "rate_0_36m", "rate_decayed")
HALF_LIFE_YEARS = 2.0  # a place keeps its character for years
# For what is going on now: a few weeks nearby, and longer in one cell, which has fewer incidents to show it.
RECENT_NEARBY_YEARS, RECENT_OTHER_YEARS = 0.1, 0.25
LEAST_LAND = 0.05  # of a kernel's weight, or one incident on a sliver of land would be a very high rate
# Standard deviations, in cells on purpose: `cell_size` is the scale at which a user patrols, and "near" means
# the next places of that size. In metres, the narrow kernels would vanish inside a large cell.
BLURS = {"near": 0.8, "around": 2.5, "wide": 8.0}


class Bands:
    """Counts by age and cell, and the years of exposure behind them: a column a cell, or one for all.

    An event with many rows counts once, unless `every_row` asks for the plain counts.
    """

    def __init__(self, history: History, as_of: date, cells: int, *, every_row: bool = False) -> None:
        edges = [as_of, *(as_of - timedelta(days) for days in BAND_DAYS)]
        edges += [MONTH.shift(as_of, -months) for months in BAND_MONTHS]
        periods = [Period(start, end) for end, start in pairwise(edges)]
        events = [history.events.during(period) for period in periods]
        counts = [
            np.bincount(band.cell, band.count if every_row else band.evidence, cells) for band in events
        ]
        self.net = np.array(counts, dtype=float)
        exposure = np.broadcast_arrays(*(history.cell_exposure(period) for period in periods))
        self.years = np.diff(BAND_EDGES)[:, None] * exposure

    def mean_rate(self, weights: np.ndarray) -> np.ndarray:
        return np.maximum(weights @ self.net, 0) / np.maximum(weights @ self.years, 1e-9)

    def decayed_rate(self, half_life_years: float = HALF_LIFE_YEARS) -> np.ndarray:
        return self.mean_rate(0.5 ** (BAND_AGES / half_life_years))

    def rate(self, from_years: float, to_years: float) -> np.ndarray:
        """The rate between two ages. Days not covered are filled in at the cell's usual rate."""
        inside, years = (from_years < BAND_AGES) & (to_years > BAND_AGES), to_years - from_years
        counts, known = np.maximum(self.net[inside].sum(0), 0), self.years[inside].sum(0)
        if np.allclose(known, years, rtol=0, atol=1e-9):
            return counts / years
        return (counts + self.decayed_rate() * np.maximum(years - known, 0)) / np.maximum(years, known)


class CellSmoother:
    """Averages a value over the cells nearby, allowing for the edge of the area."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.size = grid.area_m2 / grid.size_m**2
        self._land = {name: self._blur(self.size, name) for name in BLURS}
        self._own_share = {
            name: gaussian_filter(np.ones((1, 1)), BLURS[name], mode="constant").item() for name in BLURS
        }

    def including_cell(self, values: np.ndarray, blur: str) -> np.ndarray:
        return self._blur(values, blur) / np.maximum(self._land[blur], LEAST_LAND) * self.size

    def excluding_cell(self, values: np.ndarray, blur: str) -> np.ndarray:
        own = self._own_share[blur]
        others = np.maximum(self._blur(values, blur) - own * values, 0)
        return others / np.maximum(self._land[blur] - own * self.size, LEAST_LAND)

    def _blur(self, values: np.ndarray, blur: str) -> np.ndarray:
        blurred = gaussian_filter(self.grid.raster(values), BLURS[blur], mode="constant")
        return blurred[self.grid.rows, self.grid.columns]


def own_rates(bands: Bands) -> dict[str, np.ndarray]:
    return {name: bands.rate(*ages) for name, ages in STUDY_LAGS.items()} | {
        "rate_0_4w": bands.rate(0, BAND_EDGES[2]),
        "rate_0_36m": bands.rate(0, 3),
        "rate_decayed": bands.decayed_rate(),
    }


def surrounding_rates(bands: Bands, smoother: CellSmoother) -> dict[str, np.ndarray]:
    """Leaves each cell's own incidents out, so that a model can weigh the two apart."""
    decayed, recent = bands.decayed_rate(), bands.decayed_rate(RECENT_NEARBY_YEARS)
    rates = {f"rate_{blur}": smoother.excluding_cell(decayed, blur) for blur in BLURS}
    return rates | {
        f"rate_{blur}_recent": smoother.excluding_cell(recent, blur) for blur in ("near", "around")
    }


def other_offence_rates(bands: Bands, smoother: CellSmoother) -> dict[str, np.ndarray]:
    decayed = bands.decayed_rate()
    return {
        "rate_other": decayed,
        "rate_other_recent": bands.decayed_rate(RECENT_OTHER_YEARS),
        "rate_other_near": smoother.excluding_cell(decayed, "near"),
    }


def model_inputs(bands: Bands, plain: Bands, smoother: CellSmoother) -> dict[str, np.ndarray]:
    """Columns that particular models read by name. The baselines repeat the `plain` counts of rows."""
    three_years = bands.rate(0, 3)
    return {
        "last_year_rate": plain.rate(0, 1),
        "three_year_rate": plain.rate(0, 3),
        "decayed_rate": bands.decayed_rate(),
        "kernel_rate": smoother.including_cell(three_years, "near"),
        **dict(zip(BAND_COUNTS, np.maximum(bands.net, 0), strict=True)),
        **{name: np.full(len(three_years), own) for name, own in zip(BAND_YEARS, bands.years, strict=True)},
    }
