"""Pulls a feed's pages into a staging table, and checks that every row came, and came once.

Nothing reaches the source's history until the whole pull has passed that check.
"""

import json
import logging
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from itertools import chain
from typing import Any

from crimeforecast.sources.feed import Feed, Page, Window, check_row_limit, walk
from crimeforecast.sources.http import PortalError, RefusedError
from crimeforecast.sources.table import RawTable
from crimeforecast.store.feeds import Mirror

log = logging.getLogger(__name__)

LOG_EVERY_ROWS = 100_000
# A server may read a date in another zone than the one it answers in.
ZONE_MARGIN = timedelta(days=2)


def stage(mirror: Mirror, feed: Feed, window: Window | None, resumable: bool) -> RawTable:
    """Fills `mirror.staged` with the feed's rows in a `window` of dates, or with all of them.

    Returns the last page, for its geometry column and CRS. A `resumable` pull that breaks off keeps its
    pages, and the next one goes on from there.
    """
    expected = feed.count(window)
    check_row_limit(expected or 0)
    resumed = _remaining_pages(mirror, feed) if resumable else None
    if resumed is None:
        mirror.discard_staged()
    try:
        last = _collect(mirror, resumed or walk(feed, window), expected, resumable)
        final = expected if expected == mirror.staged.count() else feed.count(window)
    except Exception:
        if not resumable:
            mirror.discard_staged()
        raise
    if problem := _problem(mirror, expected, final):
        mirror.discard_staged()
        if resumed is None:
            raise PortalError(problem)
        log.info("The feed changed while the pull was broken off. Starting again.")
        return stage(mirror, feed, window, resumable)
    return last


def stage_window(mirror: Mirror, feed: Feed, window: Window, served: int | None) -> RawTable | None:
    """Like `stage`, but returns None if a pull of everything is needed instead.

    That is so if the server refuses the filter, finds nothing in it, or counts all its `served` rows in it.
    """
    asked = replace(window, start=window.start - ZONE_MARGIN)
    try:
        if feed.count(asked) in ((0,) if served is None else (0, served)):
            return None
    except RefusedError:
        return None
    return stage(mirror, feed, asked, resumable=False)


def _remaining_pages(mirror: Mirror, feed: Feed) -> Iterator[tuple[Any, Page]] | None:
    """The pages that a broken pull has yet to fetch, or None if it must start again.

    It must unless its last stored page still reads the same, since a reload may have reordered the rows.
    """
    if not (saved := mirror.state["bookmark"]):
        return None
    cursor, digest = json.loads(saved)
    pages = walk(feed, None, cursor)
    _, page = next(pages)
    if page.digest != digest:
        return None
    log.info("Resuming after %s rows", f"{mirror.staged.count():,}")
    nothing_new = Page(replace(page.table, rows=page.table.rows.slice(0, 0)))
    return chain([(cursor, nothing_new)], pages)


def _collect(
    mirror: Mirror, pages: Iterator[tuple[Any, Page]], expected: int | None, resumable: bool
) -> RawTable:
    logged = 0
    for cursor, page in pages:
        with mirror.store.transaction():
            mirror.staged.append(page.table.rows, [str(key) for key in page.keys or ()])
            if resumable and page.next_cursor is not None and len(page.table.rows):
                mirror.note(bookmark=json.dumps([cursor, page.digest]))
        if (rows := mirror.staged.count()) >= logged + LOG_EVERY_ROWS:
            log.info("Pulled %s rows%s", f"{rows:,}", f" of {expected:,}" if expected else "")
            logged = rows
    return page.table


def _problem(mirror: Mirror, expected: int | None, final: int | None) -> str | None:
    """What is wrong with the staged rows, or None. The server counted `expected` before and `final` after.

    Rows may be added during a pull. But a deleted one shifts the pages, so that another is skipped.
    """
    rows = mirror.staged.count()
    if repeated := mirror.staged.repeated_keys():
        return f"The server sent {repeated:,} rows twice."
    if expected is not None and not expected <= rows <= (final or 0):
        return f"The server counts {expected:,} rows but sent {rows:,}."
    return None
