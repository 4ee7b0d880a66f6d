"""Progress of long work: a bar on a terminal, and plain log lines elsewhere."""

import logging
import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

Step = TypeVar("Step")
log = logging.getLogger(__name__)


def progress(steps: Iterable[Step], total: int, description: str) -> Iterator[Step]:
    """Yield the `steps` unchanged, while showing how many of the `total` are done."""
    if total and sys.stderr.isatty():
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import track

        yield from track(steps, escape(description), total, console=Console(stderr=True), transient=True)
        return
    for done, step in enumerate(steps, 1):
        yield step
        if total and (done == total or done % 10 == 0):
            log.info("%s: %d of %d", description, done, total)
