"""Sets up the reading of each source of visits: a `Reader` that finds its stops, and its rows in batches.

A batch is a file, a piece of a large file, or a day or month of a portal or database. Each is read alone,
so that a night reads only what is new.
"""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import date, timedelta
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from crimeforecast.config import Config
from crimeforecast.config.visits import VisitSource
from crimeforecast.incidents.desks.words import POLICE, institution_of
from crimeforecast.patrol.visits.clock import seconds_of, wall_clock_of
from crimeforecast.patrol.visits.fences import Fences
from crimeforecast.patrol.visits.reading import Reader
from crimeforecast.periods import MONTH, utc_now
from crimeforecast.sources.batches import Batch, feed_batches, file_batches, has_windows, whole_feed
from crimeforecast.sources.conditions import mentions
from crimeforecast.sources.feed import Feed, FeedOptions
from crimeforecast.sources.files import read_file
from crimeforecast.sources.http import expected_shape
from crimeforecast.sources.paths import matching_files
from crimeforecast.sources.table import find_column, plain_name
from crimeforecast.sources.values import as_text
from crimeforecast.store.database import Store
from crimeforecast.store.layers import load_grid

LARGEST_STATION_M2 = 50_000  # a larger shape marked as police is a district, and not a building


def readers(config: Config, store: Store, places: pd.DataFrame) -> Iterator[Reader]:
    """Yields a `Reader` for each source of visits, which looks for stops at `places`.

    `places` has the rows of the query `visits/fences`: each hotspot or planned stop, and when it is in force.
    A reader is also given the stations, at which a parked car is not on patrol. They are the stored default
    points, the police buildings, and the source's own `stations`.
    """
    grid, timezone = load_grid(store), config.area.timezone

    def in_metres(shapes: np.ndarray) -> np.ndarray:
        return shapely.transform(shapes, lambda xy: xy * grid.unit_m)

    codes, distinct = pd.factorize(places.wkt)
    fences = Fences(
        layer=places.layer.to_numpy(str),
        place=places.place.to_numpy(),
        shape=in_metres(grid.from_wkt(distinct))[codes],
        outline=places.outline.to_numpy(),
        start=seconds_of(places.starts, timezone),
        end=seconds_of(places.ends, timezone),
    )
    desks = [shapely.Point(row["x"], row["y"]) for row in store.records("default_points")]
    institutions = store.query_records("ingest/institutions")
    desks += [
        shapely.from_wkb(row["wkb"])
        for row in institutions
        if institution_of(row["class"], row["name"]) == POLICE
    ]
    for source in config.visits:
        lat, lon = np.reshape(source.stations, (-1, 2)).T
        named = list(shapely.points(*grid.from_lon_lat(lon, lat)))
        stations = in_metres(np.array(desks + named, object))
        yield Reader(
            source=source,
            grid=grid,
            timezone=timezone,
            fences=fences,
            stations=stations[shapely.area(stations) < LARGEST_STATION_M2],
            place_addresses=partial(_place_addresses, config, store),
            now=float(seconds_of([np.datetime64(utc_now())], "UTC")[0]),
        )


def _place_addresses(config: Config, store: Store, texts: pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
    from crimeforecast.pipeline.addresses import locate_addresses

    return locate_addresses(config, store, as_text(texts).fill_null("").to_pylist())


def batches(config: Config, reader: Reader, stamps: Mapping[str, str]) -> Iterator[Batch]:
    """Yields the batches of the reader's source, not yet loaded.

    `stamps` has the stamp of each batch that was read before, by the batch's name. A portal or database gives
    a batch for each day on which places are in force, or each month for a log, named by its first date. If it
    cannot select rows by date, it gives one batch of all its rows.
    """
    source, fences, today = reader.source, reader.fences, config.area.today
    if source.path:
        named = {plain_name(name) for name in source.named_columns()}

        def wanted(column: str) -> bool:
            return plain_name(column) in named or mentions(source.where, column)

        read = partial(read_file, layer=source.layer, wanted=wanted, encoding=source.encoding)
        for path in matching_files(source.path):
            name = (
                os.path.relpath(path, config.path.parent) if path.anchor == config.path.anchor else str(path)
            )
            yield from file_batches(path, name, read)
        return
    if not len(fences.start):
        return
    origin = str(source.feed)
    with expected_shape(origin):
        feed, column = _open(source), source.lookback_column or (source.date or ("",))[0]
        column = find_column(column, feed.columns, origin) if feed.columns else column
        read_before = [date.fromisoformat(name) for name in stamps if name[0].isdigit()]
        if not (read_before or has_windows(feed, column, today)):
            yield whole_feed(feed, origin)
            return
        # The margin of a day is for a server in another time zone.
        first, last = (
            wall_clock_of([fences.start.min(), fences.end.max()], reader.timezone)
            .astype("datetime64[D]")
            .tolist()
        )
        edges = pd.date_range(first - timedelta(1), min(last, today) + timedelta(2)).date.tolist()
        if source.kind == "log":
            edges = sorted({MONTH.shift(day.replace(day=1), later) for day in edges for later in (0, 1)})
        # The server is not asked again for the counts of batches that end by this date.
        recount_from = source.lookback.shift(max(read_before), -1) if read_before else date.min
        for batch in feed_batches(feed, column, origin, edges, stamps, recount_from):
            # Filling in a row's end time changes no count, so a log's recent months are always read again.
            is_open = source.kind == "log" and batch.name >= str(recount_from.replace(day=1))
            yield replace(batch, settled=not is_open)


def _open(source: VisitSource) -> Feed:
    if source.database_env and source.query:
        from crimeforecast.sources.database import Database

        return Database(source.database_env, source.query)
    from crimeforecast.sources.portals import open_feed

    return open_feed(
        str(source.url), source.token_env, FeedOptions(layer=source.layer, encoding=source.encoding)
    )
