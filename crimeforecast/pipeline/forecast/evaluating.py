"""The evaluate stage: scores of past forecasts, and of a replay's own period, into the store."""

from collections.abc import Sequence

import pandas as pd

from crimeforecast.evaluation import scorecard
from crimeforecast.evaluation.diagnostics import Scored
from crimeforecast.evaluation.past_forecasts import PastForecast
from crimeforecast.hotspots.overlay import cell_shares
from crimeforecast.hotspots.selection import Selection
from crimeforecast.periods import YEAR, Period
from crimeforecast.pipeline.forecast.backtest import baseline_lists
from crimeforecast.pipeline.forecast.diagnostics import store_diagnostics
from crimeforecast.pipeline.forecast.scoring import Trained
from crimeforecast.pipeline.forecast.subject import Subject
from crimeforecast.store.database import Store

BY_KIND = ("metrics", "interval_coverage")


def replay_trial(subject: Subject, trained: Trained, selection: Selection) -> PastForecast | None:
    """A replay's own period, as far as the data goes."""
    if subject.whole is None or not (covered := subject.whole.covered_share(subject.period)):
        return None
    baselines = baseline_lists(subject.request(subject.period, trained.expected), trained.outlook, selection)
    return PastForecast(
        trained.outlook,
        subject.whole.events.during(subject.period),
        covered,
        trained.published,
        selection,
        baselines,
        issued=True,
    )


def store_scores(
    store: Store,
    subject: Subject,
    warm_up: list[PastForecast],
    scored: list[PastForecast],
    test: PastForecast | None,
) -> None:
    name, hotspots = subject.spec.name, subject.spec.hotspots
    trials: Sequence[PastForecast] = [*scored, test] if test else scored
    metrics, coverage, chances = [], [], []
    for position, trial in enumerate(trials):
        kind = "test" if trial is test else "backtest"
        metrics.append(
            scorecard.metrics(trial, subject.layout.grid, hotspots, subject.lineup.baseline).assign(kind=kind)
        )
        inside, sums = scorecard.calibration(trial, [*warm_up, *scored[:position]])
        coverage.append(inside.assign(kind=kind))
        chances.append(sums)
    tables = {
        "metrics": pd.concat(metrics) if trials else pd.DataFrame(),
        "interval_coverage": pd.concat(coverage) if trials else pd.DataFrame(),
        "reliability": scorecard.reliability(chances) if trials else pd.DataFrame(),
        "model_gains": scorecard.gains(scored, hotspots),
    }
    for table, rows in tables.items():
        # A backtest on its own leaves a replay's test period in place.
        store.delete(table, forecast=name, **({"kind": "backtest"} if table in BY_KIND else {}))
        store.append(table, rows, forecast=name)


def store_model_diagnostics(
    store: Store, subject: Subject, trained: Trained, hotspots: Selection, latest: PastForecast | None
) -> None:
    grid, training, year = (
        subject.layout.grid,
        trained.training,
        Period(YEAR.shift(subject.as_of, -1), subject.as_of),
    )
    scored = [
        Scored(name, "in", year, fit.fitted, training.counts, training.weights)
        for name, fit in trained.fits.items()
    ]
    if latest:
        scored += [
            Scored(name, "out", latest.outlook.period, latest.expected(name), latest.actual)
            for name in latest.outlook.expected
        ]
    listed = cell_shares(grid, hotspots.shapes).sum(axis=0) >= 0.25
    store_diagnostics(store, subject.spec.name, grid, trained.features.published, listed, scored)
