"""Looks at a table of incidents, and works out all that a first configuration needs."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import tzfpy

from crimeforecast.errors import InputError
from crimeforecast.incidents.reading.offence_column import offence_labels
from crimeforecast.sources.positions import LON_LAT, project, read_positions, unbroken
from crimeforecast.sources.table import RawTable
from crimeforecast.starting.guess_cases import CaseGuess, guess_cases
from crimeforecast.starting.guess_dates import DateGuess, guess_dates
from crimeforecast.starting.guess_labels import guess_labels
from crimeforecast.starting.guess_position import PositionGuess, guess_position

SAMPLE_ROWS = 100_000


@dataclass(frozen=True)
class Survey:
    position: PositionGuess
    dates: DateGuess
    columns: dict[str, str]  # by key: id, offence, domestic, count, address, district
    cases: CaseGuess
    timezone: str
    lon: np.ndarray  # of the rows that have a position; past 180° where they straddle it
    lat: np.ndarray
    days: int  # from the first date to the last, less strays
    offences: pd.Series  # rows by label, most first
    placed_offences: pd.Series  # the same, of the rows that have a position


def survey(table: RawTable, crs: str | None, timezone: str | None, date_format: str | None) -> Survey:
    if not len(table.rows):
        raise InputError(f"{table.origin} has no rows below its header. Export it again.")
    step = -(-len(table.rows) // SAMPLE_ROWS)
    sample = replace(table, rows=table.rows.take(np.arange(0, len(table.rows), step)))
    position = guess_position(sample, crs)
    lon, lat, located = _lon_lat(table, position)
    if not _zone_on_land(lon, lat) and position.crs == LON_LAT and position.x and _zone_on_land(lat, lon):
        # The columns are named the wrong way round. Ingest finds the order within a single column itself.
        position = replace(position, x=position.y, y=position.x) if position.y else position
        lon, lat = lat, lon
    if not (timezone := timezone or _zone_on_land(lon, lat)) or not np.median(np.abs(lat)) < 84:
        raise InputError(
            f"{table.origin}: the incidents seem to lie at sea or at a pole. Check --crs and the values; if "
            "they are right, give --timezone."
        )
    dates = guess_dates(sample, timezone, date_format)
    where = [name for name in (position.x, position.y) if name]
    columns = guess_labels(sample, {*dates.columns, *where})
    address = [columns["address"]] if "address" in columns else []
    cases = guess_cases(table, dates.columns, where or address, columns.get("count"))
    days = dates.times.values[~np.isnat(dates.times.values)].astype("datetime64[D]").astype(int)
    first, last = np.quantile(days, [0.02, 0.98])
    offences = offence_labels(table, columns.get("offence"), columns.get("domestic")).to_pandas()
    on_earth = (np.abs(lon) <= 180) & (np.abs(lat) <= 90)
    return Survey(
        position=position,
        dates=dates,
        columns={"id": cases.id, **columns} if cases.id else columns,
        cases=cases,
        timezone=timezone,
        lon=unbroken(lon[on_earth]),
        lat=lat[on_earth],
        days=round((last - first) / 0.96) + (30 if dates.times.precision == "month" else 1),
        offences=offences.value_counts(),
        placed_offences=offences[located].value_counts(),
    )


def _lon_lat(table: RawTable, guess: PositionGuess) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of the rows that have a position, and which those are."""
    positions = read_positions(table, guess.x, guess.y, guess.crs)
    located = np.isfinite(positions.x)
    return *project(positions.x[located], positions.y[located], str(positions.crs), LON_LAT), located


def _zone_on_land(lon: np.ndarray, lat: np.ndarray) -> str | None:
    """That of the point nearest to the middle, which may itself lie in a bay or between two towns."""
    at = np.argmin(np.hypot(unbroken(lon) - np.median(unbroken(lon)), lat - np.median(lat)))
    zone = tzfpy.get_tz(lon[at], lat[at]) if abs(lon[at]) <= 180 and -60 < lat[at] < 84 else ""
    return zone if zone and not zone.startswith("Etc/") else None
