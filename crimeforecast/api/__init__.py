"""The Python interface: the engine behind `crimeforecast run`, on GeoDataFrames. It writes no file."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from contextlib import closing
from datetime import date
from numbers import Integral
from typing import Any, TypeAlias

import geopandas as gpd

from crimeforecast.api.frames import day_of, question_from
from crimeforecast.api.results import BacktestResult, ForecastResult, NightsResult
from crimeforecast.api.settings import errors_in_keywords
from crimeforecast.errors import InputError
from crimeforecast.forecasting.engine import backtest_tables, make_forecast
from crimeforecast.forecasting.inputs import EarlierRuns
from crimeforecast.forecasting.nights import replay_nights
from crimeforecast.forecasting.question import MAX_DAYS_AHEAD
from crimeforecast.periods import Period
from crimeforecast.workers import Workers

Shapes: TypeAlias = gpd.GeoDataFrame | gpd.GeoSeries


@errors_in_keywords()
def forecast(
    incidents: gpd.GeoDataFrame,
    boundary: Shapes,
    *,
    as_of: date | str | None = None,
    horizon: str = "1 year",
    hotspots: int = 100,
    offences: str | Sequence[str] | None = None,
    models: Sequence[Any] | Mapping[str, Any] | None = None,
    places: gpd.GeoDataFrame | Mapping[str, Shapes] | None = None,
    demographics: gpd.GeoDataFrame | None = None,
    tune: bool = False,
    executor: Executor | None = None,
    **settings: Any,
) -> ForecastResult:
    """Forecast the incidents in each grid cell, and fit hotspots to the street.

    Models learn from the twelve months before `as_of` and are compared in a backtest. The best, most often
    their blend, says where; the area's recent level and season say how many. Hotspots are rectangles of one
    cell's area, placed where most is expected. Nothing dated or reported on or after `as_of` is used.

    Parameters
    ----------
    incidents
        Points in any CRS, with a `date` column. These are used too, if present: `offence`, `address`,
        `district`, `domestic`, `premises`, `status`, `id`, `count` (-1 retracts), `end_date` and `reported`.
        Rows with no point are placed from their `address` and its `town` or `city`; with `addresses`, a plain
        DataFrame will do.
    boundary
        The area's polygons, in any CRS.
    as_of
        The first day forecast. By default, the day after the data ends. With an earlier day, the forecast
        is also scored on what then happened: see `kind == "test"` in `metrics`.
    horizon
        The length of the period, such as "1 week", "4 weeks", "1 quarter" or "1 year".
    hotspots
        How many to list.
    offences
        Labels, or patterns with `*`. By default all crime counts but sexual and domestic offences.
    models
        Names of built-in models, such as "blend" or "nb2", and any scikit-learn regressors. A mapping gives
        the regressors their names. If only regressors are given, they join the default models and blend.
    places
        Bars, schools and the like: a table with a `class` column, and perhaps `name` and `date`; or a
        mapping from each class to its shapes.
    demographics
        Polygons such as census tracts. Say how to use their columns with `predictors={"income": "mi16",
        "poverty": ["poor", "people"]}`, and for the audit with `population="people"` and
        `groups={"black": "black_people"}`.
    tune
        Search the settings of the forest and Cubist first, if they are listed.
    executor
        Where models are fitted. By default, on this machine.
    **settings
        Any other key of `[[forecast]]`, such as `categories`, `harm`, `hotspot_shape` or `backtest_periods`;
        of `[area]`, such as `cell_size="150 m"`, `crs` or `timezone`, with `districts` and `streets` as
        GeoDataFrames; of `[[demographics]]`; the tables `shifts` and `coverage`; `corrections` for
        `[offences]`; and `columns`, the keys of `[[incidents]]`, as in `columns={"date": "DateOccur"}`.
        `addresses` is a table, or a list of them, of address points, crossings or centrelines with ranges.
        Lengths carry a unit: m, km, ft or mi.

    Returns
    -------
    ForecastResult
        With `hotspots`, `cells`, `metrics`, `map()` and a summary that `print` shows. Expected counts are
        incidents over the whole period, and `lower` and `upper` bound a 90% interval. `rows` says how many of
        the incidents were counted, and why the others were not.

    Raises
    ------
    crimeforecast.errors.InputError
        If an input or a setting is wrong, or the history is too short.
    """
    settings |= {"horizon": horizon, "hotspots": hotspots, "offences": offences}
    question, intake = question_from(
        incidents, boundary, as_of=as_of, models=models, places=places, demographics=demographics, **settings
    )
    with closing(Workers(executor)) as workers:
        result = make_forecast(question, EarlierRuns(), cache={}, workers=workers, tune=tune)
    return ForecastResult.of_forecast(question, result, intake)


@errors_in_keywords()
def backtest(
    incidents: gpd.GeoDataFrame,
    boundary: Shapes,
    *,
    periods: int | None = None,
    executor: Executor | None = None,
    **settings: Any,
) -> BacktestResult:
    """Score every model, and the hotspot list, on past periods, against plain past counts.

    Periods follow the calendar. Each is forecast from what was known on its first day, with the blend's
    weights and the choice of model learnt from the periods before it.

    Parameters
    ----------
    incidents, boundary, executor, **settings
        As for `forecast`. The last period ends by `as_of`.
    periods
        How many to score: by default ten, or a year's worth if that is more. Fewer if the history is short.

    Returns
    -------
    BacktestResult
        With `metrics` for each model and period, and `gains`: the share more incidents that each model's
        top cells held than the best baseline's, with a 90% interval.
    """
    question, intake = question_from(incidents, boundary, periods=periods, **settings)
    with closing(Workers(executor)) as workers:
        return BacktestResult.of(backtest_tables(question, periods, cache={}, workers=workers), intake)


@errors_in_keywords()
def nights(
    incidents: gpd.GeoDataFrame,
    boundary: Shapes,
    *,
    start: date | str,
    end: date | str,
    top: int = 50,
    tune: bool = False,
    executor: Executor | None = None,
    **settings: Any,
) -> NightsResult:
    """Replay each morning as `crimeforecast run` would have published it: tonight's places, and flare-ups.

    A morning uses nothing dated or reported on or after its day. The first list is issued on `start`, and
    the next whenever `reissue` says: by default monthly.

    Parameters
    ----------
    incidents, boundary, executor, **settings
        As for `forecast`, without `as_of`. Flare-ups are sought in all offences that count by default,
        whichever are forecast.
    start, end
        The first morning, and the day after the last.
    top
        How many of each night's places to keep.
    tune
        Search the models' settings once, as of `start`.

    Returns
    -------
    NightsResult
        With `places` and `flare_ups`, which have the columns of the views `tonight` and `flare_ups`, and a
        row for each `day`.
    """
    days = Period(day_of(start, "start"), day_of(end, "end"))
    if days.days < 1:
        raise InputError(f"`end` is the day after the last morning, so it must be later than {days.start}.")
    if not isinstance(top, Integral) or top < 1:
        raise InputError(f"`top` is {top!r}. Give a whole number of places, 1 or more.")
    if "as_of" in settings:
        raise InputError("`nights` takes `start` and `end` in place of `as_of`.")
    question, intake = question_from(incidents, boundary, as_of=days.start, **settings)
    data_end = question.inputs.incidents.feeds.end
    if (days.end - data_end).days > MAX_DAYS_AHEAD:
        raise InputError(f"`end` is over {MAX_DAYS_AHEAD} days after the incidents end, on {data_end}.")
    with closing(Workers(executor)) as workers:
        return NightsResult.of(question, replay_nights(question, days, workers, tune=tune), top, intake)
