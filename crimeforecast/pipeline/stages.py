"""Runs a configuration's stages in order, for the command line, the flows and Python callers.

A run pulls, ingests, forecasts, reads visits, plans patrols, publishes, and writes reports, exports and mail.

Everything between the pull and the plans is one transaction, so a run that fails there changes nothing.
Heavy modules are imported where they are needed, since a run with nothing new needs none of them.
"""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import closing, contextmanager, nullcontext
from dataclasses import KW_ONLY, dataclass
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

from crimeforecast.cluster import DaskExecutor
from crimeforecast.config import Config
from crimeforecast.errors import InputError
from crimeforecast.forecasting.lineup import Lineup
from crimeforecast.pipeline.commands import command, publish_results
from crimeforecast.pipeline.history.summary import what_changed
from crimeforecast.pipeline.ingest import ingest
from crimeforecast.pipeline.pull import pull
from crimeforecast.pipeline.trouble import note_attendance, note_trouble
from crimeforecast.report.exports.current import refresh_exports
from crimeforecast.store import open_state
from crimeforecast.store.access import work_folder
from crimeforecast.store.database import Store
from crimeforecast.store.fingerprints import fingerprint
from crimeforecast.store.plans import newest_plan_id
from crimeforecast.workers import Workers

log = logging.getLogger(__name__)

# Called with a stage's name, its forecast's name or None, and the work. The flows make a task of each.
StageRunner = Callable[[str, str | None, Callable[[], Any]], Any]


@dataclass(frozen=True)
class Options:
    """How to do one run. `as_of` is the forecast's first day, if that is not the default."""

    as_of: date | None = None
    _: KW_ONLY
    mail: bool = True
    tune: bool = False
    annual: bool = False  # also reconcile, run the slow models, tune, backtest at length, keep a report
    unattended: bool = False  # nobody is watching, so a file that goes stale is trouble
    executor: Executor | None = None  # where fits run, instead of `schedule.dask` or this machine
    load_ahead: bool = False  # start other processes at once, to import the models' libraries meanwhile


def directly(stage: str, forecast: str | None, work: Callable[[], Any]) -> Any:
    """The plain `StageRunner`: log the stage's name, and do its work in this process."""
    log.info("%s", f"{forecast}: {stage}" if forecast else stage)
    return work()


def run(config: Config, options: Options | None = None, stage: StageRunner = directly) -> Path:
    """Do the whole job, and return the report's front page."""
    options = options or Options()
    with (
        command(config, "annual" if options.annual else "run", changes_results=False) as store,
        _workers(config, options.executor) as workers,
    ):
        _check_forecasts(config)
        if options.load_ahead:
            models = [model for spec in config.forecasts for model in Lineup.of(spec).fitted.values()]
            workers.load_ahead(sorted({name for model in models for name in model.libraries}))
            workers.start_pool(sorted({model.__module__ for model in models if model.own_process}))
        if not store.fingerprint("reports"):
            from crimeforecast.report.pages.render import compile_templates

            workers.share(compile_templates, work_folder(config.out))  # nothing waits for it
        deliveries = store.records("deliveries")
        stage("pull", None, partial(pull, config, store, whole=options.annual))
        with store.transaction():
            note_attendance(store, unattended=options.unattended, replay=options.as_of is not None)
            stage("ingest", None, partial(_ingest, config, store, options.as_of))
            for line in what_changed(deliveries, store.records("deliveries")):
                log.info("%s", line)
            _forecast(config, store, options, workers, stage)
            if config.visits or store.fingerprint("visits"):
                stage("visits", None, partial(_visits, config, store))
            for trial in store.query_records("trials/result_due"):
                from crimeforecast.pipeline.trials import store_result

                stage("trial result", trial["forecast"], partial(store_result, config, store, trial))
        if config.patrol or newest_plan_id(store):
            from crimeforecast.pipeline.plans import update_plans

            stage("plans", None, partial(update_plans, config, store))
        stage("publish", None, partial(publish_results, config, store))
        index = stage("report", None, partial(_report, config, store, year_end=options.annual))
        try:
            if config.exports:
                stage("exports", None, partial(refresh_exports, config, store))
        finally:  # a file that cannot be replaced must not keep the list from its readers
            if options.mail and config.email:
                from crimeforecast.report.mail.sending import send_mail

                stage("mail", None, partial(send_mail, config, store))
    return index


def run_ingest(config: Config, reconcile: bool = False) -> list[str]:
    """Pull and read the sources, and publish `incidents`. Returns what the deliveries did, for the user."""
    with command(config, "ingest", changes_results=False) as store:
        before = store.records("deliveries")
        pull_and_ingest(config, store, reconcile)
        return what_changed(before, store.records("deliveries"))


def pull_and_ingest(config: Config, store: Store, reconcile: bool = False) -> None:
    """Bring the stored inputs and visits up to date. `reconcile` accepts held deliveries.

    Call it outside a transaction.
    """
    pull(config, store, reconcile=reconcile)
    with store.transaction():
        ingest_alone(config, store, reconcile=reconcile)
        if config.visits or store.fingerprint("visits"):
            _visits(config, store, reconcile)


def run_backtest(config: Config, as_of: date | None = None, periods: int | None = None) -> Path:
    """Score every model over many past periods. Forecasts and lists stay as they are."""
    from crimeforecast.pipeline.forecasts import store_backtests

    _check_forecasts(config)
    with command(config, "backtest") as store, _workers(config, None) as workers:
        pull(config, store)
        with store.transaction():
            as_of = _backtest_date(store, as_of)
            ingest_alone(config, store, as_of)
            store_backtests(config, store, workers, as_of, periods)
            store.set_fingerprint("forecasts", "")
        return _report(config, store, year_end=False)


def run_report(config: Config) -> Path:
    """Write the reports again from what is stored."""
    from crimeforecast.report.pages.all_pages import write_reports

    with open_state(config.out, create=False) as store:
        return write_reports(store, config.out)


@contextmanager
def _workers(config: Config, executor: Executor | None) -> Iterator[Workers]:
    address = config.schedule.dask if config.schedule and not executor else None
    with (
        DaskExecutor(address) if address else nullcontext(executor) as chosen,
        closing(Workers(chosen)) as workers,
    ):
        yield workers


def _check_forecasts(config: Config) -> None:
    if not config.forecasts:
        raise InputError(
            f'{config.path} has no [[forecast]] table. Add one, such as:\n[[forecast]]\nname = "all"'
        )
    for spec in config.forecasts:
        Lineup.of(spec)


def _backtest_date(store: Store, asked: date | None) -> date | None:
    """The backtest's as-of date. It must be the stored forecast's, beside which its scores are shown."""
    stored = next((summary["as_of"] for summary in store.records("forecast_summary")), None)
    if asked and stored and asked != stored:
        raise InputError(f"This folder's forecast is as of {stored}. To backtest as of {asked}, use --out.")
    return stored or asked


def _ingest(config: Config, store: Store, as_of: date | None, **how: bool) -> None:
    before, grid_before = store.fingerprint("inputs"), store.records("area")
    ingest(config, store, as_of, **how)
    if store.fingerprint("inputs") != before:
        store.new_revision()
    if store.records("area") != grid_before:
        store.clear_forecasts()  # its cell ids now mean other places
        store.set_fingerprint("forecasts", "")
    note_trouble(config, store)


def ingest_alone(config: Config, store: Store, as_of: date | None = None, **how: bool) -> None:
    """Ingest when no forecast will follow, and score the issued lists again if the inputs have changed.

    `how` are the flags of `ingest`.
    """
    before = store.fingerprint("inputs")
    _ingest(config, store, as_of, **how)
    if store.fingerprint("inputs") != before and store.records("forecast_summary"):
        from crimeforecast.pipeline.scores import score_after_ingest

        score_after_ingest(config, store)


def _forecast(config: Config, store: Store, options: Options, workers: Workers, stage: StageRunner) -> None:
    """Make and store the forecasts, unless nothing that they depend on has changed."""
    [(newest,)], today = store.execute("forecast/newest_row").fetchall(), config.area.today
    paths = [place.path for spec in config.forecasts for place in spec.exclude if place.path]
    inputs = fingerprint(
        [store.fingerprint("inputs"), config.forecasts, config.shifts, config.offences, config.coverage],
        [path.read_bytes() for path in paths if path.is_file()],
        [Lineup.of(spec).identity for spec in config.forecasts],
        [options.as_of, options.tune, options.annual],
        # Files that end in the past give the same forecast on any day, until a list's first day comes.
        today if newest >= today or any(source.remote for source in config.incidents) else None,
        [spec.list_start(today) for spec in config.forecasts if spec.starts],
    )
    if inputs == store.fingerprint("forecasts") and not options.annual:
        summary = store.records("forecast_summary")[0]
        store.execute("runs/set_date", as_of=summary["as_of"], replay=summary["replay"])
        log.info("Nothing has changed, so the forecast as of %s stands", summary["as_of"])
        return

    from crimeforecast.pipeline.forecasts import store_forecasts

    store_forecasts(
        config, store, workers, stage, as_of=options.as_of, tune=options.tune, annual=options.annual
    )
    if options.annual:
        from crimeforecast.pipeline.effects import refresh_effects

        stage("effects", None, partial(refresh_effects, config, store))
    store.set_fingerprint("forecasts", inputs)
    store.new_revision()


def _visits(config: Config, store: Store, reconcile: bool = False) -> None:
    from crimeforecast.pipeline.visits import store_visits

    store_visits(config, store, reconcile)


def _report(config: Config, store: Store, year_end: bool) -> Path:
    """Write the reports if they are out of date or a page is missing, and return the front page."""
    folder = config.out / "reports"

    def state() -> str:
        pages = [(str(page.relative_to(folder)), page.stat().st_size) for page in folder.rglob("*.html")]
        shown = [store.records(table) for table in ("store_version", "data_warnings", "feeds")]
        return fingerprint(sorted(pages), shown, config.output.contact, newest_plan_id(store))

    if state() != store.fingerprint("reports"):
        from crimeforecast.report.pages.all_pages import write_reports
        from crimeforecast.report.pages.render import templates_cached_in

        with templates_cached_in(work_folder(config.out)):
            write_reports(store, config.out, year_end)
        store.set_fingerprint("reports", state())
    return folder / "index.html"
