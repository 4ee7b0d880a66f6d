"""Builds the table on which models are trained: a row for each cell and period of the last twelve months.

Each row pairs the period's count with the features that were known at its start. A large grid's quiet cells
are sampled, and weighted to stand for the rest. Gaps in the feed lower a row's exposure, not its count.
"""

from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np
import pandas as pd

from crimeforecast.features.table import FeatureBuilder, Features
from crimeforecast.incidents.history import History
from crimeforecast.incidents.known import Known
from crimeforecast.models.base import Training
from crimeforecast.periods import YEAR_DAYS, Duration, Period

MAX_ROWS = 50_000  # most rows of a large grid are quiet cells, and a sample of those will do
MAX_ROWS_SHORT_HORIZON = 30_000  # these are refitted for dozens of backtest periods
MIN_HISTORY_DAYS = 28  # each weekday four times
HORIZON_SHARE = 0.9  # a year's file that lacks a few weeks still gives a year's forecast
# Up to this much of the oldest history gives features only, so that the first targets have a past.
FEATURE_DAYS = 182
MIN_COVERED_SHARE = 0.2  # a period of which less is covered is left out
# A cell with less of a period covered is left out, or its stray rows would dominate.
MIN_DISTRICT_SHARE = 0.05
PRIOR_INCIDENTS = 30.0  # the pseudo-count that shrinks a period's total toward the usual one


def days_needed(horizon: Duration) -> int:
    """The fewest covered days of history from which a forecast of this horizon is made."""
    return max(MIN_HISTORY_DAYS, round(HORIZON_SHARE * horizon.mean_days))


def training_periods(history: History, horizon: Duration, as_of: date) -> list[Period]:
    """A year of periods that lead up to `as_of`, or none if there is too little history to forecast.

    With under 18 months of history, its first third is kept back to build features from.
    """
    known = Period(history.start, as_of)
    if history.covered_days(known) < days_needed(horizon):
        return []
    earliest = history.start + timedelta(min(known.days // 3, FEATURE_DAYS))
    periods = [
        Period(max(p.start, earliest), p.end)
        for p in horizon.before(as_of, horizon.per_year)
        if p.end > earliest
    ]
    return [
        p for p in periods if history.covered_days(p) >= min(MIN_COVERED_SHARE * p.days, MIN_HISTORY_DAYS)
    ]


@dataclass(frozen=True, eq=False)
class _Sample:
    """A sample of one period's cells, with their features. It is reused until `_signature` changes."""

    table: pd.DataFrame
    cells: np.ndarray  # indices in the grid
    weights: np.ndarray


class TrainingSets:
    """Builds one forecast's training tables. Nearby dates share most periods, so samples are cached."""

    def __init__(self, builder: FeatureBuilder) -> None:
        self.builder, self.horizon = builder, builder.spec.horizon
        self._samples: dict[tuple, _Sample] = {}

    def on(self, known: Known, features: Features) -> Training:
        """The training table for `known.as_of`.

        `features` are those of that date, and set the columns. A column that an earlier period lacks is zero
        there.
        """
        history = known.history
        periods = training_periods(history, self.horizon, known.as_of)
        keys = {(period, _signature(known, period.end)): period for period in periods}
        self._samples = {
            key: self._samples.get(key) or self._sample(known, period) for key, period in keys.items()
        }
        samples = list(self._samples.values())
        counts = [history.events.during(period).per_cell(len(features.table)) for period in periods]
        whole_area = self._exposure(history, periods, counts)
        by_period = [
            ordinary * _relative_exposure(history, period, sample.cells)
            for ordinary, period, sample in zip(whole_area, periods, samples, strict=True)
        ]
        exposure = np.concatenate(by_period).round(12)
        table = pd.concat(
            [sample.table.reindex(columns=features.table.columns, fill_value=0.0) for sample in samples]
        )
        sampled = np.concatenate([own[sample.cells] for own, sample in zip(counts, samples, strict=True)])
        seen = exposure > 0
        return Training(
            features=table if seen.all() else table[seen],
            counts=sampled[seen],
            exposure=exposure[seen],
            weights=np.concatenate([sample.weights for sample in samples])[seen],
            predictors=features.predictors,
            terrain=features.terrain,
            horizon_years=self.horizon.mean_days / YEAR_DAYS,
        )

    def _exposure(self, history: History, periods: list[Period], counts: list[np.ndarray]) -> np.ndarray:
        """The whole area's exposure in each period, where a fully covered, average period has 1.

        `counts` has each period's incidents by cell.
        """
        covered = np.array([history.daily_exposure(period).sum() for period in periods])
        # A whole calendar period is an ordinary one, whatever its number of days.
        covered /= [self.horizon.starting(period.start).days for period in periods]
        # A busy summer week is more exposure, not a change in the map.
        totals = np.sum(counts, axis=1)
        usual = covered * totals.sum() / covered.sum()
        return covered * (totals + PRIOR_INCIDENTS) / (usual + PRIOR_INCIDENTS)

    def _sample(self, known: Known, period: Period) -> _Sample:
        table = self.builder.on(period.start, known).table
        counts = known.history.events.during(period).reported_before(period.end).per_cell(len(table))
        rows = MAX_ROWS if self.horizon.per_year <= 4 else MAX_ROWS_SHORT_HORIZON
        usual = (table.decayed_rate + table.kernel_rate).to_numpy() / 2 * period.days / YEAR_DAYS

        # A third of the mean is added, so that quiet cells are drawn often enough to stand for the rest.
        chance = _sampling_chances(usual + usual.mean() / 3 + counts + 1e-9, rows / self.horizon.per_year)
        kept = np.random.default_rng(period.start.toordinal()).random(len(table)) < chance
        return _Sample(table[kept], np.flatnonzero(kept), 1 / chance[kept])


def _relative_exposure(history: History, period: Period, cells: np.ndarray) -> np.ndarray:
    """Each cell's exposure over the whole area's. It is 0 in a district that was all but silent."""
    exposure = history.cell_exposure(period)
    if len(exposure) == 1:
        return np.ones(len(cells))
    relative = exposure[cells] / replace(history, delays=None).daily_exposure(period).mean()
    return np.where(relative >= MIN_DISTRICT_SHARE, relative, 0)


def _signature(known: Known, end: date) -> tuple:
    """A cache key that changes if what is known about the days before `end` changes."""
    return tuple(history.signature(end) for history in (known.history, known.others))


def _sampling_chances(importance: np.ndarray, rows: float) -> np.ndarray:
    """Each cell's chance of being kept: in proportion to its importance, up to 1, and about `rows` in all."""
    if len(importance) <= rows:
        return np.ones(len(importance))
    scale = rows / importance.sum()
    for _ in range(20):
        scale *= rows / np.minimum(scale * importance, 1).sum()
    return np.minimum(scale * importance, 1)
