"""Runs one area's pipeline inside a Prefect flow, with a task for each stage, and returns the flow's state.

The nightly and annual flows both use it. It retries the stages that are safe to repeat, mails the operator on
failure, and skips a run that a later one has made needless.
"""

import json
import logging
from collections.abc import Callable
from concurrent.futures import Executor
from datetime import datetime
from functools import partial
from typing import Any

from prefect import task
from prefect.artifacts import create_table_artifact
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import FlowRun, State
from prefect.runtime import flow_run
from prefect.states import Completed, Failed

from crimeforecast.cluster import dask_runner
from crimeforecast.config import Config, load_config
from crimeforecast.config.schedule import Schedule
from crimeforecast.errors import CrimeForecastError, InputError
from crimeforecast.flows.areas import prefect_name
from crimeforecast.operations.status import has_run_since, read_status
from crimeforecast.pipeline.commands import failure_mailed
from crimeforecast.store import STATE_FILE, locked, open_state
from crimeforecast.store.failures import describe_failure

# The other stages share one transaction, which cannot be undone in part: a second try would repeat rows.
RETRIED_STAGES = ("pull", "publish", "report", "exports", "mail", "artifacts")
ARTIFACTS = {"forecasts": "summaries/run", "gains": "summaries/backtest", "metrics": "status/metrics"}
WAIT_FOR_OTHER_RUN_SECONDS = 12 * 3600


def run_job(config_path: str, out: str | None, annual: bool) -> State:
    """Runs the nightly or `annual` job for a configuration, with output in `out`. It must be called in a
    flow.

    An expected failure is returned as a `Failed` state with a message for the user, and is not raised.
    """
    try:
        config = load_config(config_path, out)
    except InputError as error:
        return Failed(message=str(error), data=error)
    schedule, due = config.schedule or Schedule(), flow_run.scheduled_start_time
    try:
        with failure_mailed(config):
            if schedule.dask and schedule.dask_runs == "everything":
                with dask_runner(schedule.dask) as runner:
                    where = {"config_path": str(config.path), "out": str(config.out)}
                    ran = runner.submit(_run_on_worker, where | {"annual": annual, "due": due}).result()
            else:
                ran = _run(config, annual, due, None)
    except (CrimeForecastError, OSError) as error:
        return Failed(message=describe_failure(config, error), data=error)
    if not ran:
        return Completed(name="Skipped", message="Another run has started since this one was due.")
    return Completed(message=f"Report: {config.out / 'reports' / 'index.html'}")


def mail_crash(flow: object, flow_run: FlowRun, state: State) -> None:
    """Prefect's hook for a run whose process was killed, and so could not mail the operator itself."""
    from crimeforecast.report.mail.sending import mail_failure

    config = load_config(flow_run.parameters["config"], flow_run.parameters.get("out"))
    mail_failure(config, f"The run was cut short. {state.message}")


def _run(config: Config, annual: bool, due: datetime, executor: Executor | None) -> bool:
    """Runs the stages and returns True, or returns False if another run has started since this one was `due`.

    After downtime Prefect starts every run that was missed, and the first does the work of all.
    """
    from crimeforecast.pipeline import stages

    stage = partial(_as_task, config.schedule or Schedule())
    with locked(config.out, WAIT_FOR_OTHER_RUN_SECONDS):
        if (config.out / STATE_FILE).exists() and has_run_since(read_status(config.out).runs, due, annual):
            return False
        stages.run(config, stages.Options(annual=annual, unattended=True, executor=executor), stage)
        stage("artifacts", None, partial(_create_artifacts, config))
    return True


@task(name="area", task_run_name="area", cache_policy=NO_CACHE, persist_result=False)
def _run_on_worker(config_path: str, out: str, annual: bool, due: datetime) -> bool:
    from distributed import worker_client

    # This frees the worker's thread, or areas waiting for their fits could fill the whole cluster.
    with worker_client() as client:
        return _run(load_config(config_path, out), annual, due, client.get_executor(pure=False))


def _as_task(schedule: Schedule, stage: str, forecast: str | None, work: Callable[[], Any]) -> Any:
    """Runs `work` as a task. It is called and not submitted, so it keeps this thread's store connection."""

    @task(
        name=stage,
        # Prefect formats this name, so a forecast's own braces are doubled.
        task_run_name=f"{forecast}: {stage}".replace("{", "{{").replace("}", "}}") if forecast else stage,
        retries=schedule.retries if stage in RETRIED_STAGES else 0,
        retry_delay_seconds=schedule.retry_seconds,
        retry_condition_fn=lambda task, task_run, state: not isinstance(state.data, InputError),
        cache_policy=NO_CACHE,
        persist_result=False,
    )
    def run_stage() -> Any:
        return work()

    return run_stage()


def _create_artifacts(config: Config) -> None:
    """Shows the run's summary tables in Prefect's pages."""
    with open_state(config.out) as store:
        for name, query in ARTIFACTS.items():
            if rows := store.query_records(query):
                create_table_artifact(
                    json.loads(json.dumps(rows, default=str)), key=f"{prefect_name(config)}-{name}"
                )


def _without_expected_traceback(record: logging.LogRecord) -> bool:
    if record.exc_info and isinstance(record.exc_info[1], CrimeForecastError):
        record.exc_info = None
    return True


for _name in ("prefect.task_runs", "prefect.flow_runs"):
    logging.getLogger(_name).addFilter(_without_expected_traceback)
