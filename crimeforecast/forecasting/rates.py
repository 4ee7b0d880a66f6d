"""The current rate in given shapes: their standing forecast, adjusted by recent incidents.

How much weight recent incidents get is learnt from what was known on the first of the month, so most nights
find it in the cache.
"""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property

import numpy as np
import pandas as pd
import shapely

from crimeforecast.digests import digest
from crimeforecast.forecasting.backtest.keys import Arrays, Cache
from crimeforecast.forecasting.question import Question
from crimeforecast.hotspots.overlay import containing
from crimeforecast.models import current_rate
from crimeforecast.models.credibility import Credibility
from crimeforecast.models.current_rate import QUARTER_DAYS, WEEK_DAYS
from crimeforecast.models.recent import Evidence, Recent
from crimeforecast.periods import MONTH, Period


@dataclass(frozen=True, eq=False)
class Rates:
    """The current rates of some shapes. Each array has an entry for each shape."""

    standing: np.ndarray  # its share of the area's incidents, by the standing forecast
    factor: np.ndarray  # the current rate, as a multiple of the standing forecast
    change: np.ndarray  # 1 where it has clearly risen, -1 where it has clearly fallen, else 0


@dataclass(frozen=True, eq=False)
class CurrentRate:
    """Gives current rates for one forecast, on the morning of its as-of date."""

    question: Question
    cache: Cache

    def of(
        self, shapes: np.ndarray, cells: np.ndarray, days_ahead: int, standing: np.ndarray | None = None
    ) -> Rates:
        """The rates in `shapes`, which do not overlap and are each about a cell in area.

        `cells` holds each one's cell index. `days_ahead` is a week, a quarter or `list_days`. `standing` is
        each one's forecast share of the area's incidents; by default, its long-run share.
        """
        evidence = self._evidence(shapes, cells, standing)
        factor = Credibility(self._learnt[str(days_ahead)]).factors(evidence.observed, evidence.predicted)
        return Rates(evidence.standing, factor, current_rate.changes(evidence, factor))

    @property
    def list_days(self) -> int:
        """How far ahead the rate behind a new list looks."""
        return int(np.clip(self.question.spec.horizon.mean_days, WEEK_DAYS, QUARTER_DAYS))

    def record(self) -> pd.DataFrame:
        """The row of `tonight_record`, or none if no past week could be replayed."""
        weeks, incidents, caught, standing_caught = self._learnt["record"].round().astype(int)
        places = min(current_rate.PLACES_COMPARED, len(self.question.grid))
        row = {"until": self._month, "weeks": weeks, "places": places, "incidents": incidents}
        return pd.DataFrame(
            [row | {"caught": caught, "standing_caught": standing_caught}] if incidents else []
        )

    def _evidence(self, shapes: np.ndarray, cells: np.ndarray, standing: np.ndarray | None) -> Evidence:
        recent = self._recent
        own = recent.totals(containing(shapes, recent.events.x, recent.events.y), len(shapes))
        return recent.evidence(
            self.question.grid, own, shapely.get_coordinates(shapely.centroid(shapes)), cells, standing
        )

    @cached_property
    def _recent(self) -> Recent:
        return Recent(self.question.known.history, len(self.question.grid), self.question.as_of)

    @property
    def _month(self) -> date:
        return MONTH.calendar_start(self.question.as_of)

    @cached_property
    def _learnt(self) -> Arrays:
        """The `Credibility` weights for each number of days ahead, and the totals behind `record`."""
        known, grid, end = self.question.known, self.question.grid, self._month
        spans = sorted({WEEK_DAYS, self.list_days, QUARTER_DAYS})
        years = Period(end - timedelta(current_rate.DAYS_READ), end)
        history = replace(known.history, events=known.history.events.during(years))
        past = [known.incidents.checksum(end), history.signature(end), end]
        key = digest("trust", spans, known.settings, grid.boundary.wkb, grid.size, *past)
        if key not in self.cache:
            history = history.before(end)
            mornings = current_rate.past_mornings(history, grid, end)
            weights = {
                str(days): current_rate.learn_credibility(mornings, history, grid, end, days).weights
                for days in spans
            }
            record = current_rate.replayed_catch(mornings, history, grid, end)
            self.cache[key] = weights | {"record": record}
        return self.cache[key]
