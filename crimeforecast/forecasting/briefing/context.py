"""The data that the parts of a briefing share: the last three years' incidents, and past forecasts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property

import numpy as np
import pandas as pd

from crimeforecast.evaluation import profiles
from crimeforecast.evaluation.past_forecasts import PastForecast
from crimeforecast.evaluation.times import Windows
from crimeforecast.forecasting.question import Question
from crimeforecast.forecasting.rates import CurrentRate
from crimeforecast.incidents.history import History
from crimeforecast.models.level import forecast_level
from crimeforecast.periods import YEAR, YEAR_DAYS, Period

RECENT_DAYS = 28


@dataclass(frozen=True, eq=False)
class BriefingContext:
    """One forecast's incidents of the last three years, read once for all of a briefing's tables."""

    question: Question
    rate: CurrentRate

    @cached_property
    def quarters(self) -> list[Period]:
        """The quarters of those years, oldest first. They end where the data does."""
        return profiles.QUARTER.before(self.question.known.history.until, profiles.QUARTERS)

    @property
    def years(self) -> Period:
        return Period(self.quarters[0].start, self.quarters[-1].end)

    @property
    def last_year(self) -> Period:
        return YEAR.before(self.years.end, 1)[0]

    @property
    def last_weeks(self) -> Period:
        """The last four weeks that the data covers."""
        return Period(self.years.end - timedelta(RECENT_DAYS), self.years.end)

    @cached_property
    def history(self) -> History:
        """The forecast's history, cut to those years."""
        history = self.question.known.history
        start = max(history.start, self.years.start)
        covered = history.covered[(start - history.start).days : (self.years.end - history.start).days]
        start += timedelta(int(covered.argmax()))
        events = history.events.during(Period(start, self.years.end))
        return replace(history, events=events, start=start, covered=covered[covered.argmax() :])

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The forecast's incidents of those years."""
        rows = self.question.known.rows_since(self.years.start)
        # A row that gives only its month may be assigned a day in these years, though it began earlier.
        inside = rows["occurred_at"] >= pd.Timestamp(self.years.start)
        return rows if inside.all() else rows[inside].reset_index(drop=True)

    @cached_property
    def windows(self) -> Windows:
        """When in the week each of `rows` happened."""
        return Windows.of(self.rows)


@dataclass(frozen=True, eq=False)
class OutOfSample:
    """A forecast of a past period, made without seeing it, and what happened. Arrays are by cell."""

    period: Period
    expected: np.ndarray
    actual: np.ndarray


def recent_forecast(context: BriefingContext) -> OutOfSample | None:
    """A simple forecast of the last four weeks from past rates, for an area too new for a backtest."""
    history, recent = context.question.known.history, context.last_weeks
    if history.covered_days(Period(history.start, recent.start)) < YEAR_DAYS / 4:
        return None
    features = context.question.builder.on(recent.start, context.question.known).table
    shares = features[["decayed_rate", "kernel_rate"]].to_numpy().sum(1)
    expected = shares / max(shares.sum(), 1e-9) * forecast_level(history, recent).expected
    actual = history.events.during(recent).per_cell(len(shares))
    return OutOfSample(recent, expected * history.recorded_shares(recent), actual)


def tested_forecast(question: Question, model: str, scored: Sequence[PastForecast]) -> OutOfSample | None:
    """A model's forecasts and outcomes, summed over up to a year of consecutive backtest periods."""
    run = list(scored[-question.spec.horizon.per_year :])
    if not run:
        return None
    breaks = [at for at in range(1, len(run)) if run[at].period.start != run[at - 1].period.end]
    run = run[max(breaks, default=0) :]
    return OutOfSample(
        Period(run[0].period.start, run[-1].period.end),
        np.sum([past.expected(model) for past in run], axis=0),
        np.sum([past.actual for past in run], axis=0),
    )
