"""Runs model fits on a Dask cluster, when `schedule.dask` gives a scheduler's address."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import Any

import crimeforecast
from crimeforecast.errors import CrimeForecastError, InputError

WAIT_FOR_WORKER_SECONDS = 120


@contextmanager
def dask_runner(address: str) -> Iterator[Any]:
    """Connect to the scheduler at `address`, and yield Prefect's `DaskTaskRunner`.

    It fails if no worker answers, or if a worker has another version of crimeforecast.
    """
    if not find_spec("prefect_dask"):
        raise InputError("schedule.dask needs the `dask` extra. Install crimeforecast[dask].")
    from prefect_dask import DaskTaskRunner

    with DaskTaskRunner(address=address) as runner:
        try:
            runner.client.wait_for_workers(1, timeout=WAIT_FOR_WORKER_SECONDS)
        except OSError as error:
            raise CrimeForecastError(
                f"No Dask worker answers through {address}. Start the scheduler and its workers, "
                f"or remove schedule.dask to work on this machine. {error}"
            ) from None
        releases = runner.client.run(_release, on_error="return")
        if others := sorted(worker for worker, release in releases.items() if release != _release()):
            raise CrimeForecastError(
                f"Install crimeforecast {_release()} on these Dask workers, and restart them: {others}"
            )
        yield runner


class DaskExecutor(Executor):
    """An `Executor` that sends jobs to a Dask cluster.

    It connects when the first job is submitted. So a run with nothing to fit needs no cluster, and a failure
    to connect is recorded as that run's failure.
    """

    def __init__(self, address: str) -> None:
        self._address, self._connection = address, ExitStack()
        self._executor: Executor | None = None

    def submit(self, job: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Future:
        if self._executor is None:
            runner = self._connection.enter_context(dask_runner(self._address))
            self._executor = runner.client.get_executor(pure=False)
        return self._executor.submit(job, *arguments, **keywords)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._connection.close()
        self._executor = None


def _release() -> str:
    return crimeforecast.__version__
