"""Reads how an area's runs have gone, for the `status` command and for the scheduler.

From the stored runs and warnings come the problems that need a person, and the run that downtime has missed.
"""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from crimeforecast.config import Config
from crimeforecast.config.schedule import Schedule
from crimeforecast.errors import is_trouble
from crimeforecast.store import (
    PUBLISHED_FILE,
    STATE_FILE,
    StoreBusyError,
    locked,
    newest_published,
    nothing_stored,
    read_store,
)
from crimeforecast.store.database import Row

FULL_RUNS = ("run", "annual")
# How long to wait for the folder's lock. Another `status` lets go by then, so it is not mistaken for a run.
WAIT_SECONDS = 0.2


@dataclass(frozen=True)
class Status:
    """What a folder's store says of its runs and sources, and whether a run holds the folder now."""

    runs: list[Row]  # all of them, newest first; times are UTC
    feeds: list[Row]  # one for each source, whether a file or a remote feed
    warnings: list[Row]
    in_progress: bool


def read_status(out: Path) -> Status:
    """The status of the folder `out`. Only the working store has failed runs, so it is tried first."""
    if not (out / STATE_FILE).exists() and not (out / PUBLISHED_FILE).exists():
        raise nothing_stored(out)
    try:
        with locked(out, WAIT_SECONDS):
            return _read(out / (STATE_FILE if (out / STATE_FILE).exists() else PUBLISHED_FILE))
    except StoreBusyError:
        if not (out / PUBLISHED_FILE).exists():
            return Status(runs=[], feeds=[], warnings=[], in_progress=True)
        return _read(newest_published(out), in_progress=True)
    except OSError:  # somebody who may only read the folder cannot take its lock
        return _read(newest_published(out))


def problems(config: Config, status: Status, now: datetime) -> list[str]:
    """A sentence for each thing that is wrong. A later `ingest` does not make up for a failed run."""
    full = next((run for run in status.runs if run["command"] in FULL_RUNS), None)
    pulling = next((run for run in status.runs if run["command"] in (*FULL_RUNS, "ingest")), None)
    found = [
        f"The last {'ingest' if run['command'] == 'ingest' else 'run'} "
        f"{'failed' if run['outcome'] == 'failed' else 'was interrupted'}. {run['message'] or ''}".strip()
        for run in ([full] if full is pulling else [full, pulling])
        if run and run["outcome"] in ("failed", "interrupted")
    ]
    found += [warning["message"] for warning in status.warnings if is_trouble(warning)]
    if not status.runs:
        return [] if status.in_progress else ["No run has finished yet."]
    waited = now - started(full or status.runs[-1])
    # Nobody expects a replay to be repeated, unless there is a schedule.
    expected = config.schedule or not (full and full["replay"])
    if expected and waited > timedelta(hours=(config.schedule or Schedule()).overdue_hours):
        found.append(f"A run is overdue: none has started for {waited / timedelta(hours=1):.0f} hours.")
    return found


def has_run_since(runs: list[Row], moment: datetime, annual: bool) -> bool:
    """Whether a nightly or an `annual` run has begun since `moment`, and was not interrupted.

    An annual run counts as a nightly one too. So does a run that failed, since repeating it would not help.
    """
    return any(
        run["command"] in (("annual",) if annual else FULL_RUNS)
        and run["outcome"] != "interrupted"
        and started(run) >= moment
        for run in runs
    )


def missed_run(config: Config, runs: list[Row], now: datetime) -> tuple[str, datetime] | None:
    """The flow that should have run but did not, "annual" or "nightly", and when it was due; or None.

    `runs` is newest first. Nothing that was due before the folder's first run counts as missed.
    """
    schedule = config.schedule or Schedule()
    for name, recurrence in (("annual", schedule.annual), ("nightly", schedule.nightly)):
        due = recurrence.latest(now, config.area.timezone)
        if runs and started(runs[-1]) < due and not has_run_since(runs, due, annual=name == "annual"):
            return name, due
    return None


def started(run: Row) -> datetime:
    """When a run began, with its time zone."""
    return run["started_at"].replace(tzinfo=UTC)


def _read(path: Path, *, in_progress: bool = False) -> Status:
    with read_store(path) as store:
        runs, feeds = store.query_records("status/runs"), store.query_records("status/feeds")
        warnings = store.records("data_warnings")
    for run in runs:
        if run["outcome"] == "running" and not in_progress:
            run["outcome"] = "interrupted"
    return Status(runs, feeds, warnings, in_progress)
