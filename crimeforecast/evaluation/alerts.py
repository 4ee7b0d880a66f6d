"""Takes the incident history, and finds areas whose recent count is too far from its forecast to be chance.

The forecast is the area's current rate on the eve of the period. Counts are negative binomial, with a spread
learnt from that forecast's errors in earlier periods. The chance of any false alarm is shared equally between
the kinds of area, and within a kind between its areas: half equally, and half by their forecasts, since a
change matters most where most happens (weighted Bonferroni).

Areas are fixed in advance. Hotspots are not tested: they were chosen for their recent counts.
"""

from datetime import timedelta
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from crimeforecast.arrays import group_sums
from crimeforecast.dispersion import Spread, dispersion, fit_spread, pooled_outcomes
from crimeforecast.evaluation.profiles import FEWEST, WELL_RECORDED
from crimeforecast.incidents.history import History
from crimeforecast.models.credibility import Credibility
from crimeforecast.models.level import forecast_level
from crimeforecast.models.recent import LONG_RUN, TINY, Evidence, Recent
from crimeforecast.periods import Duration, Period

FALSE_ALARM_RATE = 0.05  # about one briefing in twenty has an alert that is only chance
NOTABLE_RATIO = 1.2  # a smaller gap is not flagged: in a large city it can be certain and still not matter
NEIGHBOURHOOD_M = 1000  # a smaller square has too few incidents in four weeks to test
FEWEST_WINDOWS = 6  # the history must hold this many spans as long as the period that is tested
UNSEEN_INCIDENTS = 0.5  # added to each area's long run
USUAL_SPREAD = Spread(clumping=0.3, relative=0.02)  # a large area's share is much steadier than a cell's


def find_alerts(history: History, period: Period, areas: dict[str, np.ndarray]) -> pd.DataFrame | None:
    """The areas whose count in `period` is unusual, or None if the history is too short to tell.

    For each kind of area, `areas` gives each cell's area as an index, or -1 for none. The kind "area" is the
    whole area. The result has kind, area, incidents, expected, direction and an adjusted p_value.
    """
    window = Duration(days=period.days)
    windows = window.before(period.start, (period.start - history.start) // timedelta(period.days))
    windows = [past for past in windows if history.recorded_share(past) >= WELL_RECORDED]
    if len(windows) < FEWEST_WINDOWS:
        return None
    totals = np.array([max(history.events.during(past).count.sum(), 0) for past in windows])
    exposure = np.array([history.daily_exposure(past).mean() for past in windows])
    level = forecast_level(history, period)
    # The level's own variance is measured on the days that it was fitted to, so it can be too small.
    between_windows = (dispersion(totals, exposure).ratio - 1) / max(totals.mean(), 1)
    level_variance = max(level.variance, float(between_windows))
    periods = [_by_area(history, each, areas) for each in (*windows[FEWEST_WINDOWS // 2 :], period)]
    tested = []
    for kind in areas:
        shares, counts, spread = _forecast([each[kind] for each in periods])
        means = shares * level.expected * history.recorded_share(period)
        tests = len(counts) * len(areas)
        spread = spread.with_level(level_variance).times(_student_factor(len(windows), tests))
        columns = {"kind": kind, "area": np.arange(len(counts)), "incidents": counts, "expected": means}
        allowed = (1 + len(counts) * shares / max(shares.sum(), TINY)) / 2 / tests
        p_value = np.minimum(spread.p_values(counts, means) / allowed, 1)
        direction = np.where(counts > means, "above", "below")
        tested.append(pd.DataFrame(columns).assign(direction=direction, p_value=p_value))
    rows = pd.concat(tested, ignore_index=True)
    above = (rows["incidents"] >= NOTABLE_RATIO * rows["expected"]) & (rows["incidents"] >= FEWEST)
    below = rows["incidents"] * NOTABLE_RATIO <= rows["expected"]
    return rows[(rows["p_value"] < FALSE_ALARM_RATE) & (above | below)]


class _Window(NamedTuple):
    """One period, by area."""

    evidence: Evidence  # the areas' recent counts, as known on the period's first morning
    shares: np.ndarray  # each area's expected share of the recorded incidents, going by its long-run rate
    counts: np.ndarray
    total: float  # the incidents in all cells, including those that are in no area


def _by_area(history: History, period: Period, areas: dict[str, np.ndarray]) -> dict[str, _Window]:
    recent = Recent(history, len(areas["area"]), period.start)
    counts = history.events.during(period).per_cell(recent.cells)
    recorded = history.recorded_shares(period) / max(history.recorded_share(period), TINY)
    windows = {}
    for kind, area in areas.items():
        size = area.max() + 1
        # An area with no past incidents is given a small share, not none.
        unseen = UNSEEN_INCIDENTS / np.bincount(area + 1)[area + 1] / max(recent.by_cell[LONG_RUN].sum(), 1)
        shares = (recent.long_run_shares + unseen) * recorded / (1 + unseen.sum())
        own_shares, own_counts = (group_sums(area, values, size) for values in (shares, counts))
        windows[kind] = _Window(recent.area_evidence(area), own_shares, own_counts, counts.sum())
    return windows


def _forecast(windows: list[_Window]) -> tuple[np.ndarray, np.ndarray, Spread]:
    """The last window's shares at the current rate, its counts, and how far the earlier ones strayed.

    Changes that all areas have in common cancel here; the level's variance brings them back.
    """
    *past, last = windows
    areas = len(last.counts)
    if areas == 1:
        return np.ones(1), last.counts, Spread(1e-3, 0)
    expected, actual = np.hstack([(each.shares * each.total, each.counts) for each in past])
    evidence = Evidence.joined([each.evidence for each in past])
    credibility = Credibility.fit(evidence.observed, evidence.predicted, expected, actual)

    def shares(window: _Window) -> np.ndarray:
        current = window.shares * credibility.factors(window.evidence.observed, window.evidence.predicted)
        return current * window.shares.sum() / max(current.sum(), TINY)

    spread = fit_spread(
        [pooled_outcomes(np.hstack([shares(each) * each.total for each in past]), actual)], USUAL_SPREAD
    )
    # The total is fixed, which takes one degree of freedom from the areas.
    return shares(last), last.counts, spread.times(areas / (areas - 1))


def _student_factor(windows: int, tests: int) -> float:
    """The variance is only estimated, so it is widened as Student's t widens the normal at the cut-off."""
    tail = FALSE_ALARM_RATE / tests / 2
    return float(stdtrit(windows - FEWEST_WINDOWS // 2, tail) / ndtri(tail)) ** 2
