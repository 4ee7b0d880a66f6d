"""The flow that runs every night. It takes the paths of a configuration and of its output folder."""

from prefect import flow
from prefect.client.schemas.objects import State

from crimeforecast.flows.job import mail_crash, run_job


@flow(name="crimeforecast-nightly", on_crashed=[mail_crash])
def nightly(config: str, out: str | None = None) -> State:
    """Pull, retrain, score, publish, report and mail."""
    return run_job(config, out, annual=False)
