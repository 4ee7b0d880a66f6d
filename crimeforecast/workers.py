"""Where jobs run: in this process, in others on this machine, or on whatever executor the caller supplies.

A function and its arguments go in. Out comes a `Job`, which is called to get the result. A job runs in one of
three places: this process, a pool of processes, or the *fitter*. The fitter is one extra process that loads
the models' slow libraries while this one reads the data. The argument `elsewhere` asks for the pool.

Model fits must go to the fitter, which has their libraries. Other long jobs are *shared*: they queue for the
fitter, but one that it has not begun when its result is needed is done in this process.
"""

import gc
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import cache, partial
from importlib import import_module
from multiprocessing.connection import Connection, Pipe, wait
from threading import Thread
from typing import Any, TypeVar

from crimeforecast.memory import tune_memory

Result = TypeVar("Result")
Job = Callable[[], Result]  # calling it waits for the result, and returns it
MAX_LOCAL_PROCESSES = 8
MAX_THREADS = 4  # each holds a batch of rows
JOBS_WORTH_SHARING = 6  # with fewer jobs than these, starting the pool takes longer than it saves
WORKER_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    # loky would replace a worker that has grown by 300 MB, and the new one would load its libraries again.
    "LOKY_MAX_MEMORY_LEAK_SIZE": str(2 << 30),
}


class Workers:
    """Local processes start on first use. Each takes a second or two to load, so short jobs stay here."""

    def __init__(self, executor: Executor | None = None) -> None:
        """A given `executor` takes the place of the local pool, and the workers are then `remote`."""
        self._pool, self.remote = executor, executor is not None
        self._fitter: Executor | None = None
        self._queue = ThreadPoolExecutor(1)  # hands the shared jobs to the fitter, one at a time
        self._lifeline = Pipe(duplex=False)

    def submit(self, job: Callable[..., Result], *arguments: Any, elsewhere: bool = True) -> Job[Result]:
        """Runs a job in the pool if `elsewhere`, or else in this process when its result is first needed."""
        if not elsewhere:
            return cache(partial(job, *arguments))
        self._pool = self._pool or self._start(MAX_LOCAL_PROCESSES)
        return self._pool.submit(job, *arguments).result

    def fit(self, job: Callable[..., Result], *arguments: Any, elsewhere: bool) -> Job[Result]:
        """Runs a fit in the pool if `elsewhere`, or else in the fitter, or failing that in this process."""
        if self._fitter and not elsewhere:
            return self._fitter.submit(job, *arguments).result
        return self.submit(job, *arguments, elsewhere=elsewhere)

    def share(self, job: Callable[..., Result], *arguments: Any, elsewhere: bool = False) -> Job[Result]:
        """Runs a job in the pool if `elsewhere`, or else in the fitter or here, whichever is ready first."""
        if not (fitter := self._fitter) or elsewhere:
            return self.submit(job, *arguments, elsewhere=elsewhere)
        work = [partial(job, *arguments)]  # whoever does it takes it out, which frees the large arguments
        queued = self._queue.submit(lambda: fitter.submit(work.pop()).result())
        return cache(lambda: work.pop()() if queued.cancel() else queued.result())

    def load_ahead(self, libraries: Sequence[str]) -> None:
        """Starts the fitter, which imports these `libraries` while the data is read."""
        if libraries and not self.remote:
            self._fitter = self._start(1)
            self._fitter.submit(_load, libraries)

    def start_pool(self, modules: Sequence[str]) -> None:
        """Start the processes that `submit` uses now, so that they load these while the data is read."""
        if modules and not self._pool:
            self._pool = self._start(MAX_LOCAL_PROCESSES, modules)
            self._pool.submit(int)  # the processes start with the first job

    @property
    def fits_ahead(self) -> bool:
        """Whether there is a fitter, which can work on the next job while this process does other work."""
        return self._fitter is not None

    def map(self, job: Callable[..., Result], arguments: Iterable[Sequence[Any]]) -> list[Result]:
        return [result() for result in [self.submit(job, *each) for each in arguments]]

    def close(self) -> None:
        self._queue.shutdown(wait=False, cancel_futures=True)
        for executor in filter(None, (self._fitter, None if self.remote else self._pool)):
            executor.shutdown(kill_workers=True)  # type: ignore[call-arg]

    def _start(self, most: int, modules: Sequence[str] = ()) -> Executor:
        import loky

        return loky.ProcessPoolExecutor(
            min(loky.cpu_count(), most),
            timeout=60,
            env=WORKER_ENVIRONMENT,
            initializer=_prepare_worker,
            initargs=(self._lifeline[0], modules),
        )


def started_ahead(jobs: Iterable[Result], ahead: int) -> Iterator[Result]:
    """Yields `jobs` in order, having already taken the next `ahead` of them.

    `jobs` must be lazy, so that taking one starts it. That keeps the workers busy, without holding every
    job's inputs in memory.
    """
    started: deque[Result] = deque()
    for job in jobs:
        started.append(job)
        if len(started) > ahead:
            yield started.popleft()
    yield from started


def _load(libraries: Sequence[str]) -> None:
    for name in libraries:
        import_module(name)
    gc.freeze()


def _prepare_worker(lifeline: Connection, modules: Sequence[str]) -> None:
    """Sets up a new process: it imports `modules`, and will exit as soon as its parent has gone.

    Only the parent holds the other end of the pipe `lifeline`, which closes however the parent dies.
    """

    def watch() -> None:
        wait([lifeline])
        os._exit(1)

    tune_memory()
    if hasattr(os, "nice"):
        os.nice(10)  # the parent hands out the work, so everything waits while it waits for a core
    Thread(target=watch, daemon=True).start()
    _load(modules)


def in_threads(work: Callable[[Any], Result], items: Iterable[Any]) -> Iterator[Result]:
    """The results in order. Only a few items are taken ahead, so large ones can come from a generator."""
    count, running = min(os.cpu_count() or 1, MAX_THREADS), deque[Any]()
    with ThreadPoolExecutor(count) as threads:
        for item in items:
            running.append(threads.submit(work, item))
            if len(running) > count:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
