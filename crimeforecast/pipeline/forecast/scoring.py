"""The train and score stages: fit on the rolling year, and store the coming period's forecast."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pandas as pd
import pyarrow as pa

from crimeforecast.evaluation.intervals import Spread, fit_spread, tally
from crimeforecast.evaluation.past_forecasts import CellForecasts, PastForecast, cell_spread
from crimeforecast.features.table import Features
from crimeforecast.models.base import Settings, Training
from crimeforecast.models.fitting import Fit, fit_model
from crimeforecast.models.level import forecast_level
from crimeforecast.periods import YEAR_DAYS, Period
from crimeforecast.pipeline.forecast.backtest import blended, published_model
from crimeforecast.pipeline.forecast.subject import Subject
from crimeforecast.pipeline.records import Records
from crimeforecast.pipeline.workers import Workers
from crimeforecast.store.database import Store

RECENT_DAYS = 28


@dataclass(frozen=True, eq=False)
class Trained:
    features: Features
    training: Training
    fits: dict[str, Fit]
    outlook: CellForecasts
    published: str
    spread: Spread  # of a cell's count, without the level's uncertainty

    @property
    def expected(self) -> np.ndarray:
        return self.outlook.expected[self.published]


def train(
    subject: Subject,
    warm_up: list[PastForecast],
    scored: list[PastForecast],
    tuned: Mapping[str, Settings],
    workers: Workers,
) -> Trained:
    features = subject.builder.on(subject.as_of)
    training = subject.training_sets.on(subject.as_of, features)
    level = forecast_level(subject.history, subject.period)
    # Cubist holds the interpreter and one core, so it starts first, in a process of its own.
    jobs = {
        name: workers.submit(
            fit_model,
            name,
            tuned.get(name),
            training,
            features.table,
            level,
            True,
            elsewhere=workers.remote or name == "cubist",
        )
        for name in sorted(subject.lineup.fitted, key=lambda name: name != "cubist")
    }
    fits = {name: jobs[name].result() for name in subject.lineup.fitted}
    earlier = [*warm_up, *scored]
    outlook = blended(
        subject, subject.period, level, {name: fit.expected for name, fit in fits.items()}, earlier
    )
    published = published_model(subject, scored)
    spread = cell_spread(published, earlier) if earlier else _baseline_spread(training, fits)
    return Trained(features, training, fits, outlook, published, spread)


def store_forecast(
    store: Store, subject: Subject, trained: Trained, scored: Sequence[PastForecast], records: Records
) -> None:
    name, grid, period, outlook = subject.spec.name, subject.layout.grid, subject.period, trained.outlook
    labels = {"forecast": name, "period_start": period.start, "period_end": period.end}
    store.append("cell_features", _long(trained.features.published, "feature", "value"), forecast=name)
    store.append(
        "forecasts", _long(pd.DataFrame(outlook.expected, index=grid.cell_ids), "model", "expected"), **labels
    )
    cells = (
        trained.spread.with_level(outlook.level.variance).intervals(trained.expected).drop(columns="promised")
    )
    store.append(
        "latest_forecast",
        cells.assign(cell_id=grid.cell_ids, expected=trained.expected),
        model=trained.published,
        **labels,
    )
    total = trained.expected.sum(keepdims=True)
    # A model that is not scaled to the area's level is as unsure of it as the two disagree.
    disagreement = float(np.log((total[0] + 1) / (outlook.level.expected + 1)) ** 2)
    [area] = (
        Spread(trained.spread.clumping, outlook.level.variance + disagreement)
        .intervals(total)
        .to_dict("records")
    )
    store.insert(
        "forecast_summary",
        as_of=subject.as_of,
        replay=subject.replay,
        horizon=str(subject.spec.horizon),
        data_until=subject.history.until,
        expected=float(total[0]),
        lower=area["lower"],
        upper=area["upper"],
        published_model=trained.published,
        published_reason=_reason(subject, scored),
        **labels,
    )
    tables = {
        "forecast_offences": pa.table(
            {"offence": pa.array(records.labels(subject.spec.offences), pa.string())}
        ),
        "coverage_gaps": pd.DataFrame(
            [(gap.start, gap.end) for gap in subject.gaps], columns=["gap_start", "gap_end"]
        ),
        "exclusions": pd.DataFrame(
            {
                "name": list(subject.exclusions),
                "wkt": grid.to_wkt(np.array(list(subject.exclusions.values()), object)),
            }
        ),
        "blend_weights": pd.DataFrame(outlook.weights.items(), columns=["model", "weight"]),
        "private.tested_forecast": _tested_forecast(subject, trained.published, scored),
        "private.recent_forecast": _recent_forecast(subject, trained.published, scored),
    }
    for table, rows in tables.items():
        store.append(table, rows, forecast=name)
    for model, fit in trained.fits.items():
        for table, rows in fit.tables.items():
            store.append(table, rows, forecast=name, model=model)


def _long(wide: pd.DataFrame, name: str, value: str) -> pa.Table:
    """A row for each cell and column."""
    columns = pa.DictionaryArray.from_arrays(
        np.arange(wide.shape[1], dtype=np.int32).repeat(len(wide)), list(wide)
    )
    return pa.table(
        {"cell_id": np.tile(wide.index, wide.shape[1]), name: columns, value: wide.to_numpy().ravel("F")}
    )


def _baseline_spread(training: Training, fits: Mapping[str, Fit]) -> Spread:
    """With no backtest, a model's errors on its own training rows would flatter it. Past counts' do not."""
    expected = np.mean([fits[name].fitted for name in ("three_years", "kde")], axis=0)
    expected *= (training.weights @ training.counts + 1) / (training.weights @ expected + 1)
    return fit_spread([tally(expected, training.counts, training.weights)], Spread())


def _reason(subject: Subject, scored: Sequence[PastForecast]) -> str:
    if subject.spec.publish != "auto":
        return "The configuration names it."
    if not scored:
        return "It is listed first, and there is no backtest to choose by."
    periods = f"{len(scored)} backtest period{'s' if len(scored) > 1 else ''}"
    return f"It had the lowest error (Poisson deviance) over {periods}."


def _recent_forecast(subject: Subject, model: str, scored: Sequence[PastForecast]) -> pd.DataFrame:
    """The last four covered weeks, as they would have been forecast before they began."""
    history = subject.history
    recent = Period(history.until - timedelta(RECENT_DAYS), history.until)
    if history.covered_days(Period(history.start, recent.start)) < YEAR_DAYS / 4:
        return pd.DataFrame()
    maps = [trial.outlook.expected[model] for trial in scored if trial.outlook.period.start <= recent.start]
    shares = (
        maps[-1]
        if maps
        else subject.builder.on(recent.start).table[["decayed_rate", "kernel_rate"]].sum(axis=1).to_numpy()
    )
    total = forecast_level(history, recent).expected * history.covered_share(recent)
    rows = {"cell_id": subject.layout.grid.cell_ids, "expected": shares / max(shares.sum(), 1e-9) * total}
    return pd.DataFrame(rows).assign(period_start=recent.start, period_end=recent.end)


def _tested_forecast(subject: Subject, model: str, scored: Sequence[PastForecast]) -> pd.DataFrame:
    """The sum over the last unbroken run of backtest periods, up to a year of them."""
    trials = list(scored[-subject.spec.horizon.per_year :])
    periods = [trial.outlook.period for trial in trials]
    if not trials:
        return pd.DataFrame()
    first = max((n for n in range(1, len(periods)) if periods[n].start != periods[n - 1].end), default=0)
    expected = np.sum([trial.expected(model) for trial in trials[first:]], axis=0)
    rows = pd.DataFrame({"cell_id": subject.layout.grid.cell_ids, "expected": expected})
    return rows.assign(period_start=periods[first].start, period_end=periods[-1].end)
