"""Where jobs run: in this process, in others on this machine, or on whatever executor the caller supplies."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future
from multiprocessing.connection import Connection, Pipe, wait
from threading import Thread
from typing import Any, TypeVar

Result = TypeVar("Result")
MAX_LOCAL_PROCESSES = 8
JOBS_WORTH_SHARING = 6  # starting another process costs about as much as a few fits


class Workers:
    """Local processes start on first use. Each takes a second or two to load, so short jobs stay here."""

    def __init__(self, executor: Executor | None = None) -> None:
        self._executor, self.remote = executor, executor is not None

    def submit(self, job: Callable[..., Result], *arguments: Any, elsewhere: bool = True) -> "Future[Result]":
        if not elsewhere:
            done: Future[Result] = Future()
            done.set_result(job(*arguments))
            return done
        if self._executor is None:
            import loky

            processes = min(loky.cpu_count(), MAX_LOCAL_PROCESSES)
            self._lifeline = Pipe(duplex=False)
            self._executor = loky.ProcessPoolExecutor(
                processes,
                timeout=60,
                env={"OMP_NUM_THREADS": "1"},
                initializer=_end_with_parent,
                initargs=(self._lifeline[0],),
            )
        return self._executor.submit(job, *arguments)

    def map(self, job: Callable[..., Result], arguments: Iterable[Sequence[Any]]) -> list[Result]:
        return [future.result() for future in [self.submit(job, *each) for each in arguments]]

    def close(self) -> None:
        if self._executor is not None and not self.remote:
            self._executor.shutdown(kill_workers=True)  # type: ignore[call-arg]
            self._executor = None


def started_ahead(jobs: Iterable[Result], ahead: int) -> Iterator[Result]:
    """Starts enough jobs early to keep the workers busy, without holding every job's inputs in memory."""
    started: deque[Result] = deque()
    for job in jobs:
        started.append(job)
        if len(started) > ahead:
            yield started.popleft()
    yield from started


def _end_with_parent(lifeline: Connection) -> None:
    """Only the parent holds the pipe's other end, which closes however the parent dies."""

    def watch() -> None:
        wait([lifeline])
        os._exit(1)

    Thread(target=watch, daemon=True).start()
