"""Puts each area's flows on their schedules, and runs them as they fall due."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from datetime import UTC, datetime

from prefect.client.orchestration import get_client
from prefect.deployments.runner import EntrypointType
from prefect.runner import Runner
from prefect.schedules import Cron
from prefect.settings import get_current_settings
from prefect.states import Scheduled

from crimeforecast.config import Config
from crimeforecast.config.schedule import Schedule
from crimeforecast.errors import CrimeForecastError
from crimeforecast.flows.annual import annual
from crimeforecast.flows.areas import prefect_name
from crimeforecast.flows.local_server import local_server
from crimeforecast.flows.nightly import nightly
from crimeforecast.operations.status import missed_run, read_status
from crimeforecast.store import STATE_FILE

log = logging.getLogger(__name__)


def serve_areas(areas: Sequence[Config], port: int, at_once: int, run_now: bool) -> None:
    """Schedules the areas' flows and runs them, at most `at_once` at a time, until it is interrupted.

    A local server is started on `port` unless PREFECT_API_URL names one. `run_now` starts a nightly run for
    each area at once. Each run is a process of its own, so one that crashes stops no other.
    """
    with nullcontext() if get_current_settings().api.url else local_server(port):
        with get_client(sync_client=True) as client:
            if error := client.api_healthcheck():
                raise CrimeForecastError(
                    "The Prefect server that PREFECT_API_URL names does not answer. Start it, or unset that "
                    f"to have a local one. {error}"
                )
        runner = Runner(name="crimeforecast", limit=at_once)
        for config in areas:
            _deploy(runner, config, run_now)
        with suppress(KeyboardInterrupt):
            asyncio.run(runner.start())


def _deploy(runner: Runner, config: Config, run_now: bool) -> None:
    schedule, zone = config.schedule or Schedule(), config.area.timezone
    deployments = {
        name: runner.add_deployment(
            flow.to_deployment(
                prefect_name(config),
                schedule=Cron(recurrence.cron, timezone=zone),
                parameters={"config": str(config.path), "out": str(config.out)},
                entrypoint_type=EntrypointType.MODULE_PATH,
            )
        )
        for name, flow, recurrence in (
            ("nightly", nightly, schedule.nightly),
            ("annual", annual, schedule.annual),
        )
    }
    log.info(
        "%s: nightly at %s, annual on %s, in %s", config.area.name, schedule.nightly, schedule.annual, zone
    )
    if overdue := _run_to_start(config, run_now):
        name, due = overdue
        log.info("%s: starting the %s run that was due at %s UTC", config.area.name, name, f"{due:%F %R}")
        with get_client(sync_client=True) as client:
            client.create_flow_run_from_deployment(deployments[name], state=Scheduled(scheduled_time=due))


def _run_to_start(config: Config, run_now: bool) -> tuple[str, datetime] | None:
    """The flow to start at once and when it was due, or None.

    Prefect schedules nothing while its server is down, so missed runs are found from the area's own store.
    """
    now = datetime.now(UTC)
    try:
        runs = read_status(config.out).runs if (config.out / STATE_FILE).exists() else []
    except CrimeForecastError:
        return "nightly", now  # that run meets the same fault, and tells the operator
    return missed_run(config, runs, now) or (("nightly", now) if run_now else None)
