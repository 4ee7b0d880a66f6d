"""A past forecast beside what then happened, and what a series of them teaches about the next one."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np

from crimeforecast.arrays import group_sums
from crimeforecast.dispersion import Spread, fit_spread, pooled_outcomes
from crimeforecast.evaluation.metrics import poisson_deviance
from crimeforecast.hotspots.overlay import containing
from crimeforecast.hotspots.selection import Selection
from crimeforecast.incidents.history import Events, History
from crimeforecast.models.level import Level
from crimeforecast.periods import Period

PRIOR_INCIDENTS = 100.0  # expected counts are taken as right until about this many incidents say otherwise
PRIOR_LIST_ERROR = 0.06  # in a list's share of the area's incidents; counts as one period of evidence


@dataclass(frozen=True, eq=False)
class CellForecasts:
    """Every model's forecast for one period."""

    period: Period
    level: Level
    expected: dict[str, np.ndarray]
    weights: dict[str, float]  # of the blend


@dataclass(eq=False)
class PastForecast:
    cells: CellForecasts
    events: Events
    covered: float  # the share of the period's incidents that the data should hold
    published: str = ""  # the model that would have been published
    selection: Selection | None = None  # the list that would have been issued
    baseline_cells: dict[str, np.ndarray] = field(default_factory=dict)  # each baseline's list of that size
    issued: bool = False  # the list was really issued, so its expected counts are calibrated already
    cells_covered: np.ndarray | None = None  # `covered` for each cell, where a district was silent
    _outcomes: dict[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def beside(cls, history: History, cells: CellForecasts, **fields: Any) -> "PastForecast":
        """A forecast with what `history` holds of its period."""
        shares = history.recorded_shares(cells.period)
        return cls(
            cells=cells,
            events=history.events.during(cells.period),
            covered=history.recorded_share(cells.period),
            cells_covered=shares if len(shares) > 1 else None,
            **fields,
        )

    @property
    def period(self) -> Period:
        return self.cells.period

    def as_known_on(self, as_of: date) -> "PastForecast":
        """Without the incidents that were reported later."""
        events = self.events.reported_before(as_of)
        return self if events is self.events else replace(self, events=events, _outcomes={})

    def expected(self, model: str) -> np.ndarray:
        covered = self.covered if self.cells_covered is None else self.cells_covered
        return self.cells.expected[model] * covered

    @cached_property
    def actual(self) -> np.ndarray:
        return self.events.per_cell(len(next(iter(self.cells.expected.values()))))

    @cached_property
    def deviance(self) -> dict[str, float]:
        return {model: poisson_deviance(self.expected(model), self.actual) for model in self.cells.expected}

    @cached_property
    def hotspot_of_events(self) -> np.ndarray:
        assert self.selection is not None
        return containing(self.selection.shapes, self.events.x, self.events.y)

    @property
    def hotspot_expected(self) -> np.ndarray:
        """What the data should hold of each hotspot's forecast."""
        assert self.selection is not None
        covered = self.covered if self.cells_covered is None else self.cells_covered[self.selection.cells]
        return self.selection.expected * covered

    @cached_property
    def hotspot_actual(self) -> np.ndarray:
        assert self.selection is not None
        return np.maximum(count_inside(self.selection.shapes, self.events), 0)

    def hindsight(self, model: str) -> float:
        """Scales a forecast to the area's actual count, so that what is left is its error about places."""
        return (self.actual.sum() + 1) / (self.cells.expected[model].sum() + 1 / self.covered)

    def cell_outcomes(self, model: str) -> np.ndarray:
        if model not in self._outcomes:
            expected = self.expected(model) / self.covered * self.hindsight(model)
            self._outcomes[model] = pooled_outcomes(expected, self.actual)
        return self._outcomes[model]


def count_inside(shapes: np.ndarray, events: Events) -> np.ndarray:
    """The net count in each shape."""
    return group_sums(containing(shapes, events.x, events.y), events.count, len(shapes))


def lowest_deviance(models: Sequence[str], earlier: Sequence[PastForecast]) -> str:
    """Ties, and a choice with nothing to go on, go to the first."""
    return min(models, key=lambda model: sum(past.deviance[model] for past in earlier))


def cell_spread(model: str, earlier: Sequence[PastForecast]) -> Spread:
    return fit_spread([past.cell_outcomes(model) for past in earlier], Spread())


@dataclass(frozen=True)
class ListCalibration:
    """Places picked as the highest were partly lucky. Earlier lists show how far they fall short."""

    scale: float
    spread: Spread
    list_variance: float  # relative, and shared by all hotspots of a list

    @classmethod
    def learn(cls, earlier: Sequence[PastForecast], prior: Spread) -> "ListCalibration":
        pairs = [
            (past.hotspot_expected / past.covered * past.hindsight(past.published), past.hotspot_actual)
            for past in earlier
            if past.selection
        ]
        promised, caught = (np.array([pair[side].sum() for pair in pairs]) for side in (0, 1))
        scale = (caught.sum() + PRIOR_INCIDENTS) / (promised.sum() + PRIOR_INCIDENTS)
        spread = fit_spread([pooled_outcomes(expected * scale, actual) for expected, actual in pairs], prior)
        noise = np.array([spread.variance(expected * scale).sum() for expected, _ in pairs])
        excess = np.sum(((caught - promised * scale) ** 2 - noise) / (promised * scale + 1) ** 2)
        return cls(scale, spread, (max(excess, 0) + PRIOR_LIST_ERROR**2) / (len(pairs) + 1))

    def total_spread(self, expected: np.ndarray, level_variance: float) -> Spread:
        """Of the sum over a list's hotspots."""
        relative = self.spread.relative * np.sum(expected**2) / max(expected.sum() ** 2, 1e-9)
        return Spread(self.spread.clumping, relative + self.list_variance).with_level(level_variance)
