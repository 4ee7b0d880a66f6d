"""Takes a configuration, and lists what must be pulled from the network for it, and how often.

Besides the sources that it names, that can be the boundary, streets and institutions from OpenStreetMap.
"""

import hashlib
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cache, partial

import shapely

from crimeforecast.config import Config
from crimeforecast.config.area import NamedBoundary
from crimeforecast.config.sources import DemographicSource, PlaceSource, Source
from crimeforecast.grid import METRES_A_DEGREE
from crimeforecast.sources import BOUNDARY, INSTITUTIONS, STREETS, census, osm
from crimeforecast.sources.feed import Bounds, Feed, FeedOptions, WholeFeed
from crimeforecast.sources.files import read_file
from crimeforecast.sources.geometry import polygons_in
from crimeforecast.sources.http import expected_shape
from crimeforecast.sources.portals import open_feed, police_uk, portal_of
from crimeforecast.sources.positions import LON_LAT
from crimeforecast.sources.table import RawTable

SLOW_INTERVAL = timedelta(days=30)  # between pulls of what seldom changes: streets, places and census files


@dataclass(frozen=True)
class Remote:
    """One thing to pull, which several sources may share."""

    origin: str  # the address, or the service's name, as messages show it
    connect: Callable[[], Feed]
    request: object = None  # whatever else decides which rows come, such as a query or the area's bounds
    min_interval: timedelta = timedelta(0)  # the least time between pulls; 0 means every run
    names: tuple[str, ...] = ()  # of the sources, or the area's layers, that read its rows
    sources: tuple[Source, ...] = ()
    # The warning to give if no pull has ever succeeded. With None, the run stops instead.
    warning_if_missing: str | None = None

    @property
    def key(self) -> str:
        """Identifies the pulled rows in the store by where they are from, and not by the source's name.

        So neither renaming a source nor mistyping its address loses its history.
        """
        return hashlib.sha256(repr((self.origin, self.request)).encode()).hexdigest()[:16]

    def is_due(self, age: timedelta, asked: bool) -> bool:
        """Whether to pull again, `age` after the last successful pull.

        `asked` overrides `min_interval`, as for a full refresh or after a failed pull. Even so, the boundary
        is never pulled again, since one that moved would renumber the cells.
        """
        return age >= self.min_interval or (asked and BOUNDARY not in self.names)

    def open(self) -> Feed:
        """Connects to the feed. A reply of an unexpected shape is reported as the server's fault."""
        with expected_shape(self.origin):
            return self.connect()


def remotes(config: Config, pulled: Callable[[str], RawTable]) -> Iterator[Remote]:
    """Yields everything that the configuration needs to have pulled.

    A boundary from OpenStreetMap comes first, since the others need its extent. The caller must pull it
    before taking the next, and `pulled(key)` must then return its rows.
    """
    boundary = config.area.boundary
    if isinstance(boundary, NamedBoundary):
        lookup = partial(WholeFeed, partial(osm.boundary, boundary.osm, boundary.within, boundary.land))
        is_cut = boundary.within or boundary.land
        request = (boundary.osm, boundary.within, boundary.land) if is_cut else boundary.osm
        yield (remote := Remote(osm.ORIGIN, lookup, request, min_interval=timedelta.max, names=(BOUNDARY,)))
        outline = partial(pulled, remote.key)
    else:
        outline = partial(read_file, boundary)
    yield from _remotes(config, cache(lambda: _bounds(outline(), config)))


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
    if uses_osm:
        warning_if_missing = "Until it succeeds, police stations, jails, courts and hospitals may be listed."
        fetch = partial(osm.places, bounds(), osm.INSTITUTION_CLASSES)
        remotes[INSTITUTIONS] = _from_osm(fetch, ("institutions", bounds()), warning_if_missing, INSTITUTIONS)
    if uses_osm and not config.area.streets:
        fetch = partial(osm.streets, bounds())
        remotes[STREETS] = _from_osm(fetch, ("streets", bounds()), "The maps have no streets.", STREETS)
    return list(remotes.values())


def _from_osm(fetch: Callable[[], RawTable], request: object, warning_if_missing: str, *names: str) -> Remote:
    feed = partial(WholeFeed, fetch)
    return Remote(
        osm.ORIGIN,
        feed,
        request,
        min_interval=SLOW_INTERVAL,
        names=names,
        warning_if_missing=warning_if_missing,
    )


def _remote(source: Source, bounds: Callable[[], Bounds]) -> Remote:
    if isinstance(source, PlaceSource) and source.osm:
        osm.tags_by_class(source.classes)  # a mistyped class stops the run, though a busy server does not
        fetch = partial(osm.places, bounds(), source.classes)
        return _from_osm(fetch, (source.classes, bounds()), "The forecast is made without these places.")
    if isinstance(source, DemographicSource) and source.census:
        survey = partial(census.block_groups, source.census.year, bounds(), source.token_env)
        origin = f"American Community Survey {source.census.year}"
        return Remote(origin, partial(WholeFeed, survey), bounds(), timedelta.max)
    if source.feed and source.database_env and source.query:
        from crimeforecast.sources.database import Database

        return Remote(source.feed, partial(Database, source.database_env, source.query), source.query)
    assert source.url
    options = FeedOptions(
        bounds() if portal_of(source.url) is police_uk else None, source.layer, source.encoding
    )
    min_interval = SLOW_INTERVAL if isinstance(source, DemographicSource) else timedelta(0)
    connect = partial(open_feed, source.url, source.token_env, options)
    # An encoding is part of the request only where one is given, so that other feeds are not pulled anew.
    request = (options.bounds, options.layer, *filter(None, [options.encoding]))
    return Remote(source.url, connect, request=request, min_interval=min_interval)


def _bounds(outline: RawTable, config: Config) -> Bounds:
    """The box around the area and its buffer, rounded outwards so that a small edit needs no new pull."""
    west, south, east, north = shapely.total_bounds(polygons_in(outline, LON_LAT))
    margin = config.area.buffer.metres / METRES_A_DEGREE / math.cos(math.radians(max(abs(south), abs(north))))
    return (
        math.floor((west - margin) * 100) / 100,
        math.floor((south - margin) * 100) / 100,
        math.ceil((east + margin) * 100) / 100,
        math.ceil((north + margin) * 100) / 100,
    )
