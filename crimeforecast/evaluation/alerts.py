"""Areas whose recent count is further from its forecast than chance explains.

Counts are negative binomial, with a spread learnt from each kind of area's own past. The chance of any false
alarm is shared equally between the kinds of area, and within a kind between its areas (Bonferroni).

Areas are fixed in advance. Hotspots are not tested: they were chosen for their recent counts.
"""

from datetime import timedelta

import numpy as np
import pandas as pd
from scipy.special import betainc, ndtri, stdtrit

from crimeforecast.evaluation.intervals import Spread, fit_spread, tally
from crimeforecast.evaluation.profiles import FEWEST, WELL_RECORDED
from crimeforecast.incidents.history import History
from crimeforecast.models.level import forecast_level
from crimeforecast.periods import Duration, Period

FALSE_ALARM_RATE = 0.05  # about one briefing in twenty has an alert that is only chance
NOTABLE_RATIO = 1.2  # in a large city, a smaller gap can be certain and still not worth a reader's time
NEIGHBOURHOOD_M = 1000  # a smaller square has too few incidents in four weeks to test
FEWEST_WINDOWS = 6  # of history, each as long as the period tested
FORECAST_NOISE = 4 / 3  # a forecast leans on about three windows, and takes on their noise
USUAL_SPREAD = Spread(clumping=0.3, relative=0.02)  # a large area's share is much steadier than a cell's


def find_alerts(
    history: History, period: Period, expected: np.ndarray, actual: np.ndarray, areas: dict[str, np.ndarray]
) -> pd.DataFrame | None:
    """The areas to flag, or None if history is too short to tell what is unusual.

    `expected` and `actual` have one entry a cell. For each kind of area, `areas` gives each cell's area as an
    index, or -1 for none.
    """
    window = Duration(days=period.days)
    windows = window.before(period.start, (period.start - history.start) // timedelta(period.days))
    windows = [past for past in windows if history.recorded_share(past) >= WELL_RECORDED]
    if len(windows) < FEWEST_WINDOWS:
        return None
    past = np.array([history.events.during(past).per_cell(len(actual)) for past in windows], np.float32)
    exposure = np.array([history.daily_exposure(past).mean() for past in windows])
    level_variance = max(forecast_level(history, period).variance, _jumpiness(past.sum(axis=1), exposure))
    tested = []
    for kind, area in areas.items():
        spread = _past_spread(np.array([_totals(area, counts) for counts in past]), window.per_year)
        counts, means = _totals(area, actual), _totals(area, expected)
        looks = len(counts) * len(areas)
        spread = _widened(spread.with_level(level_variance), _student_factor(len(windows), looks))
        columns = {"kind": kind, "area": np.arange(len(counts)), "incidents": counts, "expected": means}
        p_value = np.minimum(two_sided_p_values(counts, means, spread) * looks, 1)
        direction = np.where(counts > means, "above", "below")
        tested.append(pd.DataFrame(columns).assign(direction=direction, p_value=p_value))
    rows = pd.concat(tested, ignore_index=True)
    above = (rows["incidents"] >= NOTABLE_RATIO * rows["expected"]) & (rows["incidents"] >= FEWEST)
    below = rows["incidents"] * NOTABLE_RATIO <= rows["expected"]
    return rows[(rows["p_value"] < FALSE_ALARM_RATE) & (above | below)]


def two_sided_p_values(counts: np.ndarray, means: np.ndarray, spread: Spread) -> np.ndarray:
    size, chance = spread.parameters(means)
    at_most = betainc(size, counts + 1, chance)
    at_least = np.where(counts > 0, betainc(np.maximum(counts, 1), size, 1 - chance), 1)
    return np.minimum(2 * np.minimum(at_most, at_least), 1)


def _totals(area: np.ndarray, per_cell: np.ndarray) -> np.ndarray:
    return np.bincount(area + 1, per_cell)[1:]


def _jumpiness(counts: np.ndarray, exposure: np.ndarray) -> float:
    """The relative variance that the area's rate owes to jumps between windows, which no forecast foresees.

    The level's own variance is measured on the days that it was fitted to, so it can be too small. Here each
    window is set against the mean of its two neighbours, which takes out season and trend with no fit.
    """
    surprises = np.diff(np.log((counts + 1) / exposure), 2)
    return FORECAST_NOISE * float(np.mean(surprises**2) / 6 - np.mean(1 / (counts + 1)))


def _past_spread(counts: np.ndarray, memory: int) -> Spread:
    """From windows by areas: how far each area strayed from its share of the `memory` windows before.

    Changes that all areas have in common cancel here; the level's variance brings them back.
    """
    if counts.shape[1] == 1:
        return Spread(1e-3, 0)
    tallies = []
    for index in range(FEWEST_WINDOWS // 2, len(counts)):
        earlier = counts[max(index - max(memory, FEWEST_WINDOWS), 0) : index].sum(axis=0)
        share = earlier / max(earlier.sum(), 1)
        tallies.append(tally(share * counts[index].sum(), counts[index]))
    # Shares of a known total leave one area no freedom to stray.
    return _widened(fit_spread(tallies, USUAL_SPREAD), counts.shape[1] / (counts.shape[1] - 1))


def _student_factor(windows: int, looks: int) -> float:
    """The variance is only estimated, so it is widened as Student's t widens the normal at the cut-off."""
    tail = FALSE_ALARM_RATE / looks / 2
    return float(stdtrit(windows - FEWEST_WINDOWS // 2, tail) / ndtri(tail)) ** 2


def _widened(spread: Spread, factor: float) -> Spread:
    return Spread((1 + spread.clumping) * factor - 1, spread.relative * factor)
