"""Looks at a table of incidents, and works out all that a first configuration needs."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import tzfpy

from crimeforecast.errors import InputError
from crimeforecast.sources.positions import LON_LAT, project, read_positions
from crimeforecast.sources.table import RawTable
from crimeforecast.sources.values import labels
from crimeforecast.starting.guess_columns import PositionGuess, guess_labels, guess_position
from crimeforecast.starting.guess_dates import DateGuess, guess_dates

SAMPLE_ROWS = 100_000


@dataclass(frozen=True)
class Survey:
    position: PositionGuess
    dates: DateGuess
    columns: dict[str, str]  # by key: id, offence, count, address, district
    timezone: str
    lon: np.ndarray  # of the rows that have a position
    lat: np.ndarray
    days: int  # from the first date to the last, less strays
    offences: pd.Series  # each label's share, largest first


def survey(table: RawTable, crs: str | None, timezone: str | None, date_format: str | None) -> Survey:
    if not len(table.rows):
        raise InputError(f"{table.origin} has no rows below its header. Export it again.")
    step = -(-len(table.rows) // SAMPLE_ROWS)
    sample = replace(table, rows=table.rows.take(np.arange(0, len(table.rows), step)))
    position = guess_position(sample, crs)
    lon, lat = _lon_lat(table, position)
    if not _zone_on_land(lon, lat) and position.crs == LON_LAT and position.x and _zone_on_land(lat, lon):
        # The columns are named the wrong way round. Ingest finds the order within a single column itself.
        position, lon, lat = (
            replace(position, x=position.y, y=position.x) if position.y else position,
            lat,
            lon,
        )
    if not (timezone := timezone or _zone_on_land(lon, lat)) or not np.median(np.abs(lat)) < 84:
        raise InputError(
            f"{table.origin}: the incidents seem to lie at sea or at a pole. Check --crs and the values; if "
            "they are right, give --timezone."
        )
    dates = guess_dates(sample, timezone, date_format)
    columns = guess_labels(sample, {*dates.columns, position.x or "", position.y or ""})
    days = dates.times.values[~np.isnat(dates.times.values)].astype("datetime64[D]").astype(int)
    first, last = np.quantile(days, [0.02, 0.98])
    offences = labels(sample.optional_column(columns.get("offence", "offence"))).to_pandas()
    on_earth = (np.abs(lon) <= 180) & (np.abs(lat) <= 90)
    return Survey(
        position,
        dates,
        columns,
        timezone,
        lon[on_earth],
        lat[on_earth],
        round((last - first) / 0.96) + (30 if dates.times.month_only else 1),
        offences.value_counts(normalize=True),
    )


def _lon_lat(table: RawTable, guess: PositionGuess) -> tuple[np.ndarray, np.ndarray]:
    positions = read_positions(table, guess.x, guess.y, guess.crs)
    located = np.isfinite(positions.x)
    return project(positions.x[located], positions.y[located], str(positions.crs), LON_LAT)


def _zone_on_land(lon: np.ndarray, lat: np.ndarray) -> str | None:
    middle = float(np.median(lon)), float(np.median(lat))
    zone = tzfpy.get_tz(*middle) if abs(middle[0]) <= 180 and -60 < middle[1] < 84 else ""
    return zone if zone and not zone.startswith("Etc/") else None
