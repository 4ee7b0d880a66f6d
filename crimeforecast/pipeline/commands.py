"""What every command that stores something goes through: the lock, its row in `runs`, and publishing."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

import duckdb

from crimeforecast import __version__
from crimeforecast.config import Config
from crimeforecast.errors import CrimeForecastError
from crimeforecast.store import open_state
from crimeforecast.store.database import Store
from crimeforecast.store.publish import PublishedFileHeldError, publish

log = logging.getLogger(__name__)


@contextmanager
def command(config: Config, name: str, changes_results: bool = True) -> Iterator[Store]:
    """Yield the working store, and publish it if all goes well.

    A failure is recorded, but published only if the command has published before it. A command that sets
    `changes_results` to False must call `store.new_revision` if it changes more than the logs.
    """
    with open_state(config.out) as store:
        store.execute("runs/mark_interrupted")
        settings = config.model_dump_json(by_alias=True, exclude_none=True)
        [(run_id,)] = store.execute(
            "runs/start", command=name, now=_now(), version=__version__, configuration=settings
        ).fetchall()
        if changes_results:
            store.new_revision()
        try:
            yield store
            store.execute("runs/finish", run_id=run_id, now=_now(), outcome="succeeded", message=None)
            publish_results(config, store)
        except BaseException as error:
            message = (
                str(error) if isinstance(error, CrimeForecastError) else f"{type(error).__name__}: {error}"
            )
            # A full disk refuses this as well, and must not hide the first error.
            with suppress(duckdb.Error, OSError):
                store.execute("runs/finish", run_id=run_id, now=_now(), outcome="failed", message=message)
                if store.fingerprint("published by run") == str(run_id):
                    publish_results(config, store)
            raise


def publish_results(config: Config, store: Store) -> None:
    store.delete("data_warnings", stage="publish")
    try:
        publish(store, config.out)
    except PublishedFileHeldError as error:
        log.warning("%s", error)
        store.insert("data_warnings", stage="publish", kind="not_published", message=str(error))
    [(run_id,)] = store.execute("runs/latest").fetchall()
    store.set_fingerprint("published by run", str(run_id))


def _now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)
