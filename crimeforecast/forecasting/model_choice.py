"""Uses earlier periods' results to weight the blend, and to choose the model to publish."""

from collections.abc import Sequence

import numpy as np

from crimeforecast.evaluation.past_forecasts import CellForecasts, PastForecast, lowest_deviance
from crimeforecast.forecasting.question import Question
from crimeforecast.models import BLEND
from crimeforecast.models.blend import blend, blend_weights
from crimeforecast.models.level import Level
from crimeforecast.periods import Period


def blend_memory(question: Question) -> int:
    """How many periods the blend is weighted on: a quarter's worth, or at least one. 0 with no blend."""
    return max(1, question.spec.horizon.per_year // 4) if question.lineup.members else 0


def blended(
    question: Question,
    period: Period,
    level: Level,
    expected: dict[str, np.ndarray],
    recent: Sequence[PastForecast],
) -> CellForecasts:
    """The models' `expected` counts and, if it is listed, their blend, weighted on the `recent` periods."""
    if not question.lineup.members:
        return CellForecasts(period, level, expected, weights={})
    weights = blend_weights(question.lineup.members, [(past.cells.expected, past.actual) for past in recent])
    return CellForecasts(period, level, {BLEND: blend(expected, weights, level.expected)} | expected, weights)


def published_model(question: Question, earlier: Sequence[PastForecast]) -> str:
    """The model that `publish` names or, for "auto", the one with the lowest deviance in `earlier`."""
    asked = question.spec.publish
    return lowest_deviance(question.lineup.listed, earlier) if asked == "auto" else asked
