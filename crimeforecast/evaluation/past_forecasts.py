"""Pairs a past forecast with what then happened, and learns from a series of them how to treat the next one.

The backtest makes a `PastForecast` for each period. From those come the choice of model, the width of the
intervals, and the correction of a list's expected counts.
"""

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

PRIOR_INCIDENTS = 100.0  # the pseudo-count that shrinks a list's correction toward none
PRIOR_LIST_ERROR = 0.06  # the prior relative error of a list's total, with the weight of one period


@dataclass(frozen=True, eq=False)
class CellForecasts:
    """Every model's forecast for one period."""

    period: Period
    level: Level
    expected: dict[str, np.ndarray]  # each cell's count, by model
    weights: dict[str, float]  # each model's weight in the blend


@dataclass(eq=False)
class PastForecast:
    """One past period's forecasts and list, with the incidents (`events`) that then happened."""

    cells: CellForecasts
    events: Events
    covered: float  # the share of the period's incidents that the data should hold
    published: str = ""  # the model that would have been published
    selection: Selection | None = None  # the list that would have been issued
    baseline_cells: dict[str, np.ndarray] = field(default_factory=dict)  # each baseline's list of that size
    issued: bool = False  # whether the list was really issued, so its counts need no further scaling
    cells_covered: np.ndarray | None = None  # `covered` for each cell, where a district was silent
    _outcomes: dict[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def beside(cls, history: History, cells: CellForecasts, **fields: Any) -> "PastForecast":
        """Pairs forecasts with what `history` holds of their period. `fields` sets any further fields."""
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
        """A copy without the incidents that happened, or were reported, on or after `as_of`."""
        events = self.events.during(Period(self.period.start, as_of)).reported_before(as_of)
        return self if len(events.day) == len(self.events.day) else replace(self, events=events, _outcomes={})

    def expected(self, model: str) -> np.ndarray:
        """A model's forecast for each cell, reduced to the share that the data should hold."""
        covered = self.covered if self.cells_covered is None else self.cells_covered
        return self.cells.expected[model] * covered

    @cached_property
    def actual(self) -> np.ndarray:
        """The incidents in each cell."""
        return self.events.per_cell(len(next(iter(self.cells.expected.values()))))

    @cached_property
    def deviance(self) -> dict[str, float]:
        """Each model's Poisson deviance."""
        return {model: poisson_deviance(self.expected(model), self.actual) for model in self.cells.expected}

    @cached_property
    def hotspot_of_events(self) -> np.ndarray:
        """For each of `events`, the position in the list of the hotspot that holds it, or -1."""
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

    def level_correction(self, model: str) -> float:
        """The factor that scales a model's forecast to the actual total, leaving only errors of place."""
        return (self.actual.sum() + 1) / (self.cells.expected[model].sum() + 1 / self.covered)

    def cell_outcomes(self, model: str) -> np.ndarray:
        """A model's forecasts, scaled to the actual total, and their outcomes, for `fit_spread`."""
        if model not in self._outcomes:
            expected = self.expected(model) / self.covered * self.level_correction(model)
            self._outcomes[model] = pooled_outcomes(expected, self.actual)
        return self._outcomes[model]


def count_inside(shapes: np.ndarray, events: Events) -> np.ndarray:
    """The incidents in each shape, less retractions. The shapes must not overlap."""
    return group_sums(containing(shapes, events.x, events.y), events.count, len(shapes))


def lowest_deviance(models: Sequence[str], earlier: Sequence[PastForecast]) -> str:
    """The model with the lowest total deviance. A tie, or a lack of `earlier` periods, gives the first."""
    return min(models, key=lambda model: sum(past.deviance[model] for past in earlier))


def cell_spread(model: str, earlier: Sequence[PastForecast]) -> Spread:
    """How far cells' counts varied around a model's forecasts in the `earlier` periods."""
    return fit_spread([past.cell_outcomes(model) for past in earlier], Spread())


@dataclass(frozen=True)
class ListCalibration:
    """The correction and the uncertainty of hotspots' expected counts, learnt from earlier lists.

    Places that are picked as the highest were partly lucky, so they tend to fall short of their forecasts.
    """

    scale: float  # multiplies each hotspot's expected count
    spread: Spread  # of one hotspot's count
    list_variance: float  # the relative variance of the error that all hotspots of a list share

    @classmethod
    def learn(cls, earlier: Sequence[PastForecast], prior: Spread) -> "ListCalibration":
        """Fits it to the `earlier` lists. With few of them, the spread stays near `prior`."""
        pairs = [
            (
                past.hotspot_expected / past.covered * past.level_correction(past.published),
                past.hotspot_actual,
            )
            for past in earlier
            if past.selection
        ]
        forecast_totals, caught = (np.array([pair[side].sum() for pair in pairs]) for side in (0, 1))
        # The scale is shrunk toward 1 by adding an imaginary list that caught just what was forecast. It is
        # larger than the average list, since a list's hotspots rise and fall together and so count as one.
        prior_total = PRIOR_INCIDENTS + forecast_totals.sum() / max(len(pairs), 1)
        scale = (caught.sum() + prior_total) / (forecast_totals.sum() + prior_total)
        spread = fit_spread([pooled_outcomes(expected * scale, actual) for expected, actual in pairs], prior)
        noise = np.array([spread.variance(expected * scale).sum() for expected, _ in pairs])
        excess = np.sum(
            ((caught - forecast_totals * scale) ** 2 - noise) / (forecast_totals * scale + 1) ** 2
        )
        return cls(scale, spread, (max(excess, 0) + PRIOR_LIST_ERROR**2) / (len(pairs) + 1))

    def total_spread(self, expected: np.ndarray, level_variance: float) -> Spread:
        """The spread of a list's total, given each hotspot's `expected` count and `Level.variance`."""
        relative = self.spread.relative * np.sum(expected**2) / max(expected.sum() ** 2, 1e-9)
        return Spread(self.spread.clumping, relative + self.list_variance).with_level(level_variance)
