"""The stages that each forecast goes through, from its backtest to its briefing."""

from collections.abc import Callable
from dataclasses import dataclass, field

from crimeforecast.evaluation.past_forecasts import PastForecast
from crimeforecast.hotspots.selection import select_hotspots
from crimeforecast.pipeline.forecast import evaluating, lists, scoring, tuning
from crimeforecast.pipeline.forecast.backtest import backtest
from crimeforecast.pipeline.forecast.briefing import store_briefing
from crimeforecast.pipeline.forecast.subject import Subject
from crimeforecast.pipeline.forecast.tracking import track_lists
from crimeforecast.pipeline.records import Records
from crimeforecast.pipeline.workers import Workers
from crimeforecast.store.cache import Cache
from crimeforecast.store.database import Store

LONG_BACKTEST_PERIODS = 10


@dataclass
class Forecasting:
    """Each stage leaves on this object what the later ones need."""

    store: Store
    subject: Subject
    records: Records
    workers: Workers
    configured: list[str]  # the names of all the area's forecasts
    warm_up: list[PastForecast] = field(init=False)
    scored: list[PastForecast] = field(init=False)
    trained: scoring.Trained = field(init=False)

    def stages(self, tune: bool, annual: bool) -> dict[str, Callable[[], None]]:
        stages = {
            "backtest": self.backtest,
            "tune": self.tune if tune or annual else None,
            "train": self.train,
            "score": self.score,
            "long backtest": self.long_backtest if annual else None,
            "evaluate": self.evaluate,
        }
        return {name: work for name, work in stages.items() if work}

    def backtest(self) -> None:
        cache = Cache(self.store, self.subject.spec.name)
        self.warm_up, self.scored = backtest(
            self.subject, self.subject.spec.backtest_count, cache, self.workers
        )
        cache.drop_unused()
        tuning.drop_stale_tuning(self.store, self.subject.spec.name, self.subject.settings)

    def long_backtest(self, periods: int | None = None) -> None:
        """Scores more periods than the forecast is built on, and changes no forecast."""
        spec = self.subject.spec
        periods = periods or max(LONG_BACKTEST_PERIODS, spec.horizon.per_year, spec.backtest_count)
        self.warm_up, self.scored = backtest(
            self.subject, periods, Cache(self.store, spec.name), self.workers
        )
        evaluating.store_scores(self.store, self.subject, self.warm_up, self.scored, None)

    def tune(self) -> None:
        subject = self.subject
        training = subject.training_sets.on(subject.as_of, subject.builder.on(subject.as_of))
        tuning.tune(
            self.store, subject.spec.name, subject.as_of, training, subject.lineup.fitted, self.workers.map
        )

    def train(self) -> None:
        tuned = tuning.tuned_settings(self.store, self.subject.spec.name, self.subject.as_of)
        self.trained = scoring.train(self.subject, self.warm_up, self.scored, tuned, self.workers)

    def score(self) -> None:
        store, subject, trained = self.store, self.subject, self.trained
        list_id = lists.list_in_force(store, subject)
        scoring.store_forecast(store, subject, trained, self.scored, self.records)
        if list_id is None:
            selection = select_hotspots(subject.request(subject.period, trained.expected))
            list_id = lists.issue_list(store, subject, trained, selection, self.scored)
        store.execute("forecast/put_in_force", forecast=subject.spec.name, list_id=list_id)

    def evaluate(self) -> None:
        store, subject, name, grid = (
            self.store,
            self.subject,
            self.subject.spec.name,
            self.subject.layout.grid,
        )
        hotspots = lists.selection_in_force(store, subject)
        test = evaluating.replay_trial(subject, self.trained, hotspots)
        evaluating.store_scores(store, subject, self.warm_up, self.scored, test)
        evaluating.store_model_diagnostics(
            store, subject, self.trained, hotspots, test or next(reversed(self.scored), None)
        )
        track_lists(store, grid, self.records, name, self.configured)
        store_briefing(store, name, grid)
