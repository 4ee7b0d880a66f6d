"""The flow that runs once a year. It is the nightly job, with the work that is too slow for every night."""

from prefect import flow
from prefect.client.schemas.objects import State

from crimeforecast.flows.job import mail_crash, run_job


@flow(name="crimeforecast-annual", on_crashed=[mail_crash])
def annual(config: str, out: str | None = None) -> State:
    """Reconcile every feed, refresh places and census data, retune, backtest at length and keep a report."""
    return run_job(config, out, annual=True)
