"""Which feeds a configuration needs, when each is due, and what a failure means."""

import hashlib
import logging
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cache, partial

import shapely

from crimeforecast.config import Config
from crimeforecast.config.area import NamedBoundary
from crimeforecast.config.sources import DemographicSource, PlaceSource, Source
from crimeforecast.errors import CrimeForecastError
from crimeforecast.pipeline.pull import BOUNDARY, STREETS
from crimeforecast.pipeline.pull.mirror import Refresh
from crimeforecast.sources import census, osm
from crimeforecast.sources.feed import Bounds, Feed, Scope, Snapshot
from crimeforecast.sources.files import read_file
from crimeforecast.sources.http import expected_shape
from crimeforecast.sources.polygons import polygons_in
from crimeforecast.sources.portals import open_feed, police_uk, portal_of
from crimeforecast.sources.positions import LON_LAT
from crimeforecast.sources.table import MissingColumnError, RawTable
from crimeforecast.store.database import Store
from crimeforecast.store.feeds import Mirror

log = logging.getLogger(__name__)

SLOW_CYCLE = timedelta(days=30)
_METRES_A_DEGREE = 111_000


@dataclass(frozen=True)
class Remote:
    origin: str
    connect: Callable[[], Feed]
    request: object = None  # what else decides which rows come
    cycle: timedelta = timedelta(0)
    names: tuple[str, ...] = ()
    sources: tuple[Source, ...] = ()

    @property
    def key(self) -> str:
        """Not the source's name, so that neither renaming it nor mistyping its address loses history."""
        return hashlib.sha256(repr((self.origin, self.request)).encode()).hexdigest()[:16]


def pull_feeds(
    config: Config, store: Store, reconcile: bool
) -> tuple[dict[str, str], list[tuple[str, str, str]]]:
    """The mirror of each source, and warnings as (source, kind, message)."""
    mirrors: dict[str, str] = {}
    warnings: list[tuple[str, str, str]] = []

    def update(remote: Remote, reconcile: bool) -> Mirror:
        mirror = Mirror(store, remote.key)
        mirrors.update(dict.fromkeys(remote.names, remote.key))
        found = _update(mirror, remote, config.area.timezone, reconcile)
        warnings.extend(
            (name, kind, f"{name}: {message}") for name in remote.names for kind, message in found
        )
        return mirror

    boundary = config.area.boundary
    if isinstance(boundary, NamedBoundary):
        # Pulled once, since a boundary that moved would renumber the cells.
        lookup = partial(Snapshot, partial(osm.boundary, boundary.osm, boundary.within, boundary.land))
        request = (
            (boundary.osm, boundary.within, boundary.land)
            if boundary.within or boundary.land
            else boundary.osm
        )
        outline = update(Remote(osm.ORIGIN, lookup, request, timedelta.max, (BOUNDARY,)), False).table
    else:
        outline = partial(read_file, boundary)
    for remote in _remotes(config, cache(lambda: _bounds(outline(), config))):
        update(remote, reconcile)
    return mirrors, warnings


def _remotes(config: Config, bounds: Callable[[], Bounds]) -> list[Remote]:
    """Sources that ask for the same rows share one pull."""
    remotes: dict[str, Remote] = {}
    for source in (source for source in config.sources if source.remote):
        remote = _remote(source, bounds)
        remote = remotes.get(remote.key, remote)
        remotes[remote.key] = replace(
            remote, names=(*remote.names, source.name), sources=(*remote.sources, source)
        )
    uses_osm = isinstance(config.area.boundary, NamedBoundary) or any(source.osm for source in config.places)
    if uses_osm and not config.area.streets:
        streets = partial(Snapshot, partial(osm.streets, bounds()))
        remotes[STREETS] = Remote(osm.ORIGIN, streets, ("streets", bounds()), SLOW_CYCLE, (STREETS,))
    return list(remotes.values())


def _remote(source: Source, bounds: Callable[[], Bounds]) -> Remote:
    if isinstance(source, PlaceSource) and source.osm:
        places = partial(osm.places, bounds(), source.classes)
        return Remote(osm.ORIGIN, partial(Snapshot, places), (source.classes, bounds()), SLOW_CYCLE)
    if isinstance(source, DemographicSource) and source.census:
        survey = partial(census.block_groups, source.census.year, bounds(), source.token_env)
        origin = f"American Community Survey {source.census.year}"
        return Remote(origin, partial(Snapshot, survey), bounds(), timedelta.max)
    if source.feed and source.database_env and source.query:
        from crimeforecast.sources.database import Database

        return Remote(source.feed, partial(Database, source.database_env, source.query), source.query)
    assert source.url
    scope = Scope(bounds() if portal_of(source.url) is police_uk else None, source.layer)
    cycle = SLOW_CYCLE if isinstance(source, DemographicSource) else timedelta(0)
    return Remote(
        source.url,
        partial(open_feed, source.url, source.token_env, scope),
        (scope.bounds, scope.layer),
        cycle,
    )


def _bounds(outline: RawTable, config: Config) -> Bounds:
    """Around the area and its buffer, rounded outwards so that a small edit needs no new pull."""
    west, south, east, north = shapely.total_bounds(polygons_in(outline, LON_LAT))
    margin = (
        config.area.buffer.metres / _METRES_A_DEGREE / math.cos(math.radians(max(abs(south), abs(north))))
    )
    return (
        math.floor((west - margin) * 100) / 100,
        math.floor((south - margin) * 100) / 100,
        math.ceil((east + margin) * 100) / 100,
        math.ceil((north + margin) * 100) / 100,
    )


def _update(mirror: Mirror, remote: Remote, timezone: str, reconcile: bool) -> list[tuple[str, str]]:
    now, before = datetime.now(UTC).replace(tzinfo=None), mirror.state
    last_success = before.get("last_success")
    if last_success and now - last_success < remote.cycle and not (reconcile or before["error"]):
        return []
    name = remote.names[0]
    log.info("Pulling %s from %s", name, remote.origin)
    mirror.note(origin=remote.origin, last_attempt=now)
    try:
        with expected_shape(remote.origin):
            feed = remote.connect()
        notices = Refresh(mirror, feed, remote.sources, timezone, reconcile).run()
    except CrimeForecastError as error:
        mirror.note(error=str(error))
        if last_success:
            outcome = f"The rows stored on {last_success:%Y-%m-%d} are used."
        elif name == STREETS:
            outcome = "The maps have no streets."
        else:
            error.args = (f"Could not pull {name}, and nothing of it is stored yet. {error}",)
            raise
        log.warning("Could not pull %s. %s %s", name, error, outcome)
        kind = "renamed_column" if isinstance(error, MissingColumnError) else "pull_failed"
        return [(kind, f"the pull failed. {error} {outcome}")]
    mirror.note(last_success=now, error=None)
    return [("months_withdrawn", notice) for notice in notices]
