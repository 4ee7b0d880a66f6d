"""Replays a forecast over the calendar periods before its as-of date, exactly as it would have been made."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import astuple
from typing import TypeVar

import numpy as np
import pandas as pd
import shapely

from crimeforecast.evaluation.past_forecasts import CellForecasts, PastForecast, lowest_deviance
from crimeforecast.hotspots.request import Request
from crimeforecast.hotspots.selection import Selection, select_hotspots, top_cells
from crimeforecast.models import BASELINES, BLEND
from crimeforecast.models.base import Training
from crimeforecast.models.blend import blend, blend_weights
from crimeforecast.models.fitting import fit_model
from crimeforecast.models.level import Level, forecast_level
from crimeforecast.periods import Period
from crimeforecast.pipeline.fingerprints import fingerprint
from crimeforecast.pipeline.forecast.subject import Subject, shortage
from crimeforecast.pipeline.progress import progress
from crimeforecast.pipeline.workers import MAX_LOCAL_PROCESSES, Workers
from crimeforecast.store.cache import Arrays, Cache

Job = TypeVar("Job")
MIN_COVERED_SHARE = 0.5
JOBS_WORTH_SHARING = 6


def backtest(
    subject: Subject, count: int, cache: Cache, workers: Workers
) -> tuple[list[PastForecast], list[PastForecast]]:
    """The warm-up periods that the first blend is weighted on, and the last `count` periods."""
    horizon = subject.spec.horizon
    calendar = horizon.calendar_periods(subject.as_of, count + _blend_memory(subject))
    periods = [period for period in calendar if _can_be_scored(subject, period)]
    trials: list[PastForecast] = []
    for period, arrays in zip(periods, _forecasts(subject, periods, cache, workers), strict=True):
        level = Level(*arrays.pop("level").tolist())
        outlook = blended(
            subject,
            period,
            level,
            {name: expected.astype(float) for name, expected in arrays.items()},
            trials,
        )
        published = published_model(subject, trials[-count:] if count else [])
        trials.append(
            PastForecast(
                outlook,
                subject.history.events.during(period),
                subject.history.covered_share(period),
                published,
            )
        )
    warm_up = [trial for trial in trials if trial.outlook.period not in calendar[len(calendar) - count :]]
    scored = trials[len(warm_up) :]
    _add_lists(subject, scored, cache, workers)
    return warm_up, scored


def blended(
    subject: Subject,
    period: Period,
    level: Level,
    expected: dict[str, np.ndarray],
    earlier: Sequence[PastForecast],
) -> CellForecasts:
    """The fitted models' forecasts, and their blend if it is listed."""
    if not subject.lineup.members:
        return CellForecasts(period, level, expected, {})
    recent = subject.spec.horizon.calendar_periods(period.start, _blend_memory(subject))
    evidence = [(trial.outlook.expected, trial.actual) for trial in earlier if trial.outlook.period in recent]
    weights = blend_weights(subject.lineup.members, evidence)
    return CellForecasts(period, level, {BLEND: blend(expected, weights, level.expected)} | expected, weights)


def published_model(subject: Subject, scored: Sequence[PastForecast]) -> str:
    return (
        lowest_deviance(subject.lineup.listed, scored)
        if subject.spec.publish == "auto"
        else subject.spec.publish
    )


def baseline_lists(request: Request, outlook: CellForecasts, selection: Selection) -> dict[str, np.ndarray]:
    return {name: top_cells(request, outlook.expected[name], like=selection) for name in BASELINES}


def _blend_memory(subject: Subject) -> int:
    """How many periods a blend is weighted on: the last quarter's, or else the last one."""
    return max(1, subject.spec.horizon.per_year // 4) if subject.lineup.members else 0


def _can_be_scored(subject: Subject, period: Period) -> bool:
    covered = subject.history.covered_share(period) >= MIN_COVERED_SHARE
    return covered and not shortage(subject.spec, subject.history, period.start - subject.lag)


def _forecasts(subject: Subject, periods: list[Period], cache: Cache, workers: Workers) -> list[Arrays]:
    """Past periods use untuned settings, since tuning has seen them."""
    names = subject.lineup.fitted
    keys = {
        period: fingerprint("forecasts", subject.inputs_before(period.start), names) for period in periods
    }
    missing = [period for period in periods if keys[period] not in cache]
    elsewhere = workers.remote or len(missing) >= JOBS_WORTH_SHARING or "cubist" in names

    def start(period: Period) -> "tuple[Period, Future[Arrays]]":
        known_until = period.start - subject.lag
        features = subject.builder.on(period.start, known_until)
        training = subject.training_sets.on(known_until, features)
        level = forecast_level(subject.history.before(known_until), period)
        return period, workers.submit(_fit_all, names, training, features.table, level, elsewhere=elsewhere)

    jobs = _ahead(map(start, missing), elsewhere)
    for period, job in progress(jobs, len(missing), f"{subject.spec.name}: backtest forecasts"):
        cache[keys[period]] = job.result()
    return [cache[keys[period]] for period in periods]


def _fit_all(names: Sequence[str], training: Training, features: pd.DataFrame, level: Level) -> Arrays:
    expected = {
        name: fit_model(name, None, training, features, level, False).expected.astype(np.float32)
        for name in names
    }
    return expected | {"level": np.array(astuple(level))}


def _add_lists(subject: Subject, trials: list[PastForecast], cache: Cache, workers: Workers) -> None:
    spec, excluded = subject.spec, subject.excluded.wkb if subject.excluded else None
    limits = (
        spec.hotspots,
        spec.hotspot_shape,
        excluded,
        spec.hotspots_per_district and (spec.hotspots_per_district, subject.district_numbers),
    )

    def request(trial: PastForecast) -> Request:
        return subject.request(trial.outlook.period, trial.outlook.expected[trial.published])

    keys = {
        trial: fingerprint(
            "list",
            subject.inputs_before(trial.outlook.period.start),
            trial.outlook.expected[trial.published],
            limits,
        )
        for trial in trials
    }
    missing = [trial for trial in trials if keys[trial] not in cache]
    elsewhere = spec.hotspot_shape == "fitted" and (workers.remote or len(missing) >= JOBS_WORTH_SHARING)
    jobs = _ahead(
        ((trial, workers.submit(_select, request(trial), elsewhere=elsewhere)) for trial in missing),
        elsewhere,
    )
    for trial, job in progress(jobs, len(missing), f"{spec.name}: backtest lists"):
        cache[keys[trial]] = job.result()
    for trial in trials:
        arrays = cache[keys[trial]]
        trial.selection = Selection(
            shapely.from_wkb(arrays["wkb"].astype(object)),
            arrays["expected"],
            arrays["cells"],
            arrays["shape"].item(),
            None,
        )
        trial.baseline_cells = baseline_lists(request(trial), trial.outlook, trial.selection)


def _select(request: Request) -> Arrays:
    selection = select_hotspots(request)
    wkb = shapely.to_wkb(selection.shapes, hex=True).astype(str)
    return {
        "wkb": wkb,
        "expected": selection.expected,
        "cells": selection.cells,
        "shape": np.array(selection.shape),
    }


def _ahead(jobs: Iterable[Job], elsewhere: bool) -> Iterator[Job]:
    """Starts enough jobs early to keep the workers busy, without holding every period's inputs in memory."""
    started: deque[Job] = deque()
    for job in jobs:
        started.append(job)
        if not elsewhere or len(started) > MAX_LOCAL_PROCESSES:
            yield started.popleft()
    yield from started
