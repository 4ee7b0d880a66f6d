"""Forecasts the whole area's count in a coming period, and how uncertain that is.

The area's daily totals go in, and a `Level` comes out: the season times a recent rate. Candidate rates are
exponentially weighted means of the seasonally adjusted days, from a short memory to a long one. Each is
backtested from every earlier day, and weighted by its errors at this horizon. The errors of the weighted
mean give the uncertainty.

Each day has an exposure: its expected count over that of a complete day at today's level. It is 0 in a gap,
below 1 while reports are still due, and above 1 before a lasting fall, so none of these distorts the level.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_banded

from crimeforecast.incidents.history import History
from crimeforecast.models.season import seasonal_factors
from crimeforecast.periods import Period

HALF_LIVES_DAYS = np.array([7, 14, 30, 60, 120, 240])  # each about twice the last, from a week up
SHORTEST_HALF_LIFE = 1 / 16  # as a share of the horizon, so that one busy week cannot set a year
MEMORY_DAYS = 3653  # ten years show the season well enough
# The weights count at most this many backtests, or a tiny gap in error would give one candidate all.
MOST_BACKTESTS = 50
# A backtest needs `WARM_UP_DAYS` of history, plus its horizon up to `LONGEST_WARM_UP` days.
WARM_UP_DAYS, LONGEST_WARM_UP = 27, 180
# Cities drift by about a tenth from one year to the next. This counts as two periods of evidence.
PRIOR_ERROR, PRIOR_PERIODS = 0.1, 2.0


@dataclass(frozen=True)
class Level:
    """The forecast for the whole area in one period."""

    expected: float  # incidents
    variance: float  # of the true level relative to `expected`, without Poisson noise
    season: float  # the period's mean seasonal factor


def forecast_level(history: History, period: Period) -> Level:
    """Forecasts the area's total in `period`, from what `history` held before its start."""
    known = history.before(period.start)
    end = (known.until - known.start).days
    offsets = np.arange(max(end - MEMORY_DAYS, 0), end)
    daily_exposure = known.daily_exposure(Period(known.start, known.until))[offsets]
    counts = known.daily_totals()[offsets]
    days = offsets + known.start.toordinal()
    coming = np.arange(period.start.toordinal(), period.end.toordinal())
    season = seasonal_factors(days, counts, daily_exposure, np.concatenate([days, coming]))
    exposure, coming_season = daily_exposure * season[: len(days)], season[len(days) :]

    candidates = _candidate_levels(counts, exposure, period.days)
    lag = (period.start - known.until).days
    origins, actual, exposed = _backtest_periods(counts, exposure, lag, period.days)
    backtests = len(origins) / period.days  # their periods overlap, so only this many are independent
    errors = np.array([_squared_error(level[origins] * exposed, actual) for level in candidates])
    weights = (errors / errors.min()) ** (-min(backtests, MOST_BACKTESTS) / 2)
    level = weights @ candidates / weights.sum()

    predicted = level[origins] * exposed
    noise = float(np.mean(1 / (predicted + 1))) if len(origins) else 0.0
    # Error beyond Poisson noise is the level's own. With few backtests, the prior stands in for it.
    excess = max(_squared_error(predicted, actual) - noise, 0)
    variance = (backtests * excess + PRIOR_PERIODS * PRIOR_ERROR**2) / (backtests + PRIOR_PERIODS)
    sampling = 1 / (counts.sum() + 1)
    return Level(float(level[-1] * coming_season.sum()), variance + sampling, float(coming_season.mean()))


def _candidate_levels(counts: np.ndarray, exposure: np.ndarray, horizon_days: int) -> np.ndarray:
    """The seasonally adjusted daily rate, by candidate (rows), as estimated after each day (columns)."""

    def level(half_life: float) -> np.ndarray:
        # Running sums s[t] = value[t] + decay * s[t - 1], as one banded solve.
        recurrence = np.array([np.ones(len(counts)), np.full(len(counts), -(0.5 ** (1 / half_life)))])
        seen, exposed = solve_banded((1, 0), recurrence, np.column_stack([counts, exposure])).T
        return (seen + 0.1) / np.maximum(exposed, 1e-3)

    return np.array([level(days) for days in HALF_LIVES_DAYS if days >= SHORTEST_HALF_LIFE * horizon_days])


def _backtest_periods(
    counts: np.ndarray, exposure: np.ndarray, lag: int, days: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The days from which a forecast of `days` days, `lag` days ahead, can be scored.

    Returns those days, and the count and exposure of each one's period.
    """
    origins = np.arange(min(days, LONGEST_WARM_UP) + WARM_UP_DAYS, len(counts) - lag - days)
    actual, exposed = (
        total[origins + lag + days] - total[origins + lag]
        for total in (np.cumsum(counts), np.cumsum(exposure))
    )
    scored = (exposed > days / 4) & (exposure[origins] > 0)
    return origins[scored], actual[scored], exposed[scored]


def _squared_error(expected: np.ndarray, actual: np.ndarray) -> float:
    """The mean squared relative error. It is never zero, so that errors can be divided by one another."""
    return float(np.sum(((actual - expected) / (expected + 1)) ** 2) / max(len(actual), 1) + 1e-9)
