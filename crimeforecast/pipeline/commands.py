"""What every command that stores something goes through: the lock, its row in `runs`, and publishing."""

import logging
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, suppress

import duckdb

from crimeforecast import __version__
from crimeforecast.config import Config
from crimeforecast.errors import CrimeForecastError
from crimeforecast.periods import utc_now
from crimeforecast.store import StoreBusyError, open_state
from crimeforecast.store.database import Store
from crimeforecast.store.failures import describe_failure
from crimeforecast.store.publish import PublishedFileHeldError, publish

log = logging.getLogger(__name__)

UNPUBLISHED = ".unpublished"  # a file that marks a change which is stored, until it is published too


@contextmanager
def command(config: Config, name: str, *, changes_results: bool = True) -> Iterator[Store]:
    """Yield the working store, and publish it if all goes well.

    A failure is recorded, but published only if the command has published before it. A command that sets
    `changes_results` to False must call `store.new_revision` if it changes more than the logs.
    """
    with open_state(config.out) as store:
        store.execute("runs/mark_interrupted")
        if (config.out / UNPUBLISHED).exists():
            publish_results(config, store)
        settings = config.model_dump_json(by_alias=True, exclude_none=True)
        [(run_id,)] = store.execute(
            "runs/start", command=name, now=utc_now(), version=__version__, configuration=settings
        ).fetchall()
        if changes_results:
            store.new_revision()
        try:
            yield store
            store.execute("runs/finish", run_id=run_id, now=utc_now(), outcome="succeeded", message=None)
            publish_results(config, store)
        except BaseException as error:
            outcome = "failed" if isinstance(error, Exception) else "interrupted"
            message = describe_failure(config, error)
            # A full disk refuses this as well, and must not hide the first error.
            with suppress(duckdb.Error, OSError):
                store.execute("runs/finish", run_id=run_id, now=utc_now(), outcome=outcome, message=message)
                if store.fingerprint("published by run") == str(run_id):
                    publish_results(config, store)
            if isinstance(error, BrokenExecutor):
                raise CrimeForecastError(message) from error
            raise


def publish_results(config: Config, store: Store) -> None:
    """Replace the published store with the working store's results.

    If another program holds the published file, that is stored as a warning and is no failure.
    """
    store.loaded.clear()  # what follows reads only the store, and can use the memory
    store.delete("data_warnings", stage="publish")
    try:
        publish(store, config.out, config.output.sql_readers)
    except PublishedFileHeldError as error:
        log.warning("%s", error)
        store.insert("data_warnings", stage="publish", kind="not_published", message=str(error))
    [(run_id,)] = store.execute("runs/latest").fetchall()
    store.set_fingerprint("published by run", str(run_id))
    (config.out / UNPUBLISHED).unlink(missing_ok=True)


@contextmanager
def to_be_published(config: Config, store: Store) -> Iterator[None]:
    """A transaction whose change the next command publishes, should this one be killed before it can."""
    with store.transaction():
        yield
        (config.out / UNPUBLISHED).touch()


def finish_publishing(config: Config) -> None:
    """Publish any change that a killed command stored but did not publish, such as a new trial.

    Call it before acting on what the published store says.
    """
    if (config.out / UNPUBLISHED).exists():
        # A command that holds the lock has either published the change, or is the one that is making it.
        with suppress(StoreBusyError), open_state(config.out, create=False) as store:
            publish_results(config, store)


@contextmanager
def failure_mailed(config: Config) -> Iterator[None]:
    """Tell the operator if the work inside fails."""
    try:
        yield
    except Exception as error:
        from crimeforecast.report.mail.sending import mail_failure

        mail_failure(config, describe_failure(config, error))
        raise
