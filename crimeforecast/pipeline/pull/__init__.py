"""The pull stage: brings the private mirror of each remote source up to date."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from crimeforecast.config import Config
from crimeforecast.config.area import NamedBoundary
from crimeforecast.errors import CrimeForecastError
from crimeforecast.store.database import Store

if TYPE_CHECKING:
    from crimeforecast.sources.table import RawTable

BOUNDARY = "osm:boundary"
STREETS = "osm:streets"


def pull(config: Config, store: Store, reconcile: bool = False) -> None:
    """Run outside any transaction. `reconcile` re-reads all history, and places, streets and the census.

    A feed that fails keeps its stored rows and leaves a data warning; with nothing stored, it raises.
    """
    warnings: list[tuple[str, str, str]] = []
    mirrors: dict[str, str] = {}
    if isinstance(config.area.boundary, NamedBoundary) or any(source.remote for source in config.sources):
        from crimeforecast.pipeline.pull.feeds import pull_feeds

        mirrors, warnings = pull_feeds(config, store, reconcile)
    with store.transaction():
        store.delete("private.source_mirrors")
        for source, mirror in mirrors.items():
            store.insert("private.source_mirrors", source=source, mirror=mirror)
        store.delete("feeds")
        store.execute("feeds/list_feeds")
        store.delete("data_warnings", stage="pull")
        for source, kind, message in warnings:
            store.insert("data_warnings", stage="pull", source=source, kind=kind, message=message)


def pulled_version(store: Store, name: str) -> str | None:
    """Changes whenever `pulled_table` does. None if the source has never been pulled."""
    rows = store.execute("feeds/version", source=name).fetchall()
    return rows[0][0] if rows else None


def pulled_table(store: Store, name: str, wanted: Callable[[str], bool] = lambda column: True) -> "RawTable":
    """A remote source's rows, or those of `BOUNDARY` or `STREETS`. Columns not `wanted` are left out."""
    from crimeforecast.store.feeds import Mirror

    if pulled_version(store, name) is None:
        raise CrimeForecastError(f"{name} has not been pulled yet. Use `crimeforecast ingest` first.")
    [link] = store.records("private.source_mirrors", source=name)
    return Mirror(store, link["mirror"]).table(wanted)
