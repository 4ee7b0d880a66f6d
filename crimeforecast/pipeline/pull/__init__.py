"""The pull stage: brings the store's private copy (the "mirror") of each remote source up to date."""

import logging
from functools import partial
from typing import TYPE_CHECKING

from crimeforecast.config import Config
from crimeforecast.config.area import NamedBoundary
from crimeforecast.errors import HELD, QUERY_FAILED, CrimeForecastError, DataWarning, HeldError
from crimeforecast.periods import utc_now
from crimeforecast.store.database import Store

if TYPE_CHECKING:
    from crimeforecast.sources.remotes import Remote

log = logging.getLogger(__name__)


def pull(config: Config, store: Store, reconcile: bool = False, whole: bool = False) -> None:
    """Pull every portal, database and other remote source that is due. Call it outside a transaction.

    With `whole`, all history is read again, as are places, streets and the census. `reconcile` does that too,
    and accepts a delivery that would be held. A feed that fails keeps its stored rows and leaves a data
    warning. If nothing of it is stored and a forecast needs it, the error is raised.
    """
    pulled = []
    if isinstance(config.area.boundary, NamedBoundary) or any(source.remote for source in config.sources):
        from crimeforecast.sources.remotes import remotes
        from crimeforecast.store.feeds import Mirror

        update = partial(_update, config, store, whole=whole or reconcile, accept=reconcile)
        pulled = [(each, update(each)) for each in remotes(config, lambda key: Mirror(store, key).table())]
    with store.transaction():
        store.delete("private.source_mirrors")
        store.delete("data_warnings", stage="pull")
        for remote, notices in pulled:
            for name in remote.names:
                store.insert("private.source_mirrors", source=name, mirror=remote.key)
                for kind, message in notices.items():
                    store.warn("pull", DataWarning(name, kind, f"{name}: {message}"))
        store.delete("feeds")
        store.execute("feeds/list_feeds")


def _update(config: Config, store: Store, remote: "Remote", whole: bool, accept: bool) -> dict[str, str]:
    """Pull one remote source if it is due. Returns the warnings for users, by kind."""
    from crimeforecast.pipeline.pull.mirror import Refresh
    from crimeforecast.sources.table import MissingColumnError
    from crimeforecast.store.feeds import Mirror

    mirror, name, now = Mirror(store, remote.key), remote.names[0], utc_now()
    last_success = mirror.state.get("last_success")
    if last_success and not remote.is_due(now - last_success, asked=whole or bool(mirror.state["error"])):
        return {}
    log.info("Pulling %s from %s", name, remote.origin)
    mirror.note(origin=remote.origin, last_attempt=now)
    try:
        notices = Refresh(config, mirror, remote.open(), remote.sources).run(whole, accept)
    except CrimeForecastError as error:
        mirror.note(error=str(error))
        outcome = remote.warning_if_missing
        if last_success:
            outcome = f"The rows stored on {last_success:%Y-%m-%d} are used."
        if not outcome:
            error.args = (f"Could not pull {name}, and nothing of it is stored yet. {error}",)
            raise
        log.warning("Could not pull %s. %s %s", name, error, outcome)
        if isinstance(error, HeldError) and any(source in config.incidents for source in remote.sources):
            return {HELD: f"the new delivery is held. {error} {outcome}"}
        # A portal's outage passes by itself. A database is the department's own, and needs its attention.
        failed = QUERY_FAILED if any(source.database_env for source in remote.sources) else "pull_failed"
        kind = "renamed_column" if isinstance(error, MissingColumnError) else failed
        return {kind: f"the pull failed. {error} {outcome}"}
    mirror.note(last_success=now, error=None)
    return notices
